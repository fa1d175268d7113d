package trainer

import (
	"context"

	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/model/packing"
)

// A lossKind selects the loss that is computed on a micro-batch.
type lossKind int

const (
	// supervisedLoss trains the labeler on the examples' stored targets.
	supervisedLoss lossKind = iota
	// ruleLoss is supervisedLoss on targets that an E-step computes from the current weights.
	ruleLoss
	// reconstructionLoss trains the compressor to reconstruct the labeler's output.
	reconstructionLoss
	// consistencyLoss trains the labeler and the compressor on translation pairs.
	consistencyLoss
)

// A batchRequest specifies a micro-batch's data and loss.
type batchRequest struct {
	loader *dataLoader
	loss   lossKind
}

// A microBatch is one batch from one loader. Its item indices refer to examples.
type microBatch struct {
	batchRequest
	packing.Batch
	examples []example
}

func (r batchRequest) sampleBatch(ctx context.Context) (microBatch, error) {
	batch, examples, err := r.loader.nextBatch(ctx)
	// The graph needs a frame tensor even if the shuffle buffer has no predicates.
	batch.Shape.FrameSequences = max(batch.Shape.FrameSequences, 1)
	return microBatch{r, batch, examples}, err
}

// splitPairs returns the two languages of a batch of translation pairs, with the same layout.
func (b microBatch) splitPairs() (target, source microBatch) {
	target, source = b, b
	source.examples = make([]example, len(b.examples))
	for _, s := range b.Sentences {
		source.examples[s.ItemIndex] = *b.examples[s.ItemIndex].translation
	}
	target.Batch = b.ReplaceItems(func(i int) packing.Item { return target.examples[i].toItem() })
	source.Batch = b.ReplaceItems(func(i int) packing.Item { return source.examples[i].toItem() })
	return target, source
}

// sourcePrefix marks the graph inputs of the source language in a batch of translation pairs.
const sourcePrefix = "source/"

// newLossInputs returns the graph inputs that [stepExecutor.buildLoss] needs for a micro-batch.
func (e *stepExecutor) newLossInputs(batch microBatch) (inputs network.Tensors, err error) {
	switch batch.loss {
	case reconstructionLoss:
		return e.newCompressorInputs(batch)
	case consistencyLoss:
		target, source := batch.splitPairs()
		sourceInputs, err := e.newCompressorInputs(source)
		if err != nil {
			return nil, err
		}
		if inputs, err = e.newCompressorInputs(target); err == nil {
			network.InsertWithPrefix(inputs, sourcePrefix, sourceInputs)
		}
		return inputs, err
	case ruleLoss:
		target, _ := batch.splitPairs()
		if batch, err = e.applyEStep(target); err != nil {
			return nil, err
		}
	}
	if inputs, err = e.newLabelerInputs(batch); err == nil {
		batch.addTargets(inputs, e.config)
	}
	return inputs, err
}

// newLabelerInputs returns the graph inputs of the labeler's forward pass.
func (e *stepExecutor) newLabelerInputs(batch microBatch) (_ network.Tensors, err error) {
	inputs := network.NewFrameInputs(batch.Batch)
	inputs[network.SentenceStateMask] = network.NewSentenceStateMask(batch.Batch)
	if e.top != nil {
		e.addEncoderInputs(inputs, batch.Batch, batch.examples)
		return inputs, nil
	}
	inputs[network.WordVectors], err = e.backend.PackRows(batch.Batch, dtypes.Float16, e.config.Encoder.Width, func(i int) []byte { return batch.examples[i].vectors })
	return inputs, err
}

func (e *stepExecutor) newCompressorInputs(batch microBatch) (network.Tensors, error) {
	inputs, err := e.newLabelerInputs(batch)
	inputs[network.WordMask] = network.NewWordMask(batch.Batch)
	return inputs, err
}

// buildLoss builds a loss from the model's weights and the inputs of newLossInputs.
func (e *stepExecutor) buildLoss(kind lossKind, inputs network.Nodes) *Node {
	weights := e.bindWeights(inputs)
	switch kind {
	case reconstructionLoss:
		return compressorLoss{e, weights}.buildReconstructionLoss(upcastVectors(inputs))
	case consistencyLoss:
		return compressorLoss{e, weights}.buildConsistencyLoss(upcastVectors(network.SelectPrefix(inputs, sourcePrefix)), upcastVectors(inputs))
	}
	b := &network.Builder{Network: e.config.BuildNetwork(), Trainable: weights}
	if e.top != nil {
		return buildSupervisedLoss(b, e.buildTunedVectors(inputs, weights), inputs)
	}
	return buildSupervisedLoss(b, upcastVectors(inputs)[network.WordVectors], inputs)
}

// upcastVectors converts the word vectors in inputs to float32, and returns inputs.
func upcastVectors(inputs network.Nodes) network.Nodes {
	inputs[network.WordVectors] = ConvertDType(inputs[network.WordVectors], dtypes.Float32)
	return inputs
}

// buildRoleProbabilities runs the labeler without dropout. It returns probabilities
// [frame tokens, roles] over the role inventory of the cross-lingual target language.
func (e *stepExecutor) buildRoleProbabilities(weights *network.TrainableWeights, inputs network.Nodes) *Node {
	b := network.Builder{Network: e.config.BuildNetwork(), Trainable: weights}
	b.InputDropout, b.Dropout = 0, 0
	_, states := b.EncodeSentences(inputs[network.WordVectors], inputs)
	roleLogits, _ := b.EncodeFrames(states, inputs)
	decoder, offsets := e.config.GetDecoder(e.cross.pairs.lang)
	return Softmax(network.SliceColumns(roleLogits, offsets.Role, len(decoder.Roles)))
}
