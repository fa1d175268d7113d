package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/rolecast/rolecast/internal/digest"
)

// A sample is the wall time and the peak resident memory of one process.
type sample struct{ Seconds, PeakMB float64 }

// computeMedian takes the median of each field separately.
func computeMedian(samples []sample) sample {
	var seconds, megabytes []float64
	for _, s := range samples {
		seconds, megabytes = append(seconds, s.Seconds), append(megabytes, s.PeakMB)
	}
	slices.Sort(seconds)
	slices.Sort(megabytes)
	low, high := (len(samples)-1)/2, len(samples)/2
	return sample{(seconds[low] + seconds[high]) / 2, (megabytes[low] + megabytes[high]) / 2}
}

func (s *suite) newRolecastCommand(args ...string) *exec.Cmd { return exec.Command(s.binary, args...) }

// newScriptCommand runs a baseline script offline, on the encoder that rolecast has downloaded.
func (s *suite) newScriptCommand(script string, args ...string) *exec.Cmd {
	cmd := exec.Command(s.python, append([]string{filepath.Join(s.baselinesDir, script)}, args...)...)
	cmd.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_PROGRESS_BARS=1", "TRANSFORMERS_VERBOSITY=error",
		// Without cached bytecode, Python would take seconds longer to start.
		"PYTHONDONTWRITEBYTECODE=",
		// By default PyTorch uses one hardware thread per core, and rolecast uses all.
		"OMP_NUM_THREADS="+cmp.Or(os.Getenv("OMP_NUM_THREADS"), strconv.Itoa(runtime.NumCPU())))
	return cmd
}

// hashScripts returns a digest that changes with any baseline script.
func (s *suite) hashScripts() (string, error) {
	paths, err := fs.Glob(os.DirFS(s.baselinesDir), "*.py")
	contents := make([][]byte, len(paths))
	for i := 0; i < len(paths) && err == nil; i++ {
		contents[i], err = os.ReadFile(filepath.Join(s.baselinesDir, paths[i]))
	}
	return digest.Compute(contents), err
}

// measureProcess runs cmd to completion, and also returns its standard output.
func measureProcess(cmd *exec.Cmd) (sample, []byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return sample{}, nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	timing := sample{time.Since(start).Seconds(), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
	if runtime.GOOS == "darwin" { // Maxrss is in bytes there, not kilobytes
		timing.PeakMB /= 1024
	}
	return timing, stdout.Bytes(), nil
}

// queryScript runs a baseline script, and decodes the JSON that it prints into result.
func (s *suite) queryScript(result any, script string, args ...string) error {
	_, stdout, err := measureProcess(s.newScriptCommand(script, args...))
	if err != nil {
		return err
	}
	return json.Unmarshal(stdout, result)
}

const samplesFile = "timings.json"

func (s *suite) loadSamples() error {
	data, err := os.ReadFile(s.workPath(samplesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(data, &s.samples)
}

func (s *suite) saveSample(key string, timing sample) error {
	s.samples[key] = append(s.samples[key], timing)
	data, err := json.MarshalIndent(s.samples, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(s.workPath(samplesFile), data, 0o666)
}
