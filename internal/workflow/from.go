package workflow

import (
	"context"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/trainer"
)

// inferFromSources returns the value of [trainer.Job.FromSources]. The first release recorded no
// sources in a model, so they are inferred from work directories. It returns nil if they are unknown.
func (r run) inferFromSources(ctx context.Context) (map[string]string, error) {
	if r.From == "" {
		return nil, nil
	}
	base, err := labeler.ReadConfig(ctx, r.From)
	if err != nil || base.Sources != nil {
		return nil, err
	}
	if isCurrent, err := r.isFromCopyCurrent(ctx); isCurrent {
		return r.ComputeCorpusDigests(ctx)
	} else if err != nil && !artifact.IsMissingOrCorrupt(err) {
		return nil, err
	}
	sources, err := traceSources(ctx, r.From, base)
	if artifact.IsMissingOrCorrupt(err) {
		return nil, nil
	}
	return sources, err
}

// isFromCopyCurrent reports whether rounds/source is a copy of the From model, and every run
// that recorded that copy had the current sources.
func (r run) isFromCopyCurrent(ctx context.Context) (isCurrent bool, err error) {
	copyJob := r.Job
	if copyJob.FromSources, err = r.ComputeCorpusDigests(ctx); err != nil {
		return false, err
	}
	if isCopy, err := isSourceModelCurrent(ctx, copyJob); !isCopy {
		return false, err
	}
	configName := storage.Join(layout.RoundModelDir(0), labeler.ConfigFile)
	encodedConfig, err := storage.ReadFile(ctx, r.Work.Join(configName))
	if err != nil {
		return false, err
	}
	checksum := fmt.Sprintf("%x", sha256.Sum256(encodedConfig))
	j, err := readJournal(ctx, r.Work)
	if err != nil {
		return false, err
	}
	for _, s := range j.runs {
		if s.Snapshot != nil && s.Snapshot.Files[configName] == checksum && s.Snapshot.Files[layout.RecipeFile()] != "" {
			if isCurrent, err = r.hasSameSources(ctx, s.Snapshot); !isCurrent {
				return false, err
			}
		}
	}
	return isCurrent, nil
}

// hasSameSources compares r's sources with those of a snapshot's recipe: by their datasets or,
// where the snapshot has none, by their file names.
func (r run) hasSameSources(ctx context.Context, snapshot *Snapshot) (bool, error) {
	recipe, err := config.Read(ctx, snapshot.getCopyPath(r.Work, layout.RecipeFile()))
	if err != nil || recipe.Training.SourceWords != r.Training.SourceWords {
		return false, err
	}
	for _, s := range r.Sources {
		manifest, err := dataset.ReadManifest(ctx, r.Work.TrainDir(s.Lang))
		if err != nil {
			return false, err
		}
		oldDigest := snapshot.Datasets[layout.TrainDir(s.Lang)]
		if !slices.ContainsFunc(recipe.Sources, func(old config.Source) bool {
			isSameCorpus := oldDigest == manifest.Digest || oldDigest == "" && reflect.DeepEqual(old.Train, s.Train)
			return old.Lang == s.Lang && old.Fraction == s.Fraction && isSameCorpus
		}) {
			return false, nil
		}
	}
	return true, nil
}

// traceSources returns the corpus digests of the work directory that contains modelDir, if the
// cache keys there show that model was trained on those corpora. Otherwise it returns nil.
func traceSources(ctx context.Context, modelDir string, model *labeler.ModelConfig) (map[string]string, error) {
	modelDir, err := storage.Abs(modelDir)
	if err != nil {
		return nil, err
	}
	workDir, isInWorkDir := strings.CutSuffix(strings.TrimSuffix(modelDir, "/"), "/"+layout.StepModelDir(storage.Base(modelDir)))
	if !isInWorkDir {
		if workDir, isInWorkDir = strings.CutSuffix(workDir, "/"+layout.ModelDir()); !isInWorkDir {
			return nil, nil
		}
	}
	origin := run{Work: workspace.Workspace(workDir)}
	if origin.Recipe, err = config.Read(ctx, origin.Work.RecipeFile()); err != nil || origin.From != "" {
		return nil, err
	}
	if isCurrent, err := isSourceModelCurrent(ctx, origin.Job); !isCurrent {
		return nil, err
	}
	l, err := origin.traceLineage(ctx)
	if err != nil || !slices.ContainsFunc(l.models, func(m namedModel) bool { return m.WeightsFile == model.WeightsFile }) {
		return nil, err
	}
	return origin.ComputeCorpusDigests(ctx)
}

// isSourceModelCurrent reports whether rounds/source has the cache key of job's source task.
func isSourceModelCurrent(ctx context.Context, job trainer.Job) (bool, error) {
	task, err := job.NewSourceTask(ctx)
	if err != nil {
		return false, err
	}
	model, err := labeler.ReadConfig(ctx, job.Work.RoundModelDir(0))
	return err == nil && model.CacheKey == task.CacheKey, err
}
