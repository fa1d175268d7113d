// Package pipelines builds and runs the Beam pipelines that write datasets: [Embed], [Score]
// and [Label].
//
// Each one lists the shards that the dataset should have, computes the missing ones, and
// publishes a manifest. So a first run, a retry after a crash and a refresh are the same
// operation. If no shard is missing, no runner starts and no model is loaded.
package pipelines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"golang.org/x/sync/errgroup"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/progress"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/pipelines/runner"
	"github.com/rolecast/rolecast/transforms"
)

// A Job has the options that all pipelines share. Only Dir is required.
type Job struct {
	// Dir is the directory of the dataset to create or refresh.
	Dir    string
	Runner runner.Runner
	// Keep is how long a replaced version stays readable; 0 means [dataset.DefaultRetention].
	Keep time.Duration
	// PlanOnly reports what would be computed, without computing or publishing anything.
	PlanOnly bool
	// AcceptLoss publishes the dataset even if that would fail with [ErrWouldEmpty].
	AcceptLoss bool
}

// A pipeline has the parts of a job that differ between embed, score and label.
type pipeline struct {
	name string
	// outputs start with a directory and a manifest without shards.
	outputs []*output
	// device is the workers' device.
	device devices.Device
	// planShards lists each output's shards and stages their chunks. It calls onStaged, from any
	// goroutine, with the task of each staged chunk.
	planShards func(ctx context.Context, onStaged func(transforms.Task)) error
	// buildTransform stages the model files, if the workers are remote.
	buildTransform func(ctx context.Context) (transform, error)
}

// A transform writes a shard for each element of a PCollection<transforms.Task>.
type transform func(s beam.Scope, tasks beam.PCollection)

// validate checks the options before any I/O, and returns the workers' device. The workers
// must be able to access inputDirs.
func (j Job) validate(ctx context.Context, device devices.Device, inputDirs ...string) (devices.Device, error) {
	switch {
	case j.Dir == "":
		return 0, errors.New("no output directory: specify one for the dataset")
	case j.Keep < 0:
		return 0, fmt.Errorf("the retention period must not be negative, got %v", j.Keep)
	}
	if err := j.Runner.Validate(append(inputDirs, j.Dir)...); err != nil {
		return 0, err
	}
	return j.Runner.ResolveDevice(ctx, device)
}

// runPipeline locks the outputs and updates them.
func (j Job) runPipeline(ctx context.Context, p pipeline) (_ *Summary, err error) {
	startTime := time.Now()
	// A fixed lock order prevents deadlock between two runs.
	for _, o := range slices.SortedFunc(slices.Values(p.outputs), func(a, b *output) int { return cmp.Compare(a.dir, b.dir) }) {
		if err := o.readPrevious(ctx); err != nil {
			return nil, err
		}
		if !j.PlanOnly {
			var unlock func()
			if ctx, unlock, err = dataset.AcquireLock(ctx, o.dir); err != nil {
				return nil, err
			}
			defer unlock()
			// Another run may have published while this one waited for the lock.
			if err := o.readPrevious(ctx); err != nil {
				return nil, err
			}
		}
		defer o.closeSource()
	}
	result, err := j.computeShards(ctx, p)
	if err == nil && !j.PlanOnly {
		err = j.publishOutputs(ctx, p.outputs)
	}
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("%s stopped (%w): rerun to resume from the finished shards", p.name, context.Cause(ctx))
	} else if err != nil {
		return nil, err
	}
	summary := summarizeOutputs(p.outputs, j.PlanOnly)
	summary.JobID, summary.Counters, summary.Seconds = result.JobID, result.Counters, time.Since(startTime).Seconds()
	return summary, nil
}

// streamingDevice is the device on which a local job starts with the first staged chunk, because it
// computes about as fast as the corpus is parsed. On the CPU that would save under 1%.
var streamingDevice = devices.CUDA

