package labeler_test

import (
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/gomlx/compute/dtypes/float16"
	"github.com/google/go-cmp/cmp"

	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/labeler/labelertest"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/model/packing"
	"github.com/rolecast/rolecast/internal/testenv"
	"github.com/rolecast/rolecast/srl"
)

var spec = encoder.Spec{Name: "random", Digest: "d", Layers: []int{1}, Width: 24}

func generateInput(random *rand.Rand, words int) labeler.Input {
	in := labeler.Input{Sentence: &srl.Sentence{Words: slices.Repeat([]string{"w"}, words)}}
	for range words * spec.Width {
		in.Vectors = binary.LittleEndian.AppendUint16(in.Vectors, uint16(float16.FromFloat32(float32(random.NormFloat64()))))
	}
	return in
}

func openModel(t *testing.T, dir, lang string) *labeler.Model {
	t.Helper()
	model, err := labeler.Open(t.Context(), dir, lang, devices.CPU)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(model.Close)
	return model
}

func predict(t *testing.T, model *labeler.Model, inputs ...labeler.Input) [][]srl.Prediction {
	t.Helper()
	predictions, err := model.Predict(t.Context(), inputs)
	if err != nil {
		t.Fatal(err)
	}
	return predictions
}

func TestPredictionsDoNotDependOnTheBatch(t *testing.T) {
	model, random := openModel(t, labelertest.WriteRandomModel(t, spec, 1), "de"), rand.New(rand.NewPCG(1, 0))
	var inputs []labeler.Input
	for range 60 {
		inputs = append(inputs, generateInput(random, 1+random.IntN(70)))
	}
	batched := predict(t, model, inputs...)
	if len(slices.Concat(batched[:10]...)) == 0 {
		t.Fatal("the model found no predicate, so nothing is compared")
	}
	for i, in := range inputs[:10] {
		if diff := cmp.Diff(batched[i], predict(t, model, in)[0]); diff != "" {
			t.Errorf("sentence %d (-in a batch +alone):\n%.600s", i, diff)
		}
	}
}

func TestEveryWordOfALongSentenceIsLabelled(t *testing.T) {
	model := openModel(t, labelertest.WriteRandomModel(t, spec, 1), "de")
	in := generateInput(rand.New(rand.NewPCG(1, 0)), 600)
	in.Predicates = []int{599}
	p := predict(t, model, in)[0][0]
	if p.Predicate != 599 || len(p.Probabilities) != 600*len(model.Roles) {
		t.Fatalf("predicate %d with %d probabilities, expected 599 with a row for each of 600 words", p.Predicate, len(p.Probabilities))
	}
	for row := range slices.Chunk(p.Probabilities, len(model.Roles)) {
		var sum float64
		for _, probability := range row {
			sum += float64(probability)
		}
		if !(math.Abs(sum-1) < 1e-4) {
			t.Fatalf("a word's probabilities sum to %g", sum)
		}
	}
}

func TestNoPredicatesGiveNoFrames(t *testing.T) {
	model := openModel(t, labelertest.WriteRandomModel(t, spec, 1), "de")
	in := generateInput(rand.New(rand.NewPCG(1, 0)), 5)
	in.Predicates = []int{}
	if actual := predict(t, model, in); len(actual) != 1 || len(actual[0]) != 0 {
		t.Errorf("Predict = %v, expected one empty list", actual)
	}
	if actual := predict(t, model); len(actual) != 0 {
		t.Errorf("Predict with no inputs = %v", actual)
	}
}

func TestLexiconRestrictsSensesInATrainingLanguage(t *testing.T) {
	var lexicon labeler.Lexicon
	training := &srl.Sentence{Words: []string{"Saw", "gave"}, Lemmas: []string{"see", "give"}}
	lexicon.Add(training, srl.Frame{Predicate: 0, Sense: "see.01"})
	lexicon.Add(training, srl.Frame{Predicate: 1, Sense: "give.01"})
	lexicon.InferFirstSense()
	bundle, dir := labelertest.NewRandomModel(t, labelertest.SmallConfig, spec, 1), t.TempDir()
	bundle.Lexicons = map[string]labeler.Lexicon{"en": lexicon}
	if err := bundle.Save(t.Context(), dir); err != nil {
		t.Fatal(err)
	}

	in := generateInput(rand.New(rand.NewPCG(1, 0)), 4)
	in.Sentence = &srl.Sentence{Words: []string{"training", "gives", "saw", "juggled"}, Lemmas: []string{"see", "give", "", "juggle"}}
	in.Predicates = []int{0, 1, 2, 3}
	var actual []string
	for _, p := range predict(t, openModel(t, dir, "en"), in)[0] {
		actual = append(actual, p.Sense)
	}
	if expected := []string{"see.01", "give.01", "see.01", "juggle.01"}; !slices.Equal(actual, expected) {
		t.Errorf("senses = %v, expected %v", actual, expected)
	}
}

