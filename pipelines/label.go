package pipelines

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/transforms"
)

// LabelParams configures [Label].
type LabelParams struct {
	Job
	Corpus
	// Model is a model directory.
	Model string
	// GoldPredicates labels the predicates that the corpus marks instead of predicting them.
	GoldPredicates bool
	// Encoder and Precision are as in rolecast.Options.
	Encoder   string
	Precision encoder.Precision
	Device    devices.Device
}

// Label creates or refreshes a dataset with one row for each argument in a corpus.
func Label(ctx context.Context, p LabelParams) (_ *Summary, err error) {
	if p.Device, err = p.validate(ctx, p.Device); err != nil {
		return nil, err
	}
	if err := p.resolve(ctx, p.Dir); err != nil {
		return nil, err
	}
	if p.TranslationLang != "" {
		return nil, errors.New("label does not support a parallel corpus")
	}
	model, err := labeler.ReadInfo(ctx, p.Model, p.Lang)
	if err != nil {
		return nil, err
	}
	o := &output{dir: p.Dir, manifest: &dataset.Manifest{
		Kind: dataset.Arguments, Lang: p.Lang, Encoder: model.Encoder, Model: model.Digest, Roles: model.Roles,
	}}
	return p.runPipeline(ctx, pipeline{
		name: "label", outputs: []*output{o}, device: p.Device,
		planShards:     func(ctx context.Context, onStaged func(transforms.Task)) error { return p.planShards(ctx, o, onStaged) },
		buildTransform: func(ctx context.Context) (transform, error) { return p.buildTransform(ctx, model) },
	})
}

func (p LabelParams) planShards(ctx context.Context, o *output, onStaged func(transforms.Task)) error {
	if err := p.planCorpus(ctx, p.Corpus, currentVersions.buildLabelSettings(o.manifest.Model, p), []*output{o}, onStaged); err != nil {
		return err
	}
	// A reused shard passed this check in the run that computed it.
	hasGold := slices.ContainsFunc(o.shards, func(shard *plannedShard) bool { return shard.reused || shard.Annotated > 0 })
	if p.GoldPredicates && !hasGold && o.shards[0].Sentences > 0 {
		return newNoGoldError(p.Inputs[0])
	}
	return nil
}

func (p LabelParams) buildTransform(ctx context.Context, model labeler.Info) (transform, error) {
	// Check the encoder and precision here, before any remote worker is billed.
	spec, err := labeler.ResolveEncoder(ctx, model.Encoder, labeler.EncoderOverrides{Name: p.Encoder, Precision: p.Precision}, p.Device)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Model, err)
	}
	params := transforms.LabelParams{ModelDigest: model.Digest, Lang: p.Lang, Precision: p.Precision, Device: p.Device, GoldPredicates: p.GoldPredicates}
	if params.Model, err = p.Runner.StageDir(ctx, p.Model, labeler.ListModelFiles); err != nil {
		return nil, err
	}
	if params.Encoder, err = p.Runner.StageDir(ctx, spec.Name, encoder.FetchFiles); err != nil {
		return nil, err
	}
	return func(s beam.Scope, tasks beam.PCollection) { transforms.Label(s, params, tasks) }, nil
}

func newNoGoldError(path string) error {
	return fmt.Errorf("%s marks no gold predicates: use --predicates predicted", path)
}
