package pipelines

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/transforms"
)

// ScoreParams configures [Score].
type ScoreParams struct {
	Job
	// Sentences is a sentence dataset, Model a model directory and Rules a rules file.
	Sentences, Model, Rules string
	// EStep defaults to [rules.Exact]. W is the reward for satisfying a rule: the larger it is,
	// the more the rules override the model, and 0 disables them.
	EStep rules.EStep
	W     float64
	// Projection, from 0 to 1, is the interpolation weight of the predictions for the other side
	// of a parallel corpus. It is applied before the rules.
	Projection float64
	// GoldPredicates scores the predicates that the corpus marks instead of predicting them.
	GoldPredicates bool
	Device         devices.Device
}

// Score runs the E-step: it creates or refreshes the frame dataset of a sentence dataset's
// current version.
func Score(ctx context.Context, p ScoreParams) (_ *Summary, err error) {
	if !(p.W >= 0) || math.IsInf(p.W, 0) {
		return nil, fmt.Errorf("w must be finite and non-negative, got %v", p.W)
	}
	if !(p.Projection >= 0 && p.Projection <= 1) {
		return nil, fmt.Errorf("projection must be from 0 to 1, got %v", p.Projection)
	}
	if p.Device, err = p.validate(ctx, p.Device, p.Sentences); err != nil {
		return nil, err
	}
	sentences, err := dataset.Open(ctx, p.Sentences)
	if err != nil {
		return nil, err
	}
	input := sentences.Manifest
	model, err := labeler.ReadInfo(ctx, p.Model, input.Lang)
	if err != nil {
		return nil, err
	}
	if input.Kind != dataset.Sentences {
		return nil, fmt.Errorf("%s holds %s: score needs a sentence dataset from embed", p.Sentences, input.Kind)
	}
	if err := model.Encoder.CheckCompatible(input.Encoder); err != nil {
		return nil, fmt.Errorf("the model in %s cannot read %s: %w", p.Model, p.Sentences, err)
	}
	if p.GoldPredicates && input.Counts.Annotated == 0 && input.Counts.Sentences > 0 {
		return nil, newNoGoldError(p.Sentences)
	}
	params := transforms.ScoreParams{
		Sentences: dataset.Pin{Dir: p.Sentences, Digest: input.Digest}, ModelDigest: model.Digest, Device: p.Device,
		Scoring: dataset.Scoring{EStep: string(cmp.Or(p.EStep, rules.Exact)), W: p.W, GoldPredicates: p.GoldPredicates, Projection: p.Projection},
	}
	rulesData, err := rules.ReadFile(ctx, p.Rules)
	if err != nil {
		return nil, err
	}
	// The workers verify this checksum against the bytes that they parse.
	params.Scoring.Rules = fmt.Sprintf("%x", sha256.Sum256(rulesData))
	o := &output{dir: p.Dir, manifest: &dataset.Manifest{
		Kind: dataset.Frames, Lang: input.Lang, Encoder: input.Encoder, Model: model.Digest, Roles: model.Roles, Scoring: &params.Scoring,
	}}
	return p.runPipeline(ctx, pipeline{
		name: "score", outputs: []*output{o}, device: p.Device,
		planShards:     func(ctx context.Context, _ func(transforms.Task)) error { return p.planShards(ctx, o, sentences) },
		buildTransform: func(ctx context.Context) (transform, error) { return p.buildTransform(ctx, params) },
	})
}

// planShards plans one frame shard for each sentence shard.
func (p ScoreParams) planShards(ctx context.Context, o *output, sentences *dataset.Dataset) error {
	input := sentences.Manifest
	translationShards := make([]dataset.Shard, len(input.Shards))
	if p.Projection > 0 {
		translation, err := sentences.OpenTranslation(ctx)
		if err != nil {
			return fmt.Errorf("cannot project roles: %w", err)
		}
		translationShards = translation.Manifest.Shards
	}
	shards := make([]dataset.Shard, len(input.Shards))
	for i, shard := range input.Shards {
		shards[i].Key = currentVersions.computeFrameKey(shard.Key, translationShards[i].Key, o.manifest, p.Device)
		shards[i].Sentences, shards[i].Words = shard.Sentences, shard.Words
	}
	if !p.PlanOnly || o.lastPublished != nil { // otherwise o.dir may not exist
		relativeDir, err := storage.Rel(o.dir, p.Sentences)
		if err != nil {
			return err
		}
		o.manifest.Sentences = &dataset.Pin{Dir: relativeDir, Digest: input.Digest}
	}
	if o.lastPublished != nil {
		// If the same sentence dataset has shrunk, embed has already checked that.
		o.shrinkRequested = o.lastPublished.Sentences.Dir == o.manifest.Sentences.Dir && input.Counts.Sentences > 0
	}
	if o.previous != nil {
		if o.previous.Sentences.Digest == input.Digest {
			o.retainedCount = input.Counts.Sentences
		} else {
			o.loadPreviousIDs(ctx)
			forEachID(ctx, sentences, o.recordSentence)
		}
	}
	return o.setShards(ctx, shards)
}

func (p ScoreParams) buildTransform(ctx context.Context, params transforms.ScoreParams) (_ transform, err error) {
	if params.Model, err = p.Runner.StageDir(ctx, p.Model, labeler.ListModelFiles); err != nil {
		return nil, err
	}
	if params.Rules, err = p.Runner.StageFile(ctx, p.Rules); err != nil {
		return nil, err
	}
	return func(s beam.Scope, tasks beam.PCollection) { transforms.Score(s, params, tasks) }, nil
}
