// Package trainer fits models to shards: to the sources' gold frames, to the frames that
// `score` predicts in each round of EM, and to a parallel corpus. Each model is a [Task].
// Package workflow decides which tasks a recipe has, and their order.
package trainer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/workspace"
)

// version is part of every cache key. Raise it when the same settings and data train a
// different model. It is a variable for tests.
var version = 1

// A Job is a recipe, the work directory that holds its datasets, and the device to train on.
type Job struct {
	*config.Recipe
	Work   workspace.Workspace
	Device devices.Device
	// FromSources stands in for the Sources of a From model that records none.
	FromSources map[string]string
}

// A Task trains one model.
type Task struct {
	// CacheKey is a digest of all that the model depends on. It is stored as the model's Origin.
	CacheKey string

	outputDir, checkpointFile string
	train                     func(ctx context.Context, cacheKey string) (*labeler.Bundle, error)
}

// newTask returns the task that saves the result of train in outputDir.
func (j Job) newTask(outputDir string, keyParts []any, train func(context.Context, string) (*labeler.Bundle, error)) *Task {
	return &Task{computeCacheKey(keyParts...), outputDir, j.Work.CheckpointFile(), train}
}

func computeCacheKey(parts ...any) string {
	// The keys that version 1 stored have no version in them.
	if version > 1 {
		parts = append(parts, version)
	}
	return digest.Compute(parts...)
}

// ReadStoredKey verifies the model in the task's output directory and returns its cache key,
// or "" if there is no model. For a corrupt model the error is [artifact.ErrCorrupt].
func (t *Task) ReadStoredKey(ctx context.Context) (string, error) {
	model, err := labeler.Load(ctx, t.outputDir)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return model.CacheKey, nil
}

// Run trains and saves the model, unless a valid one has the same cache key. If ctx is
// cancelled it leaves a checkpoint, from which the next call reaches the same model.
// The caller holds the work directory's "train" lock.
func (t *Task) Run(ctx context.Context) error {
	if storedKey, err := t.ReadStoredKey(ctx); errors.Is(err, artifact.ErrCorrupt) {
		slog.InfoContext(ctx, err.Error())
	} else if err != nil || storedKey == t.CacheKey {
		return err
	}
	model, err := t.train(ctx, t.CacheKey)
	if err != nil {
		return err
	}
	model.CacheKey = t.CacheKey
	if err := model.Save(ctx, t.outputDir); err != nil {
		return err
	}
	return storage.Remove(ctx, t.checkpointFile)
}

// TrainSourceModel runs the task of [Job.NewSourceTask], in a work directory that no other process uses.
func (j Job) TrainSourceModel(ctx context.Context) error {
	task, err := j.NewSourceTask(ctx)
	if err != nil {
		return err
	}
	return task.Run(ctx)
}

// NewSourceTask returns the task for the model before EM: a new model trained on the sources,
// or the one that the recipe's From names.
func (j Job) NewSourceTask(ctx context.Context) (*Task, error) {
	sources, err := j.openSources(ctx, j.getSourceWorkspace())
	if err != nil {
		return nil, err
	}
	if j.From != "" {
		return j.newFineTuningTask(ctx, sources)
	}
	var tuning config.Encoder
	if j.FineTunesEncoder() {
		tuning.TunedLayers, tuning.LearningRate = j.Encoder.TunedLayers, j.Encoder.LearningRate
	}
	keyParts := []any{j.Model, j.Training, tuning, listSourceKeys(sources)}
	return j.newTask(j.Work.RoundModelDir(0), keyParts, func(ctx context.Context, cacheKey string) (*labeler.Bundle, error) {
		return j.fitSources(ctx, &labeler.Bundle{Encoder: sources[0].train.Manifest.Encoder, Network: j.Model}, sources, cacheKey)
	}), nil
}

// A NeedFramesError reports that a round of EM cannot start until `score` has made its frames.
type NeedFramesError struct {
	Job   Job
	Round int
	// ModelDir is the model to score with.
	ModelDir string
}

