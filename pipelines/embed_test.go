package pipelines

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/storage/storagetest"
	"github.com/rolecast/rolecast/pipelines/runner"
	"github.com/rolecast/rolecast/schemas"
)

func TestEveryRunnerAndStorageWritesTheEncodersVectors(t *testing.T) {
	text := generateLines(1, 1500)
	enc, err := encoder.Open(t.Context(), tinyEncoder, devices.CPU)
	requireNoError(t, err)
	defer enc.Close()
	var digests []string
	for _, run := range []struct {
		runner runner.Name
		root   string
	}{{runner.Prism, t.TempDir()}, {runner.Direct, t.TempDir()}, {runner.Prism, storagetest.NewBucket(t)}} {
		p := newEmbedParams(t, run.root, text)
		p.Runner.Name = run.runner
		summary := runEmbed(t, p)
		if summary.Added != 1500 || summary.Computed != 1500 || summary.Counters["sentences"] != 1500 {
			t.Errorf("%v: summary = %#v", run, summary)
		}
		d := openDataset(t, p.Dir)
		assertSentences(t, d, text)
		last := readSentences(t, d)[1498]
		expected, err := enc.Embed(t.Context(), [][]string{last.Words})
		requireNoError(t, err)
		if !bytes.Equal(last.Vectors, expected[0]) {
			t.Errorf("%v: the shard's vectors aren't the encoder's", run)
		}
		if again := runEmbed(t, p); again.Reused != 1500 || again.Added != 0 || again.JobID != "" {
			t.Errorf("%v: second summary = %#v, expected no job", run, again)
		}
		digests = append(digests, summary.Digest)
	}
	if len(slices.Compact(digests)) != 1 {
		t.Errorf("digests = %v, expected all the same", digests)
	}
}

func TestLocalRunSendsNoRequestToGoogle(t *testing.T) {
	storagetest.NewBucket(t) // which puts the metadata server on loopback too
	storagetest.InjectFault(t, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { t.Errorf("request for %s", r.URL) })
	runEmbed(t, newEmbedParams(t, t.TempDir(), generateLines(1, 10)))
}

func TestARefreshComputesOnlyTheChunksAroundAChange(t *testing.T) {
	root, text := t.TempDir(), generateLines(1, 12000)
	p := newEmbedParams(t, root, text)
	first := runEmbed(t, p)
	before := openDataset(t, p.Dir)
	id := readSentences(t, before)[11000].ID

	edited := slices.Concat(text[:6000], generateLines(2, 120), text[6000:])
	newEmbedParams(t, root, edited)
	p.PlanOnly = true
	plan := runEmbed(t, p)
	if openDataset(t, p.Dir).Manifest.Digest != first.Digest || !slices.Equal(plan.Why, []string{"the input changed"}) {
		t.Errorf("the plan %#v was executed, or has the wrong reason", plan)
	}
	p.PlanOnly = false
	summary := runEmbed(t, p)
	// A chunk has about 1,100 of these sentences.
	if summary.Added != 120 || summary.Removed != 0 || summary.Computed > 3000 || summary.Computed != plan.Computed {
		t.Errorf("summary = %#v after the plan %#v", summary, plan)
	}
	after := openDataset(t, p.Dir)
	assertSentences(t, after, edited)
	assertSentences(t, before, text)
	if origin, err := after.FindOrigin(t.Context(), id); err != nil || origin.Line != 11121 || origin.File != p.Inputs[0] {
		t.Errorf("line 11001 went to %v, %v, expected line 11121", origin, err)
	}

	newEmbedParams(t, root, text)
	if back := runEmbed(t, p); back.Digest != first.Digest || back.Removed != 120 || back.Computed != 0 {
		t.Errorf("summary after undoing the edit = %#v", back)
	}
}

func TestBOMLineEndingsAndNormalizationDoNotChangeDigest(t *testing.T) {
	root := t.TempDir()
	p := newEmbedParams(t, root, []string{"Schön ist es hier. Wir bleiben.", "", "Du gehst."})
	p.Format = ""
	clean := runEmbed(t, p)
	writeLines(t, p.Inputs[0], "\ufeffScho\u0308n ist es hier. Wir bleiben.\r", "\r", " \r", "Du gehst.\r")
	if saved := runEmbed(t, p); saved.Digest != clean.Digest || saved.Counts.Sentences != 3 {
		t.Errorf("actual %#v, expected the rows of %#v", saved, clean)
	}
}

