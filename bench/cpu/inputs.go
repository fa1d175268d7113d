package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/model/packing"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/srl"
)

// A corpusSpec locates a corpus in the data directory.
type corpusSpec struct {
	pattern string
	params  corpus.Params
	// stride selects every nth sentence, to sample a corpus that is sorted by genre.
	stride int
}

var (
	europarl = corpusSpec{"europarl/europarl.de-en.de*", corpus.Params{Lang: "de", Format: corpus.Lines}, 1}
	ewt      = corpusSpec{"up-1.0/UP_English-EWT/en_ewt-up-train.conllu*", corpus.Params{Lang: "en"}, 7}
	chinese  = corpusSpec{"up-1.0/UP_Chinese/zh-up-dev.conllu*", corpus.Params{Lang: "zh"}, 1}
)

// Input sizes at -scale 1. The default baseline spends longer on each than on starting up.
const (
	embedSentences = 800
	trainSentences = 800
	scoreSentences = 2400
)

func (s *suite) scaleCount(sentenceCount int) int { return max(int(s.scale*float64(sentenceCount)), 2) }

func (s *suite) findCorpus(spec corpusSpec) (string, error) {
	paths, _ := filepath.Glob(filepath.Join(s.dataDir, spec.pattern))
	if len(paths) == 0 {
		return "", fmt.Errorf("%s has no %s: pass the data directory with -data", s.dataDir, spec.pattern)
	}
	return paths[0], nil
}

// readSentences reads a file until visit returns false.
func readSentences(path string, params corpus.Params, visit func(srl.Sentence) bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for sentence, err := range corpus.Read(file, path, params) {
		if err != nil || !visit(sentence) {
			return err
		}
	}
	return nil
}

// An input is a tokenised sample of a corpus, saved at path.
type input struct {
	sentences  []srl.Sentence
	lang, path string
}

// sampleCorpus saves up to sentenceCount sentences. It skips duplicates, which only rolecast would embed once.
func (s *suite) sampleCorpus(ctx context.Context, spec corpusSpec, sentenceCount int) (input, error) {
	in := input{lang: spec.params.Lang, path: s.workPath("inputs", fmt.Sprintf("%s-%d.jsonl", spec.params.Lang, sentenceCount))}
	path, err := s.findCorpus(spec)
	if err != nil {
		return in, err
	}
	seen := map[string]bool{}
	err = readSentences(path, spec.params, func(sentence srl.Sentence) bool {
		text := strings.Join(sentence.Words, " ")
		if !seen[text] && len(seen)%spec.stride == 0 {
			in.sentences = append(in.sentences, srl.Sentence{Words: sentence.Words, Frames: sentence.Frames, Annotated: sentence.Annotated})
		}
		seen[text] = true
		return len(in.sentences) < sentenceCount
	})
	if err != nil {
		return in, err
	}
	return in, in.writeFile(ctx)
}

// writeFile saves the sentences as JSON lines, which every candidate can read.
func (in input) writeFile(ctx context.Context) error {
	var data bytes.Buffer
	writer := corpus.NewWriter(&data, corpus.OutputFormat(corpus.JSONL))
	for _, sentence := range in.sentences {
		if err := writer.Write(sentence); err != nil {
			return fmt.Errorf("%s: %w", in.path, err)
		}
	}
	if err := writer.Flush(); err != nil {
		return err
	}
	return storage.WriteFile(ctx, in.path, data.Bytes())
}

func (in input) countWordsAndPredicates() (wordCount, predicateCount float64) {
	for _, s := range in.sentences {
		wordCount, predicateCount = wordCount+float64(len(s.Words)), predicateCount+float64(len(s.Frames))
	}
	return wordCount, predicateCount
}

// computePredicatesPerStep returns the mean number of predicates in a training step. A rate cannot
// be computed from epochs, because the trainer only estimates the steps in one pass.
func (in input) computePredicatesPerStep(batchWords int) float64 {
	const microBatchesPerStep = 2
	items := make([]packing.Item, len(in.sentences))
	for i, s := range in.sentences {
		items[i] = packing.Item{WordCount: len(s.Words), Predicates: s.PredicateIndices()}
	}
	_, predicateCount := in.countWordsAndPredicates()
	return predicateCount * microBatchesPerStep / float64(len(packing.Pack(items, batchWords/microBatchesPerStep)))
}

// embedSample is sampleCorpus, and also returns the directory of the embedded sample, which is reused if it exists.
func (s *suite) embedSample(ctx context.Context, spec corpusSpec, sentenceCount int) (in input, dir string, err error) {
	if in, err = s.sampleCorpus(ctx, spec, sentenceCount); err != nil {
		return in, "", err
	}
	dir = strings.TrimSuffix(in.path, ".jsonl")
	_, _, err = measureProcess(s.newRolecastCommand(s.buildEmbedArgs(in.lang, in.path, dir)...))
	return in, dir, err
}

// buildEmbedArgs returns the arguments that embed a file with the model's encoder.
func (s *suite) buildEmbedArgs(lang, path, outputDir string) []string {
	args := []string{"embed", "--device", "cpu", "--encoder", s.modelConfig.Encoder.Name, "--lang", lang, "-o", outputDir, path}
	for _, layer := range s.modelConfig.Encoder.Layers {
		args = append(args, "--layers", strconv.Itoa(layer))
	}
	return args
}
