package workflow

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/trainer"
)

// A Snapshot lists the outputs in a work directory, by their paths relative to it.
//
// It names one version of each dataset, which the dataset retains. Every other file is copied
// to the retained directory under its checksum, so that it survives the loss of its model directory.
type Snapshot struct {
	// Model is the final model's digest.
	Model string `json:"model"`
	// Datasets has each dataset's digest, and Files each file's SHA-256.
	Datasets map[string]string `json:"datasets"`
	Files    map[string]string `json:"files"`
}

// layout returns paths relative to the work directory.
const layout = workspace.Workspace("")

// topLevelFiles are the files of a snapshot that are not in a model directory.
var topLevelFiles = []string{layout.RecipeFile(), layout.RulesFile(), layout.ResultsFile()}

// isOwnedFile reports whether rolecast writes a file with this relative path.
func isOwnedFile(name string) bool {
	base := path.Base(name)
	return slices.Contains(topLevelFiles, name) || base == labeler.ConfigFile || base == trainer.CurveFile || labeler.BlobPattern.MatchString(base)
}

// listDatasets returns the relative paths of the datasets, with the frames last.
func listDatasets(ctx context.Context, work workspace.Workspace) (names []string, err error) {
	for _, parent := range layout.ListDatasetParents() {
		dirs, err := dataset.ListChildDatasets(ctx, work.Join(parent))
		if err != nil {
			return nil, err
		}
		for _, dir := range dirs {
			names = append(names, storage.Join(parent, storage.Base(dir)))
		}
	}
	return names, nil
}

// listModelDirs returns the relative paths of the directories that may hold a model.
func listModelDirs(ctx context.Context, work workspace.Workspace) ([]string, error) {
	names := []string{layout.ModelDir()}
	entries, err := storage.List(ctx, work.StepModelDir(""))
	for _, entry := range entries {
		if entry.IsDir {
			names = append(names, layout.StepModelDir(entry.Name))
		}
	}
	return names, err
}

