// Package datasettest writes small datasets for tests, with no pipeline or model.
package datasettest

import (
	"slices"
	"testing"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/digest"

	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/schemas"
)

// shardRowCount gives a shard one full row group and one partial one.
const shardRowCount = 100

// PublishSentences publishes rows, which must not be empty, as a sentence dataset.
func PublishSentences(t testing.TB, dir string, spec encoder.Spec, rows []schemas.SentenceRow) *dataset.Dataset {
	t.Helper()
	m := &dataset.Manifest{Kind: dataset.Sentences, Lang: rows[0].Lang, Encoder: spec}
	for chunk := range slices.Chunk(rows, shardRowCount) {
		shard, err := dataset.WriteSentences(t.Context(), dir, digest.Compute(spec, chunk), chunk)
		requireNoError(t, err)
		m.Shards = append(m.Shards, shard)
	}
	return publishAndOpen(t, dir, m)
}

// PublishParallelCorpus publishes the two sides of a parallel corpus as dir/LANG, and returns the first.
func PublishParallelCorpus(t testing.TB, dir string, spec encoder.Spec, first, second []schemas.SentenceRow) *dataset.Dataset {
	t.Helper()
	a := PublishSentences(t, storage.Join(dir, first[0].Lang), spec, first)
	b := PublishSentences(t, storage.Join(dir, second[0].Lang), spec, second)
	a.Manifest.Translation = &dataset.Pin{Dir: "../" + b.Manifest.Lang, Digest: b.Manifest.Digest}
	b.Manifest.Translation = &dataset.Pin{Dir: "../" + a.Manifest.Lang, Digest: a.Manifest.Digest}
	publishAndOpen(t, b.Dir, b.Manifest)
	return publishAndOpen(t, a.Dir, a.Manifest)
}

// PublishFrames publishes a frame dataset with a row for each of the sentences, as if the
// model with this digest and these roles had scored them.
func PublishFrames(t testing.TB, dir string, sentences *dataset.Dataset, model string, roles []string, rows []schemas.FrameRow) *dataset.Dataset {
	t.Helper()
	input := sentences.Manifest
	m := &dataset.Manifest{Kind: dataset.Frames, Lang: input.Lang, Encoder: input.Encoder, Model: model, Roles: roles, Scoring: &dataset.Scoring{}}
	for _, source := range input.Shards {
		chunk := rows[:source.Sentences]
		rows = rows[source.Sentences:]
		shard, err := dataset.WriteFrames(t.Context(), dir, digest.Compute(source.Key, model, chunk), source, chunk)
		requireNoError(t, err)
		m.Shards = append(m.Shards, shard)
	}
	reference, err := storage.Rel(dir, sentences.Dir)
	requireNoError(t, err)
	m.Sentences = &dataset.Pin{Dir: reference, Digest: input.Digest}
	return publishAndOpen(t, dir, m)
}

func publishAndOpen(t testing.TB, dir string, m *dataset.Manifest) *dataset.Dataset {
	t.Helper()
	m.Finalize()
	requireNoError(t, dataset.PublishVersion(t.Context(), dir, m))
	d, err := dataset.Open(t.Context(), dir)
	requireNoError(t, err)
	return d
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
