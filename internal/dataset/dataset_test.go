package dataset_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/dataset/datasettest"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/schemas"
	"github.com/rolecast/rolecast/srl"
)

var spec = encoder.Spec{Name: "test", Width: 4}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildSentence returns a sentence with every field if i is even, and only words otherwise.
func buildSentence(i int) srl.Sentence {
	s := srl.Sentence{Words: []string{"Jörg", "zählt", fmt.Sprint(i % 10)}}
	if i%2 == 0 {
		s.ID, s.Text, s.Annotated = fmt.Sprint("s", i), fmt.Sprint("Jörg zählt  ", i%10), true
		s.Spans = []srl.Span{{Start: 0, End: 4}, {Start: 5, End: 10}, {Start: 12, End: 13}}
		s.Lemmas, s.Tags = []string{"Jörg", "zählen", ""}, []string{"PROPN", "VERB", "NUM"}
		s.Heads, s.Relations = []int{1, -1, 1}, []string{"nsubj", "root", "obj"}
		s.Frames = []srl.Frame{{Predicate: 1, Sense: "count.01", Arguments: []srl.Argument{{Word: 0, Role: "ARG0", Probability: 1}}}, {Predicate: 2}}
	}
	return s
}

func buildSentenceRows(start, end int) []schemas.SentenceRow {
	var rows []schemas.SentenceRow
	for i := start; i < end; i++ {
		s := buildSentence(i)
		rows = append(rows, schemas.SentenceRow{Record: schemas.NewRecord(fmt.Sprint(i), "de", &s), Vectors: bytes.Repeat(fmt.Appendf(nil, "vec%05d", i), 3)})
	}
	return rows
}

func buildFrameRows(sentences []schemas.SentenceRow) []schemas.FrameRow {
	rows := make([]schemas.FrameRow, len(sentences))
	for i := range rows {
		rows[i].ID = sentences[i].ID
		for range i % 3 {
			rows[i].Frames = append(rows[i].Frames, schemas.ScoredFrame{
				Predicate: 1, Verb: "zählen", Covered: true, Matched: []string{"ARG0 V"}, Weight: 0.5, Targets: []byte{byte(i), 1},
				Arguments: []schemas.Argument{{Word: 0, Role: "ARG0", Probability: 0.75}},
			})
		}
	}
	return rows
}

