package trainer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/model/packing"
)

// Limits on a shuffle buffer. Narrow vectors and short sentences reach the sentence limit first.
const (
	maxBufferBytes     = 128 << 20
	maxBufferSentences = 1 << 14
)

// A loaderPosition is the state of a [dataLoader] that a checkpoint stores.
type loaderPosition struct {
	// BufferIndex counts shuffle buffers over all epochs, and BatchIndex is the next batch in that buffer.
	BufferIndex int `json:"pool"`
	BatchIndex  int `json:"batch"`
}

// A dataLoader yields shuffled batches of one dataset indefinitely. Corpora are sorted by genre or
// date, so each epoch assigns the row groups to shuffle buffers at random, and shuffles the
// examples within each buffer. The seed and the position determine all later batches.
type dataLoader struct {
	exampleReader
	lang        string
	lossWeight  float32
	seed        uint64
	batchTokens int
	// reorderRate is the fraction of examples whose word order is permuted.
	reorderRate float64
	// top is nil unless the encoder is fine-tuned.
	top *encoder.TunableEncoder

	position loaderPosition
	examples []example
	batches  []packing.Batch
	// cached holds the examples of a dataset that fits in one buffer.
	cached []example
}

// nextBatch returns a batch, and the examples that its item indices refer to.
func (l *dataLoader) nextBatch(ctx context.Context) (packing.Batch, []example, error) {
	for attempts := 0; l.position.BatchIndex >= len(l.batches); attempts++ {
		// This many consecutive buffers include a complete epoch.
		if attempts > 2*l.countBuffers() {
			return packing.Batch{}, nil, fmt.Errorf("%s has no frame to learn from: give it more text", l.dataset.Dir)
		}
		if l.batches != nil {
			l.position = loaderPosition{BufferIndex: l.position.BufferIndex + 1}
		}
		if err := l.fillBuffer(ctx); err != nil {
			return packing.Batch{}, nil, err
		}
	}
	l.position.BatchIndex++
	return l.batches[l.position.BatchIndex-1], l.examples, nil
}

// countBuffers returns the number of shuffle buffers per epoch.
func (l *dataLoader) countBuffers() int {
	m := l.dataset.Manifest
	count := max(float64(2*m.Counts.Words*m.Encoder.Width)/maxBufferBytes, float64(m.Counts.Sentences)/maxBufferSentences)
	return min(1+int(l.sizeFactor*count), len(l.dataset.ListRowGroups()))
}

// readBuffer reads the examples of the buffer at the loader's position.
func (l *dataLoader) readBuffer(ctx context.Context) (examples []example, err error) {
	if l.cached != nil {
		return slices.Clone(l.cached), nil
	}
	bufferCount, groups := l.countBuffers(), l.dataset.ListRowGroups()
	if bufferCount > 1 {
		epoch, index := l.position.BufferIndex/bufferCount, l.position.BufferIndex%bufferCount
		shuffle(rand.New(rand.NewPCG(l.seed, uint64(epoch))), groups)
		groups = groups[index*len(groups)/bufferCount : (index+1)*len(groups)/bufferCount]
	}
	for _, group := range groups {
		groupExamples, err := l.readGroup(ctx, group)
		if err != nil {
			return nil, err
		}
		for _, e := range groupExamples {
			examples = append(examples, e.splitIntoWindows()...)
		}
	}
	if l.top != nil {
		if err := runFrozenLayers(ctx, l.top, examples); err != nil {
			return nil, err
		}
	}
	if bufferCount == 1 {
		l.cached = slices.Clone(examples)
	}
	return examples, nil
}

// fillBuffer reads, augments, shuffles and packs the buffer at the loader's position.
func (l *dataLoader) fillBuffer(ctx context.Context) (err error) {
	l.examples, l.batches = nil, []packing.Batch{}
	if l.examples, err = l.readBuffer(ctx); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(l.seed, ^uint64(l.position.BufferIndex)))
	shuffle(random, l.examples)
	items := make([]packing.Item, len(l.examples))
	for i, e := range l.examples {
		if random.Float64() < l.reorderRate {
			e = e.permuteWords(random)
			l.examples[i] = e
		}
		// Both sentences of a pair use the same layout.
		if items[i] = e.toItem(); e.translation != nil {
			items[i].WordCount = max(e.wordCount, e.translation.wordCount)
		}
	}
	l.batches = append(l.batches, packing.Pack(items, l.batchTokens)...)
	shuffle(random, l.batches)
	return nil
}

func shuffle[T any](random *rand.Rand, values []T) {
	random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
}

// selectLoader returns the loader for the batch at batchIndex. Each loader is selected in
// proportion to its epoch size, at evenly spread indices.
func selectLoader(loaders []*dataLoader, batchIndex int) *dataLoader {
	totalTokens := 0
	for _, l := range loaders {
		totalTokens += l.epochTokens
	}
	// Multiples of the golden ratio modulo 1 are a low-discrepancy sequence.
	const goldenRatio = 0x9e3779b97f4a7c15
	point := int(float64(uint64(batchIndex)*goldenRatio>>11) / (1 << 53) * float64(totalTokens))
	for _, l := range loaders[1:] {
		if point -= l.epochTokens; point < 0 {
			return l
		}
	}
	return loaders[0]
}
