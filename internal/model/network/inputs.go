package network

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/rolecast/rolecast/internal/model/packing"
)

// Names of the graph inputs that describe a batch. Index tensors are int32 [n, 1], and are 0 for padding.
const (
	// WordVectors is [sentence tokens, input width].
	WordVectors = "batch/word_vectors"
	// SentenceStateMask and frameStateMask, both [length, sequences, 1], multiply the LSTM state between
	// time steps: 1 where a token continues the sentence of the previous step, and 0 to reset the state.
	SentenceStateMask = "batch/sentence_state_mask"
	frameStateMask    = "batch/frame_state_mask"

	// These have one row per frame token.
	isPredicate = "batch/is_predicate" // 1 on the frame's predicate
	wordIndex   = "batch/word_index"   // the same word's sentence token
	frameIndex  = "batch/frame_index"  // the token's frame
	pairIndex   = "batch/pair_index"   // frameIndex, plus MaxFrames on the frame's predicate
	repackIndex = "batch/repack_index" // the token's row in a padded [frames × length] tensor

	// unpackIndex is the inverse of repackIndex.
	unpackIndex = "batch/unpack_index"

	// These have one row per frame.
	predicateSentenceIndex = "batch/predicate_sentence_index" // the predicate's sentence token
	predicateFrameIndex    = "batch/predicate_frame_index"    // the predicate's frame token
)

// NewFrameInputs returns the inputs that [Builder.EncodeFrames] needs to locate a batch's frames.
func NewFrameInputs(batch packing.Batch) Tensors {
	shape, inputs := batch.Shape, Tensors{}
	tokenCount, frameCount := shape.FrameTokens(), shape.MaxFrames()
	stateMask, flags := make([]float32, tokenCount), make([]float32, tokenCount)
	words, frames, pairs, repack := make([]int32, tokenCount), make([]int32, tokenCount), make([]int32, tokenCount), make([]int32, tokenCount)
	sentencePredicates, framePredicates, unpack := make([]int32, frameCount), make([]int32, frameCount), make([]int32, frameCount*shape.Length)
	for i, f := range batch.Frames {
		fillStateMask(stateMask, f.Span)
		for w := range f.WordCount {
			token, paddedRow := f.TokenIndex(w), i*shape.Length+w
			words[token], frames[token], pairs[token] = int32(f.Sentence.TokenIndex(w)), int32(i), int32(i)
			unpack[paddedRow], repack[token] = int32(token), int32(paddedRow)
		}
		token := f.TokenIndex(f.Predicate)
		flags[token], pairs[token] = 1, int32(frameCount+i)
		sentencePredicates[i], framePredicates[i] = words[token], int32(token)
	}
	inputs[frameStateMask] = tensors.FromFlatDataAndDimensions(stateMask, shape.Length, shape.FrameSequences, 1)
	inputs[isPredicate] = tensors.FromFlatDataAndDimensions(flags, tokenCount, 1)
	for name, indices := range map[string][]int32{
		wordIndex: words, frameIndex: frames, pairIndex: pairs, repackIndex: repack, unpackIndex: unpack,
		predicateSentenceIndex: sentencePredicates, predicateFrameIndex: framePredicates,
	} {
		inputs[name] = tensors.FromFlatDataAndDimensions(indices, len(indices), 1)
	}
	return inputs
}

// NewSentenceStateMask returns a batch's [SentenceStateMask].
func NewSentenceStateMask(batch packing.Batch) *tensors.Tensor {
	mask := make([]float32, batch.Shape.SentenceTokens())
	for _, s := range batch.Sentences {
		fillStateMask(mask, s.Span)
	}
	return tensors.FromFlatDataAndDimensions(mask, batch.Shape.Length, batch.Shape.SentenceSequences, 1)
}

func fillStateMask(mask []float32, span packing.Span) {
	for w := 1; w < span.WordCount; w++ {
		mask[span.TokenIndex(w)] = 1
	}
}

// PackRows returns a tensor [sentence tokens, width]. getRows returns an item's [words, width] matrix.
func (b Backend) PackRows(batch packing.Batch, dtype dtypes.DType, width int, getRows func(itemIndex int) []byte) (*tensors.Tensor, error) {
	t, err := tensors.FromShapeForBackend(b.Backend, 0, shapes.Make(dtype, batch.Shape.SentenceTokens(), width))
	if err != nil {
		return nil, err
	}
	rowBytes := width * dtype.Size()
	return t, t.MutableBytes(func(packed []byte) {
		for _, s := range batch.Sentences {
			rows := getRows(s.ItemIndex)
			for w := range s.WordCount {
				copy(packed[s.TokenIndex(w)*rowBytes:], rows[w*rowBytes:][:rowBytes])
			}
		}
	})
}

// UnpackFrames turns x [frame tokens, n] into [frames, length, n], with each frame padded at its end.
func UnpackFrames(x *Node, inputs Nodes) *Node {
	return Reshape(Gather(x, inputs[unpackIndex]), countRows(inputs[predicateFrameIndex]), -1, countColumns(x))
}
