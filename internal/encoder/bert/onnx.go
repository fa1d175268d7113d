package bert

import (
	"math"
	"slices"

	"github.com/gomlx/compute/dtypes/float16"

	"github.com/rolecast/rolecast/internal/encoder/onnxgraph"
)

// A Builder builds the ONNX graph from a batch ([Config.BuildInputs]) to its word vectors.
type Builder struct {
	onnxgraph.Graph
	Model *Model
	// Layers are concatenated, in ascending order. Layer 0 is the embeddings.
	Layers []int
	// Packed selects the CUDA provider's fused operators, whose hidden states are
	// [subwords, width] without padding. Otherwise they are [rows, length, width].
	Packed bool
	// Float16 is the type of the weights and hidden states. The default is float32.
	Float16 bool
	// IsInput, if set, selects the weights that are graph inputs instead of constants.
	IsInput func(weight string) bool
	// Dense, if set, replaces [Builder.AddDense] in an unpacked graph.
	Dense func(x string, names ...string) []string
}

// Build adds the encoder (Devlin et al., 2019) to the graph.
func (b *Builder) Build() {
	if b.Dense == nil {
		b.Dense = b.AddDense
	}
	addLayer := b.addStandardLayer
	if b.Packed {
		addLayer = b.addPackedLayer
		b.AddInput(tokenOffsetsInput, onnxgraph.Int32)
		b.AddInput(cumulativeLengthsInput, onnxgraph.Int32)
	}
	x, poolWords := b.addEmbeddings(), b.addPooling()
	var vectors []string
	for layer := range slices.Max(b.Layers) + 1 {
		if layer > 0 {
			x = addLayer(layerPrefix(layer), x)
		}
		if slices.Contains(b.Layers, layer) {
			vectors = append(vectors, poolWords(x))
		}
	}
	b.AddOutput(VectorsOutput, b.OpWithAttrs("Concat", onnxgraph.Attrs{"axis": 1}, vectors...), onnxgraph.Float16)
}

func (b *Builder) addEmbeddings() string {
	// A sentence is embedded alone, so every subword has token type 0.
	positions, tokenType := slices.Clone(b.Model.Weight(positionTable).Data), b.Model.Weight(typeTable).Data
	for i := range positions {
		positions[i] += tokenType[i%b.Model.Width]
	}
	return b.addResidualNorm("embeddings.LayerNorm",
		b.Op("Gather", b.addWeight(SubwordTable), b.AddInput(subwordsInput, onnxgraph.Int32)),
		b.Op("Gather", b.addConstant(positions, b.Model.Positions, b.Model.Width), b.AddInput(positionsInput, onnxgraph.Int32)), "")
}

// addPooling returns a function from hidden states to word vectors, float16 [words, width].
func (b *Builder) addPooling() func(x string) string {
	wordIDs, firstSubwords := b.AddInput(wordIDsInput, onnxgraph.Int32), b.AddInput(firstSubwordsInput, onnxgraph.Int32)
	sameWord := b.Op("Equal", b.Op("Unsqueeze", wordIDs, b.Ints(2)), b.Op("Unsqueeze", wordIDs, b.Ints(1)))
	sameWord = b.OpWithAttrs("Cast", onnxgraph.Attrs{"to": b.elementType()}, sameWord)
	// weights[row, i, j] is the weight of subword j in the mean of subword i's word.
	weights := b.Op("Div", sameWord, b.Op("ReduceSum", sameWord, b.Ints(2)))
	return func(x string) string {
		if b.Packed {
			x = b.Op("com.microsoft.RestorePadding", x, tokenOffsetsInput)
		}
		means := b.Op("Reshape", b.Op("MatMul", weights, x), b.Ints(-1, int64(b.Model.Width)))
		return b.OpWithAttrs("Cast", onnxgraph.Attrs{"to": onnxgraph.Float16}, b.Op("Gather", means, firstSubwords))
	}
}

