package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/testenv"
)

// A refreshFixture is a sentence dataset whose input alternates between a few versions.
type refreshFixture struct {
	*faultFixture
	input, outputDir string
	versions         []corpusVersion
}

// A corpusVersion is an input's contents and the dataset that a run without faults makes of it.
type corpusVersion struct {
	text             []byte
	digest, checksum string
}

// newRefreshFixture embeds three overlapping ranges of lines, so that a refresh between any two
// keeps some shards, adds some and removes some.
func (f *faultFixture) newRefreshFixture(t *testing.T) *refreshFixture {
	r := &refreshFixture{faultFixture: f, input: filepath.Join(t.TempDir(), "text"), outputDir: filepath.Join(t.TempDir(), "de")}
	for _, firstLine := range []int{0, 700, 1400} {
		var text []byte
		for i := range 4000 {
			text = fmt.Appendf(text, "Satz %d\n", firstLine+i)
		}
		requireNoError(t, os.WriteFile(r.input, text, 0o666))
		runUntilExit(t, r.newEmbedCommand(t), 0)
		manifest, err := dataset.ReadManifest(t.Context(), r.outputDir)
		requireNoError(t, err)
		r.versions = append(r.versions, corpusVersion{text, manifest.Digest, r.checksumRows(t)})
	}
	return r
}

func (r *refreshFixture) newEmbedCommand(t *testing.T) *exec.Cmd {
	return r.newCommand(t, "rolecast", "embed", "--encoder", "tiny", "--lang", "de", "--format", "tokens", "-o", r.outputDir, r.input)
}

// checksumRows computes the same checksum as testdata/read_continuously.py.
func (r *refreshFixture) checksumRows(t *testing.T) string {
	checksum := sha256.New()
	for _, row := range readTopLevelRows(t, r.outputDir) {
		checksum.Write(append([]byte(row.ID), row.Vectors...))
	}
	return fmt.Sprintf("%x", checksum.Sum(nil))
}

func (r *refreshFixture) isWholeVersion(checksum string) bool {
	return slices.ContainsFunc(r.versions, func(version corpusVersion) bool { return version.checksum == checksum })
}

// startReader reads the dataset with library in a loop until the test ends, and fails the test
// for each read that is not a whole version. It returns the count of reads after the first one.
func (r *refreshFixture) startReader(t *testing.T, library string) *atomic.Int64 {
	cmd := exec.CommandContext(t.Context(), testenv.RequirePython(t), "testdata/read_continuously.py", library, r.outputDir)
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	requireNoError(t, err)
	requireNoError(t, cmd.Start())
	lines, readCount := bufio.NewScanner(stdout), new(atomic.Int64)
	if !lines.Scan() || !r.isWholeVersion(lines.Text()) {
		t.Fatalf("%s cannot read the idle dataset: %s", library, lines.Text())
	}
	var reader sync.WaitGroup
	reader.Go(func() {
		for lines.Scan() {
			if readCount.Add(1); !r.isWholeVersion(lines.Text()) {
				t.Errorf("%s did not read a whole version: %s", library, lines.Text())
			}
		}
		if err := cmd.Wait(); t.Context().Err() == nil {
			t.Errorf("the %s reader exited: %v", library, err)
		}
	})
	t.Cleanup(reader.Wait)
	return readCount
}

// killWhilePublishing runs cmd, and kills it delay after it first changes the top level of the
// dataset directory. It reports whether cmd was still running then.
func (r *refreshFixture) killWhilePublishing(t *testing.T, cmd *exec.Cmd, delay time.Duration) bool {
	listNames := func() []string {
		names, _ := filepath.Glob(filepath.Join(r.outputDir, "*"))
		return names
	}
	before := listNames()
	requireNoError(t, cmd.Start())
	var hasExited atomic.Bool
	var killer sync.WaitGroup
	killer.Go(func() {
		for !hasExited.Load() && slices.Equal(listNames(), before) {
			time.Sleep(100 * time.Microsecond)
		}
		time.Sleep(delay)
		_ = cmd.Process.Kill()
	})
	err := cmd.Wait()
	hasExited.Store(true)
	if killer.Wait(); cmd.ProcessState.ExitCode() > 0 {
		t.Fatalf("%v: %v", cmd.Args, err)
	}
	return err != nil
}

