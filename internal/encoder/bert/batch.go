package bert

import (
	"github.com/rolecast/rolecast/internal/encoder/onnxgraph"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
)

// The names of the ONNX graph's inputs and output.
const (
	subwordsInput          = "subwords"
	positionsInput         = "positions"
	wordIDsInput           = "word_ids"
	firstSubwordsInput     = "first_subwords"
	tokenOffsetsInput      = "token_offsets"
	cumulativeLengthsInput = "cumulative_lengths"
	// VectorsOutput is float16 [words, layers × width].
	VectorsOutput = "vectors"
)

// NoWord is the word id of a subword that is only context.
const NoWord = -1

// A Sequence is one row of a batch.
type Sequence struct {
	// Subwords includes the start and end tokens.
	Subwords []int32
	// WordIDs has an id per subword. The output has one vector per word: the mean of a run
	// of subwords with equal ids.
	WordIDs []int32
}

// BuildInputs returns the graph's inputs for a batch, whose first sequence is the longest, and
// the number of word vectors in its output. Unless packed, all sequences have equal length.
func (c Config) BuildInputs(batch []Sequence, packed bool) (inputs onnxruntime.Tensors, wordCount int) {
	rows, length := len(batch), len(batch[0].Subwords)
	var subwords, positions, firstSubwords, tokenOffsets, paddingOffsets []int32
	wordIDs, cumulativeLengths := make([]int32, 0, rows*length), []int32{0}
	for _, s := range batch {
		subwords = append(subwords, s.Subwords...)
		cumulativeLengths = append(cumulativeLengths, int32(len(subwords)))
		for i, id := range s.WordIDs {
			offset := int32(len(wordIDs))
			if id != NoWord && (i == 0 || id != s.WordIDs[i-1]) {
				firstSubwords = append(firstSubwords, offset)
			}
			positions, tokenOffsets = append(positions, int32(c.FirstPosition()+i)), append(tokenOffsets, offset)
			wordIDs = append(wordIDs, id)
		}
		for range length - len(s.Subwords) {
			paddingOffsets, wordIDs = append(paddingOffsets, int32(len(wordIDs))), append(wordIDs, NoWord)
		}
	}
	inputs = onnxruntime.Tensors{
		wordIDsInput:       onnxgraph.NewTensor(wordIDs, rows, length),
		firstSubwordsInput: onnxgraph.NewTensor(firstSubwords, len(firstSubwords)),
	}
	dims := []int{rows, length}
	if packed {
		dims = []int{len(subwords)}
		// The packed operators take each subword's index in the padded layout, then the padding's.
		inputs[tokenOffsetsInput] = onnxgraph.NewTensor(append(tokenOffsets, paddingOffsets...), rows, length)
		inputs[cumulativeLengthsInput] = onnxgraph.NewTensor(cumulativeLengths, rows+1)
	}
	inputs[subwordsInput], inputs[positionsInput] = onnxgraph.NewTensor(subwords, dims...), onnxgraph.NewTensor(positions, dims...)
	return inputs, len(firstSubwords)
}
