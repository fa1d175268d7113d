package workflow

import (
	"context"
	"fmt"
	"slices"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/pipelines"
	"github.com/rolecast/rolecast/trainer"
)

// A Stage is a group of consecutive steps, as --until names it.
type Stage string

// The stages.
const (
	Rules Stage = "rules"
	Embed Stage = "embed"
	Train Stage = "train"
	EM    Stage = "em"
	Eval  Stage = "eval"
)

var stageOrder = []Stage{Rules, Embed, Train, EM, Eval}

// MarshalText implements encoding.TextMarshaler.
func (s Stage) MarshalText() ([]byte, error) { return []byte(s), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Stage) UnmarshalText(text []byte) error {
	if !slices.Contains(stageOrder, Stage(text)) {
		return fmt.Errorf("unknown stage %q: use one of %v", text, stageOrder)
	}
	*s = Stage(text)
	return nil
}

// A Step makes one file, dataset or model in the work directory.
type Step struct {
	// Name labels the step in results and reports.
	Name  string
	Stage Stage
	// Inputs are the paths that the step reads: outputs of earlier steps, or the --from model.
	Inputs []string
	Output string
	// CacheKey computes the output's cache key and reads the stored one. It writes nothing,
	// and requires the inputs to exist.
	CacheKey func(context.Context) (cacheKey, error)
	// Run makes the output, unless a valid one has the same cache key.
	Run func(context.Context) error

	// corpusFiles are the patterns that an embedding step reads in the data directory.
	corpusFiles []string
	// isFrames marks a step that scores the text with the latest model.
	isFrames bool
	// newTask is nil unless the step makes a model.
	newTask func(context.Context) (*trainer.Task, error)
}

// A cacheKey compares a step's stored output with the one that its inputs call for.
type cacheKey struct {
	// stored is "" if the output is missing or corrupt.
	expected, stored string
	isCorrupt        bool
	// dataset has the per-shard comparison, if the output is a dataset.
	dataset *pipelines.Summary
}

func (k cacheKey) isCurrent() bool { return k.stored == k.expected }

// expandSteps returns the recipe's steps in execution order. It is the only definition of
// that order: run, train, the plan, the results and the report all iterate over it.
func (r run) expandSteps() (steps []Step) {
	if r.NeedsRules() || r.Refresh.FixedModel {
		steps = append(steps, r.newRulesStep())
	}
	if r.isModelFixed {
		steps = append(steps, r.newEmbedSteps(Embed, r.Work.ModelDir(), r.listTextCorpora())...)
	} else {
		steps = append(steps, r.expandTrainingSteps()...)
	}
	if r.Refresh.FixedModel {
		steps = append(steps, r.newScoreStep(r.Work.ModelDir(), r.Work.ModelFramesDir()))
	}
	// A fixed model is evaluated once, so later runs need no dev files.
	if r.isModelFixed && !r.isModelEvaluated {
		steps = append(steps, r.newEmbedSteps(Eval, r.Work.ModelDir(), r.listDevCorpora(r.Work))...)
	}
	return append(steps, r.newResultsStep(steps))
}

// expandTrainingSteps returns the steps from the corpora to the final model.
func (r run) expandTrainingSteps() (steps []Step) {
	work := r.Work
	// Dev sets come first: they are small, so a fault in one fails the run early.
	corpora := r.listDevCorpora(work)
	if r.TrainsOnTarget() || !r.FineTunesEncoder() {
		corpora = append(corpora, r.listTrainCorpora(work)...)
	}
	if r.TrainsOnTarget() || r.Refresh.FixedModel {
		corpora = append(corpora, r.listTextCorpora()...)
	}

	// latestModel is the output of the most recent model step.
	var latestModel string
	addModel := func(name string, stage Stage, output string, inputs []string, newTask taskFactory) {
		steps = append(steps, r.newModelStep(Step{Name: name, Stage: stage, Inputs: inputs, Output: output}, latestModel, newTask))
		latestModel = output
	}
	newSourceTask := func(ctx context.Context, _, _ string) (_ *trainer.Task, err error) {
		job := r.Job
		if job.FromSources, err = r.inferFromSources(ctx); err != nil {
			return nil, err
		}
		return job.NewSourceTask(ctx)
	}
	if r.FineTunesEncoder() {
		// The source model trains on the pretrained encoder's datasets; all later steps read the tuned one's.
		untuned := work.Untuned()
		untunedCorpora := slices.DeleteFunc(append(r.listDevCorpora(untuned), r.listTrainCorpora(untuned)...), func(c corpusDataset) bool {
			return c.dir == untuned.TargetDevDir() && r.Refresh.Dev != config.TargetDev
		})
		steps = r.newEmbedSteps(Embed, "", untunedCorpora)
		addModel(workspace.FormatRoundName(0), Train, work.RoundModelDir(0), r.listSourceDirs(untuned), newSourceTask)
		steps = append(steps, r.newEmbedSteps(Train, latestModel, corpora)...)
	} else {
		steps = r.newEmbedSteps(Embed, r.From, corpora)
		addModel(workspace.FormatRoundName(0), Train, work.RoundModelDir(0), r.listSourceDirs(work), newSourceTask)
	}

	for round := 1; round <= r.EM.Rounds; round++ {
		steps = append(steps, r.newScoreStep(latestModel, work.FramesDir(round)))
		addModel(workspace.FormatRoundName(round), EM, work.RoundModelDir(round), append(r.listSourceDirs(work), work.FramesDir(round)),
			func(ctx context.Context, parentDir, _ string) (*trainer.Task, error) {
				return r.NewRoundTask(ctx, round, parentDir)
			})
	}
	if r.HasCrossLingualPhase() {
		addModel("cross", EM, work.StepModelDir("cross"), append(r.listSourceDirs(work), work.ScoredTextDir(r.Recipe), work.RulesFile()), r.NewCrossTask)
	}
	// Results and reports list the final model only if it decodes with rules, hence its name.
	addModel("with rules", steps[len(steps)-1].Stage, work.ModelDir(), []string{work.RulesFile()},
		func(ctx context.Context, parentDir, _ string) (*trainer.Task, error) {
			return r.NewFinalTask(ctx, parentDir)
		})
	return steps
}

// listSourceDirs returns the train and dev datasets of every source language.
func (r run) listSourceDirs(work workspace.Workspace) (dirs []string) {
	for _, s := range r.Sources {
		dirs = append(dirs, work.TrainDir(s.Lang), work.DevDir(s.Lang))
	}
	return dirs
}

// selectSteps returns the steps up to the end of lastStage.
func selectSteps(steps []Step, lastStage Stage) []Step {
	return slices.DeleteFunc(slices.Clone(steps), func(s Step) bool {
		return slices.Index(stageOrder, s.Stage) > slices.Index(stageOrder, lastStage)
	})
}
