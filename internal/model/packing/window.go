package packing

// MaxFrameTokens bounds the cost of one sentence. The argument encoder reads the sentence once per
// predicate, so a sentence whose words × predicates exceeds this is read in windows instead.
// No sentence of up to 256 words does, nor one of 600 words with a predicate in every six.
const MaxFrameTokens = 1 << 16

// WindowVersion is part of the cache key of argument shards with a sentence that can exceed
// [MaxFrameTokens]. Increment it when the windows of such a sentence change.
const WindowVersion = 1

// A Window is a range of a sentence's words with the predicates near its centre. Its
// Predicates are word indices relative to Start.
type Window struct {
	Item
	// Start is the index of the window's first word in the sentence, and FirstFrame is the
	// index of its first predicate in the sentence's Predicates.
	Start, FirstFrame int
}

// ComputeWindowSize returns how many words the argument encoder reads for each predicate: the
// whole sentence if that is within MaxFrameTokens, and otherwise the largest power of two that is.
func ComputeWindowSize(wordCount, predicateCount int) int {
	size := computeSequenceLength(wordCount)
	for min(size, wordCount)*predicateCount > MaxFrameTokens && size > MinSequenceLength {
		size /= 2
	}
	return min(size, wordCount)
}

// SplitIntoWindows assigns each predicate to one window of [ComputeWindowSize] words. Windows start
// at multiples of an eighth of that size, so a predicate has at least 7/16 of it on each side.
func (item Item) SplitIntoWindows() (windows []Window) {
	size := ComputeWindowSize(item.WordCount, len(item.Predicates))
	stride := max(size/8, 1)
	for i, predicate := range item.Predicates {
		start := min(max(predicate-size/2+stride/2, 0)/stride*stride, item.WordCount-size)
		if len(windows) == 0 || windows[len(windows)-1].Start != start {
			windows = append(windows, Window{WordCount: size, Start: start, FirstFrame: i})
		}
		last := &windows[len(windows)-1]
		last.Predicates = append(last.Predicates, predicate-start)
	}
	return windows
}
