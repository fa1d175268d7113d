package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/rolecast/rolecast/internal/digest"
)

// A candidate is one implementation in a benchmark.
type candidate struct {
	name string
	// newCommand returns the process that reads the path input and creates the path output.
	newCommand func(input, output string) (*exec.Cmd, error)
	// writesToStdout saves the standard output as the output. singleRun disables repeats for a slow candidate.
	writesToStdout, singleRun bool
}

// A benchmark compares candidates on one stage. The first is rolecast, and the second is the baseline with default settings.
type benchmark struct {
	name string
	// startupInput has one sentence, and measures the start-up time.
	input, startupInput string
	// cacheKey is what the baselines' saved timings depend on, besides the input and their code.
	cacheKey   any
	candidates []candidate
}

// A result holds a candidate's medians.
type result struct {
	name, output   string
	total, startup sample
	// itemCount is the number of words or predicates processed.
	itemCount float64
}

func (r result) grossRate() float64 { return r.itemCount / r.total.Seconds }

// netRate excludes the start-up time. It is NaN if the input is too small to measure beside that.
func (r result) netRate() float64 {
	if r.total.Seconds < 1.1*r.startup.Seconds {
		return math.NaN()
	}
	return r.itemCount / (r.total.Seconds - r.startup.Seconds)
}

// runCandidates interleaves the candidates' repeats, so that drift in the machine's speed affects
// them equally. If a candidate other than the first two fails, it is omitted from the results.
func (s *suite) runCandidates(b benchmark) (finished []result, err error) {
	scriptsDigest, err := s.hashScripts()
	if err != nil {
		return nil, err
	}
	results, keys, errs := make([]result, len(b.candidates)), make([]string, len(b.candidates)), make([]error, len(b.candidates))
	for i, c := range b.candidates {
		keys[i] = fmt.Sprintf("%s/%s/%.8s", b.name, c.name, digest.Compute(b.input, b.cacheKey, scriptsDigest, s.python, runtime.NumCPU()))
		if i == 0 || s.ignoreCache {
			delete(s.samples, keys[i]+"/startup")
			delete(s.samples, keys[i]+"/total")
		}
		if results[i] = (result{name: c.name, output: s.outputPath(keys[i] + "/total")}); len(s.samples[keys[i]+"/total"]) > 0 {
			results[i].name += " (saved timings)"
		}
	}
	for repeat := range s.repeatCount {
		for i, c := range b.candidates {
			if errs[i] != nil || c.singleRun && repeat > 0 {
				continue
			}
			if errs[i] = s.collectSample(c, keys[i]+"/startup", b.startupInput, repeat); errs[i] == nil {
				errs[i] = s.collectSample(c, keys[i]+"/total", b.input, repeat)
			}
			if errs[i] != nil && i < 2 {
				return nil, errs[i]
			}
		}
	}
	for i, r := range results {
		if errs[i] == nil {
			r.startup, r.total = computeMedian(s.samples[keys[i]+"/startup"]), computeMedian(s.samples[keys[i]+"/total"])
			finished = append(finished, r)
		}
	}
	s.errs = append(s.errs, errs...)
	return finished, nil
}

func (s *suite) outputPath(key string) string { return s.workPath("out", digest.Compute(key)) }

// collectSample times a candidate, unless the sample at sampleIndex is already saved under key.
func (s *suite) collectSample(c candidate, key, input string, sampleIndex int) error {
	if sampleIndex < len(s.samples[key]) {
		return nil
	}
	output := s.outputPath(key)
	if err := errors.Join(os.RemoveAll(output), os.MkdirAll(filepath.Dir(output), 0o777)); err != nil {
		return err
	}
	cmd, err := c.newCommand(input, output)
	if err != nil {
		return err
	}
	timing, stdout, err := measureProcess(cmd)
	if err == nil && c.writesToStdout {
		err = os.WriteFile(output, stdout, 0o666)
	}
	if err != nil {
		return err
	}
	log.Printf("%s: %.2f s", key, timing.Seconds)
	return s.saveSample(key, timing)
}

// reportResults prints a benchmark's table, and stores its results. itemCount is the default for results without one.
func (s *suite) reportResults(name, title, unit string, itemCount float64, results []result) {
	fmt.Printf("\n### %s\n\n| | seconds | %s/s | ratio | net %[2]s/s | net ratio | peak MB |\n|---|--:|--:|--:|--:|--:|--:|\n", title, unit)
	for i := range results {
		results[i].itemCount = cmp.Or(results[i].itemCount, itemCount)
		r, rolecast := results[i], results[0]
		fmt.Printf("| %s | %.1f | %.0f | %.2f | %.0f | %.2f | %.0f |\n",
			r.name, r.total.Seconds, r.grossRate(), rolecast.grossRate()/r.grossRate(), r.netRate(), rolecast.netRate()/r.netRate(), r.total.PeakMB)
	}
	s.results[name] = results
}
