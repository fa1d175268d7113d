package trainer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/workspace"
)

// CurveFile is the name of the training curve in a model directory: a JSON array of [Epoch].
const CurveFile = "epochs.json"

func getCurvePath(dir string) string { return storage.Join(dir, CurveFile) }

// ReadEpochs returns the training curve in a model directory, or nil for a model that was
// copied there. For a corrupt file the error is [artifact.ErrCorrupt].
func ReadEpochs(ctx context.Context, dir string) (epochs []Epoch, err error) {
	data, err := storage.ReadFile(ctx, getCurvePath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &epochs); err != nil {
		return nil, fmt.Errorf("%s %w: %w", getCurvePath(dir), artifact.ErrCorrupt, err)
	}
	return epochs, nil
}

// ReadCheckpointEpochs returns the training curve in the checkpoint, or nil if there is no
// checkpoint. For a corrupt one the error is [artifact.ErrCorrupt].
func ReadCheckpointEpochs(ctx context.Context, work workspace.Workspace) ([]Epoch, error) {
	s, _, err := readCheckpoint(ctx, work.CheckpointFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return s.Epochs, err
}
