package pipelines

import (
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/pipelines/runner"
)

func enableStreamingOnCPU(t *testing.T) {
	saved := streamingDevice
	streamingDevice = devices.CPU
	t.Cleanup(func() { streamingDevice = saved })
}

// The second input is a pipe that stays open until a shard of the first is written, so the run
// finishes only if it computes while it parses.
func TestStreamingJobComputesWhileParsing(t *testing.T) {
	root, lastLines := t.TempDir(), "Es regnet .\n\x00\n"
	expectedParams := newEmbedParams(t, root, generateLines(1, 2500))
	expectedParams.Inputs = append(expectedParams.Inputs, writeLines(t, root+"/last.txt", lastLines))
	expected := runEmbed(t, expectedParams)

	enableStreamingOnCPU(t)
	for _, name := range []runner.Name{runner.Prism, runner.Direct} {
		p, pipePath := expectedParams, fmt.Sprint(root, "/pipe-", name)
		p.Dir, p.Runner.Name, p.Inputs = t.TempDir(), name, []string{p.Inputs[0], pipePath}
		requireNoError(t, syscall.Mkfifo(pipePath, 0o600))
		go func() {
			pipe, err := os.OpenFile(pipePath, os.O_WRONLY, 0)
			if err != nil {
				t.Error(err)
				return
			}
			defer pipe.Close()
			for t.Context().Err() == nil {
				if written, _ := dataset.ListWrittenShards(t.Context(), p.Dir); len(written) > 0 {
					_, _ = io.WriteString(pipe, lastLines)
					return
				}
				time.Sleep(time.Millisecond)
			}
		}()
		actual := runEmbed(t, p)
		assertSameShards(t, p.Dir, expectedParams.Dir)
		if !maps.Equal(actual.Counters, expected.Counters) || actual.Counters["rejects"] != 1 {
			t.Errorf("%s: counters = %v, expected %v", name, actual.Counters, expected.Counters)
		}
	}
}

func TestFailedStreamingJobPublishesNothing(t *testing.T) {
	enableStreamingOnCPU(t)
	text := generateLines(1, 5000)
	for expected, mutate := range map[string]func(*EmbedParams){
		"/gone": func(p *EmbedParams) { p.Encoder.Name += "/gone" },
		"in.txt:5001": func(p *EmbedParams) {
			writeLines(t, p.Inputs[0], append(text, strings.Repeat("zu lang ", 5000))...)
		},
	} {
		p := newEmbedParams(t, t.TempDir(), text)
		mutate(&p)
		_, err := Embed(t.Context(), p)
		assertErrorContains(t, err, expected)
		if _, err := dataset.ReadManifest(t.Context(), p.Dir); err == nil {
			t.Errorf("a run that failed with %q published a manifest", expected)
		}
	}
}
