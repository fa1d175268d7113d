package pipelines

import (
	"slices"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/packing"
	"github.com/rolecast/rolecast/schemas"
)

// This file has every value that goes into a shard's cache key. The values are hashed as JSON,
// so a change to their order or shape recomputes every stored dataset.

// codeVersions has the versions of the code that computes shards.
type codeVersions struct{ export, labeler, parser, window int }

var currentVersions = codeVersions{export: encoder.ExportVersion, labeler: labeler.Version, parser: corpus.ParserVersion, window: packing.WindowVersion}

// addExportVersion omits version 1, which the keys of the first release lack.
func (v codeVersions) addExportVersion(settings any) any {
	if v.export == 1 {
		return settings
	}
	return []any{settings, v.export}
}

// buildEmbedSettings returns what determines a chunk's vectors, which excludes the weights' paths.
func (v codeVersions) buildEmbedSettings(spec encoder.Spec) any {
	spec.Name, spec.Tuned = "", ""
	return v.addExportVersion(spec)
}

// buildLabelSettings returns what determines a chunk's arguments.
func (v codeVersions) buildLabelSettings(modelDigest string, p LabelParams) any {
	return v.addExportVersion([]any{modelDigest, p.GoldPredicates, v.labeler, p.Precision, p.Device})
}

// addWindowVersion extends the settings of an argument shard with a sentence that may be read in
// windows. Other shards keep their keys.
func (v codeVersions) addWindowVersion(settings any, kind dataset.Kind, records []schemas.Record) any {
	isLong := func(r schemas.Record) bool { return len(r.Words)*len(r.Words) > packing.MaxFrameTokens }
	if kind == dataset.Arguments && slices.ContainsFunc(records, isLong) {
		return []any{settings, "window", v.window}
	}
	return settings
}

// computeChunkKey returns the key of the sentence or argument shard that is computed from chunk.
func computeChunkKey(chunk dataset.Chunk, m *dataset.Manifest, settings any) string {
	return chunk.ComputeKey([]any{m.Kind, m.Lang, settings})
}

// computeFrameKey returns the key of the frame shard that is computed from a sentence shard.
// translationKey is empty unless roles are projected.
func (v codeVersions) computeFrameKey(sentenceKey, translationKey string, m *dataset.Manifest, device devices.Device) string {
	key := digest.Compute(schemas.Format, dataset.Frames, sentenceKey, m.Model, m.Scoring, v.labeler, device)
	if translationKey == "" {
		return key
	}
	return digest.Compute(key, translationKey)
}

// computeReadingDigest returns [dataset.Source.Reading]. If it changes, the corpus is parsed again,
// and the chunks that keep their keys reuse their shards. versions is from [codeVersions.listReadingVersions].
func (c Corpus) computeReadingDigest(settings, versions any) string {
	return digest.Compute(schemas.Format, settings, c.listLangs(), c.Format, len(c.Words), len(c.Translations), c.Limit, c.MaxRejects, versions)
}

// listReadingVersions returns the versions that can change the key of a chunk of an unchanged file.
// The release alone is not enough, since it is "(devel)" in a build without a VCS stamp.
func (v codeVersions) listReadingVersions() any {
	return []any{dataset.GetBuildVersion(), v.parser, v.window}
}
