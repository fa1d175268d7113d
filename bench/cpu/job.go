package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/workspace"
)

// checkStageResults returns an error unless the benchmarks that job and matrix derive from have results.
func (s *suite) checkStageResults() error {
	if s.results["embed"] == nil || s.results["train"] == nil || s.results["score"] == nil {
		return errors.New("the embed, train and score benchmarks must succeed first")
	}
	return nil
}

// reportJob compares the run's duration with the default baseline's on the same corpora, extrapolated from its net rates.
func (s *suite) reportJob(ctx context.Context) error {
	if s.jobDuration == 0 {
		fmt.Print("\nThe job benchmark is skipped: pass the run's duration with -job-time.\n")
		return nil
	}
	recipe, err := config.Read(ctx, s.recipePath)
	if err := errors.Join(err, s.checkStageResults()); err != nil {
		return err
	}
	trainSample, err := s.sampleCorpus(ctx, ewt, s.scaleCount(trainSentences))
	readCounts := func(dir string) dataset.Counts {
		manifest, readErr := dataset.ReadManifest(ctx, dir)
		if readErr == nil {
			return manifest.Counts
		} else if !errors.Is(readErr, fs.ErrNotExist) { // dev sets and target text are optional
			err = errors.Join(err, readErr)
		}
		return dataset.Counts{}
	}
	work := workspace.Workspace(s.runDir)
	targetDev := readCounts(work.TargetDevDir())
	embedded, trained, scored := float64(targetDev.Words+readCounts(work.ScoredTextDir(recipe)).Words), 0.0, float64(targetDev.Predicates)
	for _, source := range recipe.Sources {
		train, dev := readCounts(work.TrainDir(source.Lang)), readCounts(work.DevDir(source.Lang))
		embedded += float64(train.Words + dev.Words)
		trained += float64(s.baselineEpochs*train.Predicates) * source.Fraction
		scored += float64(s.baselineEpochs * dev.Predicates)
	}
	for round := 1; round <= recipe.EM.Rounds; round++ {
		scored += float64(readCounts(work.FramesDir(round)).Predicates)
		trained += float64(recipe.EM.Steps) * trainSample.computePredicatesPerStep(recipe.Training.BatchWords)
	}
	if err != nil {
		return err
	}

	fmt.Print("\n### raw corpora to a German model\n\n| | work | minutes |\n|---|--:|--:|\n")
	var baselineMinutes float64
	for _, stage := range []struct {
		name, unit string
		itemCount  float64
	}{{"embed", "words", embedded}, {"train", "predicates", trained}, {"score", "predicates", scored}} {
		minutes := stage.itemCount / s.results[stage.name][1].netRate() / 60
		fmt.Printf("| baseline %s, extrapolated | %.0f %s | %.1f |\n", stage.name, stage.itemCount, stage.unit, minutes)
		baselineMinutes += minutes
	}
	fmt.Printf("| baseline total, extrapolated | | %.1f |\n| rolecast, measured | | %.1f |\n\n", baselineMinutes, s.jobDuration.Minutes())
	fmt.Printf("The ratio is %.1f. The baseline has default settings, and is extrapolated from its net rates above, assuming %d epochs of the paper's labeler. "+
		"It was not run to completion, so its dev F1 is unknown. Its scoring rate is for rolecast's model.\n", baselineMinutes/s.jobDuration.Minutes(), s.baselineEpochs)
	return nil
}
