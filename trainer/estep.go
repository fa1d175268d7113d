package trainer

import (
	"context"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/tensors"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/rules"
)

// An estep applies the rules to one batch's predictions during training, as `score` does to a dataset's.
type estep struct {
	matcher *rules.Matcher
	kind    rules.EStep
	w       float64
	// counts covers the frames of this process only.
	counts dataset.Counts
}

// newEStep returns an error if the rules cover almost no predicate in the loader's first shuffle buffer.
func (j Job) newEStep(ctx context.Context, ruleFile []byte, roles []string, loader *dataLoader) (*estep, error) {
	set, err := rules.Parse(ruleFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.Work.RulesFile(), err)
	}
	examples, err := loader.readBuffer(ctx)
	if err != nil {
		return nil, err
	}
	matcher := set.NewMatcher(roles)
	var counts dataset.Counts
	for _, e := range examples {
		for _, f := range e.frames {
			if counts.Predicates++; matcher.HasRules(e.sentence, f.predicate) {
				counts.Covered++
			}
		}
	}
	return &estep{matcher: matcher, kind: j.EM.EStep, w: j.EM.W}, j.checkCoverage(counts)
}

// roleProbabilities names the output of the E-step's graph.
const roleProbabilities = "role_probabilities"

// applyEStep returns batch with its targets set to the rules' posteriors under the current weights.
func (e *stepExecutor) applyEStep(batch microBatch) (microBatch, error) {
	inputs, err := e.newLabelerInputs(batch)
	if err != nil {
		return batch, err
	}
	outputs, err := e.estepGraph.Run(e.getWeights(), inputs)
	if err != nil {
		return batch, err
	}
	defer network.FreeTensors(outputs)

	// The loader's examples may be shared with the step's other micro-batch.
	batch.examples = slices.Clone(batch.examples)
	for _, s := range batch.Sentences {
		batch.examples[s.ItemIndex].frames = slices.Clone(batch.examples[s.ItemIndex].frames)
	}
	roleCount, estep := outputs[roleProbabilities].Shape().Dim(1), e.cross.estep
	return batch, tensors.ConstFlatData(outputs[roleProbabilities], func(packed []float32) {
		for _, f := range batch.Frames {
			example := batch.examples[f.Sentence.ItemIndex]
			posterior := estep.matcher.ComputePosterior(example.sentence, labeler.UnpackPrediction(packed, roleCount, f, 0, f.WordCount), estep.kind, estep.w)
			if estep.counts.Predicates++; posterior.Changed {
				estep.counts.Changed++
			}
			example.frames[f.Index] = frameTarget{predicate: f.Predicate, sense: noSense, weight: posterior.Weight, fillRoles: func(wordIndex int, row []float32) {
				copy(row, posterior.Targets[wordIndex*roleCount:])
			}}
		}
	})
}
