package pipelines

import (
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/transforms"
)

// EmbedParams configures [Embed].
type EmbedParams struct {
	Job
	Corpus
	// Encoder comes from [encoder.Resolve], or from the model that will read the shards.
	Encoder encoder.Spec
	Device  devices.Device
}

// Embed creates or refreshes the sentence dataset of a corpus. A parallel corpus gives two, with
// aligned rows, in Dir/Lang and Dir/TranslationLang.
func Embed(ctx context.Context, p EmbedParams) (_ *Summary, err error) {
	if p.Device, err = p.validate(ctx, p.Device); err != nil {
		return nil, err
	}
	if err := p.resolve(ctx, p.Dir); err != nil {
		return nil, err
	}
	var outputs []*output
	for _, lang := range p.listLangs() {
		outputs = append(outputs, &output{dir: p.Dir, manifest: &dataset.Manifest{Kind: dataset.Sentences, Lang: lang, Encoder: p.Encoder}})
	}
	if len(outputs) == 2 {
		if _, err := dataset.ReadManifest(ctx, p.Dir); err == nil {
			return nil, fmt.Errorf("%s is a monolingual dataset: write the parallel corpus to another directory", p.Dir)
		}
		if existed, _ := storage.Exists(ctx, p.Dir); !existed {
			// Remove succeeds only if a failed run left the new directory empty.
			defer func() { _ = storage.Remove(ctx, p.Dir) }()
		}
		for _, o := range outputs {
			o.dir = storage.Join(p.Dir, o.manifest.Lang)
		}
	}
	return p.runPipeline(ctx, pipeline{
		name: "embed", outputs: outputs, device: p.Device, buildTransform: p.buildTransform,
		planShards: func(ctx context.Context, onStaged func(transforms.Task)) error {
			return p.planCorpus(ctx, p.Corpus, currentVersions.buildEmbedSettings(p.Encoder), outputs, onStaged)
		},
	})
}

func (p EmbedParams) buildTransform(ctx context.Context) (_ transform, err error) {
	params := transforms.EmbedParams{Encoder: p.Encoder, Device: p.Device}
	// Remote workers may have no access to Hugging Face.
	if params.Encoder.Name, err = p.Runner.StageDir(ctx, p.Encoder.Name, encoder.FetchFiles); err != nil {
		return nil, err
	}
	if params.Encoder.Tuned, err = p.Runner.StageFile(ctx, p.Encoder.Tuned); err != nil {
		return nil, err
	}
	return func(s beam.Scope, tasks beam.PCollection) { transforms.Embed(s, params, tasks) }, nil
}
