package pipelines

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/encoder/encodertest"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/pipelines/runner"
	"github.com/rolecast/rolecast/schemas"
)

// childParamsEnv holds JSON EmbedParams. If it is set, the test binary runs Embed, for a test to kill.
const childParamsEnv = "ROLECAST_TEST_EMBED"

// tinyEncoder is the encoder of all tests.
var tinyEncoder encoder.Spec

func TestMain(m *testing.M) {
	runner.ServeIfWorker(os.Args[1:])
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	if params := os.Getenv(childParamsEnv); params != "" {
		var p EmbedParams
		if err := json.Unmarshal([]byte(params), &p); err != nil {
			return err
		}
		_, err := Embed(context.Background(), p)
		return err
	}
	dir, err := os.MkdirTemp("", "tiny")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := encodertest.Write(dir, encodertest.TinyConfig(), 1); err != nil {
		return err
	}
	if tinyEncoder, err = encoder.Resolve(context.Background(), encoder.Params{Name: dir}, devices.CPU); err != nil {
		return err
	}
	if m.Run() != 0 {
		return errors.New("tests failed")
	}
	return nil
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertErrorContains(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Fatalf("error = %v, expected one line with %q", err, part)
		}
	}
}

// generateLines returns n sentences of ten random words, except that every tenth is a fixed three-word sentence.
func generateLines(seed uint64, n int) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	out := make([]string, n)
	for i := range out {
		words := make([]string, 10)
		for j := range words {
			words[j] = string([]rune{'a' + random.Int32N(26), 'a' + random.Int32N(26)})
		}
		if out[i] = strings.Join(words, " "); i%10 == 9 {
			out[i] = "Vielen Dank ."
		}
	}
	return out
}

func writeLines(t *testing.T, name string, lines ...string) string {
	t.Helper()
	requireNoError(t, storage.WriteFile(t.Context(), name, []byte(strings.Join(append(slices.Clip(lines), ""), "\n"))))
	return name
}

// newEmbedParams writes text to root/in.txt, and returns the parameters that embed it to root/de.
func newEmbedParams(t *testing.T, root string, text []string) EmbedParams {
	return EmbedParams{
		Dir:    root + "/de",
		Inputs: []string{writeLines(t, root+"/in.txt", text...)}, Lang: "de", Format: corpus.Tokens,
		Encoder: tinyEncoder, Device: devices.CPU,
	}
}

func runEmbed(t *testing.T, p EmbedParams) *Summary {
	t.Helper()
	summary, err := Embed(t.Context(), p)
	requireNoError(t, err)
	return summary
}

func openDataset(t *testing.T, dir string) *dataset.Dataset {
	t.Helper()
	d, err := dataset.Open(t.Context(), dir)
	requireNoError(t, err)
	return d
}

func readSentences(t *testing.T, d *dataset.Dataset) []schemas.SentenceRow {
	t.Helper()
	var all []schemas.SentenceRow
	for _, g := range d.ListRowGroups() {
		rows, err := d.ReadSentences(t.Context(), g, true)
		requireNoError(t, err)
		all = append(all, rows...)
	}
	return all
}

// assertSentences checks that a dataset has exactly the expected sentences, with unique IDs.
func assertSentences(t *testing.T, d *dataset.Dataset, expected []string) {
	t.Helper()
	rows, ids := readSentences(t, d), map[string]bool{}
	if len(rows) != len(expected) {
		t.Fatalf("%s has %d rows, expected %d", d.Dir, len(rows), len(expected))
	}
	for i, row := range rows {
		if actual := strings.Join(row.Words, " "); actual != expected[i] || ids[row.ID] {
			t.Fatalf("row %d is %q with id %s (seen before: %v), expected %q", i, actual, row.ID, ids[row.ID], expected[i])
		}
		ids[row.ID] = true
	}
}
