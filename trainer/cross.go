package trainer

import (
	"context"
	"fmt"
	"log/slog"
	"maps"

	"github.com/rolecast/rolecast/internal/dataset"

	"github.com/gomlx/gomlx/core/tensors"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
)

// A crossLingualPhase is the schedule of cross-lingual training: Algorithm 2 of Choudhary and
// O'Riordan. Its step has four losses, which are optimized in two updates of two each:
//
//	the labeler on gold frames           | the labeler on the E-step's targets
//	the compressor's reconstruction loss | the consistency loss of both, on sentence pairs
type crossLingualPhase struct {
	config.CrossLingual
	sources []*dataLoader
	pairs   *dataLoader
	// estep is nil if the recipe turns the rules off.
	estep *estep
}

// countUpdates returns the number of optimizer updates in the phase.
func (c *crossLingualPhase) countUpdates() int { return c.CompressorSteps + 2*c.Steps }

// planStep returns the data and the loss of each micro-batch of an update.
func (c *crossLingualPhase) planStep(update int) [microBatchesPerStep]batchRequest {
	first, second := selectLoader(c.sources, 2*update), selectLoader(c.sources, 2*update+1)
	switch {
	case update < c.CompressorSteps:
		return [...]batchRequest{{first, reconstructionLoss}, {second, reconstructionLoss}}
	case (update-c.CompressorSteps)%2 == 1:
		return [...]batchRequest{{first, reconstructionLoss}, {c.pairs, consistencyLoss}}
	case c.estep == nil:
		return [...]batchRequest{{first, supervisedLoss}, {second, supervisedLoss}}
	}
	return [...]batchRequest{{first, supervisedLoss}, {c.pairs, ruleLoss}}
}

// NewCrossTask returns the task for cross-lingual training that starts from the model in parentDir.
func (j Job) NewCrossTask(ctx context.Context, parentDir, outputDir string) (*Task, error) {
	parent, err := labeler.ReadConfig(ctx, parentDir)
	if err != nil {
		return nil, err
	}
	text, err := openSentences(ctx, j.Work.ScoredTextDir(j.Recipe))
	if err != nil {
		return nil, err
	}
	translation, err := text.OpenTranslation(ctx)
	if err != nil {
		return nil, err
	}
	sources, err := j.openSources(ctx, j.Work)
	if err != nil {
		return nil, err
	}
	var ruleFile []byte
	if j.CrossLingual.Rules {
		if ruleFile, err = j.readRules(ctx); err != nil {
			return nil, err
		}
	}
	settings := j.deriveSettings(j.EM.Rounds+1, j.CrossLingual.LearningRate)
	keyParts := []any{parent.Digest, text.Manifest.Digest, translation.Manifest.Digest,
		ruleFile, j.EM.EStep, j.EM.W, j.CrossLingual, j.Training.LearningRate, settings, listSourceKeys(sources)}
	return j.newPhaseTask(parentDir, outputDir, keyParts, sources, settings, func(ctx context.Context, p phase) (*labeler.Bundle, error) {
		return j.trainCross(ctx, p, sources, text, translation, ruleFile)
	}), nil
}

func (j Job) trainCross(ctx context.Context, p phase, sources []source, text, translation *dataset.Dataset, ruleFile []byte) (*labeler.Bundle, error) {
	pairs, err := openPredicateAligner(ctx, p.model, text, translation, j.Device)
	if err != nil {
		return nil, err
	}
	defer pairs.close()
	if err := p.addSourcesWithStats(ctx, sources); err != nil {
		return nil, err
	}
	lang := text.Manifest.Lang
	decoder, first := p.model.GetDecoder(lang)
	p.target = p.newLoader(pairs.newReader(), lang, 1)
	p.cross = &crossLingualPhase{CrossLingual: j.CrossLingual, pairs: p.target}
	for _, s := range p.sources {
		// The compressor has one row per role of the target's decoder, so other decoders' sources are skipped.
		if _, columns := p.model.GetDecoder(s.lang); columns == first {
			p.cross.sources = append(p.cross.sources, s)
		}
	}
	if p.cross.sources == nil {
		return nil, fmt.Errorf("cross-lingual training needs a source with the labels that the model gives %s", lang)
	}
	if ruleFile != nil {
		if p.cross.estep, err = j.newEStep(ctx, ruleFile, decoder.Roles, p.target); err != nil {
			return nil, err
		}
	}
	p.epochSteps = p.cross.countUpdates()
	model, err := j.fit(ctx, p)
	if err != nil {
		return nil, err
	}
	slog.InfoContext(ctx, fmt.Sprintf("train %s: %d of the %d predicates that were read are aligned to one in the translation", p.name, pairs.alignedCount, pairs.predicateCount))
	if e := p.cross.estep; e != nil {
		slog.InfoContext(ctx, fmt.Sprintf("train %s: the E-step changed %d of %d frames", p.name, e.counts.Changed, e.counts.Predicates))
	}
	maps.DeleteFunc(model.Weights, func(name string, _ *tensors.Tensor) bool { return network.IsCompressorWeight(name) })
	return model, nil
}
