// Package workspace defines the layout of a work directory, its locks and the hold that
// follows a rollback.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/storage"
)

// A Workspace is the path of the work directory, which holds the outputs of a recipe's steps.
// The methods of Workspace("") return paths relative to it.
type Workspace string

// metadataDir holds internal state. Its presence marks a work directory.
const metadataDir = ".rolecast"

// Join returns a path inside the work directory.
func (w Workspace) Join(elem ...string) string {
	return storage.Join(append([]string{string(w)}, elem...)...)
}

// IsInitialized reports whether the directory is a work directory.
func (w Workspace) IsInitialized(ctx context.Context) (bool, error) {
	return storage.Exists(ctx, w.Join(metadataDir))
}

// Initialize marks the directory as a work directory. It refuses an unmarked directory that
// already has a model, a checkpoint or one of otherOutputs, which a run would overwrite.
func (w Workspace) Initialize(ctx context.Context, otherOutputs ...string) error {
	if w == "" {
		return errors.New("--work is empty: pass a directory")
	}
	var conflict error
	for _, name := range append(otherOutputs, w.ModelDir(), w.RoundModelDir(0), w.CheckpointFile()) {
		if exists, err := storage.Exists(ctx, name); err != nil {
			return err
		} else if exists {
			conflict = fmt.Errorf("%s would be overwritten, and no earlier run wrote it: pass another --work directory", name)
			break
		}
	}
	// The marker is checked last, because a concurrent run may have written the outputs.
	if isInitialized, err := w.IsInitialized(ctx); isInitialized || err != nil {
		return err
	} else if conflict != nil {
		return conflict
	}
	return storage.WriteFile(ctx, w.Join(metadataDir, "format"), []byte("1\n"))
}

// WithLock calls action while it holds the lock of command, "run" or "train". The context
// that action gets is cancelled if the lock is lost.
func (w Workspace) WithLock(ctx context.Context, command string, action func(context.Context) error) error {
	lockCtx, unlock, err := storage.AcquireLock(ctx, w.Join(metadataDir, command+".lock"), func() {
		slog.InfoContext(ctx, fmt.Sprintf("waiting for another %s in %s", command, w))
	})
	if err != nil {
		return err
	}
	defer unlock()
	return action(lockCtx)
}

// ErrHeld stops a scheduled run from undoing a rollback.
var ErrHeld = errors.New("is held since a rollback")

// CheckHold returns [ErrHeld] if [Workspace.HoldFile] exists.
func (w Workspace) CheckHold(ctx context.Context) error {
	if isHeld, err := storage.Exists(ctx, w.HoldFile()); !isHeld {
		return err
	}
	return fmt.Errorf("%s %w: fix the cause, then run `rolecast rollback %[1]s --release`", w, ErrHeld)
}

// HoldFile exists from a rollback until its release.
func (w Workspace) HoldFile() string { return w.Join(metadataDir, "hold") }

// RecipeFile is the latest run's copy of its recipe, which later edits do not affect.
func (w Workspace) RecipeFile() string { return w.Join(metadataDir, "recipe.yaml") }

// RulesFile is the target's rule file.
func (w Workspace) RulesFile() string { return w.Join("rules") }

// RuleInputsFile records what the rule file was compiled from.
func (w Workspace) RuleInputsFile() string { return w.Join(metadataDir, "rules-inputs.json") }

// TrainDir is the sentence dataset for training on a source language.
func (w Workspace) TrainDir(lang string) string { return w.Join("sentences", lang+"-train") }

// DevDir is the sentence dataset for evaluating on a source language.
func (w Workspace) DevDir(lang string) string { return w.Join("sentences", lang+"-dev") }

// TargetDevDir is the sentence dataset for evaluating on the target language.
func (w Workspace) TargetDevDir() string { return w.Join("sentences", "target-dev") }

// Untuned holds the train and dev datasets that the pretrained encoder embeds, for a recipe
// that tunes the encoder. The datasets of w itself then have the tuned encoder's vectors.
func (w Workspace) Untuned() Workspace { return Workspace(w.Join("untuned")) }

// TextDir is the target's unlabelled sentence dataset.
func (w Workspace) TextDir() string { return w.Join("sentences", "target-text") }

// PairsDir holds the two sentence datasets of the target's text and its translation.
func (w Workspace) PairsDir() string { return w.Join("sentences", "pairs") }

// ScoredTextDir is the sentence dataset that a recipe's E-step reads.
func (w Workspace) ScoredTextDir(r *config.Recipe) string {
	if r.NeedsPairs() {
		return storage.Join(w.PairsDir(), r.Target.Lang)
	}
	return w.TextDir()
}

// FramesDir is the frame dataset that a round of EM trains on. Rounds count from 1.
func (w Workspace) FramesDir(round int) string { return w.Join("frames", FormatRoundName(round)) }

// ModelFramesDir is the frame dataset that a fixed model predicts for the target's text.
func (w Workspace) ModelFramesDir() string { return w.Join("frames", "model") }

// ListDatasetParents returns the directories whose subdirectories are datasets, with the
// frames last.
func (w Workspace) ListDatasetParents() []string {
	return []string{w.Join("sentences"), w.PairsDir(), w.Untuned().Join("sentences"), w.Join("frames")}
}

// StepModelDir is the intermediate model of the step with this name.
func (w Workspace) StepModelDir(name string) string { return w.Join("rounds", name) }

// RoundModelDir is the model after a round of EM, or for round 0, before the first.
func (w Workspace) RoundModelDir(round int) string { return w.StepModelDir(FormatRoundName(round)) }

// FormatRoundName returns "source" for round 0, and then "em-1", "em-2" and so on.
func FormatRoundName(round int) string {
	if round == 0 {
		return "source"
	}
	return fmt.Sprint("em-", round)
}

// CheckpointFile is the file from which interrupted training resumes.
func (w Workspace) CheckpointFile() string { return w.Join("checkpoint.safetensors") }

// ModelDir is the final model.
func (w Workspace) ModelDir() string { return w.Join("model") }

// ResultsFile holds the dev scores of every model.
func (w Workspace) ResultsFile() string { return w.Join("results.json") }

// RunsDir holds a summary of each run.
func (w Workspace) RunsDir() string { return w.Join("runs") }

// RetainedDir holds the files that a rollback restores, each named by its SHA-256.
func (w Workspace) RetainedDir() string { return w.Join(metadataDir, "kept") }
