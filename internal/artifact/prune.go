package artifact

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rolecast/rolecast/internal/storage"
)

// KeepForever is the retention with which [Store.Prune] deletes only temporary files.
const KeepForever time.Duration = math.MaxInt64

// retainedPath is beside the history directory.
func (s Store[M]) retainedPath() string {
	return storage.Join(s.Dir, path.Dir(s.HistoryDir), "retained")
}

// RetainVersions exempts these versions from every later [Store.Prune], in any process,
// until it is called with other ids.
func (s Store[M]) RetainVersions(ctx context.Context, ids []string) error {
	if err := storage.RemoveTempFiles(ctx, s.retainedPath()); err != nil {
		return err
	}
	return writeIfChanged(ctx, s.retainedPath(), []byte(strings.Join(ids, "\n")))
}

// Prune deletes the versions that were replaced more than retention ago, except the retained
// ones and pinnedIDs. It then deletes the owned files that are as old and that no remaining
// version names; a younger one may be a failed run's, for the next run to reuse. It also
// deletes the temporary files of killed writers. Without a valid pointer it deletes nothing
// and returns the error of [Store.ReadCurrent].
func (s Store[M]) Prune(ctx context.Context, retention time.Duration, pinnedIDs ...string) error {
	current, err := s.ReadCurrent(ctx)
	if err != nil {
		return err
	}
	versions, err := s.ListVersions(ctx)
	if err != nil {
		return err
	}
	retained, err := storage.ReadFile(ctx, s.retainedPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	keptIDs := slices.Concat(pinnedIDs, strings.Fields(string(retained)), []string{current.Manifest.VersionID()})
	cutoff, liveFiles := time.Now().Add(-retention), map[string]bool{}
	// Manifests are deleted first, so that none outlives a file that it names.
	for _, version := range append(versions, current) {
		if id := version.Manifest.VersionID(); version.Modified.After(cutoff) || slices.Contains(keptIDs, id) {
			for _, name := range version.Manifest.ListFiles() {
				liveFiles[path.Clean(name)] = true
			}
		} else if err := storage.Remove(ctx, s.historyPath(id)); err != nil {
			return err
		}
	}
	for dir, pattern := range s.Owned {
		err = storage.RemoveMatching(ctx, storage.Join(s.Dir, dir), func(entry storage.Info) bool {
			target, isTemp := storage.ParseTempName(entry.Name)
			return pattern.MatchString(target) && (isTemp || !liveFiles[path.Join(dir, target)] && entry.Modified.Before(cutoff))
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(storage.RemoveTempFiles(ctx, s.historyPath("[0-9a-f]*")), storage.RemoveTempFiles(ctx, s.pointerPath()))
}
