// Package packing packs sentences of any length into batches of a few fixed shapes.
//
// A recurrent graph is compiled for one shape. Padding each sentence to a length bucket would
// need many graphs and waste computation, so sentences are concatenated into fixed-length
// sequences, and the LSTM state is reset at the start of each sentence.
//
// A token is one position of a sequence: a word or padding. Tensors are time-major, so the
// token at time step t of sequence s has the index t·sequenceCount + s.
package packing

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// An Item is a sentence to pack: once as a sentence, and once more as a frame for each predicate.
type Item struct {
	WordCount  int
	Predicates []int
}

// A Shape is the size of a batch's sentence tensor and frame tensor. Each has its own number
// of sequences, all of Length tokens.
type Shape struct {
	Length, SentenceSequences, FrameSequences int
}

// WordsPerFrame is the mean sentence length below which a batch reaches [Shape.MaxFrames] before
// its sequences are full. Weighted by predicates, English sentences have 26 words.
const WordsPerFrame = 16

// SentenceTokens is the row count of the sentence tensor.
func (s Shape) SentenceTokens() int { return s.Length * s.SentenceSequences }

// FrameTokens is the row count of the frame tensor.
func (s Shape) FrameTokens() int { return s.Length * s.FrameSequences }

// MaxFrames is the row count of tensors that have one row per frame.
func (s Shape) MaxFrames() int { return s.FrameTokens() / WordsPerFrame }

// A Span locates the words of one sentence or frame in a packed tensor.
type Span struct {
	WordCount      int
	offset, stride int
}

// TokenIndex returns the row of the packed tensor that holds the word at wordIndex.
func (s Span) TokenIndex(wordIndex int) int { return s.offset + wordIndex*s.stride }

// CopyRows copies the span's rows from packed [tokens, width] to dst [span.WordCount, width].
func CopyRows[T any](dst, packed []T, width int, span Span) {
	for w := range span.WordCount {
		copy(dst[w*width:], packed[span.TokenIndex(w)*width:][:width])
	}
}

// A Sentence is an item's span in the sentence tensor.
type Sentence struct {
	Span
	ItemIndex int
	// IsDuplicate is true if an earlier batch also has the sentence, because its frames
	// did not fit in one batch.
	IsDuplicate bool
}

// A Frame is one predicate's span in the frame tensor.
type Frame struct {
	Span
	Sentence Sentence
	// Index is an index into the item's Predicates, and Predicate is the word index stored there.
	Index, Predicate int
}

// A Batch is the layout of some sentences and their frames.
type Batch struct {
	Shape     Shape
	Sentences []Sentence
	Frames    []Frame
}

// ReplaceItems returns the same layout for other items. Each replacement must have as many
// predicates as the original item, and no more words.
func (b Batch) ReplaceItems(getItem func(itemIndex int) Item) Batch {
	result := Batch{b.Shape, slices.Clone(b.Sentences), slices.Clone(b.Frames)}
	for i, s := range b.Sentences {
		result.Sentences[i].WordCount = getItem(s.ItemIndex).WordCount
	}
	for i := range result.Frames {
		f := &result.Frames[i]
		item := getItem(f.Sentence.ItemIndex)
		f.WordCount, f.Sentence.WordCount, f.Predicate = item.WordCount, item.WordCount, item.Predicates[f.Index]
	}
	return result
}

