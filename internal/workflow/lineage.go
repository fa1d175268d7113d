package workflow

import (
	"context"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/model/labeler"
)

// A lineage is the chain of models and frames in a work directory that were each made from the
// previous one. It excludes the stale outputs of an earlier recipe or of a replaced model.
type lineage struct {
	models []namedModel
	// frames has the frames of each round of EM, and then those of a fixed model.
	frames []*dataset.Dataset
	// isFinished is set if WORK/model has the last model's weights.
	isFinished bool
}

type namedModel struct {
	name, dir string
	*labeler.ModelConfig
}

func (l *lineage) getLastModel() namedModel { return l.models[len(l.models)-1] }

// traceLineage follows the recipe's steps until an output is missing, corrupt or stale.
func (r run) traceLineage(ctx context.Context) (*lineage, error) {
	l := new(lineage)
	if err := r.fillLineage(ctx, l); err != nil && !artifact.IsMissingOrCorrupt(err) {
		return nil, err
	}
	return l, nil
}

func (r run) fillLineage(ctx context.Context, l *lineage) (err error) {
	var model *labeler.ModelConfig // the output of the most recent model step
	for _, step := range r.expandSteps() {
		if step.isFrames {
			frames, err := dataset.Open(ctx, step.Output)
			if err != nil || frames.Manifest.Model != model.Digest {
				return err
			}
			l.frames = append(l.frames, frames)
		}
		if step.newTask == nil {
			continue
		}
		if model, err = labeler.ReadConfig(ctx, step.Output); err != nil {
			return err
		}
		switch {
		case step.Output == r.Work.ModelDir():
			if l.isFinished = model.WeightsFile == l.getLastModel().WeightsFile; !l.isFinished {
				return nil
			} else if model.RulesWeight == 0 {
				continue
			}
		// The first model may come from --from, which the stored recipe lacks, and a fixed model
		// stays valid when its text changes. A model whose inputs are gone is assumed valid too.
		case len(l.models) > 0 && !r.Refresh.FixedModel:
			if key, err := step.CacheKey(ctx); !isInputUnavailable(err) && (err != nil || !key.isCurrent()) {
				return err
			}
		}
		l.models = append(l.models, namedModel{step.Name, step.Output, model})
	}
	return nil
}
