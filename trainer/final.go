package trainer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/srl"
)

// ErrRegression refuses a new model whose F1 falls by more than the recipe's margin.
var ErrRegression = errors.New("the new model is worse")

// NewFinalTask returns the task that replaces WORK/model with the model in parentDir plus the
// recipe's rules. A recipe without rules inherits those of the model that From names.
func (j Job) NewFinalTask(ctx context.Context, parentDir string) (*Task, error) {
	parent, err := labeler.ReadConfig(ctx, parentDir)
	if err != nil {
		return nil, err
	}
	ruleFile, err := j.readRules(ctx)
	if err != nil {
		return nil, err
	}
	rulesWeight := j.Rules.DecodingWeight
	// Earlier releases did not inherit rules, and a final model of theirs stays up to date.
	current, err := labeler.ReadConfig(ctx, j.Work.ModelDir())
	if err != nil && !artifact.IsMissingOrCorrupt(err) {
		return nil, err
	}
	isCurrent := err == nil && current.CacheKey == computeCacheKey(parent.Digest, ruleFile, rulesWeight)
	if ruleFile == nil && j.From != "" && !isCurrent {
		base, err := labeler.Load(ctx, j.From)
		if err != nil {
			return nil, err
		}
		ruleFile, rulesWeight = base.Rules, base.RulesWeight
	}
	keyParts := []any{parent.Digest, ruleFile, rulesWeight}
	return j.newTask(j.Work.ModelDir(), keyParts, func(ctx context.Context, _ string) (*labeler.Bundle, error) {
		// A rollback sets the hold before it waits for this trainer's lock.
		if err := j.Work.CheckHold(ctx); err != nil {
			return nil, err
		}
		model, err := labeler.Load(ctx, parentDir)
		if err != nil {
			return nil, err
		}
		model.Rules, model.RulesWeight = ruleFile, rulesWeight
		return model, j.checkRegression(ctx, model)
	}), nil
}

// loadBaseline returns the model that a new one must not be worse than, and its directory. That
// is WORK/model, which package workflow has restored if it could. Without one, it is the From
// model if this job fine-tuned it, and otherwise nil.
func (j Job) loadBaseline(ctx context.Context) (baseline *labeler.Bundle, dir string, err error) {
	if baseline, err = labeler.Load(ctx, j.Work.ModelDir()); !artifact.IsMissingOrCorrupt(err) {
		return baseline, j.Work.ModelDir(), err
	} else if j.From == "" {
		return nil, "", nil
	}
	sourceModel, err := labeler.ReadConfig(ctx, j.Work.RoundModelDir(0))
	if err != nil {
		return nil, "", err
	}
	if baseline, err = labeler.Load(ctx, j.From); err != nil || baseline.WeightsFile == sourceModel.WeightsFile {
		return nil, "", err
	}
	return baseline, j.From, nil
}

// checkRegression compares candidate with the baseline on the current dev sets.
func (j Job) checkRegression(ctx context.Context, candidate *labeler.Bundle) error {
	devDirs := j.listRegressionDevDirs()
	if len(devDirs) == 0 || j.Refresh.Margin >= config.MaxMargin {
		return nil
	}
	baseline, baselineDir, err := j.loadBaseline(ctx)
	if err != nil || baseline == nil {
		return err
	}
	for _, dir := range devDirs {
		dev, err := dataset.Open(ctx, dir)
		if err != nil {
			return err
		}
		before, err := j.computeArgumentsF1(ctx, baseline, dev)
		if err != nil {
			return fmt.Errorf("cannot evaluate %s for the regression check, which --accept skips: %w", baselineDir, err)
		}
		after, err := j.computeArgumentsF1(ctx, candidate, dev)
		if err != nil {
			return err
		}
		change := fmt.Sprintf("%s dev F1 goes from %.1f to %.1f, and end-to-end from %.1f to %.1f",
			dev.Manifest.Lang, before.givenPredicates, after.givenPredicates, before.endToEnd, after.endToEnd)
		if max(before.givenPredicates-after.givenPredicates, before.endToEnd-after.endToEnd) > j.Refresh.Margin {
			if baselineDir != j.Work.ModelDir() {
				change = fmt.Sprintf("compared with %s, %s", baselineDir, change)
			}
			return fmt.Errorf("%w by more than the margin of %g, so %s is not replaced: %s: check the corpora, or pass --accept",
				ErrRegression, j.Refresh.Margin, j.Work.ModelDir(), change)
		}
		slog.InfoContext(ctx, "with the new model, "+change)
	}
	return nil
}

// listRegressionDevDirs returns the dev sets that the recipe's refresh.dev selects.
func (j Job) listRegressionDevDirs() (dirs []string) {
	work := j.getSourceWorkspace()
	if j.Refresh.Dev == config.TargetDev {
		return []string{work.TargetDevDir()}
	}
	for _, s := range j.Sources {
		if s.Dev.HasFiles() {
			dirs = append(dirs, work.DevDir(s.Lang))
		}
	}
	return dirs
}

// argumentsF1 has both scores, because a model that detects no predicates can still label given ones.
type argumentsF1 struct{ givenPredicates, endToEnd float64 }

// computeArgumentsF1 evaluates model on dev. It embeds dev again if the model's encoder is not
// the dataset's: a tuned encoder, or one that the recipe no longer names.
func (j Job) computeArgumentsF1(ctx context.Context, model *labeler.Bundle, dev *dataset.Dataset) (argumentsF1, error) {
	var embed embedder
	if model.Encoder.CheckCompatible(dev.Manifest.Encoder) != nil {
		modelEncoder, err := labeler.OpenEncoder(ctx, model.Encoder, labeler.EncoderOverrides{}, j.Device)
		if err != nil {
			return argumentsF1{}, err
		}
		defer modelEncoder.Close()
		embed = func(ctx context.Context, sentences []srl.Sentence) ([][]byte, error) {
			words := make([][]string, len(sentences))
			for i := range sentences {
				words[i] = sentences[i].Words
			}
			return modelEncoder.Embed(ctx, words)
		}
		dev = new(*dev)
		dev.Manifest = new(*dev.Manifest)
		dev.Manifest.Encoder = model.Encoder
	}
	backend, err := network.OpenBackend(ctx, j.Device, runtime.GOMAXPROCS(0))
	if err != nil {
		return argumentsF1{}, err
	}
	defer backend.Finalize()
	givenPredicates, endToEnd, err := evaluate(ctx, model, backend, dev, embed)
	return argumentsF1{givenPredicates.Arguments.F1, endToEnd.Arguments.F1}, err
}
