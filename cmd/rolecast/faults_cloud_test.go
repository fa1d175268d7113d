package main

import (
	"bufio"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/storage/storagetest"
	"github.com/rolecast/rolecast/internal/workflow"
)

// transientFaults are the faults that a client must recover from by retrying.
var transientFaults = []storagetest.Fault{
	func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusServiceUnavailable)
	},
	// The connection drops during the request.
	func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.CopyN(io.Discard, r.Body, 100)
		panic(http.ErrAbortHandler)
	},
	// The request takes effect, and its response is lost.
	func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	},
}

// injectTransientFaults fails about one upload in 15 and one other request in 150, up to limit.
func injectTransientFaults(t *testing.T, limit int) {
	var mu sync.Mutex
	random, faults, uploads := rand.New(rand.NewPCG(3, 0)), 0, 0
	storagetest.InjectFault(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		mu.Lock()
		upload := strings.HasPrefix(r.URL.Path, "/upload/")
		if sample := random.IntN(150); faults == limit || sample >= 10 || !upload && sample > 0 {
			mu.Unlock()
			server.ServeHTTP(w, r)
			return
		}
		fault := transientFaults[faults%len(transientFaults)]
		if faults++; upload {
			uploads++
		}
		mu.Unlock()
		fault(w, r, server)
	})
	t.Cleanup(func() { t.Logf("%d faults, %d of them in uploads", faults, uploads) })
}

func forwardRequest(w http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(w, r)
}

// injectWithExpiredLocks injects fault, and backdates every lock object so that its lease has expired.
func injectWithExpiredLocks(t *testing.T, fault storagetest.Fault) {
	created := regexp.MustCompile(`"timeCreated":"\d{4}`)
	storagetest.InjectFault(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "lock") {
			fault(w, r, server)
			return
		}
		response := httptest.NewRecorder()
		fault(response, r, server)
		w.WriteHeader(response.Code)
		_, _ = w.Write(created.ReplaceAll(response.Body.Bytes(), []byte(`"timeCreated":"2001`)))
	})
}

// signalOnOutput sends signal once cmd has printed text, and returns its exit code.
func signalOnOutput(t *testing.T, cmd *exec.Cmd, text string, signal syscall.Signal) int {
	stderr, err := cmd.StderrPipe()
	requireNoError(t, err)
	requireNoError(t, cmd.Start())
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			requireNoError(t, cmd.Process.Signal(signal))
		}
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

// testCloud has the recipe, the corpora and the work directory on Cloud Storage.
func (f *faultFixture) testCloud(t *testing.T) {
	bucket := storagetest.NewBucket(t)
	files, err := storage.Glob(t.Context(), f.dir+"/recipe.yaml", f.dir+"/data/*.conllu")
	requireNoError(t, err)
	for _, file := range files {
		requireNoError(t, storage.Copy(t.Context(), file, bucket+strings.TrimPrefix(file, f.dir)))
	}
	work := bucket + "/work"
	newCommand := func(flags ...string) *exec.Cmd {
		return f.newCommand(t, "rolecast", append([]string{"run", bucket + "/recipe.yaml", "--data", bucket + "/data", "--work", work}, flags...)...)
	}

	signalOnOutput(t, newCommand(), "sentences/en-dev:", syscall.SIGKILL)
	injectWithExpiredLocks(t, forwardRequest)
	if code := signalOnOutput(t, newCommand(), "train source: epoch 1,", syscall.SIGTERM); code != workflow.ExitStopped {
		t.Fatalf("on SIGTERM the exit code is %d", code)
	}
	injectTransientFaults(t, selectCount(3, 100))
	if output := runUntilExit(t, newCommand(), workflow.ExitDone); !strings.Contains(output, "resuming from step") {
		t.Errorf("no checkpoint was used:\n%s", output)
	}
	for run, expected := range map[string]string{"000001": "killed", "000002": "stopped", "000003": "done"} {
		if actual := readRunSummary(t, work, run).Status; actual != expected {
			t.Errorf("run %s is %q, expected %q", run, actual, expected)
		}
	}
	f.assertMatchesReference(t, work)

	requireNoError(t, storage.Remove(t.Context(), bucket+"/data/text-5.conllu"))
	runUntilExit(t, newCommand("--accept"), workflow.ExitDone)
	if counts := readRunSummary(t, work, "latest").Sentences; counts.Removed == 0 || counts.Computed > 0 {
		t.Errorf("dropping a file counts %+v", counts)
	}
	runUntilExit(t, f.newCommand(t, "rolecast", "rollback", work, "3"), workflow.ExitDone)
	runUntilExit(t, newCommand(), workflow.ExitHeld)
	f.assertMatchesReference(t, work)

	if *allFaults {
		f.testTwoRuns(t, bucket+"/twice")
	}
}

// testOutage refuses every request from a random one on, run after run, until a run succeeds.
func (f *faultFixture) testOutage(t *testing.T) {
	work, random := storagetest.NewBucket(t)+"/work", rand.New(rand.NewPCG(4, 0))
	for outages := range 30 {
		var remainingRequests atomic.Int64
		remainingRequests.Store(100 + random.Int64N(300+50*int64(outages)))
		injectWithExpiredLocks(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if remainingRequests.Add(-1) < 0 {
				http.Error(w, "denied", http.StatusForbidden)
			} else {
				server.ServeHTTP(w, r)
			}
		})
		cmd := f.newRunCommand(t, work)
		output, err := cmd.CombinedOutput()
		if err == nil {
			t.Logf("%d runs failed", outages)
			break
		} else if cmd.ProcessState.ExitCode() != workflow.ExitFailed {
			t.Fatalf("%v\n%s", err, output)
		}
		assertFailureMessage(t, string(output), "403")
	}
	injectWithExpiredLocks(t, forwardRequest)
	runUntilExit(t, f.newRunCommand(t, work), workflow.ExitDone)
	f.assertMatchesReference(t, work)
}
