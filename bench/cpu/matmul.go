package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/workspace"
)

// reportMatMulUtilization prints the fraction of the machine's peak matrix multiplication rate that
// each stage reaches. It counts only multiplications by weights, and excludes padding.
func (s *suite) reportMatMulUtilization(ctx context.Context) error {
	if err := s.checkStageResults(); err != nil {
		return err
	}
	german, err := s.sampleCorpus(ctx, europarl, s.scaleCount(embedSentences))
	if err != nil {
		return err
	}
	var measured struct {
		PeakRates    map[string]float64
		SubwordCount float64
	}
	if err := s.queryScript(&measured, "matmul.py", s.modelDir(), german.path); err != nil {
		return err
	}
	trainOps, err := s.countTrainOps(ctx)
	if err != nil {
		return err
	}
	scoreOps, err := s.countScoreOps(ctx)
	if err != nil {
		return err
	}
	// A BERT layer has 12·width² weights, and each costs a multiplication and an addition.
	spec := s.modelConfig.Encoder
	width := spec.Width / len(spec.Layers)
	wordCount, _ := german.countWordsAndPredicates()
	embedOps := float64(2*12*width*width*slices.Max(spec.Layers)) * measured.SubwordCount / wordCount
	trainDType := "fp32"
	if cpu.X86.HasAVX512BF16 {
		trainDType = "bf16"
	}

	fmt.Printf("\n### matrix multiplication rate\n\nThe best of PyTorch, NumPy and ONNX Runtime on square matrices of 2048, in billions of operations a second: "+
		"fp32 %.0f, bf16 %.0f, int8 %.0f.\n\n| stage | type | billion operations/s, net | fraction of peak |\n|---|---|--:|--:|\n",
		measured.PeakRates["fp32"]/1e9, measured.PeakRates["bf16"]/1e9, measured.PeakRates["int8"]/1e9)
	for _, stage := range []struct {
		name, dtype string
		opsPerItem  float64
	}{{"embed", "int8", embedOps}, {"train", trainDType, trainOps}, {"score", "int8", scoreOps}} {
		rate := stage.opsPerItem * s.results[stage.name][0].netRate()
		fmt.Printf("| %s | %s | %.0f | %.0f%% |\n", stage.name, stage.dtype, rate/1e9, 100*rate/measured.PeakRates[stage.dtype])
	}
	return nil
}

// countTrainOps returns the operations per predicate. The backward pass costs twice the forward pass.
func (s *suite) countTrainOps(ctx context.Context) (float64, error) {
	in, err := s.sampleCorpus(ctx, ewt, s.scaleCount(trainSentences))
	if err != nil {
		return 0, err
	}
	var counts rowCounts
	for _, sentence := range in.sentences {
		counts.addSentence(len(sentence.Words), len(sentence.Frames))
	}
	forwardOps, err := counts.countForwardOps(ctx, workspace.Workspace(s.results["train"][0].output).RoundModelDir(0))
	return 3 * forwardOps, err
}

// countScoreOps returns the operations per predicate.
func (s *suite) countScoreOps(ctx context.Context) (float64, error) {
	scored, err := dataset.Open(ctx, s.results["score"][0].output)
	if err != nil {
		return 0, err
	}
	var counts rowCounts
	for _, group := range scored.ListRowGroups() {
		sentences, err := scored.ReadSentences(ctx, group, false)
		if err != nil {
			return 0, err
		}
		rows, err := scored.ReadFrames(ctx, group)
		if err != nil {
			return 0, err
		}
		for i, row := range rows {
			counts.addSentence(len(sentences[i].Words), len(row.Frames))
		}
	}
	return counts.countForwardOps(ctx, s.modelDir())
}

// rowCounts are the numbers of input rows of the labeler's three kinds of layer.
type rowCounts struct{ words, frames, frameWords int }

func (c *rowCounts) addSentence(wordCount, frameCount int) {
	*c = rowCounts{c.words + wordCount, c.frames + frameCount, c.frameWords + wordCount*frameCount}
}

// These match the weights that the network applies once per frame, and once per word of each
// frame. It applies the others once per word.
var (
	perFramePattern     = regexp.MustCompile(`/(predicate|self)$|^sense/|^role/(biaffine|prior)$`)
	perFrameWordPattern = regexp.MustCompile(`^argument/.*/(input|state)$|^role/(word|head|decoder)$`)
)

// countForwardOps returns the operations per predicate in the forward pass of the model in modelDir.
func (c rowCounts) countForwardOps(ctx context.Context, modelDir string) (float64, error) {
	model, err := labeler.Load(ctx, modelDir)
	if err != nil {
		return 0, err
	}
	total := 0
	for name, weight := range model.Weights {
		rowCount := c.words
		if perFramePattern.MatchString(name) {
			rowCount = c.frames
		} else if perFrameWordPattern.MatchString(name) {
			rowCount = c.frameWords
		}
		total += 2 * rowCount * weight.Size()
	}
	return float64(total) / float64(c.frames), nil
}
