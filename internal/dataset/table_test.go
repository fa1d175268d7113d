package dataset_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/parquet-go/parquet-go"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/dataset/datasettest"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/storage/storagetest"
	"github.com/rolecast/rolecast/internal/testenv"
	"github.com/rolecast/rolecast/schemas"
)

// A reopeningFile opens its file by name for every read, which is the worst case of DuckDB.
type reopeningFile struct {
	t    *testing.T
	name string
}

func (f reopeningFile) ReadAt(p []byte, offset int64) (int, error) {
	file, err := storage.OpenAt(f.t.Context(), f.name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.ReadAt(p, offset)
}

// startQuery lists dir/*.parquet and reads the footers. The function that it returns reads the
// rows and compares them with expected.
func startQuery(t *testing.T, dir string, expected []schemas.SentenceRow) (finishQuery func()) {
	t.Helper()
	names, err := storage.Glob(t.Context(), dir+"/*.parquet")
	requireNoError(t, err)
	var files []*parquet.File
	for _, name := range names {
		data, err := storage.ReadFile(t.Context(), name)
		requireNoError(t, err)
		var source io.ReaderAt = reopeningFile{t, name}
		if storage.IsRemote(dir) {
			source = bytes.NewReader(data)
		}
		file, err := parquet.OpenFile(source, int64(len(data)))
		requireNoError(t, err)
		files = append(files, file)
	}
	return func() {
		t.Helper()
		var actual []schemas.SentenceRow
		for _, file := range files {
			rows := make([]schemas.SentenceRow, file.NumRows())
			if _, err := parquet.NewGenericReader[schemas.SentenceRow](file).Read(rows); !errors.Is(err, io.EOF) {
				requireNoError(t, err)
			}
			actual = append(actual, rows...)
		}
		if diff := cmp.Diff(expected, actual, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("rows of %s/*.parquet (-expected +actual):\n%s", dir, diff)
		}
	}
}

func TestQueryThatOverlapsRefreshesReadsItsOwnVersion(t *testing.T) {
	dir := t.TempDir()
	var queries []func()
	for _, rows := range [][]schemas.SentenceRow{
		buildSentenceRows(100, 330), buildSentenceRows(0, 330), buildSentenceRows(500, 510), buildSentenceRows(100, 330),
	} {
		d := datasettest.PublishSentences(t, dir, spec, rows)
		requireNoError(t, dataset.PruneVersions(t.Context(), dir, d.Manifest, 0))
		queries = append(queries, startQuery(t, dir, rows))
	}
	empty := &dataset.Manifest{Kind: dataset.Sentences}
	empty.Finalize()
	requireNoError(t, dataset.PublishVersion(t.Context(), dir, empty))
	for _, finishQuery := range append(queries, startQuery(t, dir, nil)) {
		finishQuery()
	}
}

func TestCloudTableIsOneObject(t *testing.T) {
	dir := storagetest.NewBucket(t) + "/de"
	// 33 shards exceed the limit of one compose request.
	for _, rows := range [][]schemas.SentenceRow{buildSentenceRows(0, 3250), buildSentenceRows(100, 250)} {
		d := datasettest.PublishSentences(t, dir, spec, rows)
		startQuery(t, dir, rows)()
		if names, err := storage.Glob(t.Context(), dir+"/*.parquet"); len(names) != 1 {
			t.Errorf("Glob = %v, %v, expected one object", names, err)
		}
		if corrupt, err := d.VerifyChecksums(t.Context()); corrupt != nil || err != nil {
			t.Errorf("Verify = %v, %v", corrupt, err)
		}
	}
}

func TestTableIsRewrittenOnlyIfCorrupt(t *testing.T) {
	rows := buildSentenceRows(0, 150)
	d := datasettest.PublishSentences(t, t.TempDir(), spec, rows)
	name := d.Dir + "/part-rolecast.parquet"
	original, err := os.ReadFile(name)
	requireNoError(t, err)
	before, err := os.Stat(name)
	requireNoError(t, err)
	requireNoError(t, dataset.PublishVersion(t.Context(), d.Dir, d.Manifest))
	if after, err := os.Stat(name); err != nil || !os.SameFile(before, after) {
		t.Errorf("publishing the current version again replaced %s (%v)", name, err)
	}

	for _, corrupted := range [][]byte{
		nil, original[:len(original)/2], bytes.Replace(original, []byte("vec00107"), []byte("vec00108"), 1),
		bytes.Replace(original, []byte(`"offset":4096`), []byte(`"offset":4097`), 1),
		slices.Concat(original[:len(original)-20], []byte("x"), original[len(original)-19:]),
	} {
		info, err := os.Stat(name)
		requireNoError(t, err)
		requireNoError(t, os.WriteFile(name, corrupted, 0o666))
		requireNoError(t, os.Chtimes(name, time.Time{}, info.ModTime()))
		if corrupt, err := d.VerifyChecksums(t.Context()); len(corrupt) != 1 || corrupt[0].File != name {
			t.Errorf("Verify = %v, %v, expected %s", corrupt, err, name)
		}
		requireNoError(t, dataset.PublishVersion(t.Context(), d.Dir, d.Manifest))
		if actual, err := os.ReadFile(name); !bytes.Equal(actual, original) {
			t.Errorf("%s was not rebuilt (%v)", name, err)
		}
	}
}

func TestShardLinksOfEarlierReleaseAreReplaced(t *testing.T) {
	rows := buildSentenceRows(0, 150)
	d := datasettest.PublishSentences(t, t.TempDir(), spec, rows)
	requireNoError(t, os.Remove(d.Dir+"/part-rolecast.parquet"))
	for i, shard := range d.Manifest.Shards {
		requireNoError(t, os.Symlink("_rolecast/shards/"+shard.Key+".parquet", fmt.Sprintf("%s/part-%06d-%s.parquet", d.Dir, i, shard.Key)))
	}
	if corrupt, err := d.VerifyChecksums(t.Context()); corrupt != nil || err != nil {
		t.Errorf("Verify = %v, %v", corrupt, err)
	}
	_, err := dataset.CheckOutputDir(t.Context(), d.Dir, dataset.Sentences)
	requireNoError(t, err)
	requireNoError(t, dataset.PublishVersion(t.Context(), d.Dir, d.Manifest))
	startQuery(t, d.Dir, rows)()
}

func TestUserFilesSurviveRefreshPruningAndRollback(t *testing.T) {
	dir := t.TempDir()
	first := datasettest.PublishSentences(t, dir, spec, buildSentenceRows(0, 10))
	expectedToStay := map[string]bool{
		".part-1": true, ".part-00000.crc": true, ".part-1.ORIGINAL.tmp": true, "part-notes.txt": true,
		"_rolecast/shards/notes.txt": true, "_rolecast/shards/.notes": true, "_rolecast/history/notes.json": true,
		"_rolecast/sources/notes.txt": true, "_rolecast/chunks/notes.txt": true, "_rolecast/pins/notes.txt": true,
		".part-rolecast.parquet.ABCD2345.tmp": false, "_rolecast/chunks/" + first.Manifest.Digest + ".jsonl": false,
	}
	for name := range expectedToStay {
		requireNoError(t, storage.WriteFile(t.Context(), filepath.Join(dir, name), []byte("text")))
	}
	datasettest.PublishSentences(t, dir, spec, buildSentenceRows(10, 20))
	requireNoError(t, dataset.RestoreVersions(t.Context(), first))
	requireNoError(t, dataset.PruneVersions(t.Context(), dir, first.Manifest, 0))
	for name, expected := range expectedToStay {
		if actual, err := storage.Exists(t.Context(), filepath.Join(dir, name)); actual != expected || err != nil {
			t.Errorf("Exists(%s) = %v, %v, expected %v", name, actual, err, expected)
		}
	}
}

func TestPandasAndDuckDBReadTableLikeShards(t *testing.T) {
	python, root, rows := testenv.RequirePython(t), t.TempDir(), buildSentenceRows(0, 230)
	datasettest.PublishSentences(t, root+"/de", spec, rows[100:]) // so that the shards are not in offset order
	sentences := datasettest.PublishSentences(t, root+"/de", spec, rows)
	datasettest.PublishFrames(t, root+"/frames", sentences, "model", nil, buildFrameRows(rows))
	shard, err := dataset.WriteArguments(t.Context(), root+"/arguments", "key", dataset.Counts{Arguments: 2},
		[]schemas.ArgumentRow{{ID: "1", Lemma: "zählen", Role: "ARG0", Probability: 0.5}, {ID: "2", Role: "ARG1"}})
	requireNoError(t, err)
	arguments := &dataset.Manifest{Kind: dataset.Arguments, Shards: []dataset.Shard{shard}}
	arguments.Finalize()
	requireNoError(t, dataset.PublishVersion(t.Context(), root+"/arguments", arguments))

	cmd := exec.CommandContext(t.Context(), python, "testdata/compare_table.py", root+"/de", root+"/frames", root+"/arguments")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
