package network

import (
	"fmt"
	"math"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/nn"
)

// FrozenWeights supplies any number of inference graphs with trained weights, as constants.
type FrozenWeights struct {
	// Weights are float32 matrices.
	Weights Tensors
	// MatMulDType is the dtype of the operands of matrix multiplications. With int8, activations
	// are quantised per row, so a sentence's result does not depend on the rest of its batch.
	MatMulDType dtypes.DType

	mu     sync.Mutex
	layers map[string]frozenLayer
}

// A frozenLayer is x·matrix·scale + bias. scale is nil unless matrix is int8.
type frozenLayer struct{ matrix, scale, bias *tensors.Tensor }

// buildLayer adds a weight to g, and returns the linear layer that applies it.
func (f *FrozenWeights) buildLayer(g *Graph, spec WeightSpec) func(x *Node) *Node {
	layer := f.convertWeight(spec)
	matrix := ConstTensor(g, layer.matrix)
	var bias *Node
	if spec.hasBias {
		bias = ConstTensor(g, layer.bias)
	}
	if f.MatMulDType == dtypes.Int8 {
		config := QuantizedDenseConfig{
			WeightQuantization: &Quantization{Scheme: compute.QuantLinear, Scale: ConstTensor(g, layer.scale)},
			QuantizedMatmul:    true,
		}
		return func(x *Node) *Node { return nn.QuantizedDense(x, matrix, bias, config) }
	}
	matrix = ConvertDType(matrix, f.MatMulDType)
	return func(x *Node) *Node {
		y := matMul(ConvertDType(x, f.MatMulDType), matrix, x.DType())
		if bias != nil {
			y = Add(y, InsertAxes(bias, 0))
		}
		return y
	}
}

// convertWeight separates a weight's bias, and quantises it if MatMulDType is int8. The result is cached.
func (f *FrozenWeights) convertWeight(spec WeightSpec) frozenLayer {
	f.mu.Lock()
	defer f.mu.Unlock()
	layer, ok := f.layers[spec.Name]
	if ok {
		return layer
	}
	weight := f.Weights[spec.Name]
	if weight == nil || weight.Shape().Check(dtypes.Float32, spec.Rows, spec.Columns) != nil {
		// GoMLX converts a panic during graph construction to an error.
		panic(fmt.Errorf("the model has no %d × %d weight %s", spec.Rows, spec.Columns, spec.Name))
	}
	values := tensors.MustCopyFlatData[float32](weight)
	matrix := values[:spec.countInputs()*spec.Columns]
	if spec.hasBias {
		layer.bias = tensors.FromFlatDataAndDimensions(values[len(matrix):], spec.Columns)
	}
	if f.MatMulDType == dtypes.Int8 {
		layer.matrix, layer.scale = quantizeColumns(matrix, spec.Columns)
	} else {
		layer.matrix = tensors.FromFlatDataAndDimensions(matrix, spec.countInputs(), spec.Columns)
	}
	if f.layers == nil {
		f.layers = map[string]frozenLayer{}
	}
	f.layers[spec.Name] = layer
	return layer
}

// quantizeColumns applies symmetric int8 quantisation with one scale per column.
func quantizeColumns(values []float32, columnCount int) (matrix, scale *tensors.Tensor) {
	scales, quantized := make([]float32, columnCount), make([]int8, len(values))
	for offset := 0; offset < len(values); offset += columnCount {
		for j, v := range values[offset : offset+columnCount] {
			if v = float32(math.Abs(float64(v))); v > scales[j] {
				scales[j] = v
			}
		}
	}
	inverses := make([]float32, columnCount)
	for j, maxAbs := range scales {
		if scales[j] = maxAbs / 127; maxAbs > 0 {
			inverses[j] = 127 / maxAbs
		}
	}
	for offset := 0; offset < len(values); offset += columnCount {
		for j, v := range values[offset : offset+columnCount] {
			quantized[offset+j] = int8(math.RoundToEven(float64(v * inverses[j])))
		}
	}
	return tensors.FromFlatDataAndDimensions(quantized, len(values)/columnCount, columnCount), tensors.FromFlatDataAndDimensions(scales, columnCount)
}
