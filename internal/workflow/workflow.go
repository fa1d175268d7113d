// Package workflow expands a recipe into a list of steps, from raw corpora to an evaluated
// model. [Run] executes the steps, [PlanRun] reports which are out of date, and [Rollback]
// restores the outputs of an earlier run.
package workflow

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/fetch"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/pipelines/runner"
	"github.com/rolecast/rolecast/trainer"
)

// RunParams are the arguments of [Run] and [PlanRun].
type RunParams struct {
	TrainParams
	// Data is the directory that the recipe's paths are relative to.
	Data string
	// Until is the last stage to execute.
	Until  Stage
	Runner runner.Runner
	// LaunchTrainer calls [TrainModels] in another process, whose memory is then free for the
	// pipelines. It returns nil if the trainer stops for missing frames or a regression.
	LaunchTrainer func(context.Context, TrainParams) error
	// IsTrainerRemote is set if that process cannot read this machine's disk.
	IsTrainerRemote bool

	// modelBackup is the model that [PlanRun] assumes to be restored, or nil.
	modelBackup *modelBackup
}

// A run holds what the steps of one execution of a recipe share.
type run struct {
	trainer.Job
	params RunParams
	// isModelFixed is set if the recipe has fixed_model and a model exists, and
	// isModelEvaluated if results.json then describes that model.
	isModelFixed, isModelEvaluated bool
	// workerDevice is the pipelines' device, which may be on another machine.
	workerDevice devices.Device
	// summary receives the summary of each pipeline.
	summary *Summary
}

// Run executes the recipe's steps, and writes a [Summary] to the work directory even if one
// fails. It returns results if Until is Eval.
func Run(ctx context.Context, p RunParams) (results *Results, err error) {
	if err := p.Runner.Validate(string(p.Work)); err != nil {
		return nil, err
	}
	if err := p.checkRemotePaths(string(p.Work), p.From); err != nil {
		return nil, err
	}
	runsDir := p.Work.RunsDir()
	if err := p.Work.Initialize(ctx, p.Work.RulesFile(), p.Work.ResultsFile(), storage.Join(runsDir, "000001.json"), storage.Join(runsDir, latestSummaryFile)); err != nil {
		return nil, err
	}
	err = withJournal(ctx, p.Work, func(ctx context.Context, j *journal) error {
		summary := &Summary{Command: "run"}
		return j.recordRun(ctx, summary, p.Accept, func() error {
			r, steps, err := prepareRun(ctx, p, summary)
			if err != nil {
				return err
			}
			j.retention = r.Refresh.GetRetention()
			if err := storage.WriteFile(ctx, r.Work.RecipeFile(), r.Text()); err != nil {
				return err
			}
			for _, step := range steps {
				if err := step.Run(ctx); err != nil {
					return err
				}
			}
			if p.Until == Eval {
				results, err = readResults(ctx, r.Work)
			}
			return err
		})
	})
	return results, err
}

// prepareRun reads the recipe and returns its steps up to p.Until. It checks that their
// external inputs exist, so that a run does not fail after hours of work.
func prepareRun(ctx context.Context, p RunParams, summary *Summary) (r run, steps []Step, err error) {
	workerDevice, err := p.Runner.ResolveDevice(ctx, p.Device)
	if err != nil {
		return r, nil, err
	}
	if p.Device = workerDevice; p.Runner.IsRemote() {
		p.Device = devices.Auto
	}
	if r, err = newRun(ctx, p); err != nil {
		return r, nil, err
	}
	r.workerDevice, r.summary = workerDevice, summary
	steps = r.expandSteps()
	for _, step := range steps {
		if _, err := storage.Glob(ctx, step.corpusFiles...); err != nil {
			err = fmt.Errorf("%w: the recipe's paths are relative to --data, which is %s", err, p.Data)
			return r, nil, fetch.AddFetchHint(ctx, err, p.Data, r.ListInputs())
		}
	}
	return r, selectSteps(steps, p.Until), nil
}

// checkTrainerInputs checks that the trainer can read the model that it starts from and the
// encoder that it tunes, and that each decoder that a source names exists.
func (r run) checkTrainerInputs(ctx context.Context) error {
	if r.From == "" {
		if err := r.ValidateDecoders(labeler.Inventory{}.IsTrainedOn); err != nil {
			return err
		}
	}
	if r.FineTunesEncoder() && !slices.Contains([]string{encoder.MBERT, encoder.XLMR}, r.Encoder.Name) {
		return r.params.checkRemotePaths(r.Encoder.Name)
	}
	if err := r.params.checkRemotePaths(r.From); err != nil || r.From == "" {
		return err
	}
	from, err := storage.Abs(r.From)
	if err != nil {
		return err
	}
	workDir, err := storage.Abs(string(r.Work))
	if err != nil {
		return err
	}
	if work := workspace.Workspace(workDir); from == work.ModelDir() || strings.HasPrefix(from, work.StepModelDir("")+"/") {
		return fmt.Errorf("this job would overwrite %s, which it starts from: pass another --work directory", r.From)
	}
	base, err := labeler.ReadConfig(ctx, r.From)
	if err != nil {
		return err
	}
	return r.ValidateDecoders(base.IsTrainedOn)
}

// checkRemotePaths refuses local paths if the trainer is remote. It ignores empty paths.
func (p RunParams) checkRemotePaths(paths ...string) error {
	for _, path := range paths {
		if p.IsTrainerRemote && path != "" && !storage.IsRemote(path) {
			return fmt.Errorf("--trainer-job cannot read the local directory %s: --work, --from, the recipe's from and a tuned encoder must be on gs://", path)
		}
	}
	return nil
}

// resolvePath resolves a recipe's path against the data directory. It returns "" for "".
func (r run) resolvePath(name string) string {
	if name == "" || storage.IsRemote(name) || filepath.IsAbs(name) {
		return name
	}
	return storage.Join(r.params.Data, name)
}

// resolvePaths is [run.resolvePath] for a list, from which it drops empty names.
func (r run) resolvePaths(names ...string) (paths []string) {
	for _, name := range names {
		if name != "" {
			paths = append(paths, r.resolvePath(name))
		}
	}
	return paths
}