func TestCorruptFilesAreRebuilt(t *testing.T) {
	for _, root := range []string{t.TempDir(), storagetest.NewBucket(t)} {
		p := newEmbedParams(t, root, generateLines(1, 2500))
		runEmbed(t, p)
		expected := openDataset(t, p.Dir).Manifest
		file := p.Dir + "/_rolecast/shards/" + expected.Shards[1].Key + ".parquet"
		original, err := storage.ReadFile(t.Context(), file)
		requireNoError(t, err)
		writeLines(t, file, "not Parquet")
		writeLines(t, p.Dir+"/"+expected.Source.Origins, "nor this")

		summary := runEmbed(t, p)
		if summary.Computed != expected.Shards[1].Sentences || !strings.Contains(summary.Why[0], file) {
			t.Errorf("summary = %#v, expected %s rebuilt", summary, file)
		}
		if diff := cmp.Diff(expected, openDataset(t, p.Dir).Manifest); diff != "" {
			t.Errorf("manifest (-before +after):\n%s", diff)
		}
		requireNoError(t, expected.Source.VerifyChecksums(t.Context(), p.Dir))
		if rebuilt, err := storage.ReadFile(t.Context(), file); !bytes.Equal(rebuilt, original) {
			t.Errorf("the rebuilt shard differs (%v)", err)
		}
		assertExportMatchesManifest(t, openDataset(t, p.Dir))
	}
}

func TestAKilledRunResumesToTheSameManifest(t *testing.T) {
	p := newEmbedParams(t, t.TempDir(), generateLines(1, 8000))
	runEmbed(t, p)
	expected := openDataset(t, p.Dir).Manifest

	p.Dir += "-killed"
	params, err := json.Marshal(p)
	requireNoError(t, err)
	// Kill the runs after one staged chunk, one shard and three shards.
	for _, stop := range []struct {
		pattern string
		files   int
	}{{"chunks/*", 1}, {"shards/*.json", 1}, {"shards/*.json", 3}} {
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), childParamsEnv+"="+string(params))
		requireNoError(t, child.Start())
		ended := make(chan error, 1)
		go func() { ended <- child.Wait() }()
		for len(ended) == 0 {
			if files, _ := filepath.Glob(p.Dir + "/_rolecast/" + stop.pattern); len(files) >= stop.files {
				_ = child.Process.Kill()
			}
			time.Sleep(time.Millisecond)
		}
	}
	if summary := runEmbed(t, p); summary.Reused == 0 {
		t.Errorf("summary = %#v, expected the finished shards reused", summary)
	}
	if diff := cmp.Diff(expected, openDataset(t, p.Dir).Manifest); diff != "" {
		t.Errorf("manifest (-uninterrupted +resumed):\n%s", diff)
	}
	if tempFiles, _ := filepath.Glob(p.Dir + "/_rolecast/*/.*"); tempFiles != nil {
		t.Errorf("left behind: %v", tempFiles)
	}
}

