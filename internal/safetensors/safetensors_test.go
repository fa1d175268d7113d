package safetensors

import (
	"errors"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/tensors"
)

func TestFileReadsBackAndDamageIsNoticed(t *testing.T) {
	expected := File{Note: "step 3", Tensors: map[string]*tensors.Tensor{
		"a": tensors.FromValue([][]float32{{1, 2, 3}, {4, 5, 6}}), "b/c": tensors.FromValue([]float32{-1}),
	}}
	data, err := expected.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	actual, err := Unmarshal(data)
	if err != nil || actual.Note != expected.Note || len(actual.Tensors) != 2 || !actual.Tensors["a"].Equal(expected.Tensors["a"]) || !actual.Tensors["b/c"].Equal(expected.Tensors["b/c"]) {
		t.Fatalf("Unmarshal = %v, %v, expected %v", actual, err, expected)
	}

	for size := range data {
		if _, err := Unmarshal(data[:size]); !errors.Is(err, ErrCorrupt) {
			t.Errorf("cut to %d bytes: error = %v, expected ErrDamaged", size, err)
		}
	}
	altered := slices.Clone(data)
	altered[len(altered)-5]++
	if _, err := Unmarshal(altered); !errors.Is(err, ErrCorrupt) {
		t.Errorf("with a value altered: error = %v, expected ErrDamaged", err)
	}
}
