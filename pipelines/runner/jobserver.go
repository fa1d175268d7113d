package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/metricsx"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/extworker"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/runnerlib"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/util/grpcx"
	"github.com/cenkalti/backoff/v7"

	"github.com/rolecast/rolecast/pipelines/runner/cloudjob"
	"github.com/rolecast/rolecast/transforms"
)

// A JobServer configures a Beam job server. Its fields are Beam's flags of the same names.
type JobServer struct {
	Endpoint string
	// EnvironmentType specifies how the cluster starts a worker. The default is DOCKER.
	EnvironmentType, EnvironmentConfig string
	// Parallelism is the cluster's default if 0.
	Parallelism int
}

const (
	dockerEnvironment   = "DOCKER"
	loopbackEnvironment = "LOOPBACK"

	dialTimeout   = 20 * time.Second
	poolStopDelay = time.Minute
)

// environments maps each environment type to its URN and a description of its config.
var environments = map[string]struct{ urn, configHint string }{
	dockerEnvironment:   {graphx.URNEnvDocker, "the image from infra/Dockerfile"},
	"PROCESS":           {graphx.URNEnvProcess, `{"command": "/opt/apache/beam/boot"}`},
	"EXTERNAL":          {graphx.URNEnvExternal, "the worker pool's HOST:PORT"},
	loopbackEnvironment: {urn: graphx.URNEnvExternal},
}

func (s JobServer) getEnvironmentType() string {
	return strings.ToUpper(cmp.Or(s.EnvironmentType, dockerEnvironment))
}

func (s JobServer) validate() error {
	switch environment, known := environments[s.getEnvironmentType()]; {
	case s.Endpoint == "":
		return errors.New("no job server: pass --endpoint HOST:PORT")
	case !known:
		return fmt.Errorf("unknown --environment_type %q: choose DOCKER, PROCESS, EXTERNAL or LOOPBACK", s.EnvironmentType)
	case s.EnvironmentConfig == "" && environment.configHint != "":
		return fmt.Errorf("%s workers need --environment_config: %s", s.getEnvironmentType(), environment.configHint)
	case s.Parallelism < 0:
		return fmt.Errorf("--parallelism must not be negative, got %d", s.Parallelism)
	}
	return nil
}

// startLocalPrism returns a client of the process's embedded Prism server.
var startLocalPrism = sync.OnceValues(func() (jobpb.JobServiceClient, error) {
	return prism.CreateJobServer(context.Background(), prism.Options{})
})

func (r Runner) runOnLocalPrism(ctx context.Context, job Job) (Result, error) {
	client, err := startLocalPrism()
	if err != nil {
		return Result{}, err
	}
	r.Server.EnvironmentType = loopbackEnvironment
	result, err := r.runPortableJob(ctx, client, job)
	if jobErr, ended := errors.AsType[terminalError](err); ended {
		err = jobErr // without the job ID, which identifies nothing outside this process
	}
	return result, err
}

func (r Runner) runOnJobServer(ctx context.Context, job Job) (Result, error) {
	connection, err := grpcx.Dial(ctx, r.Server.Endpoint, dialTimeout)
	if err != nil {
		return Result{}, fmt.Errorf("cannot connect to a job server at %s: start one, or check --endpoint", r.Server.Endpoint)
	}
	defer connection.Close()
	return r.runPortableJob(ctx, jobpb.NewJobServiceClient(connection), job)
}

