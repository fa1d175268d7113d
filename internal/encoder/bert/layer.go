package bert

import (
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/layers/attention"
	"github.com/gomlx/gomlx/ml/nn"
)

// TrainableWeights supplies the parameters of a layer that is being fine-tuned.
type TrainableWeights struct {
	// Matrix returns the node of one of [Model.CopyLayers]' matrices.
	Matrix func(name string) *Node
	// Dense applies such a matrix to x [n, inputs].
	Dense func(x, matrix *Node) *Node
}

// ApplyLayer is a transformer layer as a differentiable GoMLX graph, for fine-tuning. The layer
// counts from 1, x is [rows, length, width], and the additive attention mask is
// [rows, 1, length, length].
func (c Config) ApplyLayer(w TrainableWeights, layer int, x, mask *Node) *Node {
	prefix, rows, length := layerPrefix(layer), x.Shape().Dim(0), x.Shape().Dim(1)
	dense := func(name string, x *Node) *Node {
		return Reshape(w.Dense(Reshape(x, rows*length, -1), w.Matrix(prefix+name)), rows, length, -1)
	}
	normalize := func(name string, x *Node) *Node {
		gainAndBias := Split(w.Matrix(prefix+name), 0, 2)
		return nn.LayerNorm(x, []int{2}, c.Epsilon, Reshape(gainAndBias[0], -1), Reshape(gainAndBias[1], -1), nil)
	}
	// With heads first, the large tensors of attention scores need the fewest transposes.
	splitHeads := func(name string) *Node { return Transpose(Reshape(dense(name, x), rows, length, c.Heads, -1), 1, 2) }
	attended, _ := attention.Core(splitHeads(queryDense), splitHeads(keyDense), splitHeads(valueDense),
		attention.LayoutBHSD, attention.CoreOptions{AttentionMask: mask, WantCoefficients: true})
	x = normalize(attentionNorm, Add(x, dense(attentionDense, Transpose(attended, 1, 2))))
	return normalize(outputNorm, Add(x, dense(outputDense, activation.Gelu(dense(innerDense, x)))))
}