func TestDamagedAndNewerModelsAreRefused(t *testing.T) {
	loadEdited := func(pattern, old, replacement string) error {
		dir := labelertest.WriteRandomModel(t, spec, 1)
		names, _ := filepath.Glob(filepath.Join(dir, pattern))
		data, err := os.ReadFile(names[0])
		if err == nil {
			err = os.WriteFile(names[0], []byte(strings.Replace(string(data), old, replacement, 1)), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		_, err = labeler.Load(t.Context(), dir)
		return err
	}
	if err := loadEdited("weights-*", "projection", "prajection"); !errors.Is(err, labeler.ErrCorrupt) {
		t.Errorf("altered weights: error = %v, expected ErrDamaged", err)
	}
	if err := loadEdited("model.json", "ARG0", "ARG5"); !errors.Is(err, labeler.ErrCorrupt) {
		t.Errorf("altered model.json: error = %v, expected ErrDamaged", err)
	}
	if err := loadEdited("model.json", `"format":1`, `"format":2`); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("newer model.json: error = %v, expected one that names format 2", err)
	}
}

func openOnBackend(t *testing.T, backend network.Backend) *labeler.Model {
	t.Helper()
	model, err := labelertest.NewRandomModel(t, labelertest.SmallConfig, spec, 1).NewModel("de", backend)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(model.Close)
	return model
}

// generateAllVerbInput returns a sentence in which every word is a predicate.
func generateAllVerbInput(wordCount int) labeler.Input {
	input := generateInput(rand.New(rand.NewPCG(2, 0)), wordCount)
	for w := range wordCount {
		input.Predicates = append(input.Predicates, w)
	}
	return input
}

func TestSentenceOfVerbsIsLabelledInWindows(t *testing.T) {
	const wordCount = 1000
	model := openOnBackend(t, labelertest.OpenCPU(t))
	predictions := predict(t, model, generateAllVerbInput(wordCount))[0]
	if len(predictions) != wordCount {
		t.Fatalf("%d predictions, expected %d", len(predictions), wordCount)
	}
	scoredCount := 0
	for predicate, p := range predictions {
		if p.Predicate != predicate || len(p.Probabilities) != wordCount*len(model.Roles) {
			t.Fatalf("prediction %d is for word %d and has %d probabilities", predicate, p.Predicate, len(p.Probabilities))
		}
		for w := range wordCount {
			// Random weights never give "no role" a probability of exactly 1.
			isScored, distance := p.Probabilities[w*len(model.Roles)] < 1, max(w-predicate, predicate-w)
			if isScored {
				scoredCount++
			} else if distance > 0 && distance <= 28 {
				t.Fatalf("word %d is not scored for predicate %d", w, predicate)
			}
		}
	}
	if scoredCount > packing.MaxFrameTokens {
		t.Errorf("%d pairs of word and predicate were scored, expected at most %d", scoredCount, packing.MaxFrameTokens)
	}
}

func TestGPUPathMatchesCPUAndShrinksTheBatchWhenOutOfMemory(t *testing.T) {
	random, inputs := rand.New(rand.NewPCG(1, 0)), []labeler.Input{generateAllVerbInput(260)}
	for range 40 {
		inputs = append(inputs, generateInput(random, 1+random.IntN(40)))
	}
	expected := predict(t, openOnBackend(t, labelertest.OpenCPU(t)), inputs...)
	for maxTokens, expectShrink := range map[int]bool{1 << 20: false, 1024: true} {
		var log strings.Builder
		testenv.CaptureLog(t, &log)
		if actual := predict(t, openOnBackend(t, labelertest.OpenSimulatedGPU(t, maxTokens)), inputs...); !reflect.DeepEqual(actual, expected) {
			t.Errorf("with memory for %d tokens, the predictions differ from the CPU's", maxTokens)
		}
		if strings.Contains(log.String(), "out of memory") != expectShrink {
			t.Errorf("with memory for %d tokens, the log is %q", maxTokens, &log)
		}
	}
	_, err := openOnBackend(t, labelertest.OpenSimulatedGPU(t, 0)).Predict(t.Context(), inputs[1:2])
	if err == nil || !strings.Contains(err.Error(), "even for one sentence") {
		t.Errorf("with no memory, Predict returned %v", err)
	}
}

func TestUnusableTreeIsReportedOnce(t *testing.T) {
	bundle := labelertest.NewRandomModel(t, labelertest.SmallConfig, spec, 1)
	bundle.Network.TreeWeight = 1
	model, err := bundle.NewModel("de", labelertest.OpenCPU(t))
	if err != nil {
		t.Fatal(err)
	}
	input := generateAllVerbInput(3)
	var log strings.Builder
	testenv.CaptureLog(t, &log)
	input.Sentence.Heads, input.Sentence.Relations = []int{1, -1, 1}, []string{"nsubj", "root", "typo"}
	if predict(t, model, input); log.Len() > 0 {
		t.Errorf("for one unknown relation, the log is %q, expected none", &log)
	}
	input.Sentence.Relations = []string{"SB", "ROOT", "OA"}
	if predict(t, model, input, input); strings.Count(log.String(), `"SB", are not Universal Dependencies`) != 1 {
		t.Errorf("for a tree of another scheme, the log is %q, expected one warning", &log)
	}
}
