package pipelines

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/protox"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/extworker"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/runnerlib"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	df "google.golang.org/api/dataflow/v1b3"
	"google.golang.org/api/googleapi"
	"google.golang.org/protobuf/proto"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/storage/storagetest"
	"github.com/rolecast/rolecast/pipelines/runner"
	"github.com/rolecast/rolecast/pipelines/runner/cloudjob/apitest"
)

const (
	image = "example.invalid/rolecast:test"
	jobID = "2027-01-02_03_04_05-678"
)

// A mockDataflow is a Dataflow service with one job.
type mockDataflow struct {
	t      *testing.T
	bucket string
	// createResponse overrides the response to jobs.create, and state returns that to each jobs.get.
	createResponse any
	state          func(poll int) any

	mu        sync.Mutex
	job       *df.Job
	polls     int
	cancelled bool
	errors    []string
	counters  map[string]int64
}

func newJobInState(state string) any { return df.Job{Id: jobID, CurrentState: "JOB_STATE_" + state} }

// newMockDataflow returns the mock, and the parameters of a two-shard job that uses it.
func newMockDataflow(t *testing.T) (*mockDataflow, EmbedParams) {
	if runtime.GOARCH != "amd64" {
		t.Skip("Dataflow's workers take only an x86-64 binary")
	}
	s := &mockDataflow{t: t, bucket: storagetest.NewBucket(t)}
	storagetest.InjectFault(t, func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		if r.URL.Path != "/token" {
			storage.ServeHTTP(w, r)
			return
		}
		_, _ = fmt.Fprint(w, `{"access_token": "made-up", "token_type": "Bearer", "expires_in": 3600}`)
	})
	handlers := map[string]apitest.Handler{}
	for name, handler := range map[string]apitest.Handler{
		"create": s.createJob, "list": s.listJobs, "get": s.getJob, "update": s.updateJob, "messages.list": s.listMessages, "getMetrics": s.getMetrics,
	} {
		handlers["dataflow.projects.locations.jobs."+name] = func(r *http.Request, body []byte) any {
			if !strings.HasPrefix(r.URL.Path, "/v1b3/projects/a-project/locations/a-region/jobs") || !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer ") {
				t.Errorf("%s is for another project or region, or has no token", r.URL)
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			return handler(r, body)
		}
	}
	p := newEmbedParams(t, s.bucket, generateLines(1, 1500))
	small, err := exec.LookPath("true") // staged but never started
	requireNoError(t, err)
	p.Runner = runner.Runner{Name: runner.Dataflow, StagingLocation: s.bucket + "/staging", WorkerBinary: small}
	o := &p.Runner.Dataflow
	o.Project, o.Region, o.ContainerImage = "a-project", "a-region", image
	o.Endpoint = apitest.Serve(t, "dataflow/v1b3/dataflow-api.json", handlers)
	return s, p
}

func (s *mockDataflow) createJob(_ *http.Request, body []byte) any {
	if err := json.Unmarshal(body, &s.job); err != nil {
		s.t.Error(err)
	}
	if s.createResponse != nil {
		return s.createResponse
	}
	return df.Job{Id: jobID, Name: s.job.Name, ClientRequestId: s.job.ClientRequestId}
}

func (s *mockDataflow) listJobs(*http.Request, []byte) any {
	return df.ListJobsResponse{Jobs: []*df.Job{{Id: "other", Name: "other"}, {Id: jobID, Name: s.job.Name}}}
}

func (s *mockDataflow) getJob(*http.Request, []byte) any {
	s.polls++
	return s.state(s.polls)
}

func (s *mockDataflow) updateJob(r *http.Request, body []byte) any {
	s.cancelled = strings.HasSuffix(r.URL.Path, jobID) && strings.TrimSpace(string(body)) == `{"requestedState":"JOB_STATE_CANCELLED"}`
	return newJobInState("CANCELLING")
}

func (s *mockDataflow) listMessages(*http.Request, []byte) any {
	var page df.ListJobMessagesResponse
	for _, text := range s.errors {
		page.JobMessages = append(page.JobMessages, &df.JobMessage{MessageImportance: "JOB_MESSAGE_ERROR", MessageText: text})
	}
	return page
}

func (s *mockDataflow) getMetrics(*http.Request, []byte) any {
	all := []*df.MetricUpdate{{Name: &df.MetricStructuredName{Name: "TotalVcpuTime", Origin: "dataflow/v1b3"}, Scalar: 7}}
	for name, n := range s.counters {
		for _, context := range []map[string]string{{"namespace": "rolecast"}, {"namespace": "rolecast", "tentative": "true"}} {
			all = append(all, &df.MetricUpdate{Name: &df.MetricStructuredName{Name: name, Origin: "user", Context: context}, Scalar: n})
		}
	}
	return df.JobMetrics{Metrics: all}
}

