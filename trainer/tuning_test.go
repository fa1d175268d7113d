package trainer

import (
	"encoding/binary"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/gomlx/compute/dtypes/float16"

	"github.com/rolecast/rolecast/internal/dataset/datasettest"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/encodertest"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/safetensors"
	"github.com/rolecast/rolecast/srl"
)

func embedSentences(t *testing.T, p encoder.Params, sentences ...[]string) [][]byte {
	t.Helper()
	e := must(encoder.Open(t.Context(), must(encoder.Resolve(t.Context(), p, devices.CPU)), devices.CPU))
	defer e.Close()
	return must(e.Embed(t.Context(), sentences))
}

// computeMaxDifference is the largest difference between two runs of float16.
func computeMaxDifference(a, b []byte) (largest float64) {
	for i := 0; i < len(a); i += 2 {
		x, y := float16.Float16(binary.LittleEndian.Uint16(a[i:])), float16.Float16(binary.LittleEndian.Uint16(b[i:]))
		largest = max(largest, math.Abs(x.Float64()-y.Float64()))
	}
	return largest
}

// newTuningJob tunes count of the two layers of a tiny encoder, and takes vectors from both.
func newTuningJob(t *testing.T, count int) Job {
	t.Helper()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	job := newToyJob(t)
	job.Training.Epochs = 2
	job.Encoder.Name, job.Encoder.Layers, job.Encoder.Precision = encodertest.WriteTiny(t), []int{1, 2}, encoder.FP32
	job.Encoder.TunedLayers, job.Encoder.LearningRate = count, 0.003
	base := must(encoder.Resolve(t.Context(), job.Encoder.ToParams(), devices.CPU))
	datasettest.PublishSentences(t, job.Work.Untuned().TrainDir("en"), base, generateToyRows("en", 60, 1, "ARG0", "ARG1"))
	datasettest.PublishSentences(t, job.Work.Untuned().DevDir("en"), base, generateToyRows("en", 10, 2, "ARG0", "ARG1"))
	return job
}

func TestTuningUpdatesOnlyTheTopLayers(t *testing.T) {
	must(onnxruntime.LoadLibrary()) // before the cache directory is changed
	for count := 1; count <= 2; count++ {
		job := newTuningJob(t, count)
		model := trainModel(t, job)
		if filepath.Dir(model.Encoder.Tuned) != job.Work.ModelDir() {
			t.Fatalf("the tuned layers are at %q, expected them in the model's directory", model.Encoder.Tuned)
		}
		words := []string{"filler", "noun", "verb", "noun"}
		for layer := 1; layer <= 2; layer++ {
			params := encoder.Params{Name: job.Encoder.Name, Layers: []int{layer}, Precision: encoder.FP32}
			before := embedSentences(t, params, words)[0]
			params.Tuned = model.Encoder.Tuned
			moved := computeMaxDifference(before, embedSentences(t, params, words)[0])
			if frozen := layer <= 2-count; frozen && moved != 0 || !frozen && moved < 0.01 {
				t.Errorf("with %d tuned, layer %d moved by %g", count, layer, moved)
			}
		}
		if spec := must(encoder.Resolve(t.Context(), model.Encoder.Params(), devices.CPU)); model.Encoder.CheckCompatible(spec) != nil {
			t.Errorf("the model requires %v, and its own encoder is %v", model.Encoder, spec)
		}
		untuned := must(encoder.Resolve(t.Context(), job.Encoder.ToParams(), devices.CPU))
		if model.Encoder.CheckCompatible(untuned) == nil {
			t.Error("the model accepts the untuned encoder's vectors")
		}
	}
}

// The trainer packs sentences into one row and masks them, where the encoder gives each its
// own. One sentence here is long enough to need several windows.
func TestTrainerAndEncoderAgreeOnTunedVectors(t *testing.T) {
	must(onnxruntime.LoadLibrary())
	job := newTuningJob(t, 1)
	model := trainModel(t, job)
	backend := must(network.OpenBackend(t.Context(), devices.CPU, 1))
	defer backend.Finalize()
	top := must(encoder.OpenTunable(t.Context(), must(encoder.Resolve(t.Context(), job.Encoder.ToParams(), devices.CPU)), 1, devices.CPU))
	defer top.Close()
	l := stepExecutor{
		backend: backend, config: &labeler.ModelConfig{Encoder: model.Encoder}, top: top,
		parameters: newParameters(must(safetensors.Unmarshal(model.TunedLayers)).Tensors, nil),
	}

	words := [][]string{{"verb"}, strings.Fields("a longer sentence with unusual words"), slices.Repeat([]string{"noun", "überall"}, 100)}
	var sentences []srl.Sentence
	for _, w := range words {
		sentences = append(sentences, srl.Sentence{Words: w})
	}
	params := model.Encoder.Params()
	params.Precision = encoder.FP32
	actual, expected := must(l.embedWithTunedLayers(t.Context(), sentences)), embedSentences(t, params, words...)
	for i := range expected {
		if d := computeMaxDifference(actual[i], expected[i]); len(actual[i]) != len(expected[i]) || !(d < 0.06) {
			t.Errorf("sentence %d differs by %g", i, d)
		}
	}
}
