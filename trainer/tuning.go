package trainer

import (
	"context"
	"maps"
	"runtime"
	"strings"

	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/model/packing"
	"github.com/rolecast/rolecast/internal/safetensors"
	"github.com/rolecast/rolecast/srl"
)

// isEncoderWeight reports whether a weight belongs to the encoder's fine-tuned layers.
func isEncoderWeight(name string) bool { return strings.HasPrefix(name, "encoder.") }

// runFrozenLayers replaces the examples' vectors with the output of the encoder's frozen layers.
// That output is larger than the shards, so it is recomputed instead of stored.
func runFrozenLayers(ctx context.Context, top *encoder.TunableEncoder, examples []example) error {
	sentences := make([][]string, len(examples))
	for i, e := range examples {
		sentences[i] = e.words
	}
	states, err := top.RunFrozenLayers(ctx, sentences)
	for i := range states {
		examples[i].subwordStates, examples[i].vectors = states[i], nil
	}
	return err
}

// addEncoderInputs adds the graph inputs of the fine-tuned layers to inputs.
func (e *stepExecutor) addEncoderInputs(inputs network.Tensors, batch packing.Batch, examples []example) {
	sentences := make([]encoder.PlacedSentence, len(batch.Sentences))
	for i, s := range batch.Sentences {
		example := examples[s.ItemIndex]
		sentences[i] = encoder.PlacedSentence{SubwordStates: example.subwordStates, Row: s.TokenIndex}
		if example.permutation != nil {
			sentences[i].Row = func(wordIndex int) int { return s.TokenIndex(example.permutation[wordIndex]) }
		}
	}
	maps.Copy(inputs, e.top.BuildInputs(sentences))
}

// buildTunedVectors runs the fine-tuned layers, and returns word vectors [sentence tokens, width].
func (e *stepExecutor) buildTunedVectors(inputs network.Nodes, weights *network.TrainableWeights) *Node {
	return e.top.ComputeVectors(inputs, inputs[network.SentenceStateMask].Shape().Size(), func(name string) *Node { return inputs[name] }, weights.Dense)
}

// embedWithTunedLayers embeds sentences with the current weights of the fine-tuned layers.
func (e *stepExecutor) embedWithTunedLayers(ctx context.Context, sentences []srl.Sentence) ([][]byte, error) {
	examples, items := make([]example, len(sentences)), make([]packing.Item, len(sentences))
	for i, s := range sentences {
		examples[i].words, items[i].WordCount = s.Words, len(s.Words)
	}
	if err := runFrozenLayers(ctx, e.top, examples); err != nil {
		return nil, err
	}
	executor := e.backend.NewExecutor(func(inputs network.Nodes) network.Nodes {
		return network.Nodes{network.WordVectors: ConvertDType(e.buildTunedVectors(inputs, e.bindWeights(inputs)), dtypes.Float16)}
	})
	defer executor.Close()

	const batchTokens = 512
	vectors, rowBytes := make([][]byte, len(sentences)), 2*e.config.Encoder.Width
	return vectors, packing.ProcessBatches(ctx, packing.Pack(items, batchTokens), runtime.GOMAXPROCS(0), func(batch packing.Batch) error {
		inputs := network.Tensors{network.SentenceStateMask: network.NewSentenceStateMask(batch)}
		e.addEncoderInputs(inputs, batch, examples)
		outputs, err := executor.Run(e.getWeights(), inputs)
		if err != nil {
			return err
		}
		defer network.FreeTensors(outputs)
		return outputs[network.WordVectors].ConstBytes(func(packed []byte) {
			for _, s := range batch.Sentences {
				vectors[s.ItemIndex] = make([]byte, s.WordCount*rowBytes)
				packing.CopyRows(vectors[s.ItemIndex], packed, rowBytes, s.Span)
			}
		})
	})
}

// newBundle returns a model with trained weights. Any encoder weights among them replace tunedLayers.
func newBundle(config labeler.ModelConfig, weights network.Tensors, tunedLayers []byte) (model *labeler.Bundle, err error) {
	model = &labeler.Bundle{ModelConfig: config, Weights: weights, TunedLayers: tunedLayers}
	encoderWeights := network.Tensors{}
	for name, t := range weights {
		if isEncoderWeight(name) {
			encoderWeights[name] = t
			delete(weights, name)
		}
	}
	if len(encoderWeights) > 0 {
		model.TunedLayers, err = safetensors.File{Tensors: encoderWeights}.Marshal()
		model.Encoder = model.Encoder.WithTuned(model.TunedLayers)
	}
	return model, err
}
