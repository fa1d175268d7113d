package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/storage/storagetest"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/srl"
)

// benchmarkCommands times rolecast's other commands once each, and embed on atypical inputs.
func (s *suite) benchmarkCommands(ctx context.Context) error {
	tempDir := s.workPath("commands")
	if err := os.RemoveAll(tempDir); err != nil {
		return err
	}
	defer os.RemoveAll(tempDir)
	// `run` would modify the original if any step were out of date.
	work := workspace.Workspace(filepath.Join(tempDir, "run"))
	if err := os.CopyFS(string(work), os.DirFS(s.runDir)); err != nil {
		return err
	}
	small, smallErr := s.sampleCorpus(ctx, ewt, 10)
	largePath, largeErr := s.findCorpus(ewt)
	_, smallDataset, datasetErr := s.embedSample(ctx, europarl, 1)
	if err := errors.Join(smallErr, largeErr, datasetErr); err != nil {
		return err
	}
	compileArgs := []string{"rules", "compile", "--valpal", filepath.Join(s.dataDir, "valpal"), "--data", s.dataDir, "--lang", "de", "-o", filepath.Join(tempDir, "rules")}
	runArgs := []string{"run", s.recipePath, "--data", s.dataDir, "--work", string(work), "--device", "cpu"}

	fmt.Print("\n### other commands, timed once\n\n| command | input | seconds | words/s | peak MB |\n|---|---|--:|--:|--:|\n")
	s.timeCommand(ctx, "rules compile", "German, the paper's style", 0, append(compileArgs, "--style", "paper")...)
	s.timeCommand(ctx, "rules compile", "German, with the lexicons", 0, compileArgs...)
	s.timeCommand(ctx, "eval", "10 sentences", 0, "eval", small.path, small.path)
	s.timeCommand(ctx, "eval", "the English training set", 0, "eval", largePath, largePath)
	s.timeCommand(ctx, "inspect", "1 sentence", 0, "inspect", smallDataset)
	s.timeCommand(ctx, "inspect", "the English training set", 0, "inspect", work.TrainDir("en"))
	s.timeCommand(ctx, "inspect --verify", "the English training set", 0, "inspect", "--verify", work.TrainDir("en"))
	s.timeCommand(ctx, "run", "a copy of a finished work directory", 0, runArgs...)
	s.timeCommand(ctx, "run", "nothing to do", 0, runArgs...)
	return s.benchmarkAtypicalInputs(ctx, tempDir)
}

func (s *suite) benchmarkAtypicalInputs(ctx context.Context, tempDir string) error {
	const sentenceCount = 400
	german, germanErr := s.sampleCorpus(ctx, europarl, s.scaleCount(sentenceCount))
	zh, chineseErr := s.sampleCorpus(ctx, chinese, s.scaleCount(sentenceCount))
	warmup, warmupErr := s.sampleCorpus(ctx, europarl, 1)
	if err := errors.Join(germanErr, chineseErr, warmupErr); err != nil {
		return err
	}
	var germanWords []string
	for _, sentence := range german.sentences {
		germanWords = append(germanWords, sentence.Words...)
	}
	timeEmbed := func(title string, in input, outputDir string) {
		wordCount, _ := in.countWordsAndPredicates()
		s.timeCommand(ctx, "embed", fmt.Sprintf("%s, %.0f words", title, wordCount), wordCount, s.buildEmbedArgs(in.lang, in.path, outputDir)...)
	}
	timeEmbed("German", german, filepath.Join(tempDir, "de"))
	for _, length := range []int{4, 800} {
		dir := filepath.Join(tempDir, fmt.Sprint("length-", length))
		resplit := input{lang: "de", path: dir + ".jsonl"}
		for words := range slices.Chunk(germanWords, length) {
			resplit.sentences = append(resplit.sentences, srl.Sentence{Words: words})
		}
		if err := resplit.writeFile(ctx); err != nil {
			return err
		}
		timeEmbed(fmt.Sprintf("German split into sentences of %d", length), resplit, dir)
	}
	timeEmbed("Chinese", zh, filepath.Join(tempDir, "zh"))

	buildXLMRArgs := func(in input) []string {
		return []string{"embed", "--device", "cpu", "--encoder", encoder.XLMR, "--lang", "de", "-o", filepath.Join(tempDir, filepath.Base(in.path)), in.path}
	}
	if _, _, err := measureProcess(s.newRolecastCommand(buildXLMRArgs(warmup)...)); err != nil { // the first use converts the weights
		return err
	}
	s.timeCommand(ctx, "embed", fmt.Sprintf("German with XLM-R's last four layers, %d words", len(germanWords)), float64(len(germanWords)), buildXLMRArgs(german)...)

	bucket, err := startFakeBucket(tempDir)
	if err == nil {
		timeEmbed("German to gs:// on a loopback fake", german, bucket+"/de")
	}
	return err
}

// commandTimeout stops a command that is recomputing something that should have been cached.
const commandTimeout = 45 * time.Second

// timeCommand runs rolecast with args, and prints one table row. A wordCount of 0 omits the rate.
func (s *suite) timeCommand(ctx context.Context, command, description string, wordCount float64, args ...string) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.binary, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it stops its child processes
	timing, _, err := measureProcess(cmd)
	if err != nil {
		fmt.Printf("| `%s` | %s | failed | | |\n", command, description)
		s.errs = append(s.errs, err)
		return
	}
	rate := ""
	if wordCount > 0 {
		rate = fmt.Sprintf("%.0f", wordCount/timing.Seconds)
	}
	fmt.Printf("| `%s` | %s | %.2f | %s | %.0f |\n", command, description, timing.Seconds, rate, timing.PeakMB)
}

// startFakeBucket starts a fake Cloud Storage server, and points all later child processes at it.
func startFakeBucket(tempDir string) (bucket string, err error) {
	t := &stubTB{tempDir: tempDir}
	var group sync.WaitGroup
	group.Go(func() { bucket = storagetest.NewBucket(t) }) // Fatal exits this goroutine
	group.Wait()
	return bucket, t.err
}

// stubTB implements the part of testing.TB that storagetest uses.
type stubTB struct {
	testing.TB
	tempDir string
	err     error
}

func (t *stubTB) Helper()         {}
func (t *stubTB) TempDir() string { return t.tempDir }

func (t *stubTB) Fatal(args ...any) {
	t.err = errors.New(fmt.Sprint(args...))
	runtime.Goexit()
}

func (t *stubTB) Setenv(key, value string) {
	if err := os.Setenv(key, value); err != nil {
		t.Fatal(err)
	}
}
