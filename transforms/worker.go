package transforms

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/encoder/devices"
)

// shardParams is implemented by [EmbedParams], [ScoreParams] and [LabelParams].
type shardParams interface {
	// openWriter loads the model that the parameters describe.
	openWriter(ctx context.Context) (shardWriter, error)
}

// A shardWriter computes shards with a loaded model. It is safe for concurrent use.
type shardWriter interface {
	writeShard(ctx context.Context, task Task) (dataset.Shard, error)
	Close() error
}

// A worker is the state that all DoFns of a process share. A DoFn cannot own a model, because
// runners create DoFn instances freely and Prism never calls Teardown.
type worker struct {
	// semaphore limits the number of shards in memory.
	semaphore chan struct{}
	onShard   func(dataset.Shard)

	mu sync.Mutex
	// writers is keyed by the digest of the shardParams.
	writers map[string]shardWriter
}

func newWorker(device devices.Device, onShard func(dataset.Shard)) *worker {
	// On the CPU the model uses every core, so a few shards suffice to hide the I/O. A GPU computes
	// a shard several times faster than one core decodes, encodes, hashes and syncs it.
	maxShards := min(max(runtime.GOMAXPROCS(0)/2, 2), 8)
	if device == devices.CUDA {
		maxShards = min(2*runtime.GOMAXPROCS(0), 24)
	}
	return &worker{semaphore: make(chan struct{}, maxShards), onShard: onShard, writers: map[string]shardWriter{}}
}

type workerKey struct{}

// These serve a process that a runner started, and live as long as the process.
var (
	remoteCPUWorker = newWorker(devices.CPU, func(dataset.Shard) {})
	remoteGPUWorker = newWorker(devices.CUDA, func(dataset.Shard) {})
)

func getWorker(ctx context.Context, device devices.Device) *worker {
	if w, ok := ctx.Value(workerKey{}).(*worker); ok {
		return w
	}
	if device == devices.CUDA {
		return remoteGPUWorker
	}
	return remoteCPUWorker
}

// WithLocalWorker returns the context for a job whose transforms run in this process. They call
// onShard, from any goroutine, after writing each shard. The stop function cancels them, waits
// for the running tasks, and closes their models; call it once.
func WithLocalWorker(ctx context.Context, device devices.Device, onShard func(dataset.Shard)) (_ context.Context, stop func() error) {
	w := newWorker(device, onShard)
	ctx, cancel := context.WithCancel(context.WithValue(ctx, workerKey{}, w))
	return ctx, func() (err error) {
		cancel()
		for range cap(w.semaphore) {
			w.semaphore <- struct{}{}
		}
		for _, writer := range w.writers {
			err = errors.Join(err, writer.Close())
		}
		return err
	}
}

// getWriter returns the worker's writer for params, and opens it on first use.
func (w *worker) getWriter(ctx context.Context, params shardParams) (shardWriter, error) {
	key := digest.Compute(params)
	w.mu.Lock()
	defer w.mu.Unlock()
	if writer, ok := w.writers[key]; ok {
		return writer, nil
	}
	writer, err := params.openWriter(ctx)
	if err == nil {
		w.writers[key] = writer
	}
	return writer, err
}
