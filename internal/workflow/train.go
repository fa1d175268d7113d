package workflow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/trainer"
)

// TrainParams are the arguments of [TrainModels].
type TrainParams struct {
	// Recipe is the recipe's file. From, if not empty, overrides its key of that name.
	Recipe, From string
	Work         workspace.Workspace
	Device       devices.Device
	// Accept skips the regression check of a model and the shrinkage check of a dataset.
	Accept bool
	// SourceOnly stops after the model before EM.
	SourceOnly bool
}

// newRun reads the recipe and applies the flags to it. It refuses a held work directory.
func newRun(ctx context.Context, p RunParams) (r run, err error) {
	r.Work, r.params = p.Work, p
	if err := p.Work.CheckHold(ctx); err != nil {
		return r, err
	}
	if r.Recipe, err = config.Read(ctx, p.Recipe); err != nil {
		return r, err
	}
	if p.From != "" {
		r.From = p.From
	}
	if p.Accept {
		r.Refresh.Margin = config.MaxMargin
	}
	if r.Device, err = p.Device.Resolve(ctx); err != nil {
		return r, err
	}
	if r.Refresh.FixedModel {
		var modelDigest string
		if p.modelBackup != nil {
			modelDigest = p.modelBackup.digest
		} else if model, err := labeler.ReadConfig(ctx, p.Work.ModelDir()); err == nil {
			modelDigest = model.Digest
		} else if !errors.Is(err, fs.ErrNotExist) {
			return r, err
		}
		if r.isModelFixed = modelDigest != ""; r.isModelFixed {
			results := r.readCachedResults(ctx)
			r.isModelEvaluated = results != nil && results.Model == modelDigest
			return r, nil
		}
	}
	return r, r.checkTrainerInputs(ctx)
}

// TrainModels executes a recipe's model steps in this process, on datasets that already exist.
func TrainModels(ctx context.Context, p TrainParams) error {
	if err := p.Work.Initialize(ctx); err != nil {
		return err
	}
	return p.Work.WithLock(ctx, "train", func(ctx context.Context) error {
		j, err := readJournal(ctx, p.Work)
		if err != nil {
			return err
		}
		if err := j.repairModel(ctx, p.Accept); err != nil {
			return err
		}
		r, err := newRun(ctx, RunParams{TrainParams: p})
		if err != nil {
			return err
		}
		if r.isModelFixed {
			slog.InfoContext(ctx, fmt.Sprintf("the recipe keeps %s fixed: there is nothing to train", p.Work.ModelDir()))
		}
		for _, step := range r.expandSteps() {
			if step.newTask == nil {
				continue
			}
			if err := step.runTask(ctx); err != nil || p.SourceOnly {
				return err
			}
		}
		return nil
	})
}

// A taskFactory returns the task that trains the model in outputDir, starting from the one in parentDir.
type taskFactory func(ctx context.Context, parentDir, outputDir string) (*trainer.Task, error)

// runTask trains a model step in this process. The caller holds the "train" lock.
func (s Step) runTask(ctx context.Context) error {
	task, err := s.newTask(ctx)
	if err != nil {
		return err
	}
	return task.Run(ctx)
}

// newModelStep completes step, which trains a model. parentDir is "" for the first model.
func (r run) newModelStep(step Step, parentDir string, newTask taskFactory) Step {
	step.Inputs = append(step.Inputs, parentDir)
	step.newTask = func(ctx context.Context) (*trainer.Task, error) { return newTask(ctx, parentDir, step.Output) }
	step.CacheKey = func(ctx context.Context) (cacheKey, error) {
		task, err := step.newTask(ctx)
		if err != nil {
			return cacheKey{}, err
		}
		stored, err := task.ReadStoredKey(ctx)
		if errors.Is(err, artifact.ErrCorrupt) {
			return cacheKey{expected: task.CacheKey, isCorrupt: true}, nil
		}
		return cacheKey{expected: task.CacheKey, stored: stored}, err
	}
	step.Run = func(ctx context.Context) error {
		if key, err := step.CacheKey(ctx); err != nil || key.isCurrent() {
			return err
		}
		// The final model needs no training. If the trainer's process has refused it, the
		// regression check here returns the reason.
		if step.Output == r.Work.ModelDir() {
			return r.Work.WithLock(ctx, "train", step.runTask)
		}
		// The trainer continues with later model steps until one needs frames. It stops after
		// the source model if they read datasets that may not be embedded yet.
		p := r.params.TrainParams
		p.Recipe, p.Device, p.SourceOnly = r.Work.RecipeFile(), r.Device, step.Stage == Train && r.TrainsOnTarget()
		if err := r.params.LaunchTrainer(ctx, p); err != nil {
			return err
		}
		if key, err := step.CacheKey(ctx); err != nil || key.isCurrent() {
			return err
		}
		return fmt.Errorf("%s is out of date after training: check that no other process writes to its inputs, and that the trainer is this version of rolecast", step.Output)
	}
	return step
}

// isInputUnavailable reports whether a step's CacheKey failed because an input must be made first.
func isInputUnavailable(err error) bool {
	_, needsFrames := errors.AsType[*trainer.NeedFramesError](err)
	return needsFrames || artifact.IsMissingOrCorrupt(err)
}