// testConcurrentReaders refreshes, rolls back and kills while pandas and DuckDB read.
func (f *faultFixture) testConcurrentReaders(t *testing.T) {
	testenv.RequirePython(t)
	r, random := f.newRefreshFixture(t), rand.New(rand.NewPCG(5, 0))
	pandasReads, duckdbReads := r.startReader(t, "pandas"), r.startReader(t, "duckdb")
	refreshCount, killCount, index := 0, 0, len(r.versions)-1
	for !t.Failed() && (refreshCount < selectCount(6, 100) || killCount < selectCount(1, 25) ||
		min(pandasReads.Load(), duckdbReads.Load()) < int64(selectCount(10, 500))) {
		index = (index + 1 + random.IntN(len(r.versions)-1)) % len(r.versions)
		version, isRollback := r.versions[index], random.IntN(2) == 0
		requireNoError(t, os.WriteFile(r.input, version.text, 0o666))
		newCommand := func() *exec.Cmd {
			if isRollback {
				return r.newCommand(t, "rolecast", "rollback", r.outputDir, version.digest)
			}
			return r.newEmbedCommand(t)
		}
		if random.IntN(2) == 0 && r.killWhilePublishing(t, newCommand(), time.Duration(random.IntN(3)*random.IntN(10))*time.Millisecond) {
			if killCount++; !r.isWholeVersion(r.checksumRows(t)) {
				t.Errorf("kill %d left a partial table", killCount)
			}
		}
		runUntilExit(t, newCommand(), 0)
		if refreshCount++; r.checksumRows(t) != version.checksum {
			t.Errorf("refresh %d did not publish version %d", refreshCount, index)
		}
	}
	t.Logf("%d refreshes, %d kills, %d reads by pandas, %d by DuckDB", refreshCount, killCount, pandasReads.Load(), duckdbReads.Load())
}

// testChangingInput truncates and extends the input in place during a run. Whatever that run
// does, the next one must publish all of the final input.
func (f *faultFixture) testChangingInput(t *testing.T) {
	r, random := f.newRefreshFixture(t), rand.New(rand.NewPCG(6, 0))
	failureCount := 0
	for i := range selectCount(3, 30) {
		version := r.versions[i%len(r.versions)]
		requireNoError(t, os.WriteFile(r.input, version.text, 0o666))
		file, err := os.OpenFile(r.input, os.O_WRONLY, 0)
		requireNoError(t, err)
		cut := bytes.LastIndexByte(version.text[:len(version.text)*4/5], '\n') + 1
		maxInterval := time.Millisecond << random.IntN(9)

		var hasExited atomic.Bool
		var writer sync.WaitGroup
		writer.Go(func() {
			for !hasExited.Load() {
				time.Sleep(time.Duration(random.Int64N(int64(maxInterval))))
				truncateErr := file.Truncate(int64(cut))
				time.Sleep(time.Duration(random.Int64N(int64(maxInterval))))
				if _, err := file.WriteAt(version.text[cut:], int64(cut)); err != nil || truncateErr != nil {
					t.Error(truncateErr, err)
				}
			}
		})
		output, err := r.newEmbedCommand(t).CombinedOutput()
		hasExited.Store(true)
		if writer.Wait(); err != nil {
			failureCount++
			assertFailureMessage(t, string(output), r.input)
		}
		requireNoError(t, file.Close())

		if output := runUntilExit(t, r.newEmbedCommand(t), 0); r.checksumRows(t) != version.checksum {
			t.Fatalf("run %d: the dataset does not have the rows of the final input:\n%s", i, output)
		}
	}
	t.Logf("%d runs refused the changing input", failureCount)
}
