// Package encoder turns sentences into word vectors with BERT or XLM-R, and lets a trainer
// fine-tune the top layers.
package encoder

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/gomlx/compute/dtypes/float16"
	"golang.org/x/sync/errgroup"

	"github.com/rolecast/rolecast/internal/encoder/bert"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/encoder/onnxgraph"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
	"github.com/rolecast/rolecast/internal/encoder/tokenizer"
)

const (
	// cpuBatchSize is in subwords: enough to amortize reading the weights, and few enough for
	// a layer's activations to stay in the processor's cache.
	cpuBatchSize = 320
	// gpuBatchSize fills a GPU, and holds a typical shard.
	gpuBatchSize = 24576
	// gpuConcurrency is the number of batches in flight, so that copies overlap kernels.
	gpuConcurrency = 4
)

// A session is an [onnxruntime.Session]. Tests substitute one that runs out of memory.
type session interface {
	Run(inputs, outputs onnxruntime.Tensors) error
	Close() error
}

// An Encoder is safe for concurrent use.
type Encoder struct {
	model     *bert.Model
	tokenizer *tokenizer.Tokenizer
	session   session
	layers    []int
	// packed selects the GPU's graph: see [bert.Builder].
	packed bool
	// weightInputs are the weights that are passed with every batch.
	weightInputs onnxruntime.Tensors
	// batchSize is in subwords. It shrinks when the device runs out of memory.
	batchSize atomic.Int64
	// semaphore limits the batches in flight over all calls.
	semaphore chan struct{}
}

// Open loads the encoder that spec describes. On first use it downloads the weights, converts
// them for the device, and stores the result in the user's cache directory.
func Open(ctx context.Context, spec Spec, device devices.Device) (*Encoder, error) {
	return openLayers(ctx, spec, spec.Layers, device)
}

// openLayers is Open with other output layers than the spec's.
func openLayers(ctx context.Context, spec Spec, layers []int, device devices.Device) (_ *Encoder, err error) {
	if device, err = device.Resolve(ctx); err != nil {
		return nil, err
	}
	source, err := fetchSource(ctx, spec.Name, spec.Tuned)
	if err != nil {
		return nil, err
	}
	actual, err := source.buildSpec(spec.Layers, spec.Precision, device)
	if err != nil {
		return nil, err
	}
	if err := spec.CheckCompatible(actual); err != nil {
		return nil, err
	}
	e := &Encoder{layers: layers, packed: device == devices.CUDA}
	batchSize, concurrency := cpuBatchSize, runtime.GOMAXPROCS(0)
	if e.packed {
		batchSize, concurrency = gpuBatchSize, gpuConcurrency
	}
	e.batchSize.Store(int64(batchSize))
	e.semaphore = make(chan struct{}, concurrency)
	if e.tokenizer, err = source.loadTokenizer(ctx); err != nil {
		return nil, err
	}
	if e.model, err = bert.Open(source.dir, source.config); err != nil {
		return nil, err
	}
	if err = source.checkUnchanged(ctx); err == nil {
		err = e.openSession(ctx, source, actual.Precision, device)
	}
	if err != nil {
		return nil, errors.Join(err, e.model.Close())
	}
	if e.packed {
		// PackedAttention creates its kernel runner on first use, without a lock.
		if _, err := e.Embed(ctx, [][]string{{"warm", "up"}}); err != nil {
			return nil, errors.Join(err, e.Close())
		}
	}
	return e, nil
}

// Close frees the encoder.
func (e *Encoder) Close() error { return errors.Join(e.session.Close(), e.model.Close()) }

func (e *Encoder) vectorWidth() int { return len(e.layers) * e.model.Width }

// Embed returns each sentence's vectors as little-endian float16, one row per word. A word's
// vector is the mean of its subwords'. Equal sentences share a result, so it is read-only.
//
// Embed uses every core. It batches by length, so pass a few hundred sentences or more.
func (e *Encoder) Embed(ctx context.Context, sentences [][]string) ([][]byte, error) {
	encoded, err := e.encode(ctx, sentences, false)
	results := make([][]byte, len(encoded))
	for i, s := range encoded {
		if s.vectors == nil {
			s.mergeWindows(e.vectorWidth())
		}
		results[i] = onnxgraph.NewTensor(s.vectors).Data
	}
	return results, err
}

// encode splits sentences into windows, and computes each window's vectors: one per word of
// its core or, with perSubword, one per position.
func (e *Encoder) encode(ctx context.Context, sentences [][]string, perSubword bool) ([]*sentence, error) {
	tokenized, windows := e.tokenize(sentences)
	group, groupCtx := errgroup.WithContext(ctx)
	for batch := range splitBatches(windows, int(e.batchSize.Load()), e.packed) {
		if groupCtx.Err() != nil {
			break
		}
		e.semaphore <- struct{}{}
		group.Go(func() error {
			defer func() { <-e.semaphore }()
			return e.runWithRetry(ctx, batch, perSubword)
		})
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return nil, fmt.Errorf("embed: %w", err)
	}
	return tokenized, nil
}

// tokenize returns the same *sentence for duplicates, and lists its windows once.
func (e *Encoder) tokenize(sentences [][]string) (tokenized []*sentence, windows []*window) {
	seen := make(map[string]*sentence, len(sentences))
	var key []byte
	for _, words := range sentences {
		key = key[:0]
		for _, word := range words {
			key = append(binary.AppendUvarint(key, uint64(len(word))), word...)
		}
		s, ok := seen[string(key)]
		if !ok {
			s = newSentence(e.tokenizer, words, e.model.MaxLength()-specialTokenCount)
			seen[string(key)], windows = s, append(windows, s.windows...)
		}
		tokenized = append(tokenized, s)
	}
	return tokenized, windows
}

// runWithRetry halves a batch that exhausts the device's memory, and all later batches too.
func (e *Encoder) runWithRetry(ctx context.Context, batch []*window, perSubword bool) error {
	err := e.runBatch(batch, perSubword)
	if !devices.IsOutOfMemory(err) {
		return err
	}
	if len(batch) == 1 {
		return fmt.Errorf("the device has too little free memory for one sentence of %d subwords: %w", batch[0].length(), err)
	}
	halfSize := int64(countSubwords(batch) / 2)
	if current := e.batchSize.Load(); halfSize < current && e.batchSize.CompareAndSwap(current, halfSize) {
		slog.InfoContext(ctx, fmt.Sprintf("encoder: out of memory, reducing the batch size to %d subwords", halfSize))
	}
	for half := range slices.Chunk(batch, ceilDiv(len(batch), 2)) {
		if err := e.runWithRetry(ctx, half, perSubword); err != nil {
			return err
		}
	}
	return nil
}

// runBatch sets the vectors of each window.
func (e *Encoder) runBatch(batch []*window, perSubword bool) error {
	inputs, wordCount := e.model.BuildInputs(e.buildSequences(batch, perSubword), e.packed)
	maps.Copy(inputs, e.weightInputs)
	width := e.vectorWidth()
	vectors := make([]float16.Float16, wordCount*width)
	if err := e.session.Run(inputs, onnxruntime.Tensors{bert.VectorsOutput: onnxgraph.NewTensor(vectors, wordCount, width)}); err != nil {
		return err
	}
	for _, w := range batch {
		rowCount := w.coreWordCount()
		if perSubword {
			rowCount = w.length()
		}
		w.vectors, vectors = slices.Clip(vectors[:rowCount*width]), vectors[rowCount*width:]
	}
	return nil
}
