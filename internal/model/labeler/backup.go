package labeler

import (
	"context"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/storage"
)

// newBackupStore returns the store of dir with a second pointer, which [Commit] also writes. The
// history alone does not identify the current model: a replaced one has the later modification time.
func newBackupStore(dir string) artifact.Store[*ModelConfig] {
	store := newStore(dir)
	store.Pointer = storage.Join(store.HistoryDir, "current.json")
	return store
}

// ReadBackup returns the last model that was committed in dir, even if its model.json is lost.
func ReadBackup(ctx context.Context, dir string) (*ModelConfig, error) {
	version, err := newBackupStore(dir).ReadCurrent(ctx)
	return version.Manifest, err
}

// RestoreBackup verifies the files of the model of [ReadBackup], and commits it again.
func RestoreBackup(ctx context.Context, dir string) error {
	version, err := newBackupStore(dir).ReadCurrent(ctx)
	if err != nil {
		return err
	}
	for _, name := range version.Manifest.ListFiles() {
		if _, err := artifact.ReadBlob(ctx, storage.Join(dir, name)); err != nil {
			return err
		}
	}
	return Commit(ctx, dir, version.Data)
}