// computeShards plans the outputs and computes their missing shards. The result is empty if no
// Beam job was needed.
func (j Job) computeShards(ctx context.Context, p pipeline) (result runner.Result, err error) {
	group, ctx := errgroup.WithContext(ctx)
	var startOnce sync.Once
	var meter *progress.Meter
	startJob := func(source taskSource) {
		startOnce.Do(func() {
			meter = progress.Start(ctx, p.name, "words", 0)
			group.Go(func() (err error) {
				result, err = j.runJob(ctx, p, source, meter)
				return err
			})
		})
	}
	// The capacity lets the parser run ahead, so that invalid input is reported early.
	queue := &transforms.TaskQueue{Tasks: make(chan transforms.Task, 1<<14)}
	streamTask := func(task transforms.Task) {
		if p.device == streamingDevice && !j.Runner.IsRemote() {
			startJob(taskSource{queue: queue})
			select {
			case queue.Tasks <- task:
			case <-ctx.Done():
			}
		}
	}
	group.Go(func() error {
		if err := p.planShards(ctx, streamTask); err != nil {
			return err
		}
		for _, o := range p.outputs {
			o.sealManifest()
			if err := o.checkDataLoss(); err != nil && !j.AcceptLoss {
				return err
			}
		}
		if j.PlanOnly {
			return nil
		}
		queue.RejectCount = p.outputs[0].countRejects()
		close(queue.Tasks)
		if tasks, wordCount := listTasks(ctx, p.outputs); len(tasks) > 0 {
			startJob(taskSource{tasks: tasks})
			meter.SetTotal(wordCount)
		}
		return nil
	})
	err = group.Wait()
	return result, err
}

// A taskSource has either a queue, or all of a job's tasks.
type taskSource struct {
	queue *transforms.TaskQueue
	tasks []transforms.Task
}

// runJob builds the Beam pipeline and runs it.
func (j Job) runJob(ctx context.Context, p pipeline, source taskSource, meter *progress.Meter) (runner.Result, error) {
	applyTransform, err := p.buildTransform(ctx)
	if err != nil {
		return runner.Result{}, err
	}
	job := runner.NewJob(p.name, p.device)
	root := job.Pipeline.Root()
	var tasks beam.PCollection
	if source.queue != nil {
		ctx, tasks = transforms.ReceiveTasks(ctx, root, source.queue)
	} else {
		tasks = transforms.CreateTasks(root, source.tasks, p.outputs[0].countRejects())
	}
	var stop func() error
	if j.Runner.IsRemote() {
		heartbeatPath := j.Runner.JoinJobPath(job.Name, "heartbeat")
		if stop, err = startHeartbeat(ctx, heartbeatPath, p.outputs, meter); err != nil {
			return runner.Result{}, err
		}
		tasks = transforms.ValidateTasks(root, heartbeatPath, tasks)
	} else {
		ctx, stop = transforms.WithLocalWorker(ctx, p.device, func(shard dataset.Shard) { meter.Add(int64(shard.Words)) })
	}
	applyTransform(root, tasks)
	result, err := j.Runner.Run(ctx, job)
	if err = cmp.Or(err, stop()); err == nil {
		meter.Finish()
	}
	return result, err
}

// listTasks returns a task for each missing or corrupt shard, and their total word count.
func listTasks(ctx context.Context, outputs []*output) (tasks []transforms.Task, wordCount int64) {
	for _, o := range outputs {
		for i, shard := range o.shards {
			if shard.corruption != nil {
				slog.InfoContext(ctx, shard.describeCorruption()+": rebuilding it")
			}
			if !shard.reused {
				tasks = append(tasks, transforms.Task{Dir: o.dir, Key: shard.Key, Index: i})
				wordCount += int64(shard.Words)
			}
		}
	}
	return tasks, wordCount
}

func (j Job) publishOutputs(ctx context.Context, outputs []*output) error {
	for _, o := range outputs {
		if err := o.readComputedShards(ctx); err != nil {
			return fmt.Errorf("the job ended without all of its shards: %w", err)
		}
		o.sealManifest()
		if o.source != nil {
			if err := o.source.StoreFiles(ctx, o.dir, o.manifest.Source); err != nil {
				return err
			}
		}
	}
	if len(outputs) == 2 {
		// The two sides pin each other. Both are stored before either is published, so that a
		// crash between the two commits leaves no dangling pin.
		for i, o := range outputs {
			other := outputs[1-i]
			o.manifest.Translation = &dataset.Pin{Dir: "../" + storage.Base(other.dir), Digest: other.manifest.Digest}
			if err := dataset.AddVersion(ctx, o.dir, o.manifest); err != nil {
				return err
			}
		}
	}
	retention := cmp.Or(j.Keep, dataset.DefaultRetention)
	for _, o := range outputs {
		if err := dataset.PublishWithRetention(ctx, o.dir, o.manifest, retention); err != nil {
			return err
		}
	}
	for _, o := range outputs {
		if err := dataset.PruneVersions(ctx, o.dir, o.manifest, retention); err != nil {
			slog.InfoContext(ctx, fmt.Sprintf("%s is published, but its old versions could not be pruned: %v", o.dir, err))
		}
	}
	return nil
}
