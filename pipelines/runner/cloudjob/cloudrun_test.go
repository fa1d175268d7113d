package cloudjob

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	run "google.golang.org/api/run/v2"

	"github.com/rolecast/rolecast/internal/storage/storagetest"
	"github.com/rolecast/rolecast/pipelines/runner/cloudjob/apitest"
)

func TestExecute(t *testing.T) {
	storagetest.NewBucket(t) // which puts the metadata server on loopback
	const job, execution = "projects/p/locations/r/jobs/train", "projects/p/locations/r/jobs/train/executions/train-x"
	newExecution := func(state, message string) any {
		return run.GoogleCloudRunV2Execution{LogUri: "the logs", Conditions: []*run.GoogleCloudRunV2Condition{
			{Type: "Started", State: conditionSucceeded}, {Type: "Completed", State: state, Message: message},
		}}
	}
	running := newExecution("CONDITION_RECONCILING", "")
	for name, test := range map[string]struct {
		// After the last response, the caller's context is cancelled.
		responses []any
		expected  string
		cancelled bool
	}{
		"done after an outage": {responses: []any{running, &googleapi.Error{Code: 503}, newExecution(conditionSucceeded, "")}},
		"failed":               {responses: []any{newExecution(conditionFailed, "exit code 1")}, expected: "train-x failed (exit code 1): see the logs"},
		"stopped":              {responses: []any{running}, expected: "context canceled", cancelled: true},
		"polling is forbidden": {responses: []any{&googleapi.Error{Code: 403, Message: "no\nright"}}, expected: "no right (HTTP 403)", cancelled: true},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			var polls, cancels atomic.Int32
			endpoint := apitest.Serve(t, "run/v2/run-api.json", map[string]apitest.Handler{
				"run.projects.locations.jobs.run": func(r *http.Request, body []byte) any {
					if expected := `{"overrides":{"containerOverrides":[{"args":["train","a b"]}]}}`; r.URL.Path != "/v2/"+job+":run" || strings.TrimSpace(string(body)) != expected {
						t.Errorf("%s received %s, expected %s", r.URL.Path, body, expected)
					}
					return run.GoogleLongrunningOperation{Metadata: []byte(`{"name": "` + execution + `"}`)}
				},
				"run.projects.locations.jobs.executions.get": func(*http.Request, []byte) any {
					if n := int(polls.Add(1)); n <= len(test.responses) {
						return test.responses[n-1]
					}
					stop()
					return running
				},
				"run.projects.locations.jobs.executions.cancel": func(r *http.Request, _ []byte) any {
					if r.URL.Path == "/v2/"+execution+":cancel" {
						cancels.Add(1)
					}
					return run.GoogleLongrunningOperation{}
				},
			})
			err := CloudRun(job).Execute(ctx, []string{"train", "a b"}, option.WithEndpoint(endpoint), option.WithoutAuthentication())
			if (err == nil) != (test.expected == "") || err != nil && !strings.HasSuffix(err.Error(), test.expected) {
				t.Errorf("Execute = %v, expected %q", err, test.expected)
			}
			if actual := cancels.Load() > 0; actual != test.cancelled {
				t.Errorf("cancelled = %v, expected %v", actual, test.cancelled)
			}
		})
	}
}
