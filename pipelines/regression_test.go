package pipelines

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/storage/storagetest"
)

// The server returns a truncated file for one download, as during a nightly export. Whichever
// download that is, the next run must not report the truncated dataset as up to date.
func TestManifestHasChecksumOfParsedBytes(t *testing.T) {
	text := generateLines(1, 20)
	p := newEmbedParams(t, storagetest.NewBucket(t), text)
	var downloadsUntilTruncation atomic.Int32
	storagetest.InjectFault(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/in.txt") && r.URL.Query().Get("alt") == "media" && downloadsUntilTruncation.Add(-1) == 0 {
			_, _ = fmt.Fprintln(w, strings.Join(text[:15], "\n"))
			return
		}
		server.ServeHTTP(w, r)
	})
	for _, truncatedDownload := range []int32{1, 2} {
		p.Dir = t.TempDir()
		downloadsUntilTruncation.Store(truncatedDownload)
		runEmbed(t, p)
		downloadsUntilTruncation.Store(0)
		runEmbed(t, p)
		assertSentences(t, openDataset(t, p.Dir), text)
	}
}

func TestLimitStillHashesWholeFiles(t *testing.T) {
	root := t.TempDir()
	p := newEmbedParams(t, root, generateLines(1, 50000)) // larger than the reader's buffer
	p.Inputs, p.Limit = append(p.Inputs, writeLines(t, root+"/unread.txt", "Es regnet .")), 5
	runEmbed(t, p)
	for i, input := range openDataset(t, p.Dir).Manifest.Source.Inputs {
		if expected, err := dataset.ComputeChecksum(t.Context(), p.Inputs[i]); input.SHA256 != expected {
			t.Errorf("input %d = %+v, expected SHA-256 %s (%v)", i, input, expected, err)
		}
	}
}

func TestLargeLossIsRefusedUnlessAccepted(t *testing.T) {
	root, text := t.TempDir(), generateLines(1, 100)
	sentences, table, frames := newEmbedParams(t, root, text), newLabelParams(t, root, text), newScoreParams(t, root)
	table.Corpus = sentences.Corpus
	runEmbed(t, sentences)
	runLabel(t, table)
	runScore(t, frames)

	firstWords := slices.Clone(text)
	for i := range firstWords {
		firstWords[i], _, _ = strings.Cut(firstWords[i], " ")
	}
	for _, truncated := range [][]string{firstWords, text[:49]} {
		writeLines(t, sentences.Inputs[0], truncated...)
		_, err := Embed(t.Context(), sentences)
		assertErrorContains(t, err, "from 100 sentences", "more than half", "--accept")
		_, err = Label(t.Context(), table)
		assertErrorContains(t, err, "from 100 sentences")
	}
	assertSentences(t, openDataset(t, sentences.Dir), text)

	// Score refuses a much smaller dataset, unless that is a new version of its own input.
	other := frames
	other.Sentences = runEmbed(t, newEmbedParams(t, t.TempDir(), text[:2])).Dir
	_, err := Score(t.Context(), other)
	assertErrorContains(t, err, "from 100 sentences")

	sentences.AcceptLoss, table.AcceptLoss, other.AcceptLoss = true, true, true
	runEmbed(t, sentences)
	runLabel(t, table)
	runScore(t, frames)
	for _, dir := range []string{sentences.Dir, table.Dir, frames.Dir} {
		if count := openDataset(t, dir).Manifest.Counts.Sentences; count != 49 {
			t.Errorf("%s has %d sentences, expected 49", dir, count)
		}
	}
	if summary := runScore(t, other); summary.Counts.Sentences != 2 {
		t.Errorf("summary = %#v, expected 2 sentences", summary)
	}
}

func TestLargeLossIsRefusedWithCorruptManifest(t *testing.T) {
	root, text := t.TempDir(), generateLines(1, 92)
	var p EmbedParams
	// The last published version is neither the largest nor the last one written to the history.
	for _, count := range []int{92, 2, 40} {
		p = newEmbedParams(t, root, text[:count])
		p.AcceptLoss = true
		runEmbed(t, p)
	}
	frames := newScoreParams(t, root)
	runScore(t, frames)
	for _, dir := range []string{p.Dir, frames.Dir} {
		requireNoError(t, os.Truncate(dir+"/_rolecast/manifest.json", 10))
	}
	_, err := Embed(t.Context(), newEmbedParams(t, root, text[:2]))
	assertErrorContains(t, err, "from 40 sentences", "--accept")

	frames.Sentences = runEmbed(t, newEmbedParams(t, t.TempDir(), text[:2])).Dir
	_, err = Score(t.Context(), frames)
	assertErrorContains(t, err, "from 40 sentences")
	frames.Dir = p.Dir
	_, err = Score(t.Context(), frames)
	assertErrorContains(t, err, "holds sentences")

	// Without the table, the last published version is unknown, so the largest is assumed.
	requireNoError(t, os.Remove(p.Dir+"/part-rolecast.parquet"))
	_, err = Embed(t.Context(), newEmbedParams(t, root, text[:2]))
	assertErrorContains(t, err, "from 92 sentences")
	runEmbed(t, newEmbedParams(t, root, text))
	assertSentences(t, openDataset(t, p.Dir), text)
}

