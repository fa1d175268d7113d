package bert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/tensors"
)

// CopyLayers copies the weights of some layers, counting from 1, in the form that is trained
// and stored: a matrix for each dense layer or LayerNorm, whose last row is the bias.
func (m *Model) CopyLayers(first, last int) map[string]*tensors.Tensor {
	matrices, below := map[string]*tensors.Tensor{}, m.WeightShapes(first-1)
	for name := range m.WeightShapes(last) {
		if part, ok := strings.CutSuffix(name, ".bias"); ok && below[name] == nil {
			bias := m.Weight(name).Data
			values := slices.Concat(m.Weight(part+".weight").Data, bias)
			matrices[part] = tensors.FromFlatDataAndDimensions(values, len(values)/len(bias), len(bias))
		}
	}
	return matrices
}

// ReplaceLayers makes Weight return fine-tuned matrices, in the form of CopyLayers, instead of the file's.
func (m *Model) ReplaceLayers(matrices map[string]*tensors.Tensor) error {
	m.tuned = map[string]Weight{}
	for part, t := range matrices {
		weight, bias := m.weights[part+".weight"], m.weights[part+".bias"]
		if len(bias.Data) == 0 || t.Shape().Check(dtypes.Float32, len(weight.Data)/len(bias.Data)+1, len(bias.Data)) != nil {
			return fmt.Errorf("the encoder has no %s of shape %v", part, t.Shape().Dimensions)
		}
		values, err := tensors.CopyFlatData[float32](t)
		if err != nil {
			return err
		}
		dims := slices.Clone(weight.Dims)
		slices.Reverse(dims)
		m.tuned[part+".weight"] = Weight{values[:len(weight.Data)], dims}
		m.tuned[part+".bias"] = Weight{values[len(weight.Data):], bias.Dims}
	}
	return nil
}
