package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rolecast/rolecast/internal/workflow"
)

var allFaults = flag.Bool("all-faults", false, "run TestFaults with its full number of kills, errors and full disks")

func selectCount(quick, full int) int {
	if *allFaults {
		return full
	}
	return quick
}

// TestFaults checks that runs with injected faults end with the same outputs as a run without.
func TestFaults(t *testing.T) {
	f := newFaultFixture(t)
	t.Run("cloud", f.testCloud)
	local := map[string]func(*testing.T){
		"kills": f.testKills, "killed refusal": f.testKilledRefusal, "corruption": f.testCorruption, "file size limit": f.testFileSizeLimit,
		"concurrent readers": f.testConcurrentReaders, "changing input": f.testChangingInput,
		"two runs": func(t *testing.T) { f.testTwoRuns(t, t.TempDir()) },
	}
	if *allFaults {
		t.Run("cloud outage", f.testOutage)
		local["full disk"] = f.testFullDisk
	}
	for name, test := range local {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (f *faultFixture) testCorruption(t *testing.T) {
	work := f.copyWorkDir(t, f.referenceDir)
	// corruptShard alters a dataset's first shard, and removes the model that is trained from it.
	corruptShard := func(dataset, model string, alter func([]byte) []byte) (shard string, modified time.Time) {
		shards, err := filepath.Glob(filepath.Join(work, dataset, "_rolecast", "shards", "*.parquet"))
		requireNoError(t, err)
		info, err := os.Stat(shards[0])
		requireNoError(t, err)
		requireNoError(t, os.WriteFile(shards[0], alter(readStoredFile(t, shards[0])), 0o666))
		requireNoError(t, os.RemoveAll(filepath.Join(work, "rounds", model)))
		return shards[0], info.ModTime()
	}
	truncate := func(data []byte) []byte { return data[:len(data)/2] }
	flipBit := func(data []byte) []byte { data[len(data)/2] ^= 1; return data }
	assertReported := func(exitCode int, shards ...string) {
		t.Helper()
		output := runUntilExit(t, f.newRunCommand(t, work), exitCode)
		for _, shard := range shards {
			if !strings.Contains(output, shard+" is damaged") {
				t.Errorf("%s is not named in:\n%s", shard, output)
			}
		}
	}

	truncated, _ := corruptShard("sentences/target-text", "em-1", truncate)
	altered, _ := corruptShard("frames/em-1", "em-1", flipBit)
	assertReported(workflow.ExitDone, truncated, altered)
	f.assertMatchesReference(t, work)

	// If the size and modification time are unchanged, only a reader detects the corruption.
	silentlyAltered, modified := corruptShard("sentences/en-train", "source", flipBit)
	requireNoError(t, os.Chtimes(silentlyAltered, modified, modified))
	assertReported(workflow.ExitFailed, silentlyAltered)
	assertReported(workflow.ExitDone, silentlyAltered)
	f.assertMatchesReference(t, work)
}

// assertFailureMessage checks that output ends with a one-line error that contains cause.
func assertFailureMessage(t *testing.T, output, cause string) {
	t.Helper()
	_, line, _ := strings.Cut(output, "rolecast: ")
	if t.Log(strings.TrimSpace(line)); !strings.Contains(line, cause) || strings.Count(line, "\n") != 1 {
		t.Errorf("expected a last line with %q in:\n%s", cause, output)
	}
}

// testFileSizeLimit simulates a full disk without mounting one: writes fail partway.
func (f *faultFixture) testFileSizeLimit(t *testing.T) {
	work := t.TempDir()
	for _, blocks := range []string{"40", "200"} {
		output := runUntilExit(t, f.newCommand(t, "sh", "-c", `ulimit -f "$0" && exec rolecast run recipe.yaml --work "$1"`, blocks, work), workflow.ExitFailed)
		assertFailureMessage(t, output, "file too large")
		if s := readRunSummary(t, work, "latest"); s.Status != "failed" || !strings.Contains(s.Error, "file too large") {
			t.Errorf("the summary says %q, %q", s.Status, s.Error)
		}
	}
	runUntilExit(t, f.newRunCommand(t, work), workflow.ExitDone)
	f.assertMatchesReference(t, work)
}

// growingDiskScript runs the recipe on a disk that grows by $2 KiB after each failure.
const growingDiskScript = `
size=$2
mount -t tmpfs -o size=${size}k disk "$0" || exit
until rolecast run recipe.yaml --work "$0" >/dev/null; do
	[ $? = 1 ] && [ $size -lt 20000 ] || exit 1
	size=$((size + $2))
	mount -o remount,size=${size}k disk "$0" || exit
	echo grown
done
cp -a "$0" "$1"`

func (f *faultFixture) testFullDisk(t *testing.T) {
	newNamespacedCommand := func(args ...string) *exec.Cmd {
		return f.newCommand(t, "unshare", append([]string{"--map-root-user", "--mount"}, args...)...)
	}
	if output, err := newNamespacedCommand("mount", "-t", "tmpfs", "disk", t.TempDir()).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a tmpfs here: %v: %s", err, output)
	}
	work := filepath.Join(t.TempDir(), "work")
	output := runUntilExit(t, newNamespacedCommand("sh", "-c", growingDiskScript, t.TempDir(), work, "48"), 0)
	runs := strings.Split(output, "grown\n")
	if t.Logf("the disk was full %d times", len(runs)-1); len(runs) == 1 {
		t.Error("the disk never filled")
	}
	for _, failed := range runs[:len(runs)-1] {
		assertFailureMessage(t, failed, "no space left on device")
	}
	f.assertMatchesReference(t, work)
}

func (f *faultFixture) testTwoRuns(t *testing.T, work string) {
	var output strings.Builder
	other := f.newRunCommand(t, work)
	other.Stderr = &output
	requireNoError(t, other.Start())
	runUntilExit(t, f.newRunCommand(t, work), workflow.ExitDone)
	if err := other.Wait(); err != nil {
		t.Fatalf("the other run: %v\n%s", err, &output)
	}
	f.assertMatchesReference(t, work)
	first, second := readRunSummary(t, work, "000001").Sentences, readRunSummary(t, work, "000002").Sentences
	if first.Computed == 0 || second != (workflow.SentenceCounts{Reused: first.Computed}) {
		t.Errorf("the runs counted %+v and %+v, expected the second to reuse all of the first's", first, second)
	}
}
