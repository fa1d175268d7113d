package workflow

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/pipelines"
)

// A corpusDataset is a corpus of the recipe and the directory of its sentence dataset.
type corpusDataset struct {
	config.Corpus
	lang, dir string
	// isText marks the target's unlabelled text, the only corpus that can have a translation.
	isText      bool
	translation config.Translation
}

func (r run) listDevCorpora(work workspace.Workspace) []corpusDataset {
	corpora := []corpusDataset{{Corpus: r.Target.Dev, lang: r.Target.Lang, dir: work.TargetDevDir()}}
	for _, s := range r.Sources {
		corpora = append(corpora, corpusDataset{Corpus: s.Dev, lang: s.Lang, dir: work.DevDir(s.Lang)})
	}
	return slices.DeleteFunc(corpora, func(c corpusDataset) bool { return !c.HasFiles() })
}

func (r run) listTrainCorpora(work workspace.Workspace) (corpora []corpusDataset) {
	for _, s := range r.Sources {
		corpora = append(corpora, corpusDataset{Corpus: s.Train, lang: s.Lang, dir: work.TrainDir(s.Lang)})
	}
	return corpora
}

func (r run) listTextCorpora() []corpusDataset {
	text := corpusDataset{Corpus: r.Target.Text, lang: r.Target.Lang, dir: r.Work.TextDir(), isText: true}
	if r.NeedsPairs() {
		text.dir, text.translation = r.Work.PairsDir(), r.Target.Translation
	}
	return []corpusDataset{text}
}

// newEmbedSteps returns a step for each corpus. They use the recipe's encoder with any tuned
// layers of the model in modelDir, which may be "".
func (r run) newEmbedSteps(stage Stage, modelDir string, corpora []corpusDataset) (steps []Step) {
	var spec encoder.Spec // resolved by the first step that needs it
	for _, c := range corpora {
		step := Step{Stage: stage, Inputs: []string{modelDir}, Output: c.dir}
		step.corpusFiles = r.resolvePaths(slices.Concat(c.Files, c.translation.Files, []string{c.Words})...)
		if c.isText {
			step.Output = r.Work.ScoredTextDir(r.Recipe)
		}
		steps = append(steps, r.newDatasetStep(step, func(ctx context.Context, job pipelines.Job) (_ *pipelines.Summary, err error) {
			if spec.Digest == "" {
				if spec, err = r.resolveEncoder(ctx, modelDir); err != nil {
					return nil, err
				}
			}
			job.Dir = c.dir
			summary, err := pipelines.Embed(ctx, pipelines.EmbedParams{
				Job:    job,
				Inputs: r.resolvePaths(c.Files...), Words: r.resolvePaths(c.Words), Lang: c.lang, Format: c.Format, Limit: c.Sentences, MaxRejects: c.MaxRejects,
				TranslationLang: c.translation.Lang, Translations: r.resolvePaths(c.translation.Files...),
				Encoder: spec, Device: r.workerDevice,
			})
			if err == nil && !c.isText && !job.PlanOnly && summary.Counts.Predicates == 0 {
				return nil, fmt.Errorf("%s has no gold frames: train and dev files must be labelled", r.resolvePath(c.Files[0]))
			}
			return summary, err
		}))
	}
	return steps
}

// resolveEncoder returns the recipe's encoder with any tuned layers of the model in modelDir.
// It downloads nothing.
func (r run) resolveEncoder(ctx context.Context, modelDir string) (encoder.Spec, error) {
	params := r.Encoder.ToParams()
	if modelDir == "" {
		return encoder.Resolve(ctx, params, r.workerDevice)
	}
	model, err := labeler.ReadConfig(ctx, modelDir)
	if err != nil {
		return encoder.Spec{}, err
	}
	params.Tuned = model.Encoder.Tuned
	spec, err := encoder.Resolve(ctx, params, r.workerDevice)
	if err != nil {
		return spec, err
	}
	if err := model.Encoder.CheckCompatible(spec); err != nil {
		return spec, fmt.Errorf("%s does not have the recipe's encoder: %w", modelDir, err)
	}
	return spec, nil
}

// newScoreStep returns the E-step: the model in modelDir labels the target's text, and the rules reweight its predictions.
func (r run) newScoreStep(modelDir, framesDir string) Step {
	textDir := r.Work.ScoredTextDir(r.Recipe)
	step := Step{Stage: EM, Inputs: []string{modelDir, r.Work.RulesFile(), textDir}, Output: framesDir, isFrames: true}
	return r.newDatasetStep(step, func(ctx context.Context, job pipelines.Job) (*pipelines.Summary, error) {
		return pipelines.Score(ctx, pipelines.ScoreParams{
			Job: job, Sentences: textDir, Model: modelDir, Rules: r.Work.RulesFile(),
			EStep: r.EM.EStep, W: r.EM.W, Projection: r.EM.Projection, Device: r.workerDevice,
		})
	})
}

// newDatasetStep completes step, which runs a pipeline. Its cache key is the dataset's digest,
// and the pipeline itself skips each shard that is up to date.
func (r run) newDatasetStep(step Step, runPipeline func(context.Context, pipelines.Job) (*pipelines.Summary, error)) Step {
	job := pipelines.Job{Dir: step.Output, Runner: r.params.Runner, Keep: r.Refresh.GetRetention(), AcceptLoss: r.params.Accept}
	step.Name = storage.Base(step.Output)
	step.Run = func(ctx context.Context) error {
		summary, err := runPipeline(ctx, job)
		if err == nil {
			r.summary.addDataset(summary, !step.isFrames)
			slog.InfoContext(ctx, summary.String())
		}
		return err
	}
	step.CacheKey = func(ctx context.Context) (key cacheKey, err error) {
		planJob := job
		planJob.PlanOnly = true
		// Without WithReadOnly, verifying a copied shard would update its metadata file.
		if key.dataset, err = runPipeline(storage.WithReadOnly(ctx), planJob); err != nil {
			return key, err
		}
		for side := key.dataset; side != nil; side = side.Translation {
			key.expected += side.Digest
			if manifest, err := dataset.ReadManifest(ctx, side.Dir); err == nil {
				key.stored += manifest.Digest
			} else if !artifact.IsMissingOrCorrupt(err) {
				return key, err
			}
		}
		return key, nil
	}
	return step
}
