package trainer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/gomlx/gomlx/core/tensors"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/safetensors"
	"github.com/rolecast/rolecast/internal/storage"
)

// CheckpointFormat is the version of the checkpoint file.
const CheckpointFormat = 1

// The name of a checkpoint's tensor is one of these prefixes followed by the weight's name.
const (
	valuePrefix    = "value/"
	momentumPrefix = "momentum/"
	squarePrefix   = "square/"
	bestPrefix     = "best/"
)

// A trainingState is what a phase needs, besides its tensors, to resume from a step.
type trainingState struct {
	Format int `json:"format"`
	// Origin is the cache key of the task that is being trained.
	Origin    string           `json:"origin"`
	Step      int              `json:"step"`
	Positions []loaderPosition `json:"positions"`
	// Loss is summed over the steps of the unfinished epoch.
	Loss   float64 `json:"loss"`
	Epochs []Epoch `json:"epochs"`
}

// An Epoch is a point on the training curve.
type Epoch struct {
	Step int     `json:"step"`
	Loss float64 `json:"loss"`
	// DevF1 and EndToEndF1 are the arguments F1 with given predicates and end-to-end, on the
	// first source with a dev set.
	DevF1      float64 `json:"dev_f1"`
	EndToEndF1 float64 `json:"from_words_f1"`
}

// computeSelectionMetric returns the metric for early stopping. It sums both scores, so that a model that
// detects no predicates is not selected.
func (e Epoch) computeSelectionMetric() float64 { return e.DevF1 + e.EndToEndF1 }

// saveCheckpoint writes the checkpoint atomically, even if ctx was cancelled by a signal.
// After a lost lock it writes nothing, because the file belongs to the lock's new holder.
func saveCheckpoint(ctx context.Context, name string, s trainingState, parameters []parameter, best map[string]*tensors.Tensor) error {
	if err := context.Cause(ctx); errors.Is(err, storage.ErrLockLost) {
		return err
	}
	metadata, err := json.Marshal(s)
	if err != nil {
		return err
	}
	file := safetensors.File{Note: string(metadata), Tensors: map[string]*tensors.Tensor{}}
	for _, p := range parameters {
		file.Tensors[valuePrefix+p.name], file.Tensors[momentumPrefix+p.name], file.Tensors[squarePrefix+p.name] = p.value, p.momentum, p.square
	}
	for weight, t := range best {
		file.Tensors[bestPrefix+weight] = t
	}
	data, err := file.Marshal()
	if err != nil {
		return err
	}
	return storage.WriteFile(context.WithoutCancel(ctx), name, data)
}

// readCheckpoint parses a checkpoint. For a corrupt one the error is [artifact.ErrCorrupt].
func readCheckpoint(ctx context.Context, name string) (s trainingState, _ map[string]*tensors.Tensor, _ error) {
	data, err := storage.ReadFile(ctx, name)
	if err != nil {
		return s, nil, err
	}
	file, err := safetensors.Unmarshal(data)
	if err == nil {
		err = json.Unmarshal([]byte(file.Note), &s)
	}
	if s.Format > CheckpointFormat {
		return s, nil, fmt.Errorf("%s has checkpoint format %d and this rolecast reads up to %d: upgrade rolecast", name, s.Format, CheckpointFormat)
	} else if err != nil {
		return s, nil, fmt.Errorf("%s %w: %w", name, artifact.ErrCorrupt, err)
	}
	return s, file.Tensors, nil
}

// loadCheckpoint returns the state to resume from. Unless there is a valid checkpoint with
// this cacheKey, that is the initial state, with no tensors.
func loadCheckpoint(ctx context.Context, name, cacheKey string) (trainingState, map[string]*tensors.Tensor, error) {
	s, saved, err := readCheckpoint(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, artifact.ErrCorrupt):
		slog.InfoContext(ctx, fmt.Sprintf("%v: starting from step 0", err))
	case err != nil:
		return s, nil, err
	case s.Origin != cacheKey:
		slog.InfoContext(ctx, name+" is for other settings or data: starting from step 0")
	default:
		return s, saved, nil
	}
	return trainingState{Format: CheckpointFormat, Origin: cacheKey}, nil, nil
}
