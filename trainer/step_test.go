package trainer

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute/dtypes"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/model/labeler/labelertest"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/model/packing"
	"github.com/rolecast/rolecast/internal/testenv"
)

const stepTestWidth = 4

// generateExample returns an example whose predicate p has the next word as its argument, in role 1.
func generateExample(random *rand.Rand, wordCount int, predicates ...int) example {
	e := example{wordCount: wordCount, words: make([]string, wordCount)}
	for range wordCount * stepTestWidth {
		e.vectors = append(e.vectors, byte(random.Uint32()), 0x30+byte(random.IntN(12))) // float16 from 0.125 to 1
	}
	for _, p := range predicates {
		e.frames = append(e.frames, frameTarget{predicate: p, sense: p % 2, weight: 1, fillRoles: func(wordIndex int, row []float32) {
			if wordIndex == p+1 {
				row[1] = 1
			} else {
				row[0] = 1
			}
		}})
	}
	return e
}

// computeOneStep runs a step without dropout, and returns its loss and Adam's first moments, which
// equal the sum of the clipped gradients.
func computeOneStep(t *testing.T, backend network.Backend) (loss float64, gradients network.Tensors, err error) {
	t.Helper()
	backend.TrainingDType = dtypes.Float32
	model := labelertest.NewRandomModel(t, labelertest.SmallConfig, encoder.Spec{Width: stepTestWidth}, 1)
	settings := config.Training{LearningRate: 0.01, Clip: 0.5}
	executor := &stepExecutor{backend: backend, config: &model.ModelConfig, settings: settings}
	if err := executor.initialize(newParameters(model.Weights, nil)); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 0))
	loader := &dataLoader{hasGoldPredicates: true, lang: "en", lossWeight: 1}
	examples := []example{generateExample(random, 40, 0, 3, 9, 20, 30)}
	for range 30 {
		examples = append(examples, generateExample(random, 10+random.IntN(20), 1, 4))
	}
	var items []packing.Item
	for _, e := range examples {
		items = append(items, e.toItem())
	}
	packed, request := packing.Pack(items, 7*64), batchRequest{loader, supervisedLoss}
	batches := []microBatch{{request, packed[0], examples}, {request, packed[1], examples}}
	loss, err = executor.runStep(t.Context(), 0, func(string) schedule { return schedule{Training: settings, endStep: 1} }, batches)
	gradients = network.Tensors{}
	for _, p := range executor.parameters {
		gradients[p.name] = p.momentum
	}
	return loss, gradients, err
}

func TestOutOfMemoryAccumulatesTheSameGradients(t *testing.T) {
	expectedLoss, expected, err := computeOneStep(t, labelertest.OpenCPU(t))
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	testenv.CaptureLog(t, &log)
	actualLoss, actual, err := computeOneStep(t, labelertest.OpenSimulatedGPU(t, 128))
	if err != nil || !strings.Contains(log.String(), "1/4 the size") {
		t.Fatalf("runStep returned %v, with the log %q; expected micro-batches of a quarter the size", err, &log)
	}
	if math.Abs(actualLoss-expectedLoss) > 1e-5*expectedLoss {
		t.Errorf("loss = %g, expected %g", actualLoss, expectedLoss)
	}
	for name := range expected {
		if !actual[name].InDelta(expected[name], 1e-6) {
			t.Errorf("the accumulated gradient of %s differs from the whole batch's", name)
		}
	}
	if _, _, err := computeOneStep(t, labelertest.OpenSimulatedGPU(t, 0)); err == nil || !strings.Contains(err.Error(), "even for one sentence") {
		t.Errorf("with no memory, runStep returned %v", err)
	}
}

func TestSentenceOfVerbsIsTrainedInWindows(t *testing.T) {
	predicates := make([]int, 1000)
	for i := range predicates {
		predicates[i] = i
	}
	whole := generateExample(rand.New(rand.NewPCG(1, 0)), len(predicates), predicates...)
	next, tokenCount := 0, 0
	getVector := func(e example, wordIndex int) []byte { return e.vectors[2*stepTestWidth*wordIndex:][:2*stepTestWidth] }
	for _, window := range whole.splitIntoWindows() {
		if count := len(window.frames) + len(window.otherPredicates); count != window.wordCount {
			t.Fatalf("a window of %d verbs has %d predicates", window.wordCount, count)
		}
		for _, f := range window.frames {
			row := make([]float32, 2)
			if f.fillRoles(f.predicate+1, row); row[1] != 1 || !slices.Equal(getVector(window, f.predicate), getVector(whole, next)) {
				t.Fatalf("frame %d has the wrong predicate, or its argument has the targets %v", next, row)
			}
			next, tokenCount = next+1, tokenCount+window.wordCount
		}
	}
	if next != len(predicates) || tokenCount > packing.MaxFrameTokens {
		t.Errorf("the windows have %d frames of %d tokens in total, expected 1000 within %d", next, tokenCount, packing.MaxFrameTokens)
	}
}
