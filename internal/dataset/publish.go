package dataset

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/storage"
)

// MaxConcurrentShards is how many shards to check or stage in parallel.
const MaxConcurrentShards = storage.MaxConcurrentRequests

// AcquireLock makes the caller the only writer of a dataset, and blocks while there is another.
// Readers need no lock. unlock deletes the staged chunks, and the directory too if this call
// created it and nothing was written.
func AcquireLock(ctx context.Context, dir string) (lockCtx context.Context, unlock func(), err error) {
	existed, err := storage.Exists(ctx, dir)
	if err != nil {
		return nil, nil, err
	}
	lockCtx, releaseLock, err := storage.AcquireLock(ctx, storage.Join(dir, lockFile), func() {
		slog.InfoContext(ctx, fmt.Sprintf("waiting for another run that is writing %s", dir))
	})
	if err != nil {
		return nil, nil, err
	}
	return lockCtx, func() {
		defer releaseLock()
		// Errors are ignored because the next run repeats this cleanup.
		ctx := context.WithoutCancel(lockCtx)
		_ = clearStagingDir(ctx, dir)
		if !existed && isUnwritten(ctx, dir) {
			_ = storage.RemoveAll(ctx, storage.Join(dir, internalDir))
			_ = storage.Remove(ctx, dir) // fails unless it is empty
		}
	}, nil
}

// clearStagingDir leaves the directory itself: pandas lists a dataset recursively, and fails
// if a subdirectory disappears meanwhile.
func clearStagingDir(ctx context.Context, dir string) error {
	return storage.RemoveMatching(ctx, storage.Join(dir, stagingDir), func(entry storage.Info) bool {
		target, _ := storage.ParseTempName(entry.Name)
		return stagingPattern.MatchString(target)
	})
}

// isUnwritten reports whether dir is known to have neither shards nor a manifest.
func isUnwritten(ctx context.Context, dir string) bool {
	shards, listErr := storage.List(ctx, storage.Join(dir, shardsDir))
	hasManifest, statErr := storage.Exists(ctx, storage.Join(dir, manifestFile))
	return listErr == nil && statErr == nil && len(shards) == 0 && !hasManifest
}

// CheckOutputDir checks that a dataset of this kind may be written to dir. It returns the manifest
// that would be replaced, or nil if that is missing or corrupt.
func CheckOutputDir(ctx context.Context, dir string, kind Kind) (*Manifest, error) {
	m, err := ReadManifest(ctx, dir)
	if err != nil && !artifact.IsMissingOrCorrupt(err) {
		return nil, err
	}
	lastPublished := m
	if m == nil {
		if subsets, _ := ListChildDatasets(ctx, dir); len(subsets) > 0 {
			return nil, fmt.Errorf("%s holds other datasets, such as %s: write to another directory", dir, subsets[0])
		}
		if lastPublished, err = FindLastPublished(ctx, dir); err != nil {
			return nil, err
		}
	}
	if lastPublished != nil && lastPublished.Kind != kind {
		return nil, fmt.Errorf("%s holds %s: write %s to another directory", dir, lastPublished.Kind, kind)
	}
	entries, err := storage.List(ctx, dir)
	for _, entry := range entries {
		name := storage.Join(dir, entry.Name)
		if strings.HasSuffix(name, ".parquet") && !OwnsFile(dir, name) {
			return nil, fmt.Errorf("%s would be read as part of the dataset: move it, or write to another directory", name)
		}
	}
	return m, err
}

// AddVersion adds a finalized manifest to the history, so that a pin can refer to it before it is
// current.
func AddVersion(ctx context.Context, dir string, m *Manifest) error {
	data, err := m.encodeJSON()
	if err != nil {
		return err
	}
	return newStore(dir).AddVersion(ctx, data)
}

// PublishVersion is [PublishWithRetention] with [DefaultRetention].
func PublishVersion(ctx context.Context, dir string, m *Manifest) error {
	return PublishWithRetention(ctx, dir, m, DefaultRetention)
}

// PublishWithRetention makes a finalized manifest the current version, and the top-level Parquet
// file its rows. That file keeps no shard that was replaced more than retention ago. Publishing
// the current version again repairs it. The caller holds the lock.
func PublishWithRetention(ctx context.Context, dir string, m *Manifest, retention time.Duration) error {
	data, err := m.encodeJSON()
	if err != nil {
		return err
	}
	if m.Sentences != nil {
		if err := registerPin(ctx, dir, m.Sentences); err != nil {
			return err
		}
	}
	// The table is written first because it needs disk space: if it fails, nothing has changed.
	if err := updateTable(ctx, dir, m, min(retention, maxGracePeriod)); err != nil {
		return err
	}
	return newStore(dir).Commit(ctx, data)
}

// RestoreVersions rolls each dataset back to the given version. If any version is corrupt, it changes
// none.
func RestoreVersions(ctx context.Context, versions ...*Dataset) error {
	// Pipelines acquire their locks in the same order, which prevents deadlock.
	versions = slices.SortedFunc(slices.Values(versions), func(a, b *Dataset) int { return strings.Compare(a.Dir, b.Dir) })
	for _, d := range versions {
		lockCtx, unlock, err := AcquireLock(ctx, d.Dir)
		if err != nil {
			return err
		}
		defer unlock()
		ctx = lockCtx
		if err := d.ValidateShards(ctx); err != nil {
			return err
		}
	}
	for _, d := range versions {
		if err := PublishVersion(ctx, d.Dir, d.Manifest); err != nil {
			return err
		}
		if err := newStore(d.Dir).Prune(ctx, artifact.KeepForever); err != nil {
			return err
		}
	}
	return nil
}
