package trainer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/evaluation"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/srl"
)

// maxLoadedGroups bounds how many row groups of vectors an evaluation holds in memory.
const maxLoadedGroups = 32

// Evaluate scores a model on a sentence dataset with gold frames: once with gold predicates,
// and once end-to-end, from the words alone.
func Evaluate(ctx context.Context, model *labeler.Bundle, backend network.Backend, gold *dataset.Dataset) (givenPredicates, endToEnd evaluation.Scores, err error) {
	return evaluate(ctx, model, backend, gold, nil)
}

// A LabelledSentence is a sentence with its gold frames, and with a model's frames in both settings of [Evaluate].
type LabelledSentence struct{ Gold, GivenPredicates, EndToEnd *srl.Sentence }

// LabelDataset calls visit for each sentence that [Evaluate] scores, in order.
func LabelDataset(ctx context.Context, model *labeler.Bundle, backend network.Backend, gold *dataset.Dataset, visit func(LabelledSentence)) error {
	return labelDataset(ctx, model, backend, gold, nil, visit)
}

// An embedder computes word vectors to use instead of a dataset's stored ones.
type embedder func(context.Context, []srl.Sentence) ([][]byte, error)

// evaluate is [Evaluate] with an optional embedder.
func evaluate(ctx context.Context, model *labeler.Bundle, backend network.Backend, gold *dataset.Dataset, embed embedder) (givenPredicates, endToEnd evaluation.Scores, err error) {
	var givenTally, endToEndTally evaluation.Accumulator
	err = labelDataset(ctx, model, backend, gold, embed, func(l LabelledSentence) {
		givenTally.Add(l.Gold, l.GivenPredicates)
		endToEndTally.Add(l.Gold, l.EndToEnd)
	})
	return givenTally.ComputeScores(), endToEndTally.ComputeScores(), err
}

func labelDataset(ctx context.Context, bundle *labeler.Bundle, backend network.Backend, gold *dataset.Dataset, embed embedder, visit func(LabelledSentence)) error {
	if err := bundle.Encoder.CheckCompatible(gold.Manifest.Encoder); err != nil {
		return fmt.Errorf("%s: %w", gold.Dir, err)
	}
	model, err := bundle.NewModel(gold.Manifest.Lang, backend)
	if err != nil {
		return err
	}
	defer model.Close()

	for groups := range slices.Chunk(gold.ListRowGroups(), maxLoadedGroups) {
		sentences, vectors, err := readGroups(ctx, gold, groups, embed)
		if err != nil {
			return err
		}
		given, endToEnd := slices.Clone(sentences), make([]srl.Sentence, len(sentences))
		for i := range endToEnd {
			endToEnd[i].Words = sentences[i].Words
		}
		if err := cmp.Or(model.Annotate(ctx, given, vectors, true), model.Annotate(ctx, endToEnd, vectors, false)); err != nil {
			return err
		}
		for i := range sentences {
			visit(LabelledSentence{&sentences[i], &given[i], &endToEnd[i]})
		}
	}
	return nil
}

func readGroups(ctx context.Context, d *dataset.Dataset, groups []dataset.RowGroup, embed embedder) (sentences []srl.Sentence, vectors [][]byte, err error) {
	for _, group := range groups {
		rows, err := d.ReadSentences(ctx, group, embed == nil)
		if err != nil {
			return nil, nil, err
		}
		for _, row := range rows {
			sentences, vectors = append(sentences, row.ToSentence()), append(vectors, row.Vectors)
		}
	}
	if embed != nil {
		vectors, err = embed(ctx, sentences)
	}
	return sentences, vectors, err
}
