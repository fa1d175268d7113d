package artifact_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/storage/storagetest"
)

// A manifest is the name of its one blob.
type manifest string

func (m manifest) VersionID() string   { return digest.Compute(m) }
func (m manifest) ListFiles() []string { return []string{string(m)} }

type store = artifact.Store[manifest]

func newStore(dir string) store {
	return store{
		Dir: dir, Pointer: "current.json", HistoryDir: "history",
		Owned: map[string]*regexp.Regexp{".": regexp.MustCompile(`^blob-[0-9a-f]{32}$`)},
		Decode: func(name string, data []byte) (m manifest, err error) {
			if json.Unmarshal(data, &m) != nil {
				err = fmt.Errorf("%s %w", name, artifact.ErrCorrupt)
			}
			return m, err
		},
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func commitContent(t *testing.T, s store, content string) manifest {
	t.Helper()
	name, err := artifact.WriteBlob(t.Context(), s.Dir, "blob-%s", strings.NewReader(content))
	requireNoError(t, err)
	requireNoError(t, s.Commit(t.Context(), fmt.Appendf(nil, "%q", name)))
	return manifest(name)
}

// assertContents checks the contents of the versions in the history, in any order.
func assertContents(t *testing.T, s store, expected ...string) {
	t.Helper()
	versions, err := s.ListVersions(t.Context())
	requireNoError(t, err)
	var actual []string
	for _, version := range versions {
		content, err := artifact.ReadBlob(t.Context(), storage.Join(s.Dir, string(version.Manifest)))
		requireNoError(t, err)
		actual = append(actual, string(content))
	}
	if slices.Sort(actual); !slices.Equal(actual, expected) {
		t.Errorf("the history has %q, expected %q", actual, expected)
	}
}

func TestCommitRollbackAndPrune(t *testing.T) {
	for _, dir := range []string{t.TempDir(), storagetest.NewBucket(t) + "/store"} {
		ctx, s := t.Context(), newStore(dir)
		rolledBack, retained, pinned := commitContent(t, s, "a"), commitContent(t, s, "b"), commitContent(t, s, "c")
		expired := commitContent(t, s, "d")
		version, err := s.ReadVersion(ctx, rolledBack.VersionID())
		requireNoError(t, err)
		requireNoError(t, s.Commit(ctx, version.Data))
		if current, err := s.ReadCurrent(ctx); current.Manifest != rolledBack {
			t.Errorf("ReadCurrent = %v, %v, expected %v", current.Manifest, err, rolledBack)
		}

		requireNoError(t, s.Prune(ctx, time.Hour))
		assertContents(t, s, "a", "b", "c", "d")
		requireNoError(t, s.RetainVersions(ctx, []string{retained.VersionID()}))
		requireNoError(t, s.Prune(ctx, 0, pinned.VersionID()))
		assertContents(t, s, "a", "b", "c")
		if exists, err := storage.Exists(ctx, storage.Join(dir, string(expired))); exists || err != nil {
			t.Errorf("Exists(%s) = %v, %v, expected it to be pruned", expired, exists, err)
		}
	}
}

func TestVersionWithoutHistoryIsKeptWhenReplaced(t *testing.T) {
	s := newStore(t.TempDir())
	old := commitContent(t, s, "a")
	requireNoError(t, os.RemoveAll(s.Dir+"/history"))
	requireNoError(t, os.Chtimes(storage.Join(s.Dir, string(old)), time.Time{}, time.Unix(1, 0)))
	_, err := s.ReadVersion(t.Context(), old.VersionID())
	requireNoError(t, err)
	commitContent(t, s, "b")
	requireNoError(t, s.Prune(t.Context(), time.Hour))
	assertContents(t, s, "a", "b")
}

func TestPruneDeletesOnlyOwnedFiles(t *testing.T) {
	s := newStore(t.TempDir())
	current := commitContent(t, s, "a")
	expectedToStay := map[string]bool{
		"notes.txt": true, ".notes.ORIGINAL.tmp": true, "blob-mine": true, "history/20270107.json": true, "history/.notes": true,
		"." + string(current) + ".ABCD2345.tmp": false, ".current.json.ABCD2345.tmp": false,
		"history/." + current.VersionID() + ".json.ABCD2345.tmp": false, "blob-" + digest.Compute(): false,
	}
	for name := range expectedToStay {
		requireNoError(t, os.WriteFile(storage.Join(s.Dir, name), []byte(`"text"`), 0o666))
	}
	requireNoError(t, s.Prune(t.Context(), 0))
	for name, expected := range expectedToStay {
		if actual, err := storage.Exists(t.Context(), storage.Join(s.Dir, name)); actual != expected || err != nil {
			t.Errorf("Exists(%s) = %v, %v, expected %v", name, actual, err, expected)
		}
	}
}

func TestPruneWithoutPointerDeletesNothing(t *testing.T) {
	s := newStore(t.TempDir())
	commitContent(t, s, "a")
	requireNoError(t, os.Remove(s.Dir+"/current.json"))
	if err := s.Prune(t.Context(), 0); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Prune = %v, expected ErrNotExist", err)
	}
	assertContents(t, s, "a")
}

func TestAlteredOrMissingBlobIsCorrupt(t *testing.T) {
	s := newStore(t.TempDir())
	name := storage.Join(s.Dir, string(commitContent(t, s, "a")))
	requireNoError(t, os.WriteFile(name, []byte("b"), 0o666))
	for _, name := range []string{name, name + "-missing"} {
		if _, err := artifact.ReadBlob(t.Context(), name); !errors.Is(err, artifact.ErrCorrupt) {
			t.Errorf("ReadBlob(%s) = %v, expected ErrCorrupt", name, err)
		}
	}
}