func (e *NeedFramesError) Error() string {
	w, em := e.Job.Work, e.Job.EM
	return fmt.Sprintf("round %d needs frames from the latest model: rolecast score --model %s --rules %s --estep %s --w %g --projection %g -o %s %s",
		e.Round, e.ModelDir, w.RulesFile(), em.EStep, em.W, em.Projection, w.FramesDir(e.Round), w.ScoredTextDir(e.Job.Recipe))
}

// NewRoundTask returns the M-step of a round of EM that starts from the model in parentDir.
// It returns a [NeedFramesError] unless that model scored the round's frames, on the current
// text and rules.
func (j Job) NewRoundTask(ctx context.Context, round int, parentDir string) (*Task, error) {
	parent, err := labeler.ReadConfig(ctx, parentDir)
	if err != nil {
		return nil, err
	}
	ruleFile, err := j.readRules(ctx)
	if err != nil {
		return nil, err
	}
	var frames *dataset.Dataset
	text, err := dataset.ReadManifest(ctx, j.Work.ScoredTextDir(j.Recipe))
	if err == nil {
		frames, err = dataset.Open(ctx, j.Work.FramesDir(round))
	}
	if err != nil && !artifact.IsMissingOrCorrupt(err) {
		return nil, err
	}
	if err != nil || frames.Manifest.Kind != dataset.Frames || frames.Manifest.Model != parent.Digest ||
		frames.Manifest.Sentences.Digest != text.Digest || *frames.Manifest.Scoring != j.describeScoring(ruleFile) {
		return nil, &NeedFramesError{j, round, parentDir}
	}
	sources, err := j.openSources(ctx, j.Work)
	if err != nil {
		return nil, err
	}
	settings := j.deriveSettings(round, j.EM.LearningRate)
	keyParts := []any{frames.Manifest.Digest, settings, j.EM.Steps, listSourceKeys(sources)}
	return j.newPhaseTask(parentDir, j.Work.RoundModelDir(round), keyParts, sources, settings, func(ctx context.Context, p phase) (*labeler.Bundle, error) {
		return j.trainRound(ctx, p, sources, frames)
	}), nil
}

// newPhaseTask returns a task that continues training the model in parentDir.
func (j Job) newPhaseTask(parentDir, outputDir string, keyParts []any, sources []source, settings config.Training,
	train func(context.Context, phase) (*labeler.Bundle, error)) *Task {
	return j.newTask(outputDir, keyParts, func(ctx context.Context, cacheKey string) (*labeler.Bundle, error) {
		parent, err := labeler.Load(ctx, parentDir)
		if err != nil {
			return nil, err
		}
		if err := validateSources(sources, parent.Encoder); err != nil {
			return nil, err
		}
		return train(ctx, phase{name: storage.Base(outputDir), dir: outputDir, cacheKey: cacheKey, settings: settings, model: parent})
	})
}

// readRules returns the contents of the rule file, or nil if the recipe uses none.
func (j Job) readRules(ctx context.Context) ([]byte, error) {
	if !j.NeedsRules() {
		return nil, nil
	}
	ruleFile, err := storage.ReadFile(ctx, j.Work.RulesFile())
	if err != nil {
		return nil, fmt.Errorf("%w: make it with `rolecast run --until embed`", err)
	}
	return ruleFile, nil
}

// deriveSettings returns the settings of a phase on the target's text; phaseIndex counts from 1.
// The phase is one epoch of fixed length, so that no dev set selects the model.
func (j Job) deriveSettings(phaseIndex int, learningRate float64) config.Training {
	settings := j.Training
	settings.Seed += uint64(phaseIndex)
	settings.LearningRate, settings.Epochs, settings.Patience = learningRate, 1, 0
	return settings
}

// describeScoring returns the settings that the manifest of a round's frames must have.
func (j Job) describeScoring(ruleFile []byte) dataset.Scoring {
	return dataset.Scoring{Rules: fmt.Sprintf("%x", sha256.Sum256(ruleFile)), EStep: string(j.EM.EStep), W: j.EM.W, Projection: j.EM.Projection}
}
