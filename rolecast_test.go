package rolecast_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/rolecast/rolecast"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/encoder/encodertest"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
	"github.com/rolecast/rolecast/internal/model/labeler/labelertest"
	"github.com/rolecast/rolecast/srl"
)

const exampleText = "Die Frau gab dem Kind ein Buch."

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeModel returns the directory of a random model on a tiny encoder, with a temporary cache directory.
func writeModel(t *testing.T) string {
	t.Helper()
	library, err := onnxruntime.LoadLibrary()
	requireNoError(t, err)
	t.Setenv("ROLECAST_ONNXRUNTIME", library)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	spec, err := encoder.Resolve(t.Context(), encoder.Params{Name: encodertest.WriteTiny(t)}, devices.CPU)
	requireNoError(t, err)
	return labelertest.WriteRandomModel(t, spec, 1)
}

func openLabeler(t *testing.T, modelDir string) *rolecast.Labeler {
	t.Helper()
	labeler, err := rolecast.Open(t.Context(), rolecast.Options{Model: modelDir})
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, labeler.Close()) })
	return labeler
}

// The program is the example in docs/library.md. It is built with this test's settings, to reuse its build cache.
func TestProgramInAnotherModuleLabelsASentence(t *testing.T) {
	checkout, err := os.Getwd()
	requireNoError(t, err)
	page, err := os.ReadFile("docs/library.md")
	requireNoError(t, err)
	_, program, _ := strings.Cut(string(page), "```go\n")
	program, _, _ = strings.Cut(program, "```")
	checksums, err := os.ReadFile("go.sum")
	requireNoError(t, err)
	// Offline, `go mod tidy` cannot run, so the requirements that it would add are copied.
	const module = "github.com/rolecast/rolecast"
	goMod, err := os.ReadFile("go.mod")
	requireNoError(t, err)
	_, requirements, _ := strings.Cut(string(goMod), module)
	if strings.Contains(requirements, "=>") {
		t.Fatal("go.mod has a replace directive, which an importing module would ignore")
	}
	dir := t.TempDir()
	for name, contents := range map[string]string{
		"main.go": program, "go.sum": string(checksums),
		"go.mod": fmt.Sprintf("module example.com/roles%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, module, checkout),
	} {
		requireNoError(t, os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o600))
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", "roles")
	build.Dir, build.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}

	modelDir := writeModel(t)
	sentences, err := openLabeler(t, modelDir).Label(t.Context(), "de", exampleText)
	requireNoError(t, err)
	var expected strings.Builder
	for _, frame := range sentences[0].Frames {
		for _, argument := range frame.Arguments {
			fmt.Fprintln(&expected, sentences[0].Words[frame.Predicate], argument.Role, sentences[0].Words[argument.Word])
		}
	}
	actual, err := exec.CommandContext(t.Context(), filepath.Join(dir, "roles"), modelDir).Output()
	if err != nil || len(actual) == 0 || string(actual) != expected.String() {
		t.Errorf("the program printed %q with the error %v, expected %q", actual, err, &expected)
	}
}

func TestConcurrentCallsMatchASerialCall(t *testing.T) {
	modelDir, text := writeModel(t), exampleText+" Das Kind las es."
	expected, err := openLabeler(t, modelDir).Label(t.Context(), "de", text)
	if err != nil || len(expected) != 2 || len(expected[0].Frames) == 0 {
		t.Fatalf("Label = %+v, %v, expected two sentences with frames", expected, err)
	}
	labeler := openLabeler(t, modelDir)
	var group sync.WaitGroup
	for _, lang := range []string{"de", "de", "DE", "de-AT"} {
		group.Go(func() {
			if actual, err := labeler.Label(t.Context(), lang, text); err != nil || !reflect.DeepEqual(actual, expected) {
				t.Errorf("Label(%q) = %+v, %v, expected %+v", lang, actual, err, expected)
			}
		})
	}
	group.Wait()
	requireNoError(t, labeler.Close())
	if _, err := labeler.Label(t.Context(), "de", text); !errors.Is(err, rolecast.ErrClosed) {
		t.Errorf("after Close, Label returned %v, expected ErrClosed", err)
	}
}

func assertErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("error = %v, expected one containing %q", err, expected)
	}
}

func TestInvalidOptionsAndInputsReturnErrors(t *testing.T) {
	modelDir := writeModel(t)
	for expected, options := range map[string]rolecast.Options{
		"no model directory":       {},
		"is not a model directory": {Model: t.TempDir()},
		"unknown device":           {Model: modelDir, Device: "tpu"},
		"unknown precision":        {Model: modelDir, Precision: "int2"},
	} {
		_, err := rolecast.Open(t.Context(), options)
		assertErrorContains(t, err, expected)
	}
	labeler, words := openLabeler(t, modelDir), []string{"Mia", "schlief"}
	for expected, input := range map[string][2]string{"language code": {"../x", exampleText}, "UTF-8": {"de", "\xc3("}} {
		_, err := labeler.Label(t.Context(), input[0], input[1])
		assertErrorContains(t, err, expected)
	}
	for expected, sentence := range map[string]srl.Sentence{
		"exceed the limit": {Words: make([]string, 1001)},
		"one per word":     {Words: words, Lemmas: words[:1]},
		"of Heads":         {Words: words, Heads: []int{2, -1}},
		"Predicate":        {Words: words, Frames: []srl.Frame{{Predicate: 2}}},
	} {
		assertErrorContains(t, labeler.LabelSentences(t.Context(), "de", []srl.Sentence{sentence}, true), expected)
	}
	requireNoError(t, labeler.LabelSentences(t.Context(), "de", []srl.Sentence{{}, {Words: []string{""}}, {Words: words}}, false))
	if sentences, err := labeler.Label(t.Context(), "de", " \n"); err != nil || len(sentences) != 0 {
		t.Errorf("Label of blank text = %v, %v, expected no sentences", sentences, err)
	}
}

// An open encoder memory-maps its weights, so /proc shows whether it was freed.
func TestFailedOpenFreesTheEncoder(t *testing.T) {
	modelDir := writeModel(t)
	isMapped := func() bool {
		mappings, err := os.ReadFile("/proc/self/maps")
		if err != nil {
			t.Skip(err)
		}
		return strings.Contains(string(mappings), filepath.Dir(modelDir)+"/")
	}
	labeler := openLabeler(t, modelDir)
	if !isMapped() {
		t.Fatal("an open encoder maps no file, so this test cannot detect a leak")
	}
	weights, err := filepath.Glob(filepath.Join(modelDir, "weights-*"))
	requireNoError(t, errors.Join(err, labeler.Close(), os.Truncate(weights[0], 10)))
	_, err = rolecast.Open(t.Context(), rolecast.Options{Model: modelDir})
	assertErrorContains(t, err, "is damaged")
	if isMapped() {
		t.Error("the encoder is still mapped after Open failed")
	}
}
