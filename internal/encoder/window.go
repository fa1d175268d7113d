package encoder

import (
	"github.com/gomlx/compute/dtypes/float16"

	"github.com/rolecast/rolecast/internal/encoder/tokenizer"
)

// windowMargin is the minimum context, in subwords, on each side of a long sentence's subword.
const windowMargin = 64

// A sentence is embedded in one window or, if it is too long, in several that overlap.
type sentence struct {
	wordCount int
	windows   []*window
	vectors   []float16.Float16
}

// A window is a range of subwords that the encoder reads as one sequence. Only its core
// yields vectors, and the cores of a sentence's windows cover each subword once.
type window struct {
	subwords []int32
	// The core starts at subwords[coreStart]. wordIDs has the word index of each subword in it.
	coreStart int
	wordIDs   []int32
	// vectors has a row for each word of the core: the mean of its subwords there.
	vectors []float16.Float16
}

// length includes the special tokens.
func (w *window) length() int { return len(w.subwords) + specialTokenCount }

func (w *window) coreWordCount() int { return int(w.wordIDs[len(w.wordIDs)-1]-w.wordIDs[0]) + 1 }

// newSentence tokenizes words into windows of at most windowSize subwords.
func newSentence(t *tokenizer.Tokenizer, words []string, windowSize int) *sentence {
	subwords, wordIDs := make([]int32, 0, 2*len(words)), make([]int32, 0, 2*len(words))
	for i, word := range words {
		subwords = t.Append(subwords, word)
		for len(wordIDs) < len(subwords) {
			wordIDs = append(wordIDs, int32(i))
		}
	}
	s := &sentence{wordCount: len(words)}
	margin := min(windowMargin, windowSize/4)
	for coreStart := 0; coreStart < len(subwords); {
		start := max(0, min(coreStart-margin, len(subwords)-windowSize))
		end := min(start+windowSize, len(subwords))
		coreEnd := end
		if end < len(subwords) {
			coreEnd -= margin
		}
		s.windows = append(s.windows, &window{subwords: subwords[start:end], coreStart: coreStart - start, wordIDs: wordIDs[coreStart:coreEnd]})
		coreStart = coreEnd
	}
	return s
}

// mergeWindows sets the sentence's vectors from its windows'. A word that spans several cores
// is still the mean of all its subwords.
func (s *sentence) mergeWindows(width int) {
	if len(s.windows) == 1 {
		s.vectors = s.windows[0].vectors
		return
	}
	sums, counts := make([]float64, s.wordCount*width), make([]float64, s.wordCount)
	for _, w := range s.windows {
		for _, word := range w.wordIDs {
			counts[word]++
			for j, x := range w.vectors[int(word-w.wordIDs[0])*width:][:width] {
				sums[int(word)*width+j] += x.Float64()
			}
		}
	}
	s.vectors = make([]float16.Float16, len(sums))
	for i, sum := range sums {
		s.vectors[i] = float16.FromFloat64(sum / counts[i/width])
	}
}
