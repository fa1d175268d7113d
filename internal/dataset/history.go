package dataset

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/storage"
)

// DefaultRetention is how long a version stays readable after it is replaced.
const DefaultRetention = 7 * 24 * time.Hour

// A Version is a manifest in a dataset's history.
type Version struct {
	*Manifest
	// Modified is when it was published or, if it has been replaced, when that was.
	Modified time.Time
}

// ListVersions returns a dataset's valid manifests, the current one included, oldest first.
func ListVersions(ctx context.Context, dir string) ([]Version, error) {
	stored, err := newStore(dir).ListVersions(ctx)
	versions := make([]Version, len(stored))
	for i, version := range stored {
		versions[i] = Version{version.Manifest, version.Modified}
	}
	return versions, err
}

// FindLastPublished returns the version in the history that a missing or corrupt manifest most
// likely named, or nil if there is none. Modification times cannot identify it, because a commit
// rewrites the replaced version's entry. So it is the version whose shards are current in the
// table or, failing that, the largest.
func FindLastPublished(ctx context.Context, dir string) (*Manifest, error) {
	versions, err := ListVersions(ctx, dir)
	if len(versions) == 0 || err != nil {
		return nil, err
	}
	extents, err := readExtents(ctx, storage.Join(dir, tableFile))
	if err != nil && !artifact.IsMissingOrCorrupt(err) {
		return nil, err
	}
	tableShards := map[string]bool{}
	for _, e := range extents {
		if e.ReplacedAt == 0 {
			tableShards[e.SHA256] = true
		}
	}
	for _, version := range versions {
		versionShards := map[string]bool{}
		for _, shard := range version.Shards {
			versionShards[shard.SHA256] = true
		}
		if maps.Equal(versionShards, tableShards) {
			return version.Manifest, nil
		}
	}
	return slices.MaxFunc(versions, func(a, b Version) int { return a.Counts.Words - b.Counts.Words }).Manifest, nil
}

// RetainVersions exempts the versions with these digests from pruning, until it is called with others.
func RetainVersions(ctx context.Context, dir string, digests []string) error {
	return newStore(dir).RetainVersions(ctx, digests)
}

// PruneVersions deletes the versions that were replaced more than retention ago and that no dataset
// pins, and their files: see [artifact.Store.PruneVersions]. The caller holds the dataset's lock.
func PruneVersions(ctx context.Context, dir string, current *Manifest, retention time.Duration) error {
	pinned, err := findPinnedVersions(ctx, dir, current)
	if err != nil {
		return err
	}
	return newStore(dir).Prune(ctx, retention, pinned...)
}

// registerPin records in the pinned sentence dataset that the dataset in dir refers to it.
func registerPin(ctx context.Context, dir string, pin *Pin) error {
	pinnedDir, err := storage.Resolve(dir, pin.Dir)
	if err != nil {
		return err
	}
	reference, err := storage.Rel(pinnedDir, dir)
	if err != nil {
		return err
	}
	name := storage.Join(pinnedDir, pinsDir, digest.Compute(reference))
	if exists, err := storage.Exists(ctx, name); exists || err != nil {
		return err
	}
	err = storage.WriteFile(ctx, name, []byte(reference))
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return nil // a read-only dataset keeps the version for as long as its owner chooses
	}
	return err
}

// findPinnedVersions returns the digests of the versions in dir that other datasets refer to.
func findPinnedVersions(ctx context.Context, dir string, current *Manifest) ([]string, error) {
	var references, digests []string
	if current.Translation != nil {
		references = append(references, current.Translation.Dir)
	}
	entries, err := storage.List(ctx, storage.Join(dir, pinsDir))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !pinPattern.MatchString(entry.Name) {
			continue
		}
		reference, err := storage.ReadFile(ctx, storage.Join(dir, pinsDir, entry.Name))
		if err != nil {
			return nil, err
		}
		references = append(references, string(reference))
	}
	for _, reference := range references {
		otherDir, err := storage.Resolve(dir, reference)
		if err != nil {
			return nil, err
		}
		versions, err := ListVersions(ctx, otherDir)
		if err != nil {
			return nil, err
		}
		for _, version := range versions {
			if version.Sentences != nil {
				digests = append(digests, version.Sentences.Digest)
			}
		}
		// The sides of a parallel corpus pin each other. Counting only the current version's
		// pin breaks the cycle.
		other, err := newStore(otherDir).ReadCurrent(ctx)
		if err == nil && other.Manifest.Translation != nil {
			digests = append(digests, other.Manifest.Translation.Digest)
		} else if err != nil && !artifact.IsMissingOrCorrupt(err) {
			return nil, err
		}
	}
	return digests, nil
}