// listFiles returns the relative paths of the files that a snapshot records, if they exist.
func listFiles(ctx context.Context, work workspace.Workspace) ([]string, error) {
	names := slices.Clone(topLevelFiles)
	dirs, err := listModelDirs(ctx, work)
	for _, dir := range dirs {
		model, err := labeler.ReadConfig(ctx, work.Join(dir))
		if artifact.IsMissingOrCorrupt(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, name := range append(model.ListFiles(), labeler.ConfigFile, trainer.CurveFile) {
			names = append(names, storage.Join(dir, name))
		}
	}
	return names, err
}

// takeSnapshot records the current outputs and protects them from pruning. It returns nil if
// there is no valid final model. The caller holds the "train" lock.
func (j *journal) takeSnapshot(ctx context.Context) (*Snapshot, error) {
	model, err := labeler.Load(ctx, j.work.ModelDir())
	if artifact.IsMissingOrCorrupt(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s := &Snapshot{Model: model.Digest, Datasets: map[string]string{}, Files: map[string]string{}}
	datasets, err := listDatasets(ctx, j.work)
	if err != nil {
		return nil, err
	}
	for _, name := range datasets {
		// A dataset that does not open, such as frames whose sentences were deleted, is left
		// out, because it would fail every rollback to this snapshot.
		d, err := dataset.Open(ctx, j.work.Join(name))
		if err == nil {
			s.Datasets[name] = d.Manifest.Digest
			err = j.retainVersions(ctx, name, d.Manifest.Digest)
		}
		if err != nil && !artifact.IsMissingOrCorrupt(err) {
			return nil, err
		}
	}
	files, err := listFiles(ctx, j.work)
	if err != nil {
		return nil, err
	}
	for _, name := range files {
		if err := s.addFile(ctx, j.work, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return s, nil
}

// addFile records a file, and copies it unless a valid copy exists.
func (s *Snapshot) addFile(ctx context.Context, work workspace.Workspace, name string) error {
	data, err := storage.ReadFile(ctx, work.Join(name))
	if err != nil {
		return err
	}
	s.Files[name] = fmt.Sprintf("%x", sha256.Sum256(data))
	if err := artifact.CopyBlob(ctx, io.Discard, s.getCopyPath(work, name)); !errors.Is(err, artifact.ErrCorrupt) {
		return err
	}
	return storage.WriteFile(ctx, s.getCopyPath(work, name), data)
}

func (s *Snapshot) getCopyPath(work workspace.Workspace, name string) string {
	return storage.Join(work.RetainedDir(), s.Files[name])
}

func (s *Snapshot) equals(other *Snapshot) bool {
	return maps.Equal(s.Datasets, other.Datasets) && maps.Equal(s.Files, other.Files)
}

// verifyOutputs checks everything that [Snapshot.restoreOutputs] reads, and returns the datasets to pass to it.
func (s *Snapshot) verifyOutputs(ctx context.Context, work workspace.Workspace) (datasets []*dataset.Dataset, err error) {
	for name, digest := range s.Datasets {
		d, err := dataset.OpenVersion(ctx, work.Join(name), digest)
		if err != nil {
			return nil, err
		}
		if err := d.ValidateShards(ctx); err != nil {
			return nil, err
		}
		datasets = append(datasets, d)
	}
	for name := range s.Files {
		if err := artifact.CopyBlob(ctx, io.Discard, s.getCopyPath(work, name)); err != nil {
			return nil, fmt.Errorf("the copy of %s: %w", name, err)
		}
	}
	return datasets, nil
}

// restoreOutputs commits the snapshot's version of every dataset and model. Each commit is
// atomic, and the whole is idempotent.
func (s *Snapshot) restoreOutputs(ctx context.Context, work workspace.Workspace, datasets []*dataset.Dataset) error {
	if err := dataset.RestoreVersions(ctx, datasets...); err != nil {
		return err
	}
	// These files would describe a later model, so they are deleted if the snapshot lacks them.
	descriptions := []string{layout.RecipeFile(), layout.ResultsFile()}
	for name := range s.Files {
		if path.Base(name) == labeler.ConfigFile {
			descriptions = append(descriptions, path.Join(path.Dir(name), trainer.CurveFile))
		}
	}
	for _, name := range descriptions {
		if s.Files[name] == "" {
			if err := storage.Remove(ctx, work.Join(name)); err != nil {
				return err
			}
		}
	}
	return s.restoreFiles(ctx, work, "")
}

// restoreFiles restores the files whose paths start with prefix.
func (s *Snapshot) restoreFiles(ctx context.Context, work workspace.Workspace, prefix string) error {
	configsByDir := map[string][]byte{}
	for name := range s.Files {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		data, err := artifact.ReadBlob(ctx, s.getCopyPath(work, name))
		if err != nil {
			return err
		}
		if path.Base(name) == labeler.ConfigFile {
			configsByDir[path.Dir(name)] = data
		} else if current, err := storage.ReadFile(ctx, work.Join(name)); err != nil || !bytes.Equal(current, data) {
			if err := storage.WriteFile(ctx, work.Join(name), data); err != nil {
				return err
			}
		}
	}
	// A model is committed after the files that it names are in place.
	for dir, encodedConfig := range configsByDir {
		// The first release recorded an intermediate model.json even if it was corrupt.
		if err := labeler.Commit(ctx, work.Join(dir), encodedConfig); err != nil && !errors.Is(err, artifact.ErrCorrupt) {
			return err
		}
	}
	return nil
}

// retainVersions makes a dataset keep the versions that j.runs name, and otherDigests.
func (j *journal) retainVersions(ctx context.Context, name string, otherDigests ...string) error {
	digests := otherDigests
	for _, s := range j.runs {
		if s.Snapshot != nil && s.Snapshot.Datasets[name] != "" {
			digests = append(digests, s.Snapshot.Datasets[name])
		}
	}
	slices.Sort(digests)
	return dataset.RetainVersions(ctx, j.work.Join(name), slices.Compact(digests))
}

// pruneDatasets deletes the expired dataset versions that no run names. A pipeline prunes its
// output too, but none runs for a dataset that the recipe no longer has.
func (j *journal) pruneDatasets(ctx context.Context) error {
	if j.retention == 0 {
		return nil
	}
	names, err := listDatasets(ctx, j.work)
	// Frames are pruned first, because they pin versions of their sentences.
	for _, name := range slices.Backward(names) {
		err = errors.Join(err, j.retainVersions(ctx, name), pruneDataset(ctx, j.work.Join(name), j.retention))
	}
	return err
}

func pruneDataset(ctx context.Context, dir string, retention time.Duration) error {
	ctx, unlock, err := dataset.AcquireLock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	current, err := dataset.ReadManifest(ctx, dir)
	if err != nil {
		return err
	}
	return dataset.PruneVersions(ctx, dir, current, retention)
}

// removeTempFiles deletes the temporary files of killed runs and trainers, and the expired
// files of replaced models. The caller holds both locks.
func removeTempFiles(ctx context.Context, work workspace.Workspace) error {
	files := []string{work.RecipeFile(), work.RulesFile(), work.RuleInputsFile(), work.CheckpointFile(), work.ResultsFile(), work.HoldFile()}
	dirs, err := listModelDirs(ctx, work)
	for _, dir := range dirs {
		files = append(files, work.Join(dir, trainer.CurveFile))
		if pruneErr := labeler.Prune(ctx, work.Join(dir)); !artifact.IsMissingOrCorrupt(pruneErr) {
			err = errors.Join(err, pruneErr)
		}
	}
	for _, file := range files {
		err = errors.Join(err, storage.RemoveTempFiles(ctx, file))
	}
	return err
}
