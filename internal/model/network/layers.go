package network

import (
	"math"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/nn"
)

// A Builder adds a network's layers to a graph. Every tensor between layers is a
// matrix, with one row per token (see package packing) or per frame.
type Builder struct {
	Network
	// Exactly one of Trainable and Frozen supplies the weights.
	Trainable *TrainableWeights
	Frozen    *FrozenWeights
}

// MaskedLogit is added to a logit to exclude it from a softmax or a maximum.
const MaskedLogit = -1e4

var activations = map[string]func(*Node) *Node{
	"swish": activation.Swish,
	"mish":  func(x *Node) *Node { return Mul(x, tanh(activation.Softplus(x))) },
}

// activation.Apply uses fused kernels, which are five times as fast as the plain operators.
func sigmoid(x *Node) *Node { return activation.Apply(activation.TypeSigmoid, x) }
func tanh(x *Node) *Node    { return activation.Apply(activation.TypeTanh, x) }

func countColumns(x *Node) int { return x.Shape().Dim(-1) }
func countRows(x *Node) int    { return x.Shape().Dim(0) }

func concatColumns(xs ...*Node) *Node { return Concatenate(xs, 1) }

// SliceColumns returns count columns of x [n, ·], starting at the index first.
func SliceColumns(x *Node, first, count int) *Node {
	return Slice(x, AxisRange(), AxisRange(first, first+count))
}

// dense is a linear layer from x [n, in] to [n, width], with Glorot uniform initialisation.
func (b *Builder) dense(name string, x *Node, width int) *Node {
	return b.denseWithInit(name, x, width, math.Sqrt(6/float64(countColumns(x)+width)))
}

// denseWithInit is a linear layer whose initial weights are uniform in ±initScale.
func (b *Builder) denseWithInit(name string, x *Node, width int, initScale float64) *Node {
	spec := WeightSpec{Name: name, Rows: countColumns(x) + 1, Columns: width, initScale: initScale, hasBias: true}
	if b.Trainable != nil {
		return b.Trainable.Dense(x, b.Trainable.GetWeight(spec))
	}
	return b.Frozen.buildLayer(x.Graph(), spec)(x)
}

// denseWithActivation is a linear layer followed by the unified model's activation.
func (b *Builder) denseWithActivation(name string, x *Node, width int) *Node {
	return activations[b.Activation](b.dense(name, x, width))
}

// dropout is the identity during inference.
func (b *Builder) dropout(x *Node, rate float64) *Node {
	if b.Trainable == nil || rate == 0 {
		return x
	}
	return b.Trainable.dropout(x, rate)
}

// layerNorm has no gain or bias, because a linear layer always follows it.
func layerNorm(x *Node) *Node { return nn.LayerNorm(x, []int{1}, 1e-5, nil, nil, nil) }
