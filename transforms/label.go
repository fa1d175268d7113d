package transforms

import (
	"context"
	"errors"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/rolecast/rolecast"
	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/schemas"
	"github.com/rolecast/rolecast/srl"
)

func init() {
	register.DoFn2x2[context.Context, Task, Task, error](&writeShardFn[LabelParams]{})
}

// LabelParams configures [Label].
type LabelParams struct {
	// Model, Encoder, Precision and Device are as in [rolecast.Options].
	Model, Encoder string
	Precision      encoder.Precision
	Device         devices.Device
	// Lang is the language code of the sentences.
	Lang string
	// ModelDigest is the digest in the shard keys. Loading any other model is an error.
	ModelDigest string
	// GoldPredicates labels the predicates that the input marks instead of predicting them.
	GoldPredicates bool
}

// Label takes a PCollection<Task> whose chunks are staged, and writes a shard with one row per
// argument for each task.
func Label(s beam.Scope, params LabelParams, tasks beam.PCollection) {
	writeShards(s.Scope("rolecast.Label"), params, params.Device, tasks)
}

func (p LabelParams) openWriter(ctx context.Context) (shardWriter, error) {
	labeler, err := rolecast.Open(ctx, rolecast.Options{Model: p.Model, Encoder: p.Encoder, Precision: p.Precision.String(), Device: p.Device.String()})
	if err != nil {
		return nil, err
	}
	if labeler.ModelDigest() != p.ModelDigest {
		return nil, errors.Join(newChangedError(p.Model), labeler.Close())
	}
	return argumentWriter{labeler, p.Lang, p.GoldPredicates}, nil
}

type argumentWriter struct {
	*rolecast.Labeler
	lang           string
	goldPredicates bool
}

func (w argumentWriter) writeShard(ctx context.Context, task Task) (dataset.Shard, error) {
	records, err := dataset.ReadChunk(ctx, task.Dir, task.Key)
	if err != nil {
		return dataset.Shard{}, err
	}
	sentences := make([]srl.Sentence, len(records))
	for i := range records {
		sentences[i] = records[i].ToSentence()
	}
	if err := w.LabelSentences(ctx, w.lang, sentences, w.goldPredicates); err != nil {
		return dataset.Shard{}, err
	}
	var rows []schemas.ArgumentRow
	counts := dataset.Counts{Sentences: len(sentences)}
	for i := range sentences {
		rows = append(rows, w.buildRows(records[i].ID, &sentences[i])...)
		counts.Words += len(sentences[i].Words)
		counts.Predicates += len(sentences[i].Frames)
	}
	counts.Arguments = len(rows)
	return dataset.WriteArguments(ctx, task.Dir, task.Key, counts, rows)
}

// buildRows returns one row for each argument of a labelled sentence.
func (w argumentWriter) buildRows(id string, s *srl.Sentence) []schemas.ArgumentRow {
	text := s.Text
	if s.Spans == nil { // s.Text is empty, or the words cannot be located in it
		text = strings.Join(s.Words, " ")
	}
	spans := schemas.LocateWords(s.Words, text)
	var rows []schemas.ArgumentRow
	for _, f := range s.Frames {
		row := schemas.ArgumentRow{
			ID: id, SentID: s.ID, Text: text,
			Predicate: s.Words[f.Predicate], PredicateIndex: f.Predicate, Lemma: w.FindLemma(w.lang, s, f.Predicate), Sense: f.Sense,
		}
		for _, a := range f.Arguments {
			row.Role, row.Probability = a.Role, a.Probability
			row.Word, row.WordIndex, row.Phrase = s.Words[a.Word], a.Word, corpus.ExtractPhrase(s, f, a.Word)
			row.WordStart, row.WordEnd = spans[a.Word].Start, spans[a.Word].End
			rows = append(rows, row)
		}
	}
	return rows
}
