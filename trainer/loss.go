package trainer

import (
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers/activation"

	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
)

// Names of the graph inputs that hold a batch's targets. Loss weights are multiplied into the
// targets, so padding has the target 0.
const (
	predicateTargets = "target/predicates"        // [sentence tokens, decoders]
	predicateWeights = "target/predicate_weights" // [sentence tokens, decoders]
	roleTargets      = "target/roles"             // [frame tokens, roles]
	senseTargets     = "target/senses"            // [frames], indices
	senseWeights     = "target/sense_weights"     // [frames, 1]
	// These are [1, labels]: network.MaskedLogit for labels outside the batch's decoder, and otherwise 0.
	roleMask  = "target/role_mask"
	senseMask = "target/sense_mask"
)

// buildSupervisedLoss returns the negative log-likelihood of a batch's predicates, senses and roles.
// vectors is [sentence tokens, width].
func buildSupervisedLoss(b *network.Builder, vectors *Node, inputs network.Nodes) *Node {
	predicateLogits, states := b.EncodeSentences(vectors, inputs)
	roleLogits, senseLogits := b.EncodeFrames(states, inputs)
	loss := ReduceAllSum(Sub(Mul(inputs[predicateWeights], activation.Softplus(predicateLogits)), Mul(inputs[predicateTargets], predicateLogits)))
	loss = Add(loss, crossEntropy(roleLogits, inputs[roleTargets], inputs[roleMask]))
	if senseLogits != nil {
		targets := Mul(OneHot(inputs[senseTargets], b.Senses, senseLogits.DType()), inputs[senseWeights])
		loss = Add(loss, crossEntropy(senseLogits, targets, inputs[senseMask]))
	}
	return loss
}

// crossEntropy sums over the rows of logits and weighted targets, both [n, labels]. mask is added to logits.
func crossEntropy(logits, targets, mask *Node) *Node {
	return Neg(ReduceAllSum(Mul(targets, LogSoftmax(Add(logits, mask)))))
}

// addTargets adds the batch's targets to inputs.
func (b microBatch) addTargets(inputs network.Tensors, config *labeler.ModelConfig) {
	sizes, shape := config.BuildNetwork().Sizes, b.Shape
	decoder, offsets := config.GetDecoder(b.loader.lang)
	// Dividing by the batch's capacity makes the loss approximately a mean over frames.
	weight := b.loader.lossWeight / float32(shape.MaxFrames())

	isPredicate, wordWeights := make([]float32, shape.SentenceTokens()*sizes.Decoders), make([]float32, shape.SentenceTokens()*sizes.Decoders)
	for _, s := range b.Sentences {
		if !b.loader.hasGoldPredicates || s.IsDuplicate {
			continue
		}
		for w := range s.WordCount {
			wordWeights[s.TokenIndex(w)*sizes.Decoders+offsets.Predicate] = weight
		}
		e := b.examples[s.ItemIndex]
		for _, predicate := range append(e.toItem().Predicates, e.otherPredicates...) {
			isPredicate[s.TokenIndex(predicate)*sizes.Decoders+offsets.Predicate] = weight
		}
	}

	roles := make([]float32, shape.FrameTokens()*sizes.Roles)
	senses, frameWeights := make([]int32, shape.MaxFrames()), make([]float32, shape.MaxFrames())
	for i, f := range b.Frames {
		target := b.examples[f.Sentence.ItemIndex].frames[f.Index]
		if target.sense >= 0 {
			senses[i], frameWeights[i] = int32(offsets.Sense+target.sense), weight*target.weight
		}
		for w := range f.WordCount {
			row := roles[f.TokenIndex(w)*sizes.Roles+offsets.Role:][:len(decoder.Roles)]
			target.fillRoles(w, row)
			for role := range row {
				row[role] *= weight * target.weight
			}
		}
	}

	inputs[predicateTargets], inputs[predicateWeights] = newMatrix(isPredicate, sizes.Decoders), newMatrix(wordWeights, sizes.Decoders)
	inputs[roleTargets], inputs[roleMask] = newMatrix(roles, sizes.Roles), newLabelMask(sizes.Roles, offsets.Role, len(decoder.Roles))
	inputs[senseTargets], inputs[senseWeights] = tensors.FromValue(senses), newMatrix(frameWeights, 1)
	inputs[senseMask] = newLabelMask(sizes.Senses, offsets.Sense, len(decoder.Senses))
}

// newLabelMask masks all of labelCount labels except count of them from the index first.
func newLabelMask(labelCount, first, count int) *tensors.Tensor {
	mask := slices.Repeat([]float32{network.MaskedLogit}, labelCount)
	clear(mask[first : first+count])
	return newMatrix(mask, labelCount)
}

func newMatrix(values []float32, columnCount int) *tensors.Tensor {
	return tensors.FromFlatDataAndDimensions(values, len(values)/columnCount, columnCount)
}
