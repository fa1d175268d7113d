package network

import (
	"math"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
)

// TrainableWeights supplies one graph with differentiable weights.
type TrainableWeights struct {
	GetWeight func(WeightSpec) *Node
	// MatMulDType is the dtype of the operands of matrix multiplications. Accumulation and all
	// other arithmetic use the dtype of the layer's input.
	MatMulDType dtypes.DType
	// RNGState is the state of the random number generator for dropout.
	RNGState *Node

	// beforeUpcast maps each result of upcastGradient to its input, to avoid casting it back.
	beforeUpcast map[*Node]*Node
}

// RandomAlgorithm is the algorithm of [TrainableWeights.RNGState].
const RandomAlgorithm = compute.RNGSplitMix64

// castOperand converts x to MatMulDType.
func (t *TrainableWeights) castOperand(x *Node) *Node {
	if original, ok := t.beforeUpcast[x]; ok {
		return original
	}
	return ConvertDType(x, t.MatMulDType)
}

// upcastGradient converts a gradient from MatMulDType to dtype.
func (t *TrainableWeights) upcastGradient(gradient *Node, dtype dtypes.DType) *Node {
	if t.beforeUpcast == nil {
		t.beforeUpcast = map[*Node]*Node{}
	}
	result := ConvertDType(gradient, dtype)
	t.beforeUpcast[result] = gradient
	return result
}

// matMul is x·y, accumulated in dtype.
func matMul(x, y *Node, dtype dtypes.DType) *Node {
	return Dot(x, y).WithAccumulatorDType(dtype).WithOutputDType(dtype).General([]int{1}, nil, []int{0}, nil)
}

// matMulTransposed is x·yᵀ, accumulated in dtype. When x has few rows, its CPU kernel is ten
// times as fast as matMul's.
func matMulTransposed(x, y *Node, dtype dtypes.DType) *Node {
	return Dot(x, y).WithAccumulatorDType(dtype).WithOutputDType(dtype).General([]int{1}, nil, []int{1}, nil)
}

func transposeMatrix(x *Node) *Node { return Transpose(x, 0, 1) }

// Dense is a linear layer on x [n, in] with the weight w [in+1, out], whose last row is the bias.
// Appending a column of ones to x avoids a separate bias operation in both passes.
func (t *TrainableWeights) Dense(x, w *Node) *Node {
	dtype := x.DType()
	xOperand := concatColumns(t.castOperand(x), Ones(x.Graph(), shapes.Make(t.MatMulDType, countRows(x), 1)))
	wOperand := t.castOperand(w)
	return withCustomGradient(matMul(xOperand, wOperand, dtype), []*Node{x, w}, func(dy *Node) []*Node {
		dy = t.castOperand(dy)
		dx := SliceColumns(matMulTransposed(dy, wOperand, dtype), 0, countColumns(x))
		return []*Node{dx, matMul(transposeMatrix(xOperand), dy, dtype)}
	})
}

// dropout is inverted dropout, with rate rounded down to a multiple of 1/256.
func (t *TrainableWeights) dropout(x *Node, rate float64) *Node {
	var randomBytes *Node
	t.RNGState, randomBytes = RNGBitGenerator(RandomAlgorithm, t.RNGState, shapes.Make(dtypes.Uint8, countRows(x), countColumns(x)))
	threshold := math.Floor(rate * 256)
	keep := ClipScalar(AddScalar(ConvertDType(randomBytes, x.DType()), 1-threshold), 0, 1)
	return Mul(x, MulScalar(keep, 256/(256-threshold)))
}

// withCustomGradient returns value. In the backward pass, backward maps the gradient of value
// to one gradient for each of inputs.
//
// GoMLX allows a custom gradient only on the identity. So value is made to depend on each input
// by adding the sum of an empty slice of it, which compiles to nothing. Autodiff reaches value
// first, which calls backward, and then each input's hook, which returns the stored gradient.
func withCustomGradient(value *Node, inputs []*Node, backward func(dValue *Node) []*Node) *Node {
	var gradients []*Node
	zero := ScalarZero(value.Graph(), value.DType())
	for i, input := range inputs {
		hook := IdentityWithCustomGradient(input, func(_, _ *Node) *Node { return gradients[i] })
		zero = Add(zero, ReduceAllSum(Slice(hook, AxisRange(0, 0))))
	}
	return IdentityWithCustomGradient(Add(StopGradient(value), zero), func(_, dValue *Node) *Node {
		gradients = backward(dValue)
		return dValue
	})
}
