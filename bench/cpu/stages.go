package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/srl"
	"github.com/rolecast/rolecast/trainer"
)

// newBaseline returns the candidate that runs a stage of stages.py on an engine.
func (s *suite) newBaseline(name, stage, engine string, flags ...string) candidate {
	return candidate{name: name, newCommand: func(input, output string) (*exec.Cmd, error) {
		args := []string{stage, engine, input, output, "--model", s.modelDir(), "--onnx-path", s.onnxPath()}
		return s.newScriptCommand("stages.py", append(args, flags...)...), nil
	}}
}

// listLabelerCandidates returns rolecast and the baselines for a stage that does not run the encoder.
func (s *suite) listLabelerCandidates(rolecast candidate, stage string, flags ...string) []candidate {
	return []candidate{rolecast, s.newBaseline("default settings: fp32, packed", stage, "fp32", flags...), s.newBaseline("tuned: bf16, dense", stage, "bf16", flags...)}
}

// newGermanBenchmark returns a benchmark, without candidates, on the text that embed and label read.
func (s *suite) newGermanBenchmark(ctx context.Context, name string, cacheKey any) (benchmark, input, error) {
	if err := s.measureFidelity(ctx); err != nil {
		return benchmark{}, input{}, err
	}
	startup, err := s.sampleCorpus(ctx, europarl, 1)
	if err != nil {
		return benchmark{}, input{}, err
	}
	in, err := s.sampleCorpus(ctx, europarl, s.scaleCount(embedSentences))
	return benchmark{name: name, input: in.path, startupInput: startup.path, cacheKey: cacheKey}, in, err
}

func (s *suite) benchmarkEmbed(ctx context.Context) error {
	b, in, err := s.newGermanBenchmark(ctx, "embed", s.modelConfig.Encoder)
	if err != nil {
		return err
	}
	b.candidates = []candidate{{name: "rolecast", newCommand: func(input, output string) (*exec.Cmd, error) {
		return s.newRolecastCommand(s.buildEmbedArgs("de", input, output)...), nil
	}}}
	for _, e := range engines {
		c := s.newBaseline(s.describeEngine(e), "embed", e.name)
		c.singleRun = !s.fidelities[e.name].isAcceptable()
		b.candidates = append(b.candidates, c)
	}
	beam := s.newBaseline("default settings: Beam RunInference, fp32", "embed_on_beam", "fp32")
	beam.singleRun = true
	b.candidates = append(b.candidates, beam)
	results, err := s.runCandidates(b)
	if err != nil {
		return err
	}
	wordCount, _ := in.countWordsAndPredicates()
	s.reportResults(b.name, fmt.Sprintf("embed: %.0f words of German", wordCount), "words", wordCount, results)
	fmt.Println("\nBeam, and engines below the fidelity threshold, are timed once.")
	return s.reportFidelity()
}

// paperRecipe is one epoch of the labeler of Cai and Lapata (2020) at its published size.
const paperRecipe = `sources: [{lang: en, train: unused}]
model: {architecture: biaffine, sentence_layers: 0, argument_layers: 3, hidden: 400, head: 300}
training: {epochs: 1, batch_words: %d}
`

// writePaperRecipe saves paperRecipe with the batch size of -recipe, and returns it with defaults applied.
func (s *suite) writePaperRecipe(ctx context.Context, path string) (*config.Recipe, error) {
	recipe, err := config.Read(ctx, s.recipePath)
	if err != nil {
		return nil, err
	}
	if err := storage.WriteFile(ctx, path, fmt.Appendf(nil, paperRecipe, recipe.Training.BatchWords)); err != nil {
		return nil, err
	}
	return config.Read(ctx, path)
}