// addStandardLayer uses no fused operators, because they are no faster on the CPU.
func (b *Builder) addStandardLayer(prefix, x string) string {
	headSize := b.Model.Width / b.Model.Heads
	splitHeads := func(x string, permutation ...int64) string {
		x = b.Op("Reshape", x, b.Ints(0, 0, int64(b.Model.Heads), int64(headSize)))
		return b.OpWithAttrs("Transpose", onnxgraph.Attrs{"perm": permutation}, x)
	}
	qkv := b.Dense(x, prefix+queryDense, prefix+keyDense, prefix+valueDense)
	scores := b.Op("MatMul", splitHeads(qkv[0], 0, 2, 1, 3), splitHeads(qkv[1], 0, 2, 3, 1))
	scores = b.Op("Mul", scores, b.addConstant([]float32{float32(1 / math.Sqrt(float64(headSize)))}))
	attended := b.Op("MatMul", b.Op("Softmax", scores), splitHeads(qkv[2], 0, 2, 1, 3))
	attended = b.OpWithAttrs("Transpose", onnxgraph.Attrs{"perm": []int64{0, 2, 1, 3}}, attended)
	attended = b.Op("Reshape", attended, b.Ints(0, 0, int64(b.Model.Width)))
	x = b.addResidualNorm(prefix+attentionNorm, x, b.Dense(attended, prefix+attentionDense)[0], "")

	inner := b.Op("Gelu", b.Dense(x, prefix+innerDense)[0])
	return b.addResidualNorm(prefix+outputNorm, x, b.Dense(inner, prefix+outputDense)[0], "")
}

// addPackedLayer fuses every bias into the operator that follows its matrix product.
func (b *Builder) addPackedLayer(prefix, x string) string {
	multiply := func(x, name string) string { return b.Op("MatMul", x, b.addWeight(prefix+name+".weight")) }
	bias := func(name string) string { return b.addWeight(prefix + name + ".bias") }
	width := b.Model.Width
	concatenateQKV := func(suffix string) (values []float32) {
		query, key, value := b.Model.Weight(prefix+queryDense+suffix), b.Model.Weight(prefix+keyDense+suffix), b.Model.Weight(prefix+valueDense+suffix)
		for row := 0; row < len(query.Data); row += width {
			values = append(values, slices.Concat(query.Data[row:][:width], key.Data[row:][:width], value.Data[row:][:width])...)
		}
		return values
	}
	attended := b.OpWithAttrs("com.microsoft.PackedAttention", onnxgraph.Attrs{"num_heads": b.Model.Heads}, x,
		b.addConstant(concatenateQKV(".weight"), width, 3*width), b.addConstant(concatenateQKV(".bias"), 3*width),
		tokenOffsetsInput, cumulativeLengthsInput)
	x = b.addResidualNorm(prefix+attentionNorm, x, multiply(attended, attentionDense), bias(attentionDense))

	inner := b.Op("com.microsoft.BiasGelu", multiply(x, innerDense), bias(innerDense))
	return b.addResidualNorm(prefix+outputNorm, x, multiply(inner, outputDense), bias(outputDense))
}

// addResidualNorm computes LayerNorm(x + update + updateBias). Only a packed graph takes the bias.
func (b *Builder) addResidualNorm(name, x, update, updateBias string) string {
	attrs, gain, bias := onnxgraph.Attrs{"epsilon": float32(b.Model.Epsilon)}, b.addWeight(name+".weight"), b.addWeight(name+".bias")
	if b.Packed {
		return b.OpWithAttrs("com.microsoft.SkipLayerNormalization", attrs, update, x, gain, bias, updateBias)
	}
	return b.OpWithAttrs("LayerNormalization", attrs, b.Op("Add", x, update), gain, bias)
}

// AddDense applies each named dense layer to x.
func (b *Builder) AddDense(x string, names ...string) (outputs []string) {
	for _, name := range names {
		outputs = append(outputs, b.Op("Add", b.Op("MatMul", x, b.addWeight(name+".weight")), b.addWeight(name+".bias")))
	}
	return outputs
}

func (b *Builder) addWeight(name string) string {
	if b.IsInput != nil && b.IsInput(name) {
		return b.AddInput(name, onnxgraph.Float32)
	}
	w := b.Model.Weight(name)
	return b.addConstant(w.Data, w.Dims...)
}

func (b *Builder) addConstant(values []float32, dims ...int) string {
	if b.Float16 {
		return onnxgraph.Constant(&b.Graph, float16.FromFloat32s(values...), dims...)
	}
	return onnxgraph.Constant(&b.Graph, values, dims...)
}

func (b *Builder) elementType() onnxgraph.Type {
	if b.Float16 {
		return onnxgraph.Float16
	}
	return onnxgraph.Float32
}