// Split repacks the batch into batches with 1/divisor as many sequences, rounded up.
func (b Batch) Split(divisor int) (batches []Batch) {
	if divisor == 1 {
		return []Batch{b}
	}
	frames := map[int][]Frame{}
	for _, f := range b.Frames {
		frames[f.Sentence.ItemIndex] = append(frames[f.Sentence.ItemIndex], f)
	}
	var pending []pendingItem
	for _, s := range b.Sentences {
		pending = append(pending, pendingItem{s, frames[s.ItemIndex]})
	}
	shape := Shape{b.Shape.Length, ceilDiv(b.Shape.SentenceSequences, divisor), ceilDiv(b.Shape.FrameSequences, divisor)}
	for len(pending) > 0 {
		batches = append(batches, fillBatch(shape, &pending))
	}
	return batches
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// MinSequenceLength fits 99% of English sentences. Longer ones use the next power of two.
const MinSequenceLength = 64

func computeSequenceLength(wordCount int) int {
	length := MinSequenceLength
	for length < wordCount {
		length *= 2
	}
	return length
}

// minBatchTokens is the smallest size to which Pack reduces the batch for a small input.
const minBatchTokens = 256

// Pack lays out all non-empty items in batches. The larger tensor of a batch has about maxTokens
// tokens, or fewer for a small input, and the other is sized in proportion to the items' totals.
// Items that need longer sequences come first; the others keep their order where they fit.
func Pack(items []Item, maxTokens int) (batches []Batch) {
	var sentenceTokens, frameTokens int
	var pending []pendingItem
	for i, item := range items {
		if item.WordCount == 0 {
			continue
		}
		frames := make([]Frame, len(item.Predicates))
		for index, predicate := range item.Predicates {
			frames[index] = Frame{Index: index, Predicate: predicate}
		}
		pending = append(pending, pendingItem{Sentence{WordCount: item.WordCount, ItemIndex: i}, frames})
		sentenceTokens += item.WordCount
		frameTokens += item.WordCount * len(frames)
	}
	slices.SortStableFunc(pending, func(a, b pendingItem) int {
		return cmp.Compare(computeSequenceLength(b.sentence.WordCount), computeSequenceLength(a.sentence.WordCount))
	})
	totalTokens := max(sentenceTokens, frameTokens)
	for maxTokens > 2*totalTokens && maxTokens >= 2*minBatchTokens {
		maxTokens /= 2
	}
	for len(pending) > 0 {
		length := computeSequenceLength(pending[0].sentence.WordCount)
		sequenceCount := max(maxTokens/length, 1)
		shape := Shape{length, ceilDiv(sequenceCount*sentenceTokens, totalTokens), ceilDiv(sequenceCount*frameTokens, totalTokens)}
		batches = append(batches, fillBatch(shape, &pending))
	}
	return batches
}

// ProcessBatches calls process for each batch, on up to concurrency goroutines. It stops at the first error.
func ProcessBatches(ctx context.Context, batches []Batch, concurrency int, process func(Batch) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for _, batch := range batches {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return process(batch) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// A pendingItem is a sentence with those of its frames that are not yet in a batch.
type pendingItem struct {
	sentence Sentence
	frames   []Frame
}

// fillBatch makes one batch from the pending items, and removes what it packed from them.
func fillBatch(shape Shape, pending *[]pendingItem) Batch {
	batch := Batch{Shape: shape}
	sentences, frames := newAllocator(shape.Length, shape.SentenceSequences), newAllocator(shape.Length, shape.FrameSequences)
	remaining := (*pending)[:0]
	for i, item := range *pending {
		wordCount := item.sentence.WordCount
		frameCount := min(len(item.frames), frames.countFits(wordCount), shape.MaxFrames()-len(batch.Frames))
		// Only the first item may be split, because each batch recomputes its sentence states.
		if i > 0 && (frameCount < len(item.frames) || sentences.countFits(wordCount) == 0) {
			remaining = append(remaining, item)
			continue
		}
		item.sentence.Span = sentences.allocate(wordCount)
		batch.Sentences = append(batch.Sentences, item.sentence)
		for _, f := range item.frames[:frameCount] {
			batch.Frames = append(batch.Frames, Frame{frames.allocate(wordCount), item.sentence, f.Index, f.Predicate})
		}
		if item.frames, item.sentence.IsDuplicate = item.frames[frameCount:], true; len(item.frames) > 0 {
			remaining = append(remaining, item)
		}
	}
	*pending = remaining
	return batch
}

// An allocator assigns spans in sequences of one length, by best fit.
type allocator struct {
	length int
	// free counts each sequence's unused tokens, and maxFree is the largest count.
	free    []int
	maxFree int
}

func newAllocator(length, sequenceCount int) *allocator {
	return &allocator{length: length, free: slices.Repeat([]int{length}, sequenceCount), maxFree: length}
}

// countFits returns how many more spans of wordCount tokens can be allocated.
func (a *allocator) countFits(wordCount int) (count int) {
	if wordCount > a.maxFree {
		return 0
	}
	for _, free := range a.free {
		count += free / wordCount
	}
	return count
}

// allocate takes wordCount tokens from the sequence with the least free space that fits them.
func (a *allocator) allocate(wordCount int) Span {
	best := -1
	for i, free := range a.free {
		if free >= wordCount && (best < 0 || free < a.free[best]) {
			best = i
		}
	}
	span := Span{WordCount: wordCount, offset: (a.length-a.free[best])*len(a.free) + best, stride: len(a.free)}
	a.free[best] -= wordCount
	a.maxFree = slices.Max(a.free)
	return span
}
