package pipelines

import (
	"context"
	"flag"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/storage/storagetest"
	"github.com/rolecast/rolecast/internal/testenv"
	"github.com/rolecast/rolecast/pipelines/runner"
)

var withFlink = flag.Bool("flink", false, "also run the pipelines on a Flink cluster, which needs Java and Maven")

func assertSameShards(t *testing.T, dir, expectedDir string) {
	t.Helper()
	actual, expected := openDataset(t, dir), openDataset(t, expectedDir)
	if !slices.Equal(actual.Manifest.Shards, expected.Manifest.Shards) { // checksums included
		t.Errorf("%s has shards %+v, expected those of %s: %+v", dir, actual.Manifest.Shards, expectedDir, expected.Manifest.Shards)
	}
}

func TestWorkersInOtherProcessesGiveTheRowsOfALocalRun(t *testing.T) {
	t.Run("prism", func(t *testing.T) { compareRemoteWithLocal(t, runner.Prism, startPrism(t), 1, 1500) })
	t.Run("flink", func(t *testing.T) {
		if !*withFlink {
			t.Skip("needs -flink")
		}
		compareRemoteWithLocal(t, runner.Flink, startFlink(t, 3), 3, 15000)
	})
}

// compareRemoteWithLocal embeds, scores and labels one file, in this process and on remote workers.
func compareRemoteWithLocal(t *testing.T, name runner.Name, endpoint string, workers, sentences int) {
	bucket, local, launcherDir := storagetest.NewBucket(t), t.TempDir(), t.TempDir()+"/files"
	e, s := newEmbedParams(t, local, append(generateLines(1, sentences), "\x00")), newScoreParams(t, launcherDir)
	requireNoError(t, os.CopyFS(launcherDir+"/model", os.DirFS(s.Model)))
	requireNoError(t, os.CopyFS(launcherDir+"/encoder", os.DirFS(tinyEncoder.Name)))
	var err error
	e.Encoder, err = encoder.Resolve(t.Context(), encoder.Params{Name: launcherDir + "/encoder"}, devices.CPU)
	requireNoError(t, err)
	s.Model = launcherDir + "/model"
	l := LabelParams{Corpus: e.Corpus, Model: s.Model, Encoder: e.Encoder.Name, Device: devices.CPU}

	// The workers share this disk, so the launcher's files are renamed while they run.
	pool := startPool(t, newMinimalContainer(t), func() { _ = os.Rename(launcherDir, launcherDir+".gone") })
	remoteRunner := runner.Runner{Name: name, StagingLocation: bucket + "/staging", Server: runner.JobServer{
		Endpoint: endpoint, EnvironmentType: "external", EnvironmentConfig: pool.endpoint, Parallelism: workers,
	}}
	var log strings.Builder
	ctx := testenv.CaptureLog(t, &log)
	for _, stage := range []struct {
		dir string
		run func(job Job, root string) (*Summary, error)
	}{
		{"/de", func(job Job, _ string) (*Summary, error) { e.Job = job; return Embed(ctx, e) }},
		{"/frames", func(job Job, root string) (*Summary, error) {
			s.Job, s.Sentences = job, root+"/de"
			return Score(ctx, s)
		}},
		{"/table", func(job Job, _ string) (*Summary, error) { l.Job = job; return Label(ctx, l) }},
	} {
		expected, err := stage.run(Job{Dir: local + stage.dir}, local)
		requireNoError(t, err)
		actual, err := stage.run(Job{Dir: bucket + stage.dir, Runner: remoteRunner}, bucket)
		requireNoError(t, err)
		requireNoError(t, os.Rename(launcherDir+".gone", launcherDir))
		assertSameShards(t, actual.Dir, expected.Dir)
		if !maps.Equal(actual.Counters, expected.Counters) || actual.Counters["sentences"] != int64(sentences) ||
			actual.Counters["rejects"] != int64(actual.Rejected) || actual.Counters["covered"] != int64(actual.Counts.Covered) || actual.Counters["matched"] != int64(actual.Counts.Matched) {
			t.Errorf("%s: counters = %v, expected %v and to agree with %+v", stage.dir, actual.Counters, expected.Counters, actual.Counts)
		}
		pool.mu.Lock()
		t.Logf("%s: counters %v; shards by worker %v", stage.dir, actual.Counters, slices.Collect(maps.Values(pool.shards)))
		if len(pool.shards) != workers {
			t.Errorf("%s: %d workers wrote shards, expected all %d", stage.dir, len(pool.shards), workers)
		}
		clear(pool.shards)
		pool.mu.Unlock()
	}
	// Three files of the encoder, two of the model, and the rules.
	if n := strings.Count(log.String(), "staging "); n != 6 {
		t.Errorf("%d files were staged, expected each of 6 once:\n%s", n, &log)
	}

	staged, err := storage.Glob(ctx, bucket+"/staging/files/*/de.rules")
	requireNoError(t, err)
	rulesData, err := storage.ReadFile(ctx, staged[0])
	requireNoError(t, err)
	writeLines(t, staged[0], string(rulesData)) // still valid, with one more newline
	s.W++
	_, err = Score(ctx, s)
	assertErrorContains(t, err, staged[0]+" changed")
}

func TestStoppingTheLauncherCancelsTheServersJob(t *testing.T) {
	p := newEmbedParams(t, storagetest.NewBucket(t), generateLines(1, 10))
	p.Runner.Server = runner.JobServer{Endpoint: startPrism(t), EnvironmentType: "loopback"}
	var log strings.Builder
	ctx, stop := context.WithCancel(testenv.CaptureLog(t, &log))
	defer stop()
	storagetest.InjectFault(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Query().Get("alt") == "media" && strings.Contains(r.URL.Path, "/chunks/") {
			stop() // a worker has begun
			<-r.Context().Done()
			return
		}
		server.ServeHTTP(w, r)
	})
	_, err := Embed(ctx, p)
	if assertErrorContains(t, err, "embed stopped"); !strings.Contains(log.String(), "cancelled job job-") {
		t.Errorf("the job was not cancelled:\n%s", &log)
	}
}
