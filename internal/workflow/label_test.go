package workflow

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/encoder/encodertest"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
	"github.com/rolecast/rolecast/internal/model/labeler/labelertest"
)

// One line in 50 is rejected, but it holds 1,001 of the 1,099 words.
func TestLabelLimitsTheRejectedFractionOfText(t *testing.T) {
	if _, err := onnxruntime.LoadLibrary(); err != nil { // before the cache directory changes
		t.Fatal(err)
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	spec, err := encoder.Resolve(t.Context(), encoder.Params{Name: encodertest.WriteTiny(t)}, devices.CPU)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "input.txt")
	if err := os.WriteFile(path, []byte(strings.Repeat("Wort ", 1001)+"\n"+strings.Repeat("Mia schlief\n", 49)), 0o600); err != nil {
		t.Fatal(err)
	}
	p := LabelParams{Model: labelertest.WriteRandomModel(t, spec, 1), Device: "cpu", Inputs: []string{path}, Lang: "de", Format: corpus.Tokens}
	for maxRejects, expectError := range map[float64]bool{0: true, corpus.DefaultMaxRejects: true, 0.95: false} {
		var output strings.Builder
		p.MaxRejects = maxRejects
		err := Label(t.Context(), p, corpus.NewWriter(&output, corpus.OutputFormat(corpus.JSONL)))
		if lineCount := strings.Count(output.String(), "\n"); (err != nil) != expectError || lineCount != 49 {
			t.Errorf("with MaxRejects %g, Label wrote %d sentences and returned %v; expected 49, and an error: %t", maxRejects, lineCount, err, expectError)
		}
	}
}
