package trainer

import (
	"context"
	"fmt"
	"slices"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/packing"
	"github.com/rolecast/rolecast/internal/model/projection"
	"github.com/rolecast/rolecast/srl"
)

// A predicateAligner finds the predicates of a parallel corpus that translate each other. It uses
// a frozen copy of the initial model, so a row group gives the same examples whenever it is read.
type predicateAligner struct {
	runtime           *labeler.Runtime
	text, translation *dataset.Dataset
	// predicateCount counts the text's predicates that this process has read, and alignedCount those that it kept.
	predicateCount, alignedCount int
}

func openPredicateAligner(ctx context.Context, model *labeler.Bundle, text, translation *dataset.Dataset, device devices.Device) (a *predicateAligner, err error) {
	if err := model.Encoder.CheckCompatible(text.Manifest.Encoder); err != nil {
		return nil, fmt.Errorf("%s: %w", text.Dir, err)
	}
	_, textOffsets := model.GetDecoder(text.Manifest.Lang)
	if _, offsets := model.GetDecoder(translation.Manifest.Lang); offsets != textOffsets {
		return nil, fmt.Errorf("cannot learn from a translation in %s, for which the model has other labels", translation.Manifest.Lang)
	}
	frozen := *model
	if frozen.Weights, err = cloneWeights(model.Weights); err != nil {
		return nil, err
	}
	a = &predicateAligner{text: text, translation: translation}
	a.runtime, err = frozen.OpenRuntime(ctx, device, encoder.Auto)
	return a, err
}

func (a *predicateAligner) close() { a.runtime.Close() }

// newReader reads each sentence of the text with its translation. The examples have one frame,
// with no role targets, for each aligned predicate.
func (a *predicateAligner) newReader() exampleReader {
	return exampleReader{dataset: a.text, readGroup: a.readGroup, sizeFactor: 2}
}

func (a *predicateAligner) readGroup(ctx context.Context, group dataset.RowGroup) (examples []example, err error) {
	targets, err := readInputs(ctx, a.text, group)
	if err != nil {
		return nil, err
	}
	sources, err := readInputs(ctx, a.translation, group)
	if err != nil {
		return nil, err
	}
	model := a.runtime.GetModel(a.text.Manifest.Lang)
	targetFrames, err := predictBestFrames(ctx, model, targets)
	if err != nil {
		return nil, err
	}
	sourceFrames, err := predictBestFrames(ctx, a.runtime.GetModel(a.translation.Manifest.Lang), sources)
	if err != nil {
		return nil, err
	}
	for i := range targets {
		target, source := newUnlabelledExample(targets[i]), newUnlabelledExample(sources[i])
		alignment := projection.AlignWords(target.vectors, source.vectors, model.Encoder.Width)
		// A pair cannot be split into windows, so its cost is bounded by limiting its frames.
		maxFrames := packing.MaxFrameTokens / max(target.wordCount, source.wordCount)
		for _, f := range targetFrames[i] {
			index := slices.IndexFunc(sourceFrames[i], func(s srl.Frame) bool { return s.Predicate == alignment[f.Predicate] })
			if index >= 0 && !isFreeTranslation(sourceFrames[i][index], f) && len(target.frames) < maxFrames {
				target.frames = append(target.frames, frameTarget{predicate: f.Predicate})
				source.frames = append(source.frames, frameTarget{predicate: alignment[f.Predicate]})
			}
		}
		a.predicateCount, a.alignedCount = a.predicateCount+len(targetFrames[i]), a.alignedCount+len(target.frames)
		if target.translation = &source; target.frames != nil {
			examples = append(examples, target)
		}
	}
	return examples, nil
}

func readInputs(ctx context.Context, d *dataset.Dataset, group dataset.RowGroup) (inputs []labeler.Input, err error) {
	rows, err := d.ReadSentences(ctx, group, true)
	for _, row := range rows {
		inputs = append(inputs, labeler.Input{Sentence: new(row.ToSentence()), Vectors: row.Vectors})
	}
	return inputs, err
}

// predictBestFrames returns each input's frames with the most probable role for every word, without rules.
func predictBestFrames(ctx context.Context, model *labeler.Model, inputs []labeler.Input) ([][]srl.Frame, error) {
	frames := make([][]srl.Frame, len(inputs))
	return frames, model.PredictEach(ctx, inputs, func(i int, predictions []srl.Prediction) {
		for _, prediction := range predictions {
			frames[i] = append(frames[i], prediction.DecodeFrame(model.Roles))
		}
	})
}

func newUnlabelledExample(input labeler.Input) example {
	return example{wordCount: len(input.Sentence.Words), vectors: input.Vectors, sentence: input.Sentence}
}

// isFreeTranslation reports whether source has at least two distinct roles and target has none of them.
func isFreeTranslation(source, target srl.Frame) bool {
	roles := map[string]bool{}
	for _, a := range source.Arguments {
		roles[a.Role] = true
	}
	return len(roles) >= 2 && !slices.ContainsFunc(target.Arguments, func(a srl.Argument) bool { return roles[a.Role] })
}