func (s *suite) benchmarkTrain(ctx context.Context) error {
	recipePath := s.workPath("paper.yaml")
	recipe, err := s.writePaperRecipe(ctx, recipePath)
	if err != nil {
		return err
	}
	_, startupDir, err := s.embedSample(ctx, ewt, 1)
	if err != nil {
		return err
	}
	in, dir, err := s.embedSample(ctx, ewt, s.scaleCount(trainSentences))
	if err != nil {
		return err
	}
	rolecast := candidate{name: "rolecast", newCommand: func(input, output string) (*exec.Cmd, error) {
		link := workspace.Workspace(output).TrainDir("en")
		if err := os.MkdirAll(filepath.Dir(link), 0o777); err != nil {
			return nil, err
		}
		return s.newRolecastCommand("train", recipePath, "--work", output, "--device", "cpu"), os.Symlink(input, link)
	}}
	networkJSON, _ := json.Marshal(recipe.Model) // plain data always encodes
	batchWords := recipe.Training.BatchWords
	results, err := s.runCandidates(benchmark{
		name: "train", input: dir, startupInput: startupDir, cacheKey: []any{recipe.Model, batchWords, s.modelConfig.Encoder.Width},
		candidates: s.listLabelerCandidates(rolecast, "train", "--network", string(networkJSON), "--batch-words", strconv.Itoa(batchWords)),
	})
	if err != nil {
		return err
	}
	epochs, err := trainer.ReadEpochs(ctx, workspace.Workspace(results[0].output).RoundModelDir(0))
	if err != nil {
		return err
	}
	results[0].itemCount = float64(epochs[0].Step) * in.computePredicatesPerStep(batchWords)
	_, predicateCount := in.countWordsAndPredicates()
	title := fmt.Sprintf("train the paper's labeler: an epoch of %.0f English predicates, %d words a step", predicateCount, batchWords)
	s.reportResults("train", title, "predicates", predicateCount, results)
	return nil
}

func (s *suite) benchmarkScore(ctx context.Context) error {
	_, startupDir, err := s.embedSample(ctx, europarl, 1)
	if err != nil {
		return err
	}
	_, dir, err := s.embedSample(ctx, europarl, s.scaleCount(scoreSentences))
	if err != nil {
		return err
	}
	rolecast := candidate{name: "rolecast", newCommand: func(input, output string) (*exec.Cmd, error) {
		return s.newRolecastCommand("score", "--device", "cpu", "--model", s.modelDir(), "--rules", workspace.Workspace(s.runDir).RulesFile(), "-o", output, input), nil
	}}
	results, err := s.runCandidates(benchmark{
		name: "score", input: dir, startupInput: startupDir, cacheKey: s.modelConfig.Digest, candidates: s.listLabelerCandidates(rolecast, "score"),
	})
	if err != nil {
		return err
	}
	manifest, err := dataset.ReadManifest(ctx, results[0].output)
	if err != nil {
		return err
	}
	s.reportResults("score", fmt.Sprintf("score: %d German predicates", manifest.Counts.Predicates), "predicates", float64(manifest.Counts.Predicates), results)
	return s.checkAgreement(results, true)
}

func (s *suite) benchmarkLabel(ctx context.Context) error {
	b, _, err := s.newGermanBenchmark(ctx, "label", s.modelConfig.Digest)
	if err != nil {
		return err
	}
	b.candidates = []candidate{{name: "rolecast", writesToStdout: true, newCommand: func(input, _ string) (*exec.Cmd, error) {
		return s.newRolecastCommand("label", "--device", "cpu", "--model", s.modelDir(), "--lang", "de", "--format", "jsonl", input), nil
	}}}
	for _, e := range engines {
		if s.fidelities[e.name].isAcceptable() {
			b.candidates = append(b.candidates, s.newBaseline(s.describeEngine(e), "label", e.name))
		}
	}
	results, err := s.runCandidates(b)
	if err != nil {
		return err
	}
	predicateCount := 0
	err = readSentences(results[0].output, corpus.Params{Format: corpus.JSONL}, func(sentence srl.Sentence) bool {
		predicateCount += len(sentence.Frames)
		return true
	})
	if err != nil {
		return err
	}
	s.reportResults(b.name, fmt.Sprintf("label: %d German predicates", predicateCount), "predicates", float64(predicateCount), results)
	// The baselines apply no rules, so arguments are expected to differ if the model does.
	err = s.checkAgreement(results, s.modelConfig.RulesWeight == 0)

	fmt.Print("\n### label one sentence, from process start\n\n| | seconds | ratio | peak MB |\n|---|--:|--:|--:|\n")
	for _, r := range results {
		fmt.Printf("| %s | %.2f | %.1f | %.0f |\n", r.name, r.startup.Seconds, r.startup.Seconds/results[0].startup.Seconds, r.startup.PeakMB)
	}
	return err
}
