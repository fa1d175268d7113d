package transforms

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/schemas"
)

func init() {
	register.DoFn2x2[context.Context, Task, Task, error](&writeShardFn[EmbedParams]{})
}

// EmbedParams configures [Embed].
type EmbedParams struct {
	Encoder encoder.Spec
	Device  devices.Device
}

// Embed takes a PCollection<Task> whose chunks are staged, and writes a sentence shard for
// each task.
func Embed(s beam.Scope, params EmbedParams, tasks beam.PCollection) {
	writeShards(s.Scope("rolecast.Embed"), params, params.Device, tasks)
}

func (p EmbedParams) openWriter(ctx context.Context) (shardWriter, error) {
	model, err := encoder.Open(ctx, p.Encoder, p.Device)
	return sentenceWriter{model}, err
}

type sentenceWriter struct{ *encoder.Encoder }

func (w sentenceWriter) writeShard(ctx context.Context, task Task) (dataset.Shard, error) {
	records, err := dataset.ReadChunk(ctx, task.Dir, task.Key)
	if err != nil {
		return dataset.Shard{}, err
	}
	sentences := make([][]string, len(records))
	for i := range records {
		sentences[i] = records[i].Words
	}
	vectors, err := w.Embed(ctx, sentences)
	if err != nil {
		return dataset.Shard{}, err
	}
	rows := make([]schemas.SentenceRow, len(records))
	for i := range records {
		rows[i] = schemas.SentenceRow{Record: records[i], Vectors: vectors[i]}
	}
	return dataset.WriteSentences(ctx, task.Dir, task.Key, rows)
}
