package projection

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes/float16"

	"github.com/rolecast/rolecast/srl"
)

func encodeFloat16(values ...float32) (data []byte) {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint16(data, uint16(float16.FromFloat32(v)))
	}
	return data
}

func TestAlignSelectsMutualNearestNeighboursByCosine(t *testing.T) {
	// The third word is nearest to the translation's second, which has a nearer one. The
	// translation's first has a large norm, which must not affect the result.
	sentence, translation := encodeFloat16(1, 0, 0, 1, 2, 1), encodeFloat16(1, 50, 1, 0.1)
	if actual, expected := AlignWords(sentence, translation, 2), []int{1, 0, -1}; !slices.Equal(actual, expected) {
		t.Errorf("Align = %v, expected %v", actual, expected)
	}
}

func TestBlendChangesOnlyAlignedWordsOfAlignedPredicates(t *testing.T) {
	predictions := []srl.Prediction{
		{Predicate: 1, Probabilities: []float32{1, 0, 1, 0, 0.5, 0.5}},
		{Predicate: 2, Probabilities: []float32{1, 0, 0.5, 0.5, 1, 0}},
	}
	translated := []srl.Prediction{{Predicate: 0, Probabilities: []float32{1, 0, 0, 1}}}
	BlendPredictions(predictions, translated, []int{1, 0, -1}, 0.75)
	if expected := []float32{0.25, 0.75, 1, 0, 0.5, 0.5}; !slices.Equal(predictions[0].Probabilities, expected) {
		t.Errorf("the aligned predicate has %v, expected %v", predictions[0].Probabilities, expected)
	}
	if expected := []float32{1, 0, 0.5, 0.5, 1, 0}; !slices.Equal(predictions[1].Probabilities, expected) {
		t.Errorf("the unaligned predicate has %v, expected %v", predictions[1].Probabilities, expected)
	}
}