// readPipeline returns the staged graph, if it is the one that the job names.
func (s *mockDataflow) readPipeline() (*pipepb.Pipeline, error) {
	var sdk struct {
		Options struct{ PipelineURL, PipelineProtoHash string }
	}
	if err := json.Unmarshal(s.job.Environment.SdkPipelineOptions, &sdk); err != nil {
		return nil, err
	}
	data, err := storage.ReadFile(s.t.Context(), sdk.Options.PipelineURL)
	if sum := fmt.Sprintf("%x", sha256.Sum256(data)); err != nil || sum != sdk.Options.PipelineProtoHash {
		return nil, fmt.Errorf("the graph has SHA-256 %s (%w), but the job says %+v", sum, err, sdk.Options)
	}
	model := new(pipepb.Pipeline)
	return model, proto.Unmarshal(data, model)
}

// runOnPrism runs the staged graph on Prism, and returns the state in which that leaves the job.
func (s *mockDataflow) runOnPrism(prism string) any {
	ctx := s.t.Context()
	model, err := s.readPipeline()
	pool, poolErr := extworker.StartLoopback(ctx, 0)
	if err != nil || poolErr != nil {
		s.t.Error(err, poolErr)
		return newJobInState("FAILED")
	}
	defer func() { _ = pool.Stop(ctx) }()
	for _, environment := range model.Components.Environments {
		environment.Urn = graphx.URNEnvExternal
		environment.Payload = protox.MustEncode(&pipepb.ExternalPayload{Endpoint: &pipepb.ApiServiceDescriptor{Url: pool.EnvironmentConfig(ctx)}})
	}
	result, err := runnerlib.Execute(ctx, model, prism, &runnerlib.JobOptions{Name: s.job.Name, Loopback: true}, false)
	if err != nil {
		s.errors = []string{"The job failed because a work item has failed 4 times.", err.Error()}
		return newJobInState("FAILED")
	}
	s.counters = runner.SumCounters(result.Metrics())
	return newJobInState("DONE")
}

func TestDataflowRequestsGPUWorkersFromCPULauncher(t *testing.T) {
	s, p := newMockDataflow(t)
	s.createResponse = &googleapi.Error{Code: http.StatusForbidden, Message: "Permission denied\non a-project"}
	p.Runner.Dataflow.ServiceAccountEmail, p.Runner.Dataflow.NoUsePublicIPs = "worker@example.invalid", true
	var err error
	p.Device, err = p.Runner.ResolveDevice(t.Context(), devices.Auto)
	requireNoError(t, err)
	if p.Encoder, err = encoder.Resolve(t.Context(), tinyEncoder.Params(), p.Device); err != nil || p.Encoder.Precision != encoder.FP16 {
		t.Fatalf("the encoder's precision is %v (%v), expected a GPU's", p.Encoder.Precision, err)
	}
	_, err = Embed(t.Context(), p)
	assertErrorContains(t, err, "submit to Dataflow: Permission denied on a-project (HTTP 403)")

	sum, err := dataset.ComputeChecksum(t.Context(), p.Runner.WorkerBinary)
	requireNoError(t, err)
	worker := s.bucket + "/staging/files/" + sum + "/worker"
	expected := &df.Job{
		ProjectId: "a-project", Name: s.job.Name, ClientRequestId: s.job.Name, Type: "JOB_TYPE_BATCH",
		Environment: &df.Environment{
			DebugOptions:        &df.DebugOptions{},
			Experiments:         []string{"beam_fn_api", "use_portable_job_submission", "use_runner_v2", "use_unified_worker"},
			ServiceOptions:      []string{"worker_accelerator=type:nvidia-l4;count:1;install-nvidia-driver:latest"},
			ServiceAccountEmail: "worker@example.invalid",
			TempStoragePrefix:   s.bucket + "/staging/tmp",
			Version:             []byte(`{"job_type":"FNAPI_BATCH","major":"6"}`),
			WorkerPools: []*df.WorkerPool{{
				Kind: "harness", MachineType: "g2-standard-8", DiskSizeGb: 50, IpConfiguration: "WORKER_IP_PRIVATE",
				NumWorkers: 1, AutoscalingSettings: &df.AutoscalingSettings{MaxNumWorkers: 8},
				Packages:                    []*df.Package{{Name: "worker", Location: worker, Sha256: sum}},
				WorkerHarnessContainerImage: image,
				// One container for all cores, since each would load the encoder onto the one GPU.
				SdkHarnessContainerImages: []*df.SdkHarnessContainerImage{{ContainerImage: image, EnvironmentId: "go"}},
			}},
		},
	}
	if diff := cmp.Diff(expected, s.job, cmpopts.IgnoreFields(df.Environment{}, "UserAgent", "SdkPipelineOptions"),
		cmpopts.IgnoreFields(df.SdkHarnessContainerImage{}, "Capabilities")); diff != "" || !regexp.MustCompile(`^[a-z][-a-z0-9]*[a-z0-9]$`).MatchString(s.job.Name) {
		t.Errorf("job %s (-expected +actual):\n%s", s.job.Name, diff)
	}
	if staged, err := dataset.ComputeChecksum(t.Context(), worker); staged != sum {
		t.Errorf("the staged binary has SHA-256 %s (%v), expected %s", staged, err, sum)
	}
	model, err := s.readPipeline()
	requireNoError(t, err)
	var artifact pipepb.ArtifactUrlPayload
	requireNoError(t, proto.Unmarshal(model.Components.Environments["go"].Dependencies[0].TypePayload, &artifact))
	if artifact.Url != worker || artifact.Sha256 != sum {
		t.Errorf("the graph's binary is %v, expected %s", &artifact, worker)
	}
}