func readAllRows(t *testing.T, d *dataset.Dataset) ([]schemas.SentenceRow, error) {
	var all []schemas.SentenceRow
	for _, g := range d.ListRowGroups() {
		rows, err := d.ReadSentences(t.Context(), g, true)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

func assertRows(t *testing.T, dir string, expected []schemas.SentenceRow) {
	t.Helper()
	d, err := dataset.Open(t.Context(), dir)
	requireNoError(t, err)
	actual, err := readAllRows(t, d)
	requireNoError(t, err)
	if diff := cmp.Diff(expected, actual, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("rows of %s (-expected +actual):\n%s", dir, diff)
	}
}

func TestRowGroupsOfSentencesAndFramesAlignInAnyOrder(t *testing.T) {
	root, rows := t.TempDir(), buildSentenceRows(0, 230)
	frames := buildFrameRows(rows)
	d := datasettest.PublishFrames(t, root+"/frames", datasettest.PublishSentences(t, root+"/de", spec, rows), "model", []string{"_", "ARG0"}, frames)
	// 230 rows are shards of 100, 100 and 30, so groups of 64, 36, 64, 36 and 30.
	starts := []int{0, 64, 100, 164, 200, 230}
	if len(d.ListRowGroups()) != 5 {
		t.Fatalf("Groups = %v", d.ListRowGroups())
	}
	for i, g := range slices.Backward(d.ListRowGroups()) {
		withVectors, err := d.ReadSentences(t.Context(), g, true)
		requireNoError(t, err)
		withoutVectors, err := d.ReadSentences(t.Context(), g, false)
		requireNoError(t, err)
		scored, err := d.ReadFrames(t.Context(), g)
		requireNoError(t, err)
		if diff := cmp.Diff(frames[starts[i]:starts[i+1]], scored, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("Frames(%v) (-expected +actual):\n%s", g, diff)
		}
		for j := range g.RowCount {
			n := starts[i] + j
			if !bytes.Equal(withVectors[j].Vectors, rows[n].Vectors) || withoutVectors[j].Vectors != nil {
				t.Fatalf("row %d has vectors %q when requested and %q otherwise", n, withVectors[j].Vectors, withoutVectors[j].Vectors)
			}
			if diff := cmp.Diff([]srl.Sentence{buildSentence(n), buildSentence(n)}, []srl.Sentence{withVectors[j].ToSentence(), withoutVectors[j].ToSentence()}); diff != "" {
				t.Fatalf("sentence %d (-expected +actual):\n%s", n, diff)
			}
		}
	}
}

func TestWordsThatDoNotMatchTextHaveNoOffsets(t *testing.T) {
	if actual := schemas.LocateWords([]string{"in", "dem", "Haus"}, "im Haus, in dem Haus"); actual != nil {
		t.Errorf("Locate = %v, expected nil", actual)
	}
}

func TestCorruptShardIsReportedAndNotReused(t *testing.T) {
	alterVector := func(data []byte) []byte { return bytes.Replace(data, []byte("vec00007"), []byte("vec00008"), 1) }
	for name, test := range map[string]struct {
		change      func([]byte) []byte
		keepModTime bool
	}{
		"truncated": {change: func(data []byte) []byte { return data[:len(data)/2] }},
		"altered":   {change: alterVector},
		"bit flip":  {change: alterVector, keepModTime: true},
		"footer":    {change: func(data []byte) []byte { clear(data[len(data)-900 : len(data)-8]); return data }, keepModTime: true},
	} {
		t.Run(name, func(t *testing.T) {
			d := datasettest.PublishSentences(t, t.TempDir(), spec, buildSentenceRows(0, 10))
			key := d.Manifest.Shards[0].Key
			file := filepath.Join(d.Dir, "_rolecast", "shards", key+".parquet")
			info, err := os.Stat(file)
			requireNoError(t, err)
			data, err := os.ReadFile(file)
			requireNoError(t, err)
			requireNoError(t, os.WriteFile(file, test.change(data), 0o666))
			if test.keepModTime {
				requireNoError(t, os.Chtimes(file, time.Time{}, info.ModTime()))
			}
			_, readErr := readAllRows(t, d)
			_, findErr := dataset.FindShard(t.Context(), d.Dir, key)
			for _, err := range []error{readErr, findErr} {
				if corruption, ok := errors.AsType[*dataset.CorruptionError](err); !ok || corruption.File != file {
					t.Errorf("actual %v, expected corruption in %s", err, file)
				}
			}
		})
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	d := datasettest.PublishSentences(t, t.TempDir(), spec, buildSentenceRows(0, 1))
	requireNoError(t, os.WriteFile(d.Dir+"/_rolecast/manifest.json", []byte(`{"kind": 7, "format": 2}`), 0o666))
	_, openErr := dataset.Open(t.Context(), d.Dir)
	_, writeErr := dataset.CheckOutputDir(t.Context(), d.Dir, dataset.Sentences)
	for _, err := range []error{openErr, writeErr} {
		if err == nil || !strings.Contains(err.Error(), "format 2") {
			t.Errorf("actual %v, expected a refusal of format 2", err)
		}
	}
}

func TestPinSurvivesRefreshPruningAndMoving(t *testing.T) {
	root, pinned := t.TempDir(), buildSentenceRows(0, 10)
	first := datasettest.PublishSentences(t, root+"/a/de", spec, pinned)
	datasettest.PublishFrames(t, root+"/a/frames", first, "model", nil, buildFrameRows(pinned))
	second := datasettest.PublishSentences(t, root+"/a/de", spec, buildSentenceRows(10, 20))
	third := datasettest.PublishSentences(t, root+"/a/de", spec, buildSentenceRows(20, 30))
	requireNoError(t, os.Rename(root+"/a", root+"/b"))

	requireNoError(t, dataset.PruneVersions(t.Context(), root+"/b/de", third.Manifest, 0))
	assertRows(t, root+"/b/frames", pinned)
	assertRows(t, root+"/b/de", buildSentenceRows(20, 30))
	if _, err := dataset.OpenVersion(t.Context(), root+"/b/de", second.Manifest.Digest); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the version that nothing pins: %v, expected ErrNotExist", err)
	}

	requireNoError(t, os.RemoveAll(root+"/b/frames"))
	requireNoError(t, dataset.PruneVersions(t.Context(), root+"/b/de", third.Manifest, 0))
	if shards, _ := filepath.Glob(root + "/b/de/_rolecast/shards/*.parquet"); len(shards) != 1 {
		t.Errorf("shards left: %v, expected only the current one", shards)
	}
}

func TestRetentionStartsWhenVersionIsReplaced(t *testing.T) {
	dir := t.TempDir()
	first := datasettest.PublishSentences(t, dir, spec, buildSentenceRows(0, 150))
	files, err := filepath.Glob(dir + "/_rolecast/*/*")
	requireNoError(t, err)
	for _, file := range files {
		requireNoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(-2*dataset.DefaultRetention)))
	}
	second := datasettest.PublishSentences(t, dir, spec, buildSentenceRows(150, 160))
	requireNoError(t, dataset.PruneVersions(t.Context(), dir, second.Manifest, dataset.DefaultRetention))

	kept, err := dataset.OpenVersion(t.Context(), dir, first.Manifest.Digest)
	requireNoError(t, err)
	requireNoError(t, dataset.PublishVersion(t.Context(), dir, kept.Manifest))
	assertRows(t, dir, buildSentenceRows(0, 150))
	startQuery(t, dir, buildSentenceRows(0, 150))()
}

