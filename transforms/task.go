// Package transforms contains the Beam PTransforms that compute shards: [Embed], [Score]
// and [Label].
//
// The only element type between transforms is the small [Task]. One DoFn reads a task's input,
// runs the model and writes the shard, because shuffling vectors would cost more than
// computing them. A worker needs only paths and JSON-serializable parameters.
package transforms

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/schemas"
)

func init() {
	beam.RegisterType(reflect.TypeFor[Task]())
	register.Function2x0(countRejectsFn)
}

// Namespace is the namespace of rolecast's Beam counters.
const Namespace = "rolecast"

// codeVersion identifies the code that computes shards.
var codeVersion = fmt.Sprintf("format %d, export %d, labeler %d", schemas.Format, encoder.ExportVersion, labeler.Version)

// A Task identifies one shard to compute.
type Task struct {
	// Dir is the dataset's directory, as a path that workers can access.
	Dir string
	Key string
	// Index is the shard's index in the manifest. Only [Score] uses it.
	Index int
}

// CreateTasks returns a reshuffled PCollection<Task>, which a runner can distribute among its
// workers. It also adds rejectCount to the counter "rejects", because the launcher parses the
// corpus before the job starts.
func CreateTasks(s beam.Scope, tasks []Task, rejectCount int) beam.PCollection {
	s = s.Scope("rolecast.CreateTasks")
	beam.ParDo0(s, countRejectsFn, beam.Create(s, rejectCount))
	return beam.Reshuffle(s, beam.CreateList(s, tasks))
}

func countRejectsFn(ctx context.Context, rejectCount int) {
	beam.NewCounter(Namespace, "rejects").Inc(ctx, int64(rejectCount))
}

func incrementCounters(ctx context.Context, c dataset.Counts) {
	for name, value := range map[string]int{
		"sentences": c.Sentences, "words": c.Words, "predicates": c.Predicates, "arguments": c.Arguments,
		"covered": c.Covered, "matched": c.Matched, "changed": c.Changed,
	} {
		if value > 0 {
			beam.NewCounter(Namespace, name).Inc(ctx, int64(value))
		}
	}
}

// writeShards writes a shard for each element of a PCollection<Task>. The count of the tasks is
// unused, but Prism busy-waits on one core while a stage without outputs runs.
func writeShards[P shardParams](s beam.Scope, params P, device devices.Device, tasks beam.PCollection) {
	stats.CountElms(s, beam.ParDo(s, &writeShardFn[P]{Params: params, Device: device, LauncherVersion: codeVersion}, tasks))
}

// writeShardFn runs a bundle's tasks concurrently, because Prism often runs one bundle at a time.
type writeShardFn[P shardParams] struct {
	Params P
	Device devices.Device
	// LauncherVersion is the codeVersion that the shard keys were computed for.
	LauncherVersion string

	running sync.WaitGroup
	mu      sync.Mutex
	// counts and err are the current bundle's totals and first error.
	counts dataset.Counts
	err    error
}

// ProcessElement starts writing the task's shard when the worker has capacity for it.
func (fn *writeShardFn[P]) ProcessElement(ctx context.Context, task Task) (Task, error) {
	if fn.LauncherVersion != codeVersion {
		return task, markWorkerError(fmt.Errorf("the worker binary has %s, but the launcher has %s: pass the same version as --worker_binary", codeVersion, fn.LauncherVersion))
	}
	w := getWorker(ctx, fn.Device)
	select {
	case w.semaphore <- struct{}{}:
	case <-ctx.Done():
		return task, ctx.Err()
	}
	fn.mu.Lock()
	defer fn.mu.Unlock()
	if err := cmp.Or(fn.err, ctx.Err()); err != nil {
		<-w.semaphore
		return task, markWorkerError(err)
	}
	fn.running.Go(func() {
		defer func() { <-w.semaphore }()
		var shard dataset.Shard
		writer, err := w.getWriter(ctx, fn.Params)
		if err == nil {
			shard, err = writer.writeShard(ctx, task)
		}
		fn.mu.Lock()
		defer fn.mu.Unlock()
		if fn.err = cmp.Or(fn.err, err); err == nil {
			fn.counts.Add(shard.Counts)
			w.onShard(shard)
		}
	})
	return task, nil
}

// FinishBundle waits for the bundle's shards and increments the counters.
func (fn *writeShardFn[P]) FinishBundle(ctx context.Context) error {
	fn.running.Wait()
	incrementCounters(ctx, fn.counts)
	err := fn.err
	fn.counts, fn.err = dataset.Counts{}, nil
	return markWorkerError(err)
}
