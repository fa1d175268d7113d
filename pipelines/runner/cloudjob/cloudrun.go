package cloudjob

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"

	"google.golang.org/api/option"
	run "google.golang.org/api/run/v2"
)

// A CloudRun is a Cloud Run job's full name. It marshals as text, so it can be a flag.
type CloudRun string

var isJobName = regexp.MustCompile(`^projects/[^/]+/locations/[^/]+/jobs/[^/]+$`).Match

// MarshalText implements [encoding.TextMarshaler].
func (c CloudRun) MarshalText() ([]byte, error) { return []byte(c), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *CloudRun) UnmarshalText(text []byte) error {
	if !isJobName(text) {
		return fmt.Errorf("%q is not a Cloud Run job name: expected projects/PROJECT/locations/REGION/jobs/NAME", text)
	}
	*c = CloudRun(text)
	return nil
}

// Execute runs the job once, with args overriding its container's arguments, and waits
// for it. If waiting fails or is interrupted, it cancels the execution.
func (c CloudRun) Execute(ctx context.Context, args []string, options ...option.ClientOption) error {
	service, err := run.NewService(context.WithoutCancel(ctx), options...)
	if err != nil {
		return fmt.Errorf("create the Cloud Run client: %w", err)
	}
	jobs := service.Projects.Locations.Jobs
	execution, err := c.startExecution(ctx, jobs, args)
	if err != nil {
		return fmt.Errorf("start %s: %w", c, SummarizeError(err))
	}
	name := execution.Name
	slog.InfoContext(ctx, "waiting for "+name)
	err = Poll(ctx, func(ctx context.Context) (done bool, err error) {
		execution, err = jobs.Executions.Get(name).Context(ctx).Do()
		return err == nil && findTerminalCondition(execution) != nil, err
	})
	if err != nil {
		CancelJob(ctx, name, func(ctx context.Context) error {
			_, err := jobs.Executions.Cancel(name, &run.GoogleCloudRunV2CancelExecutionRequest{}).Context(ctx).Do()
			return err
		})
		return fmt.Errorf("wait for %s: %w", name, err)
	}
	if condition := findTerminalCondition(execution); condition.State != conditionSucceeded {
		return fmt.Errorf("%s failed (%s): see %s", name, condition.Message, execution.LogUri)
	}
	return nil
}

func (c CloudRun) startExecution(ctx context.Context, jobs *run.ProjectsLocationsJobsService, args []string) (*run.GoogleCloudRunV2Execution, error) {
	ctx, cancel := DetachContext(ctx)
	defer cancel()
	overrides := &run.GoogleCloudRunV2Overrides{ContainerOverrides: []*run.GoogleCloudRunV2ContainerOverride{{Args: args}}}
	operation, err := jobs.Run(string(c), &run.GoogleCloudRunV2RunJobRequest{Overrides: overrides}).Context(ctx).Do()
	if err != nil {
		return nil, err
	}
	execution := new(run.GoogleCloudRunV2Execution)
	return execution, json.Unmarshal(operation.Metadata, execution)
}

const (
	conditionSucceeded = "CONDITION_SUCCEEDED"
	conditionFailed    = "CONDITION_FAILED"
)

// findTerminalCondition returns an execution's terminal condition, or nil if it is still running.
func findTerminalCondition(execution *run.GoogleCloudRunV2Execution) *run.GoogleCloudRunV2Condition {
	for _, condition := range execution.Conditions {
		if condition.Type == "Completed" && (condition.State == conditionSucceeded || condition.State == conditionFailed) {
			return condition
		}
	}
	return nil
}
