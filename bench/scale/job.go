package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/pipelines"
	"github.com/rolecast/rolecast/trainer"
)

// One epoch reads every sentence once.
const (
	batchWords = 8192
	recipeText = `
sources: [{lang: en, train: unused}]
model: {projection: 16, hidden: 8, head: 16}
training: {epochs: 1, batch_words: %d, learning_rate: 0.05}
`
)

// A job runs embed, train and score on one corpus.
type job struct {
	rolecast, encoder, dir string
	sentences              int
	// costs has the cost of each stage's latest run.
	costs map[string]cost
}

// A cost is the resource usage of one process.
type cost struct{ seconds, cpuSeconds, peakMB float64 }

func (c cost) String() string { return fmt.Sprintf("%.1f s, %.0f MB", c.seconds, c.peakMB) }

func (j *job) getWorkspace() workspace.Workspace { return workspace.Workspace(j.dir) }
func (j *job) getCorpusPath() string             { return filepath.Join(j.dir, "corpus.jsonl") }

func (j *job) runStages() error {
	j.costs = map[string]cost{}
	if err := os.Mkdir(j.dir, 0o777); err != nil {
		return err
	}
	if err := writeCorpus(j.getCorpusPath(), sentenceRange{0, j.sentences}); err != nil {
		return err
	}
	if _, err := j.measureCommand("rules", "compile", "--lang=en", "--style=blind", "--valpal=demo/valpal", "-o", j.getWorkspace().RulesFile()); err != nil {
		return err
	}
	sentences, err := j.runPipeline("embed")
	if err != nil {
		return err
	}
	if err := j.runTraining(sentences.Counts.Words); err != nil {
		return err
	}
	frames, err := j.runPipeline("score")
	if err == nil {
		log.Printf("%d sentences: the model finds %d predicates where there are %d", j.sentences, frames.Counts.Predicates, sentences.Counts.Predicates)
	}
	return err
}

func (j *job) runTraining(words int) error {
	name := filepath.Join(j.dir, "recipe.yaml")
	if err := os.WriteFile(name, fmt.Appendf(nil, recipeText, batchWords), 0o666); err != nil {
		return err
	}
	if _, err := j.measureCommand("train", name, "--work", j.dir, "--device=cpu"); err != nil {
		return err
	}
	epochs, err := trainer.ReadEpochs(context.Background(), j.getWorkspace().RoundModelDir(0))
	if err == nil && epochs[0].Step*batchWords < words {
		err = fmt.Errorf("%d steps can't have read %d words", epochs[0].Step, words)
	}
	return err
}

func (j *job) runPipeline(stage string) (summary *pipelines.Summary, err error) {
	sentences := j.getWorkspace().TrainDir("en")
	args := []string{"--lang=en", "--encoder", j.encoder, "-o", sentences, j.getCorpusPath()}
	if stage == "score" {
		args = []string{"--model", j.getWorkspace().ModelDir(), "--rules", j.getWorkspace().RulesFile(), "-o", j.getWorkspace().ModelFramesDir(), sentences}
	}
	out, err := j.measureCommand(stage, append(args, "--device=cpu", "--json")...)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(out, &summary)
	return summary, err
}

// measureCommand runs a subcommand, records its cost, and returns its standard output.
func (j *job) measureCommand(stage string, args ...string) ([]byte, error) {
	cmd := exec.Command(j.rolecast, append([]string{stage}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	started := time.Now()
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	state := cmd.ProcessState
	j.costs[stage] = cost{
		time.Since(started).Seconds(), (state.UserTime() + state.SystemTime()).Seconds(),
		float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024,
	}
	return out, nil
}
