package trainer

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gomlx/compute/dtypes/float16"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/packing"
	"github.com/rolecast/rolecast/schemas"
	"github.com/rolecast/rolecast/srl"
)

// An example is a sentence with its training targets.
type example struct {
	wordCount int
	// While the encoder is fine-tuned, vectors is replaced by subwordStates, computed from words.
	vectors       []byte
	words         []string
	subwordStates encoder.SubwordStates
	// heads is the dependency tree, or nil.
	heads []int
	// permutation maps an index in words to its index after permuteWords. It is nil for the original order.
	permutation []int
	frames      []frameTarget
	// otherPredicates are the predicates in a window whose frames belong to other windows.
	otherPredicates []int
	// These are set only for a parallel corpus. The translation's frames are parallel to frames.
	sentence    *srl.Sentence
	translation *example
}

func (e example) toItem() packing.Item {
	item := packing.Item{WordCount: e.wordCount}
	for _, f := range e.frames {
		item.Predicates = append(item.Predicates, f.predicate)
	}
	return item
}

// splitIntoWindows returns e itself, or one example per window if e exceeds [packing.MaxFrameTokens].
func (e example) splitIntoWindows() (examples []example) {
	if packing.ComputeWindowSize(e.wordCount, len(e.frames)) == e.wordCount {
		return []example{e}
	}
	rowBytes := len(e.vectors) / e.wordCount
	for _, window := range e.toItem().SplitIntoWindows() {
		start, end := window.Start, window.Start+window.WordCount
		part := example{wordCount: window.WordCount, vectors: e.vectors[start*rowBytes : end*rowBytes], words: e.words[start:end]}
		for i, f := range e.frames {
			if i >= window.FirstFrame && i < window.FirstFrame+len(window.Predicates) {
				part.frames = append(part.frames, f.reindex(f.predicate-start, func(wordIndex int) int { return start + wordIndex }))
			} else if f.predicate >= start && f.predicate < end {
				part.otherPredicates = append(part.otherPredicates, f.predicate-start)
			}
		}
		examples = append(examples, part)
	}
	return examples
}

// noSense is the sense of a frame that does not contribute to the sense loss.
const noSense = -1

// A frameTarget is the training target for one predicate.
type frameTarget struct {
	predicate int
	// sense is an index into the decoder's senses, or noSense.
	sense  int
	weight float32
	// fillRoles writes one word's distribution over the decoder's roles to row, which is all zeros.
	fillRoles func(wordIndex int, row []float32)
}

// reindex returns the target for a sentence whose word indices toOriginal maps to those of t's.
func (t frameTarget) reindex(predicate int, toOriginal func(wordIndex int) int) frameTarget {
	return frameTarget{predicate, t.sense, t.weight, func(wordIndex int, row []float32) { t.fillRoles(toOriginal(wordIndex), row) }}
}

// An exampleReader converts a dataset's row groups to examples.
type exampleReader struct {
	dataset   *dataset.Dataset
	readGroup func(context.Context, dataset.RowGroup) ([]example, error)
	// hasGoldPredicates enables the predicate identification loss.
	hasGoldPredicates bool
	// sizeFactor is the size of the examples relative to the size of the dataset.
	sizeFactor float64
	// epochTokens is how many batch tokens one epoch fills.
	epochTokens int
}

// newGoldReader reads a source's gold frames.
func newGoldReader(s source, inventory labeler.Inventory, epochTokens int) exampleReader {
	decoder, _ := inventory.GetDecoder(s.Lang)
	readGroup := func(ctx context.Context, group dataset.RowGroup) (examples []example, err error) {
		rows, err := s.train.ReadSentences(ctx, group, true)
		for _, row := range rows {
			if !s.includesRow(&row) {
				continue
			}
			e := example{wordCount: len(row.Words), vectors: row.Vectors, words: row.Words, heads: row.ToSentence().Heads}
			for _, f := range row.Frames {
				e.frames = append(e.frames, newGoldTarget(f, len(row.Words), decoder))
			}
			examples = append(examples, e)
		}
		return examples, err
	}
	return exampleReader{dataset: s.train, readGroup: readGroup, hasGoldPredicates: true, sizeFactor: s.Fraction, epochTokens: epochTokens}
}

// newGoldTarget omits labels that are not in decoder, which happens if the model was trained on other data.
func newGoldTarget(f schemas.GoldFrame, wordCount int, decoder labeler.Decoder) frameTarget {
	roles := make([]int, wordCount)
	for _, a := range f.Arguments {
		if a.Word != f.Predicate {
			roles[a.Word] = slices.Index(decoder.Roles, a.Role)
		}
	}
	sense, found := slices.BinarySearch(decoder.Senses, f.Sense)
	if !found {
		sense = noSense
	}
	return frameTarget{predicate: f.Predicate, sense: sense, weight: 1, fillRoles: func(wordIndex int, row []float32) {
		if role := roles[wordIndex]; role >= 0 {
			row[role] = 1
		}
	}}
}

// newScoredReader reads the E-step's soft targets from a frame dataset, with their sentences.
func newScoredReader(frames *dataset.Dataset) exampleReader {
	roleCount := len(frames.Manifest.Roles)
	readGroup := func(ctx context.Context, group dataset.RowGroup) (examples []example, err error) {
		sentences, err := frames.ReadSentences(ctx, group, true)
		if err != nil {
			return nil, err
		}
		rows, err := frames.ReadFrames(ctx, group)
		for i, row := range rows {
			e := example{wordCount: len(sentences[i].Words), vectors: sentences[i].Vectors, words: sentences[i].Words}
			for _, f := range row.Frames {
				if row.ID != sentences[i].ID || len(f.Targets) != 2*e.wordCount*roleCount {
					return nil, fmt.Errorf("%s: the frames of %s don't match their sentence: run score again", frames.Dir, row.ID)
				}
				e.frames = append(e.frames, frameTarget{predicate: f.Predicate, sense: noSense, weight: f.Weight, fillRoles: func(wordIndex int, row []float32) {
					for role := range row {
						row[role] = float16.Float16(binary.LittleEndian.Uint16(f.Targets[2*(wordIndex*roleCount+role):])).Float32()
					}
				}})
			}
			if len(e.frames) > 0 {
				examples = append(examples, e)
			}
		}
		return examples, err
	}
	return exampleReader{dataset: frames, readGroup: readGroup, sizeFactor: 1}
}