func BenchmarkReadGroup(b *testing.B) {
	rows := buildSentenceRows(0, 100)
	for i := range rows {
		s := srl.Sentence{Words: slices.Repeat([]string{"Wort"}, 24)}
		rows[i] = schemas.SentenceRow{Record: schemas.NewRecord(fmt.Sprint(i), "de", &s), Vectors: make([]byte, 24*768*2)}
	}
	d := datasettest.PublishSentences(b, b.TempDir(), spec, rows)
	for _, vectors := range []bool{true, false} {
		b.Run(fmt.Sprint("vectors=", vectors), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := d.ReadSentences(b.Context(), d.ListRowGroups()[0], vectors)
				requireNoError(b, err)
			}
		})
	}
}

// Commit 581606d computed the expected digests. If one changes, stored shards are recomputed.
func TestGoldenDigests(t *testing.T) {
	chunk := dataset.NewChunk([]schemas.Record{{
		ID: "1", SentID: "s1", Lang: "de", Text: "Jörg <zählt>", Words: []string{"Jörg", "<zählt>"},
		Offsets: []schemas.Span{{Start: 0, End: 4}, {Start: 5, End: 12}}, Lemmas: []string{"Jörg", "zählen"},
		Tags: []string{"PROPN", "VERB"}, Heads: []int{1, -1}, Relations: []string{"nsubj", "root"}, Annotated: true,
		Frames: []schemas.GoldFrame{{Predicate: 1, Sense: "count.01", Arguments: []schemas.GoldArgument{{Word: 0, Role: "ARG0"}}}},
	}, {ID: "2", Lang: "de", Words: []string{"ja"}}})
	manifest := &dataset.Manifest{Kind: dataset.Frames, Shards: []dataset.Shard{{Key: "a"}, {Key: "b"}}}
	manifest.Finalize()
	scoring := &dataset.Scoring{Rules: "r", EStep: "e", W: 0.5, GoldPredicates: true, Projection: 0.25}
	for expected, actual := range map[string]string{
		"56e49545f0cbdd6c28d8a677c56a3db3": chunk.ComputeKey("settings"),
		"dbeb7fa2b1b9d2353b6306abffde6c65": manifest.Digest,
		"e611476495d19fbcb8a5dc7d1658f64b": digest.Compute(dataset.Sentences, dataset.Arguments, scoring),
	} {
		if actual != expected {
			t.Errorf("digest = %s, expected %s", actual, expected)
		}
	}
}
