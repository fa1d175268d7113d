package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/rolecast/rolecast/internal/dataset"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/hooks"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/protox"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow/dataflowlib"
	df "google.golang.org/api/dataflow/v1b3"
	"google.golang.org/api/googleapi"

	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/pipelines/runner/cloudjob"
	"github.com/rolecast/rolecast/transforms"
)

// runOnDataflow uses Beam to build the job request, but submits and polls the job itself.
// Beam's launcher ignores cancellation, returns at the first failed request with the job still
// running, reports a cancelled job as successful, and omits the cause of a failure.
func (r Runner) runOnDataflow(ctx context.Context, job Job) (Result, error) {
	client, err := dataflowlib.NewClient(context.WithoutCancel(ctx), r.Dataflow.Endpoint)
	if err != nil {
		return Result{}, fmt.Errorf("create the Dataflow client: %w", err)
	}
	request, err := r.buildDataflowRequest(ctx, job)
	if err != nil {
		return Result{}, err
	}
	submitted := &dataflowJob{jobs: client.Projects.Locations.Jobs, project: r.Dataflow.Project, region: r.Dataflow.Region}
	request.ClientRequestId = job.Name
	created, err := submitted.submit(ctx, request)
	if err != nil && !cloudjob.IsPermanentError(err) && r.JobName == "" {
		// The job may exist although the response was lost. A generated name is unique, so look it up.
		if running, listErr := dataflowlib.GetRunningJobByName(client, submitted.project, submitted.region, request.Name); listErr == nil {
			created, err = running, nil
		}
	}
	if err != nil {
		return Result{}, fmt.Errorf("submit to Dataflow: %w", cloudjob.SummarizeError(err))
	}
	// If a job of that name is running, the API returns it instead of creating one.
	if submitted.id = created.Id; created.ClientRequestId != "" && created.ClientRequestId != job.Name {
		return Result{}, fmt.Errorf("job %s is running under the name %s: choose another --job_name, or none", submitted.id, request.Name)
	}
	slog.InfoContext(ctx, fmt.Sprintf("job %s is at https://console.cloud.google.com/dataflow/jobs/%s/%[1]s?project=%[3]s", submitted.id, submitted.region, submitted.project))
	return waitForResult(ctx, submitted.id, submitted)
}

// buildDataflowRequest stages the binary and the pipeline proto, and returns the job that refers to them.
func (r Runner) buildDataflowRequest(ctx context.Context, job Job) (*df.Job, error) {
	options := r.Dataflow.withDefaults(job.Device, r.StagingLocation)
	hooks.SerializeHooksToOptions()
	options.Name, options.Options = cmp.Or(r.JobName, job.Name), beam.PipelineOptions.Export()
	binary, err := r.getWorkerBinary()
	if err != nil {
		return nil, err
	}
	if options.WorkerHash, err = dataset.ComputeChecksum(ctx, binary); err != nil {
		return nil, err
	}
	// Beam's boot program requires the file name "worker".
	workerURL := storage.Join(r.StagingLocation, "files", options.WorkerHash, "worker")
	if err := copyVerified(ctx, binary, workerURL, options.WorkerHash); err != nil {
		return nil, err
	}
	pipeline, err := job.marshalPipeline(ctx, graphx.URNEnvDocker, options.ContainerImage)
	if err != nil {
		return nil, err
	}
	worker := protox.MustEncode(&pipepb.ArtifactUrlPayload{Url: workerURL, Sha256: options.WorkerHash})
	if err := graphx.UpdateDefaultEnvWorkerType(graphx.URNArtifactURLType, worker, pipeline); err != nil {
		return nil, err
	}
	encoded, pipelineURL := protox.MustEncode(pipeline), r.JoinJobPath(job.Name, "model")
	if err := storage.WriteFile(ctx, pipelineURL, encoded); err != nil {
		return nil, err
	}
	return dataflowlib.Translate(ctx, pipeline, options, workerURL, pipelineURL, fmt.Sprintf("%x", sha256.Sum256(encoded)))
}

// A dataflowJob is a [submittedJob] on Dataflow.
type dataflowJob struct {
	jobs                *df.ProjectsLocationsJobsService
	project, region, id string
}

func (j *dataflowJob) submit(ctx context.Context, request *df.Job) (*df.Job, error) {
	ctx, cancel := cloudjob.DetachContext(ctx)
	defer cancel()
	return j.jobs.Create(j.project, j.region, request).Context(ctx).Do()
}

func (j *dataflowJob) wait(ctx context.Context) error {
	var state string
	err := cloudjob.Poll(ctx, func(ctx context.Context) (bool, error) {
		job, err := j.jobs.Get(j.project, j.region, j.id).Context(ctx).Do()
		if apiErr, ok := errors.AsType[*googleapi.Error](err); ok && apiErr.Code == http.StatusNotFound {
			// The job exists, so drop the status code to have it retried, as Beam's Python launcher does.
			return false, cloudjob.SummarizeError(err)
		} else if err != nil {
			return false, err
		}
		state = strings.TrimPrefix(job.CurrentState, "JOB_STATE_")
		return state == "DONE" || state == "FAILED" || state == "CANCELLED", nil // a batch job's terminal states
	})
	switch {
	case err != nil || state == "DONE":
		return err
	case state == "CANCELLED":
		return errCancelled
	}
	return terminalError{j.fetchError(ctx)}
}

// fetchError returns the cause of a failed job. It prefers a worker's error to the service's,
// which usually reports only the retry count.
func (j *dataflowJob) fetchError(ctx context.Context) error {
	var messages []string
	list := j.jobs.Messages.List(j.project, j.region, j.id).MinimumImportance("JOB_MESSAGE_ERROR")
	_ = list.Pages(ctx, func(page *df.ListJobMessagesResponse) error { // the job has failed even if its messages cannot be read
		for _, message := range page.JobMessages {
			messages = append(messages, message.MessageText)
		}
		return nil
	})
	if messages == nil {
		return errUnknownCause
	}
	if cause := transforms.ExtractWorkerError(strings.Join(messages, "\n")); cause != nil {
		return cause
	}
	return errors.New(strings.Join(strings.Fields(messages[0]), " "))
}

func (j *dataflowJob) cancel(ctx context.Context) error {
	_, err := j.jobs.Update(j.project, j.region, j.id, &df.Job{RequestedState: "JOB_STATE_CANCELLED"}).Context(ctx).Do()
	return err
}

func (j *dataflowJob) fetchCounters(ctx context.Context) (map[string]int64, error) {
	response, err := j.jobs.GetMetrics(j.project, j.region, j.id).Context(ctx).Do()
	if err != nil {
		return nil, cloudjob.SummarizeError(err)
	}
	totals := map[string]int64{}
	for _, metric := range response.Metrics {
		// Each counter is listed twice: committed, and tentative, which includes failed attempts.
		if n, ok := metric.Scalar.(float64); ok && metric.Name.Context["namespace"] == transforms.Namespace && metric.Name.Context["tentative"] != "true" {
			totals[metric.Name.Name] += int64(n)
		}
	}
	return totals, nil
}
