package trainer

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/rules/compile"
	"github.com/rolecast/rolecast/internal/workspace"
)

// packingEfficiency is the approximate fraction of a batch's tokens that are not padding.
const packingEfficiency = 0.95

// trainSources fits model to the sources, and stops early on a source's dev set.
func (j Job) trainSources(ctx context.Context, model *labeler.Bundle, sources []source, stats []datasetStats, cacheKey string) (_ *labeler.Bundle, err error) {
	p := phase{name: workspace.FormatRoundName(0), dir: j.Work.RoundModelDir(0), cacheKey: cacheKey, settings: j.Training, model: model}
	if j.FineTunesEncoder() {
		if p.top, err = encoder.OpenTunable(ctx, p.model.Encoder, j.Encoder.TunedLayers, j.Device); err != nil {
			return nil, err
		}
		defer p.top.Close()
	}
	p.addSources(sources, stats)
	tokenCount := 0
	for i, loader := range p.sources {
		tokenCount += loader.epochTokens
		if model.Network.TreeWeight > 0 && len(stats[i].paths) == 0 {
			slog.WarnContext(ctx, fmt.Sprintf("tree_weight gets no statistics from the %s source, which has no Universal Dependencies trees", loader.lang))
		}
	}
	p.epochSteps = 1 + int(float64(tokenCount)/packingEfficiency)/j.Training.BatchWords
	return j.fit(ctx, p)
}

// checkCoverage returns an error if the rules cover too few predicates for EM to have an effect.
func (j Job) checkCoverage(counts dataset.Counts) error {
	const minCoverage = 0.01
	if j.Rules.Style != compile.None && float64(counts.Covered) < minCoverage*float64(counts.Predicates) {
		return fmt.Errorf("the rules cover only %d of %d predicates, so EM would learn nothing from them: `rolecast rules check` lists the verbs that they lack",
			counts.Covered, counts.Predicates)
	}
	return nil
}

// trainRound is the M-step: it fits p's model to scored frames, for a fixed number of
// steps. Half of each step is source data, without which the model drifts toward
// whatever the rules accept most easily.
func (j Job) trainRound(ctx context.Context, p phase, sources []source, frames *dataset.Dataset) (*labeler.Bundle, error) {
	counts := frames.Manifest.Counts
	if counts.Predicates == 0 {
		return nil, fmt.Errorf("the model found no predicate in %s, so EM has nothing to learn from: give it more text", j.Work.ScoredTextDir(j.Recipe))
	}
	if err := j.checkCoverage(counts); err != nil {
		return nil, err
	}
	if err := p.addSourcesWithStats(ctx, sources); err != nil {
		return nil, err
	}
	p.target = p.newLoader(newScoredReader(frames), frames.Manifest.Lang, 1)
	p.epochSteps = j.EM.Steps
	return j.fit(ctx, p)
}

func computeAllStats(ctx context.Context, sources []source) ([]datasetStats, error) {
	stats := make([]datasetStats, len(sources))
	for i, s := range sources {
		var err error
		if stats[i], err = s.computeStats(ctx); err != nil {
			return nil, err
		}
	}
	return stats, nil
}

func (p *phase) addSourcesWithStats(ctx context.Context, sources []source) error {
	stats, err := computeAllStats(ctx, sources)
	if err == nil {
		p.addSources(sources, stats)
	}
	return err
}

// addSources adds a loader for each source, and selects the first dev set for early stopping.
func (p *phase) addSources(sources []source, stats []datasetStats) {
	for i, s := range sources {
		p.sources = append(p.sources, p.newLoader(newGoldReader(s, p.model.Inventory, stats[i].tokenCount), s.Lang, s.Weight))
	}
	if i := slices.IndexFunc(sources, func(s source) bool { return s.dev != nil }); i >= 0 {
		p.dev = sources[i].dev
	}
}

func (p *phase) newLoader(reader exampleReader, lang string, lossWeight float64) *dataLoader {
	return &dataLoader{
		exampleReader: reader, lang: lang, lossWeight: float32(lossWeight), reorderRate: p.settings.Reorder, top: p.top,
		seed: p.settings.Seed<<8 + uint64(len(p.sources)), batchTokens: p.settings.BatchWords / microBatchesPerStep,
	}
}
