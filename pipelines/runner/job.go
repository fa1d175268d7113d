package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/harness"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/hooks"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // users select it by name

	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/pipelines/runner/cloudjob"
	"github.com/rolecast/rolecast/transforms"
)

// A Job is a Beam pipeline to submit to a [Runner].
type Job struct {
	// Name is unique, even if [Runner.JobName] overrides it in the runner's console.
	Name     string
	Device   devices.Device
	Pipeline *beam.Pipeline
}

// A Result describes a finished job.
type Result struct {
	JobID    string
	Counters map[string]int64
}

// initBeam initializes Beam, and restores the default logger that Beam replaces.
var initBeam = sync.OnceFunc(func() {
	defer slog.SetDefault(slog.Default())
	beam.Init()
})

// NewJob returns a job with an empty pipeline, for workers on device. Dataflow accepts only
// lowercase letters, digits and hyphens in stageName.
func NewJob(stageName string, device devices.Device) Job {
	initBeam()
	name := fmt.Sprintf("rolecast-%s-%s-%s", stageName, time.Now().UTC().Format("20060102-150405"), strings.ToLower(rand.Text()[:6]))
	return Job{Name: name, Device: device, Pipeline: beam.NewPipeline()}
}

// runMutex serializes the jobs of one process, because Beam's options are global.
var runMutex sync.Mutex

// Run submits the job and waits for it. If ctx is cancelled, it cancels the job.
func (r Runner) Run(ctx context.Context, job Job) (Result, error) {
	runMutex.Lock()
	defer runMutex.Unlock()
	// The hook sends a worker's logs to its runner. In this process it would replace our logger.
	if hooks.DisableHook(harness.DefaultRemoteLoggingHook); r.IsRemote() {
		if err := hooks.EnableHook(harness.DefaultRemoteLoggingHook); err != nil {
			return Result{}, err
		}
	}
	switch {
	case r.Name == Dataflow:
		return r.runOnDataflow(ctx, job)
	case r.Server.Endpoint != "":
		return r.runOnJobServer(ctx, job)
	case r.Name != Direct:
		return r.runOnLocalPrism(ctx, job)
	}
	result, err := direct.Execute(ctx, job.Pipeline)
	if err != nil {
		return Result{}, transforms.SummarizeJobError(err)
	}
	return Result{result.JobID(), SumCounters(result.Metrics())}, nil
}

// SumCounters returns the total of each counter in [transforms.Namespace].
func SumCounters(results metrics.Results) map[string]int64 {
	totals := map[string]int64{}
	for _, counter := range results.AllMetrics().Counters() {
		if counter.Namespace() == transforms.Namespace {
			totals[counter.Name()] += counter.Result()
		}
	}
	return totals
}

// marshalPipeline returns the job's portable proto, with the given worker environment.
func (j Job) marshalPipeline(ctx context.Context, environmentURN, environmentConfig string) (*pipepb.Pipeline, error) {
	edges, _, err := j.Pipeline.Build()
	if err != nil {
		return nil, err
	}
	environment, err := graphx.CreateEnvironment(ctx, environmentURN, func(context.Context) string { return environmentConfig })
	if err != nil {
		return nil, err
	}
	return graphx.Marshal(edges, &graphx.Options{Environment: environment})
}

// A submittedJob is a handle to a job that a runner has accepted.
type submittedJob interface {
	// wait returns a [terminalError] if the job failed or was cancelled. After any other
	// error, the job may still be running.
	wait(ctx context.Context) error
	cancel(ctx context.Context) error
	fetchCounters(ctx context.Context) (map[string]int64, error)
}

// A terminalError is the error of a job that has ended, and so needs no cancellation.
type terminalError struct{ error }

var (
	errCancelled    = terminalError{errors.New("cancelled by another client: rerun to resume from the finished shards")}
	errUnknownCause = errors.New("the runner reported no cause: see its logs")
)

// waitForResult waits for a job, and cancels it if waiting fails or is interrupted.
func waitForResult(ctx context.Context, jobID string, job submittedJob) (Result, error) {
	if err := job.wait(ctx); err != nil {
		if _, ended := errors.AsType[terminalError](err); !ended {
			cloudjob.CancelJob(ctx, "job "+jobID, job.cancel)
		}
		return Result{}, fmt.Errorf("job %s: %w", jobID, err)
	}
	counters, err := job.fetchCounters(ctx)
	if err != nil {
		slog.InfoContext(ctx, fmt.Sprintf("job %s is done, but its counters could not be read: %v", jobID, err))
	}
	return Result{jobID, counters}, nil
}