// runPortableJob replaces Beam's universal runner, which returns the job ID too late to
// cancel the job, and leaves a temporary file after each job with loopback workers.
func (r Runner) runPortableJob(ctx context.Context, client jobpb.JobServiceClient, job Job) (Result, error) {
	environmentType, environmentConfig := r.Server.getEnvironmentType(), r.Server.EnvironmentConfig
	if environmentType == loopbackEnvironment {
		workerCtx, stopWorkers := context.WithCancel(ctx)
		defer stopWorkers()
		pool, err := extworker.StartLoopback(workerCtx, 0)
		if err != nil {
			return Result{}, err
		}
		// Prism panics if the pool is gone when it asks for a worker, which it may do after the job
		// was cancelled. So the workers stop on return, and the pool only after a delay.
		defer func() { time.AfterFunc(poolStopDelay, func() { _ = pool.Stop(ctx) }) }()
		environmentConfig = pool.EnvironmentConfig(ctx)
	}
	pipeline, err := job.marshalPipeline(ctx, environments[environmentType].urn, environmentConfig)
	if err != nil {
		return Result{}, err
	}
	submitted := &portableJob{client: client, pipeline: pipeline}
	if err := submitted.submit(ctx, r, cmp.Or(r.JobName, job.Name)); err != nil {
		return Result{}, fmt.Errorf("submit to %s: %w", cmp.Or(r.Server.Endpoint, "Prism"), transforms.SummarizeJobError(err))
	}
	if r.Server.Endpoint != "" {
		slog.InfoContext(ctx, fmt.Sprintf("job %s is running at %s", submitted.id, r.Server.Endpoint))
	}
	return waitForResult(ctx, submitted.id, submitted)
}

// A portableJob is a [submittedJob] on a Beam job server.
type portableJob struct {
	client   jobpb.JobServiceClient
	pipeline *pipepb.Pipeline
	id       string
}

func (j *portableJob) submit(ctx context.Context, r Runner, jobName string) error {
	binary, err := r.getWorkerBinary()
	if err != nil {
		return err
	}
	if err := runnerlib.UpdateGoEnvironmentWorker(binary, j.pipeline); err != nil {
		return err
	}
	options := &runnerlib.JobOptions{Name: jobName, Parallelism: cmp.Or(r.Server.Parallelism, -1)}
	preparationID, artifactEndpoint, token, err := runnerlib.Prepare(ctx, j.client, j.pipeline, options)
	if err != nil {
		return err
	}
	if token, err = runnerlib.Stage(ctx, preparationID, artifactEndpoint, binary, token); err != nil {
		return err
	}
	ctx, cancel := cloudjob.DetachContext(ctx)
	defer cancel()
	j.id, err = runnerlib.Submit(ctx, j.client, preparationID, token)
	return err
}

// wait reopens the job's message stream whenever it closes early, as an idle one does
// behind a proxy.
func (j *portableJob) wait(ctx context.Context) error {
	_, err := backoff.Retry(ctx, func() (any, error) {
		jobErr := runnerlib.WaitForCompletion(ctx, j.client, j.id)
		event, err := j.client.GetState(ctx, &jobpb.GetJobStateRequest{JobId: j.id})
		switch state := event.GetState(); {
		case err != nil:
			err = fmt.Errorf("lost the connection to the job server: %w", err)
		case state == jobpb.JobState_CANCELLED:
			err = errCancelled
		case state == jobpb.JobState_FAILED:
			err = terminalError{transforms.SummarizeJobError(cmp.Or(jobErr, errUnknownCause))}
		case state != jobpb.JobState_DONE:
			return nil, fmt.Errorf("the job is %s", state)
		}
		return nil, backoff.Permanent(err)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime(0))
	return backoff.LastError(err)
}

func (j *portableJob) cancel(ctx context.Context) error {
	_, err := j.client.Cancel(ctx, &jobpb.CancelJobRequest{JobId: j.id})
	return err
}

func (j *portableJob) fetchCounters(ctx context.Context) (map[string]int64, error) {
	response, err := j.client.GetJobMetrics(ctx, &jobpb.GetJobMetricsRequest{JobId: j.id})
	if err != nil {
		return nil, err
	}
	results := response.GetMetrics()
	return SumCounters(*metricsx.FromMonitoringInfos(j.pipeline, results.GetAttempted(), results.GetCommitted())), nil
}
