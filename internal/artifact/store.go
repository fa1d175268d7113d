// Package artifact versions datasets, models and runs, on a local disk or Cloud Storage.
//
// A version is a JSON manifest that names immutable, content-addressed files. The pointer is
// one file that holds a copy of the current manifest. Replacing it atomically is the commit,
// and committing an earlier manifest is the rollback. A reader resolves the pointer once and
// needs no lock, because a replaced version's files stay until [Store.Prune] expires them.
package artifact

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rolecast/rolecast/internal/storage"
)

// ErrCorrupt is wrapped by the errors for files whose contents are not what was written.
// Its text follows the file name in a message.
var ErrCorrupt = errors.New("is damaged")

// A Manifest describes one version.
type Manifest interface {
	// VersionID returns the version's name in the history, normally its digest.
	VersionID() string
	// ListFiles returns the files that the version needs, relative to [Store.Dir].
	ListFiles() []string
}

// A Store is the versions of one artifact. Callers must serialize the methods that write,
// with [storage.Lock].
type Store[M Manifest] struct {
	// Dir is the directory that all other paths are relative to.
	Dir string
	// Pointer is the file that holds the current manifest.
	Pointer string
	// HistoryDir holds ID.json for each version. An ID consists of hexadecimal digits.
	HistoryDir string
	// Owned maps each directory of immutable files to the pattern of the names that rolecast
	// writes there. Prune deletes nothing else.
	Owned map[string]*regexp.Regexp
	// Decode parses and validates the contents of the manifest file name. Its error wraps
	// [ErrCorrupt] for a corrupt manifest, but not for a newer format.
	Decode func(name string, data []byte) (M, error)
}

// A Version is a stored manifest.
type Version[M Manifest] struct {
	Manifest M
	// Data is the manifest's encoding. Pass it to [Store.Commit] to roll back.
	Data []byte
	// Modified is when the version was stored or, if it has been replaced, when that was.
	// Only [Store.ListVersions] sets it.
	Modified time.Time
}

var historyPattern = regexp.MustCompile(`^[0-9a-f]{6,}\.json$`)

func (s Store[M]) pointerPath() string { return storage.Join(s.Dir, s.Pointer) }

func (s Store[M]) historyPath(id string) string {
	return storage.Join(s.Dir, s.HistoryDir, id+".json")
}

func (s Store[M]) readManifest(ctx context.Context, name string) (Version[M], error) {
	data, err := storage.ReadFile(ctx, name)
	if err != nil {
		return Version[M]{}, err
	}
	manifest, err := s.Decode(name, data)
	return Version[M]{Manifest: manifest, Data: data}, err
}

// ReadCurrent resolves the pointer. If there is none, the error is [fs.ErrNotExist].
func (s Store[M]) ReadCurrent(ctx context.Context) (Version[M], error) {
	return s.readManifest(ctx, s.pointerPath())
}

// ReadVersion returns the version with this id, whether current or not. If there is none,
// the error is [fs.ErrNotExist].
func (s Store[M]) ReadVersion(ctx context.Context, id string) (Version[M], error) {
	version, err := s.readManifest(ctx, s.historyPath(id))
	if IsMissingOrCorrupt(err) {
		// A directory that was copied without its history still has its current version.
		if current, err := s.ReadCurrent(ctx); err == nil && current.Manifest.VersionID() == id {
			return current, nil
		}
	}
	return version, err
}

// ListVersions returns the history, oldest first, without the corrupt manifests.
func (s Store[M]) ListVersions(ctx context.Context) ([]Version[M], error) {
	entries, err := storage.List(ctx, storage.Join(s.Dir, s.HistoryDir))
	if err != nil {
		return nil, err
	}
	var versions []Version[M]
	for _, entry := range entries {
		if !historyPattern.MatchString(entry.Name) {
			continue
		}
		id := strings.TrimSuffix(entry.Name, ".json")
		version, err := s.readManifest(ctx, s.historyPath(id))
		if IsMissingOrCorrupt(err) || err == nil && version.Manifest.VersionID() != id {
			continue
		} else if err != nil {
			return nil, err
		}
		version.Modified = entry.Modified
		versions = append(versions, version)
	}
	slices.SortStableFunc(versions, func(a, b Version[M]) int { return a.Modified.Compare(b.Modified) })
	return versions, nil
}

// AddVersion stores the encoded manifest in the history, without making it current.
func (s Store[M]) AddVersion(ctx context.Context, data []byte) error {
	_, err := s.addVersion(ctx, data)
	return err
}

func (s Store[M]) addVersion(ctx context.Context, data []byte) (id string, err error) {
	manifest, err := s.Decode(s.pointerPath(), data)
	if err != nil {
		return "", fmt.Errorf("invalid new manifest: %w", err)
	}
	id = manifest.VersionID()
	return id, writeIfChanged(ctx, s.historyPath(id), data)
}

// Commit stores the encoded manifest and makes it current. The files that it names must
// already exist. Committing the current version again writes nothing.
func (s Store[M]) Commit(ctx context.Context, data []byte) error {
	id, err := s.addVersion(ctx, data)
	if err != nil {
		return err
	}
	previous, err := s.ReadCurrent(ctx)
	if err == nil && previous.Manifest.VersionID() != id {
		// Rewriting the history entry starts the replaced version's retention period.
		err = storage.WriteFile(ctx, s.historyPath(previous.Manifest.VersionID()), previous.Data)
	}
	if err != nil && !IsMissingOrCorrupt(err) {
		return err
	}
	return writeIfChanged(ctx, s.pointerPath(), data)
}

func writeIfChanged(ctx context.Context, name string, data []byte) error {
	if stored, err := storage.ReadFile(ctx, name); err == nil && bytes.Equal(stored, data) {
		return nil
	}
	return storage.WriteFile(ctx, name, data)
}

// IsMissingOrCorrupt reports whether err is [fs.ErrNotExist] or [ErrCorrupt]: the two
// failures that writing the artifact again repairs.
func IsMissingOrCorrupt(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrCorrupt)
}