func TestDataflowPipelineMatchesLocalRun(t *testing.T) {
	s, p := newMockDataflow(t)
	prism := startPrism(t)
	s.createResponse = &googleapi.Error{Code: http.StatusBadGateway} // though the job was created
	s.state = func(poll int) any {
		if early := []any{&googleapi.Error{Code: http.StatusNotFound}, newJobInState("PENDING"), &googleapi.Error{Code: http.StatusServiceUnavailable}}; poll <= len(early) {
			return early[poll-1]
		}
		return s.runOnPrism(prism)
	}
	summary := runEmbed(t, p)
	local := newEmbedParams(t, t.TempDir(), generateLines(1, 1500))
	runEmbed(t, local)
	assertSameShards(t, p.Dir, local.Dir)
	if summary.JobID != jobID || summary.Counters["sentences"] != 1500 || len(summary.Counters) != 3 || s.cancelled {
		t.Errorf("summary = %#v; cancelled: %v", summary, s.cancelled)
	}
	if pool := s.job.Environment.WorkerPools[0]; pool.MachineType != "n2-standard-4" || s.job.Environment.ServiceOptions != nil {
		t.Errorf("--device cpu asked for %s with %v", pool.MachineType, s.job.Environment.ServiceOptions)
	}
}

func TestFailedDataflowJobPublishesNothingAndIsNotOrphaned(t *testing.T) {
	prism := startPrism(t)
	type run struct {
		*mockDataflow
		*EmbedParams
		stop func()
	}
	for name, test := range map[string]struct {
		arrange   func(run)
		state     func(run) any
		expected  string
		cancelled bool
	}{
		"the launcher is stopped": {
			state: func(r run) any { r.stop(); return newJobInState("RUNNING") }, expected: "embed stopped", cancelled: true,
		},
		"polling is forbidden": {
			state: func(run) any { return &googleapi.Error{Code: http.StatusForbidden} }, expected: "Forbidden (HTTP 403)", cancelled: true,
		},
		"the heartbeat is missing": {
			state: func(r run) any {
				_ = storage.Remove(r.t.Context(), r.Runner.JoinJobPath(r.job.Name, "heartbeat"))
				return r.runOnPrism(prism)
			},
			expected: "job " + jobID + ": the workers stopped because the launcher's heartbeat expired",
		},
		"someone cancels the job": {state: func(run) any { return newJobInState("CANCELLED") }, expected: "cancelled by another client"},
		"no worker starts": {
			arrange: func(r run) { r.errors = []string{"Quota 'NVIDIA_L4_GPUS'\nexceeded.", "Workflow failed."} },
			state:   func(run) any { return newJobInState("FAILED") }, expected: "job " + jobID + ": Quota 'NVIDIA_L4_GPUS' exceeded.",
		},
		"done without shards": {state: func(run) any { return newJobInState("DONE") }, expected: "without all of its shards"},
		"the name is another job's": {
			arrange: func(r run) {
				r.Runner.JobName, r.createResponse = "nightly", df.Job{Id: "other", ClientRequestId: "other"}
			},
			expected: "job other is running under the name nightly",
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			s, p := newMockDataflow(t)
			r := run{s, &p, stop}
			if s.state = func(int) any { return test.state(r) }; test.arrange != nil {
				test.arrange(r)
			}
			_, err := Embed(ctx, p)
			assertErrorContains(t, err, test.expected)
			s.mu.Lock()
			defer s.mu.Unlock()
			heartbeats, _ := storage.Glob(t.Context(), s.bucket+"/staging/jobs/*/heartbeat")
			if _, err := dataset.ReadManifest(t.Context(), p.Dir); err == nil || heartbeats != nil || s.cancelled != test.cancelled {
				t.Errorf("reading the manifest: %v; heartbeats: %v; cancelled: %v", err, heartbeats, s.cancelled)
			}
		})
	}
}
