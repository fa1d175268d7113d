package main

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rolecast/rolecast/internal/workflow"
)

// A killTarget is a command that a test interrupts.
type killTarget struct {
	name     string
	command  func(work string) *exec.Cmd
	exitCode int
	// duration is that of an uninterrupted run, and killCount counts the SIGKILLs that hit.
	duration  time.Duration
	killCount int
}

func (s *killTarget) runToCompletion(t *testing.T, work string) {
	started := time.Now()
	if runUntilExit(t, s.command(work), s.exitCode); s.duration == 0 {
		s.duration = time.Since(started)
	}
}

// signalAtRandomTime runs the command and sends signal, unless it has exited by then.
func (s *killTarget) signalAtRandomTime(t *testing.T, work string, random *rand.Rand, signal syscall.Signal) {
	var output bytes.Buffer
	cmd := s.command(work)
	cmd.Stderr = &output
	requireNoError(t, cmd.Start())
	timer := time.AfterFunc(time.Duration(random.Float64()*float64(s.duration)), func() { _ = cmd.Process.Signal(signal) })
	defer timer.Stop()
	err := cmd.Wait()
	switch code := cmd.ProcessState.ExitCode(); {
	case code == s.exitCode:
	case code != -1 && (code != workflow.ExitStopped || signal != syscall.SIGTERM):
		t.Fatalf("%s: %v\n%s", s.name, err, &output)
	case signal == syscall.SIGKILL:
		s.killCount++
	}
}

// testKills runs each stage as its own command, so that the kills are spread over all of them.
func (f *faultFixture) testKills(t *testing.T) {
	train := func(work string) *exec.Cmd {
		return f.newCommand(t, "rolecast", "train", "recipe.yaml", "--work", work)
	}
	targets := []*killTarget{
		{name: "embed", command: func(work string) *exec.Cmd { return f.newRunCommand(t, work, "--until", "embed") }},
		{name: "train source", command: train, exitCode: workflow.ExitNeedFrames},
		{name: "score", command: func(work string) *exec.Cmd {
			return f.newCommand(t, "rolecast", "score", "--model", work+"/rounds/source", "--rules", work+"/rules", "-o", work+"/frames/em-1", work+"/sentences/target-text")
		}},
		{name: "train em-1", command: train},
	}
	timingDir := t.TempDir()
	for _, s := range targets {
		s.runToCompletion(t, timingDir)
	}
	random := rand.New(rand.NewPCG(1, 0))
	for kills := 0; kills < selectCount(1, 50); {
		work := t.TempDir()
		kills = 0
		for _, s := range targets {
			// Training is too short for a periodic checkpoint, so only SIGTERM saves one.
			if strings.HasPrefix(s.name, "train") {
				s.signalAtRandomTime(t, work, random, syscall.SIGTERM)
			}
			for range 2 {
				s.signalAtRandomTime(t, work, random, syscall.SIGKILL)
			}
			s.runToCompletion(t, work)
			kills += s.killCount
		}
		if output := runUntilExit(t, f.newRunCommand(t, work), workflow.ExitDone); strings.Contains(output, "computed") || strings.Contains(output, "epoch") {
			t.Errorf("the final run recomputed a stage:\n%s", output)
		}
		f.assertMatchesReference(t, work)
	}
	for _, s := range targets {
		t.Logf("%s: %d kills", s.name, s.killCount)
	}
}

// testKilledRefusal kills a run whose model fails the regression check, and then a rollback.
func (f *faultFixture) testKilledRefusal(t *testing.T) {
	data := filepath.Join(t.TempDir(), "data")
	requireNoError(t, os.CopyFS(data, os.DirFS(filepath.Join(f.dir, "data"))))
	swapped := strings.NewReplacer("ARG0", "ARG1", "ARG1", "ARG0").Replace(string(readStoredFile(t, data, "en-train.conllu")))
	requireNoError(t, os.WriteFile(filepath.Join(data, "en-train.conllu"), []byte(swapped), 0o666))
	run := &killTarget{name: "run", command: func(work string) *exec.Cmd { return f.newRunCommand(t, work, "--data", data) }, exitCode: workflow.ExitRefused, duration: f.duration * 2 / 3}
	rollback := &killTarget{name: "rollback", command: func(work string) *exec.Cmd { return f.newCommand(t, "rolecast", "rollback", work, "1") }, duration: f.duration / 15}

	selectModelFiles := func(checksums map[string]string) map[string]string {
		maps.DeleteFunc(checksums, func(name, _ string) bool { return !strings.HasPrefix(name, "/model/") && name != "/results.json" })
		return checksums
	}
	expected, random := selectModelFiles(maps.Clone(f.expectedChecksums)), rand.New(rand.NewPCG(2, 0))
	for run.killCount < selectCount(1, 10) {
		work := f.copyWorkDir(t, f.referenceDir)
		for _, s := range []*killTarget{run, rollback} {
			for range selectCount(1, 3) {
				s.signalAtRandomTime(t, work, random, syscall.SIGKILL)
				if actual := selectModelFiles(checksumOutputs(t, work)); !maps.Equal(actual, expected) {
					t.Fatalf("after a killed %s, the model files are\n%v\nexpected\n%v", s.name, actual, expected)
				}
			}
			s.runToCompletion(t, work)
		}
		f.assertMatchesReference(t, work)
	}
	t.Logf("run: %d kills; rollback: %d", run.killCount, rollback.killCount)
}
