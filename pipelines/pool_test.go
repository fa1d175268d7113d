package pipelines

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
	"google.golang.org/grpc"

	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
)

// A container describes a worker process: Beam's boot program, which fetches the binary from
// the runner, and its environment variables.
type container struct {
	boot string
	env  []string
}

// newMinimalContainer returns a container with nothing but ONNX Runtime.
func newMinimalContainer(t *testing.T) container {
	library, err := onnxruntime.LoadLibrary()
	requireNoError(t, err)
	boot := filepath.Join(t.TempDir(), "boot")
	if out, err := exec.Command("go", "build", "-ldflags=-s", "-o", boot, "github.com/apache/beam/sdks/v2/go/container").CombinedOutput(); err != nil {
		t.Fatalf("build Beam's boot program: %v\n%s", err, out)
	}
	return container{boot, []string{"ROLECAST_ONNXRUNTIME=" + library}}
}

// A pool starts workers for a runner, each with an empty home and its own proxy to storage.
type pool struct {
	fnpb.UnimplementedBeamFnExternalWorkerPoolServer
	container
	t        *testing.T
	endpoint string
	// beforeStart is called before each worker starts.
	beforeStart func()

	mu sync.Mutex
	// shards counts the shards that each worker has written.
	shards map[string]int
}

func startPool(t *testing.T, c container, beforeStart func()) *pool {
	listener, server := listenOnLoopback(t), grpc.NewServer()
	p := &pool{t: t, container: c, endpoint: listener.Addr().String(), beforeStart: beforeStart, shards: map[string]int{}}
	fnpb.RegisterBeamFnExternalWorkerPoolServer(server, p)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return p
}

func (p *pool) StartWorker(_ context.Context, r *fnpb.StartWorkerRequest) (*fnpb.StartWorkerResponse, error) {
	p.beforeStart()
	home := p.t.TempDir()
	storage := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: os.Getenv("STORAGE_EMULATOR_HOST")})
	proxyServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Query().Get("name"), ".parquet") {
			p.mu.Lock()
			p.shards[home]++
			p.mu.Unlock()
		}
		storage.ServeHTTP(w, request)
	}))
	p.t.Cleanup(proxyServer.Close)
	cmd := exec.Command(p.boot, "--id="+r.WorkerId, "--semi_persist_dir="+home,
		"--provision_endpoint="+r.ProvisionEndpoint.GetUrl(), "--control_endpoint="+r.ControlEndpoint.GetUrl(),
		"--artifact_endpoint="+r.ArtifactEndpoint.GetUrl(), "--logging_endpoint="+r.LoggingEndpoint.GetUrl())
	cmd.Dir, cmd.Env = home, append([]string{"HOME=" + home, "STORAGE_EMULATOR_HOST=" + proxyServer.Listener.Addr().String()}, p.env...)
	for _, name := range []string{"GCE_METADATA_HOST", "GOOGLE_CLOUD_UNIVERSE_DOMAIN", "GOOGLE_APPLICATION_CREDENTIALS"} {
		cmd.Env = append(cmd.Env, name+"="+os.Getenv(name))
	}
	err := startProcess(p.t, cmd)
	p.t.Cleanup(func() { removeWorkerBinary(home) })
	return &fnpb.StartWorkerResponse{}, err
}

// removeWorkerBinary deletes the binary of the worker that runs in home, which the boot program
// has copied to /tmp and would leave there.
func removeWorkerBinary(home string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		dir, _ := os.Readlink(process + "/cwd")
		if binary, _ := os.Readlink(process + "/exe"); dir == home && filepath.Base(binary) == "worker" {
			_, _ = os.Remove(binary), os.Remove(filepath.Dir(binary))
		}
	}
}