func TestRemovedRowsLeaveTableAfterRetention(t *testing.T) {
	root := t.TempDir()
	runEmbed(t, newEmbedParams(t, root, generateLines(1, 20)))
	dir := root + "/de"
	removedShard, err := os.ReadFile(dir + "/_rolecast/shards/" + openDataset(t, dir).Manifest.Shards[0].Key + ".parquet")
	requireNoError(t, err)
	p := newEmbedParams(t, root, generateLines(2, 20))
	for _, p.Keep = range []time.Duration{0, time.Nanosecond} {
		runEmbed(t, p)
		table, err := os.ReadFile(dir + "/part-rolecast.parquet")
		if actual, expected := bytes.Contains(table, removedShard), p.Keep == 0; actual != expected || err != nil {
			t.Errorf("Keep = %v: the table contains the removed shard: %v, expected %v (%v)", p.Keep, actual, expected, err)
		}
	}
}

func TestLossOfHalfOrByLimitIsPublished(t *testing.T) {
	root, text := t.TempDir(), generateLines(1, 100)
	runEmbed(t, newEmbedParams(t, root, text))
	p := newEmbedParams(t, root, text[:50])
	runEmbed(t, p)
	p.Limit = 3
	runEmbed(t, p)
	assertSentences(t, openDataset(t, p.Dir), text[:3])
}

func TestLanguageCaseDoesNotChangeKeys(t *testing.T) {
	root := t.TempDir()
	sentences, table := newEmbedParams(t, root, nil), newLabelParams(t, root, generateLines(1, 10))
	runEmbed(t, sentences)
	runLabel(t, table)
	sentences.Lang, table.Lang = "DE", "De"
	labelled, err := Label(t.Context(), table)
	requireNoError(t, err)
	if embedded := runEmbed(t, sentences); embedded.Computed != 0 || labelled.Computed != 0 {
		t.Errorf("summaries = %#v and %#v, expected nothing computed", embedded, labelled)
	}
}

func TestOutputIsNotReadAsInput(t *testing.T) {
	root := t.TempDir()
	p := newLabelParams(t, root, generateLines(1, 10))
	p.Dir, p.Inputs = root, []string{root + "/*"}
	runLabel(t, p)
	p.Inputs = append(p.Inputs, root+"/*/*")
	summary, err := Label(t.Context(), p)
	requireNoError(t, err)
	if inputs := openDataset(t, root).Manifest.Source.Inputs; len(inputs) != 1 || summary.Computed != 0 {
		t.Errorf("inputs = %v and summary = %#v, expected only in.txt, up to date", inputs, summary)
	}
	p.Inputs = []string{root + "/*.parquet"}
	_, err = Label(t.Context(), p)
	assertErrorContains(t, err, "only files of the output dataset")
}

func TestPrismJobLeavesNoTemporaryFile(t *testing.T) {
	p, tempDir := newEmbedParams(t, t.TempDir(), generateLines(1, 10)), t.TempDir()
	t.Setenv("TMPDIR", tempDir)
	runEmbed(t, p)
	if entries, err := os.ReadDir(tempDir); err != nil || len(entries) > 0 {
		t.Errorf("TMPDIR has %v (%v), expected nothing", entries, err)
	}
}

func TestSmallFilesShareShardsAndChangesStayLocal(t *testing.T) {
	const fileCount = 6000
	root, text := t.TempDir(), generateLines(1, fileCount)
	for i, line := range text {
		requireNoError(t, os.WriteFile(fmt.Sprintf("%s/%05d.txt", root, i), []byte(line), 0o600))
	}
	p := newEmbedParams(t, t.TempDir(), nil)
	p.Inputs = []string{root + "/*.txt"}
	runEmbed(t, p)
	d := openDataset(t, p.Dir)
	assertSentences(t, d, text)
	// The 55,800 words fill at most 13 chunks of 4,096, after the first 16 files' own shards.
	if count := len(d.Manifest.Shards); count > 16+14 {
		t.Fatalf("%d shards for %d files", count, fileCount)
	}
	if origin, err := d.FindOrigin(t.Context(), readSentences(t, d)[3000].ID); err != nil || filepath.Base(origin.File) != "03000.txt" || origin.Line != 1 {
		t.Errorf("origin = %v (%v), expected 03000.txt:1", origin, err)
	}

	p.PlanOnly = true
	for _, name := range []string{"00000a.txt", "03000a.txt"} {
		writeLines(t, root+"/"+name, "Es regnet .")
		// A chunk has about 1,100 of these sentences.
		if plan := runEmbed(t, p); plan.Added != 1 || plan.Computed > 2500 {
			t.Errorf("plan after adding %s = %#v", name, plan)
		}
		requireNoError(t, os.Remove(root+"/"+name))
	}
	requireNoError(t, os.Remove(root+"/01000.txt"))
	if plan := runEmbed(t, p); plan.Computed > 2500 {
		t.Errorf("plan after removing a file = %#v", plan)
	}
}

func TestLargeFileKeepsItsShardsAmongSmallFiles(t *testing.T) {
	root := t.TempDir()
	p := newEmbedParams(t, root, generateLines(1, 2500))
	runEmbed(t, p)
	var smallFiles []string
	for i := range 60 {
		smallFiles = append(smallFiles, writeLines(t, fmt.Sprintf("%s/%d.txt", root, i), fmt.Sprint("Satz ", i)))
	}
	p.Inputs = slices.Concat(smallFiles[:40], p.Inputs, smallFiles[40:])
	if summary := runEmbed(t, p); summary.Reused != 2500 || summary.Computed != 60 {
		t.Errorf("summary = %#v, expected only the small files computed", summary)
	}
}
