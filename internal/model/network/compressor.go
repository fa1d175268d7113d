package network

import (
	"fmt"
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/rolecast/rolecast/internal/model/packing"
)

// A Compressor configures the semantic role compressor of Cai and Lapata (2020), which is used
// only in training. It encodes a frame as one embedding per role, with no word positions, so
// that a frame can be compared with its translation's without a word alignment.
type Compressor struct {
	// Hidden is the width of each BiLSTM direction, and of the projected word vectors.
	Hidden int `json:"Hidden" yaml:"hidden"`
	Layers int `json:"Layers" yaml:"layers"`
	// RoleWidth is the width of one role's embedding.
	RoleWidth int `json:"RoleWidth" yaml:"role_width"`
}

const compressorPrefix = "compressor/"

// IsCompressorWeight reports whether a weight belongs to the compressor or its decompressor.
func IsCompressorWeight(name string) bool { return strings.HasPrefix(name, compressorPrefix) }

// WordMask names the graph input [frames, length, 1] that is 1 on words and 0 on padding.
// The compressor needs it, float32 [WordVectors], and the inputs from [NewFrameInputs].
const WordMask = "batch/word_mask"

// NewWordMask returns a batch's [WordMask].
func NewWordMask(batch packing.Batch) *tensors.Tensor {
	shape := batch.Shape
	mask := make([]float32, shape.MaxFrames()*shape.Length)
	for i, f := range batch.Frames {
		for w := range f.WordCount {
			mask[i*shape.Length+w] = 1
		}
	}
	return tensors.FromFlatDataAndDimensions(mask, shape.MaxFrames(), shape.Length, 1)
}

// Compress maps role probabilities [frame tokens, roles] to role embeddings
// [frames, roles-1, role width]. "No role" has no embedding.
func (c Compressor) Compress(weights *TrainableWeights, inputs Nodes, probabilities *Node) *Node {
	b := Builder{Hidden: c.Hidden, Trainable: weights}
	words := tanh(b.dense(compressorPrefix+"projection", layerNorm(inputs[WordVectors]), c.Hidden))
	x := concatColumns(Gather(words, inputs[wordIndex]), probabilities)
	for layer := range c.Layers {
		x = b.biLSTM(fmt.Sprint(compressorPrefix, layer), x, inputs[frameStateMask])
	}
	x = UnpackFrames(b.dense(compressorPrefix+"roles", x, (countColumns(probabilities)-1)*c.RoleWidth), inputs)
	pooled := ReduceMax(Add(x, MulScalar(OneMinus(inputs[WordMask]), MaskedLogit)), 1)
	frameMask := ReduceMax(inputs[WordMask], 1) // 0 for a frame that is all padding
	return Reshape(Mul(pooled, frameMask), countRows(pooled), -1, c.RoleWidth)
}

// BuildDecompressor projects a batch's words once. The returned function scores them against
// role embeddings, and returns role logits [frames, length, roles].
func (c Compressor) BuildDecompressor(weights *TrainableWeights, inputs Nodes) func(roleEmbeddings *Node) *Node {
	b := Builder{Trainable: weights}
	words := tanh(b.dense(compressorPrefix+"word", layerNorm(inputs[WordVectors]), c.RoleWidth))
	words = UnpackFrames(Gather(b.dense(compressorPrefix+"bilinear", words, c.RoleWidth), inputs[wordIndex]), inputs)
	return func(roleEmbeddings *Node) *Node {
		return Concatenate([]*Node{ZerosLike(inputs[WordMask]), Einsum("fwh,frh->fwr", words, roleEmbeddings)}, 2)
	}
}

// InitWeights returns the randomly initialised weights of the compressor and its decompressor.
func (c Compressor) InitWeights(backend compute.Backend, seed uint64, inputWidth, roleCount int) (Tensors, error) {
	return traceWeights(backend, seed, inputWidth, func(weights *TrainableWeights, inputs Nodes) {
		probabilities := Zeros(inputs[wordIndex].Graph(), shapes.Make(dtypes.Float32, countRows(inputs[wordIndex]), roleCount))
		c.BuildDecompressor(weights, inputs)(c.Compress(weights, inputs, probabilities))
	})
}