func TestConcurrentRunsAreSerialized(t *testing.T) {
	dir, texts := t.TempDir()+"/de", [][]string{generateLines(1, 1500), generateLines(2, 1600)}
	var runs sync.WaitGroup
	for _, text := range texts {
		p := newEmbedParams(t, t.TempDir(), text)
		p.Dir, p.Keep = dir, time.Nanosecond
		runs.Go(func() {
			if _, err := Embed(t.Context(), p); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	d := openDataset(t, dir)
	assertSentences(t, d, texts[(d.Manifest.CountRows()-1500)/100])
	assertExportMatchesManifest(t, d)
}

// assertExportMatchesManifest compares the rows in DIR/*.parquet with those of the manifest's shards.
func assertExportMatchesManifest(t *testing.T, d *dataset.Dataset) {
	t.Helper()
	paths, err := storage.Glob(t.Context(), d.Dir+"/*.parquet")
	requireNoError(t, err)
	var actual []schemas.SentenceRow
	for _, path := range paths {
		data, err := storage.ReadFile(t.Context(), path)
		requireNoError(t, err)
		rows, err := parquet.Read[schemas.SentenceRow](bytes.NewReader(data), int64(len(data)))
		requireNoError(t, err)
		actual = append(actual, rows...)
	}
	isEqual := func(a, b schemas.SentenceRow) bool { return a.ID == b.ID && bytes.Equal(a.Vectors, b.Vectors) }
	if expected := readSentences(t, d); !slices.EqualFunc(actual, expected, isEqual) {
		t.Errorf("the %d rows of %v differ from the manifest's %d", len(actual), paths, len(expected))
	}
}

func TestPairsStayAlignedAndARejectDropsBothSides(t *testing.T) {
	root, de, en := t.TempDir(), generateLines(1, 1500), generateLines(2, 1500)
	en[700] = ""
	p := newEmbedParams(t, root, de)
	p.TranslationLang, p.Translations = "en", []string{writeLines(t, root+"/en.txt", en...)}
	summary := runEmbed(t, p)
	if rejects, _ := os.ReadFile(summary.Rejects); summary.Rejected != 1 || summary.Counters["rejects"] != 1 || !bytes.Contains(rejects, []byte(`"line":701`)) {
		t.Errorf("summary = %#v with rejects %s", summary, rejects)
	}
	de, en = slices.Delete(de, 700, 701), slices.Delete(en, 700, 701)
	source := openDataset(t, p.Dir+"/de")
	target, err := source.OpenTranslation(t.Context())
	requireNoError(t, err)
	assertSentences(t, source, de)
	assertSentences(t, target, en)
	if !slices.Equal(source.ListRowGroups(), target.ListRowGroups()) || readSentences(t, source)[900].ID != readSentences(t, target)[900].ID {
		t.Error("the sides differ in groups or ids")
	}

	for i := range de {
		de[i] += "\t" + en[i]
	}
	p.Inputs, p.Translations = []string{writeLines(t, root+"/pairs.tsv", de...)}, nil
	if table := runEmbed(t, p); table.Digest != summary.Digest || table.Translation.Digest != summary.Translation.Digest {
		t.Errorf("the same pairs in one file give %#v", table)
	}
}

func TestALimitTakesTheFirstSentences(t *testing.T) {
	root, text := t.TempDir(), generateLines(1, 30)
	p := newEmbedParams(t, root, text[:10])
	p.Inputs, p.Limit = append(p.Inputs, writeLines(t, root+"/more.txt", text[10:]...), root+"/in.txt"), 25
	runEmbed(t, p)
	assertSentences(t, openDataset(t, p.Dir), text[:25])
}

func TestEmptyInputCreatesButDoesNotReplaceDataset(t *testing.T) {
	root := t.TempDir()
	p := newEmbedParams(t, root, nil)
	runEmbed(t, p)
	assertSentences(t, openDataset(t, p.Dir), nil)
	runEmbed(t, newEmbedParams(t, root, generateLines(1, 5)))
	_, err := Embed(t.Context(), newEmbedParams(t, root, nil))
	assertErrorContains(t, err, "would empty")
	assertSentences(t, openDataset(t, p.Dir), generateLines(1, 5))
}

func TestFailedRunReturnsOneLineErrorAndLeavesNoDataset(t *testing.T) {
	for name, test := range map[string]struct {
		mutate   func(t *testing.T, p *EmbedParams)
		expected []string
	}{
		"too many rejects": {
			func(t *testing.T, p *EmbedParams) { writeLines(t, p.Inputs[0], "gut so", "sch\xf6n", "auch gut") },
			[]string{"in.txt:2", "1 of 3", "5%"},
		},
		"one long reject": {
			func(t *testing.T, p *EmbedParams) {
				writeLines(t, p.Inputs[0], append(generateLines(1, 50), strings.Repeat("zu lang ", 5000))...)
			},
			[]string{"in.txt:51", "1 of 51", "of the text"},
		},
		"unequal sides": {
			func(t *testing.T, p *EmbedParams) {
				p.TranslationLang, p.Translations = "en", []string{writeLines(t, p.Inputs[0]+".en", generateLines(2, 2999)...)}
			},
			[]string{"in.txt"},
		},
		"no such input": {func(_ *testing.T, p *EmbedParams) { p.Inputs[0] += "*.gz" }, []string{"in.txt*.gz"}},
		"in a worker":   {func(_ *testing.T, p *EmbedParams) { p.Encoder.Name += "/gone" }, []string{"/gone"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newEmbedParams(t, t.TempDir(), generateLines(1, 3000))
			test.mutate(t, &p)
			_, err := Embed(t.Context(), p)
			assertErrorContains(t, err, test.expected...)
			if _, statErr := os.Stat(p.Dir); statErr == nil || strings.Contains(err.Error(), "bundle") {
				t.Errorf("%s exists, or %v has Beam's wrapper text", p.Dir, err)
			}
		})
	}
}
