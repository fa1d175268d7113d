// Command scale measures how the time and memory of embed, score and train grow with the
// corpus, and how much a refresh recomputes. It prints Markdown tables, and fails if a
// figure is past its bound.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/rolecast/rolecast/internal/encoder/encodertest"
)

// The limits. Start-up time is amortized over the larger corpus, so linear scaling gives a ratio
// of at most sizeRatio; the margin is for noise.
const (
	sizeRatio             = 10
	maxTimeRatio          = 1.15 * sizeRatio
	maxMemoryRatio        = 1.25
	maxRecomputedFraction = 0.05
	newTextDivisor        = 100
)

func main() {
	log.SetFlags(0)
	rolecast := flag.String("rolecast", "bin/rolecast", "the `program` to measure")
	work := flag.String("work", os.TempDir(), "`directory` with room for 1 GB of scratch files")
	sentences := flag.Int("sentences", 1_000_000, "`size` of the larger corpus; the smaller has a tenth")
	flag.Parse()
	if err := runBenchmark(*rolecast, *work, *sentences); err != nil {
		log.Fatal(err)
	}
}

func runBenchmark(rolecast, work string, sentences int) error {
	if err := os.MkdirAll(work, 0o777); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(work, "scale-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	encoder := filepath.Join(dir, "encoder")
	if err := encodertest.Write(encoder, encodertest.TinyConfig(), 1); err != nil {
		return err
	}

	// The first job warms the encoder's cache, and is not reported.
	var jobs []*job
	for i, size := range []int{100, sentences / sizeRatio, sentences} {
		j := &job{rolecast: rolecast, encoder: encoder, dir: filepath.Join(dir, fmt.Sprint(i)), sentences: size}
		if err := j.runStages(); err != nil {
			return err
		}
		jobs = append(jobs, j)
	}
	return errors.Join(compareSizes(jobs[1], jobs[2]), measureRefresh(jobs[2]))
}

func compareSizes(small, large *job) (violations error) {
	fmt.Printf("| stage | %d sentences | %d sentences | time | CPU time | peak memory |\n|---|--:|--:|--:|--:|--:|\n", small.sentences, large.sentences)
	for _, stage := range []string{"embed", "train", "score"} {
		a, b := small.costs[stage], large.costs[stage]
		time, memory := b.seconds/a.seconds, b.peakMB/a.peakMB
		fmt.Printf("| %s | %v | %v | %.1f × | %.1f × | %+.0f%% |\n", stage, a, b, time, b.cpuSeconds/a.cpuSeconds, 100*(memory-1))
		if time > maxTimeRatio || memory >= maxMemoryRatio {
			violations = errors.Join(violations, fmt.Errorf("%s grows by more than %.1f times in time or %.2f in memory", stage, maxTimeRatio, maxMemoryRatio))
		}
	}
	return violations
}

// measureRefresh adds new text twice, and scores it with the model that runStages trained.
func measureRefresh(j *job) (violations error) {
	fmt.Print("\n| 1% new text | stage | sentences recomputed | fraction | cost |\n|---|---|--:|--:|--:|\n")
	added, half := j.sentences/newTextDivisor, j.sentences/2
	appended, inserted := sentenceRange{j.sentences, added}, sentenceRange{j.sentences + added, added}
	for _, edit := range []struct {
		name   string
		ranges []sentenceRange
	}{
		{"appended", []sentenceRange{{0, j.sentences}, appended}},
		{"inserted in the middle", []sentenceRange{{0, half}, inserted, {half, j.sentences - half}, appended}},
	} {
		if err := writeCorpus(j.getCorpusPath(), edit.ranges...); err != nil {
			return err
		}
		for _, stage := range []string{"embed", "score"} {
			summary, err := j.runPipeline(stage)
			if err != nil {
				return err
			}
			fraction := float64(summary.Computed) / float64(j.sentences)
			fmt.Printf("| %s | %s | %d | %.2f%% | %v |\n", edit.name, stage, summary.Computed, 100*fraction, j.costs[stage])
			if fraction > maxRecomputedFraction || summary.Added-summary.Removed != added {
				violations = errors.Join(violations, fmt.Errorf("%s, %s: %v", edit.name, stage, summary))
			}
		}
	}
	return violations
}
