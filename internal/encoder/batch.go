package encoder

import (
	"iter"
	"slices"
	"sort"

	"github.com/rolecast/rolecast/internal/encoder/bert"
)

const (
	// specialTokenCount is the number of subwords in a sequence besides its words': start and end.
	specialTokenCount = 2
	// maxPaddingFactor bounds rows × length of a packed batch, relative to its size limit.
	// Pooling and attention's workspace are laid out with padding.
	maxPaddingFactor = 4
)

// splitBatches groups windows into batches of about sizeLimit subwords, longest first so that
// the cores finish together. Unless packed, a batch's windows have equal length, so each is
// computed exactly as it would be alone.
func splitBatches(windows []*window, sizeLimit int, packed bool) iter.Seq[[]*window] {
	slices.SortStableFunc(windows, func(a, b *window) int { return b.length() - a.length() })
	return func(yield func([]*window) bool) {
		for len(windows) > 0 {
			length := windows[0].length()
			compatible := windows[:min(len(windows), max(1, maxPaddingFactor*sizeLimit/length))]
			if !packed {
				compatible = windows[:sort.Search(len(windows), func(i int) bool { return windows[i].length() < length })]
			}
			// Batches of equal size leave no small, inefficient one at the end.
			total := countSubwords(compatible)
			targetSize, rows := ceilDiv(total, ceilDiv(total, sizeLimit)), 0
			for size := 0; size < targetSize; rows++ {
				size += windows[rows].length()
			}
			if !yield(windows[:rows]) {
				return
			}
			windows = windows[rows:]
		}
	}
}

func countSubwords(windows []*window) (count int) {
	for _, w := range windows {
		count += w.length()
	}
	return count
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// buildSequences adds the special tokens to each window. With perSubword, every position is
// its own word; otherwise only the words of the core have vectors.
func (e *Encoder) buildSequences(windows []*window, perSubword bool) []bert.Sequence {
	start, end := e.tokenizer.SpecialTokens()
	sequences := make([]bert.Sequence, len(windows))
	for row, w := range windows {
		wordIDs := slices.Repeat([]int32{bert.NoWord}, w.length())
		copy(wordIDs[1+w.coreStart:], w.wordIDs)
		for i := 0; perSubword && i < len(wordIDs); i++ {
			wordIDs[i] = int32(i)
		}
		sequences[row] = bert.Sequence{Subwords: slices.Concat([]int32{start}, w.subwords, []int32{end}), WordIDs: wordIDs}
	}
	return sequences
}
