package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/pipelines"
)

// A journal is the history of a work directory's runs. It is an artifact store whose manifests
// are the summaries, and whose immutable files are the copies that their snapshots name.
type journal struct {
	work  workspace.Workspace
	store artifact.Store[*Summary]
	// runs is sorted by id.
	runs []*Summary
	// retention is how long a replaced run is kept. With 0, no run expires.
	retention time.Duration
}

const latestSummaryFile = "latest.json"

// retainedDir is the directory of the snapshots' copies, relative to that of the summaries.
var retainedDir = storage.Join("..", layout.RetainedDir())

var (
	checksumPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	summaryPattern  = regexp.MustCompile(`^[0-9]{6}\.json$`)
)

// VersionID implements [artifact.Manifest].
func (s *Summary) VersionID() string { return fmt.Sprintf("%06d", s.ID) }

// ListFiles implements [artifact.Manifest].
func (s *Summary) ListFiles() (files []string) {
	if s.Snapshot != nil {
		for _, checksum := range s.Snapshot.Files {
			files = append(files, storage.Join(retainedDir, checksum))
		}
	}
	return files
}

func decodeSummary(name string, data []byte) (*Summary, error) {
	s := new(Summary)
	err := json.Unmarshal(data, s)
	if s.Format > SummaryFormat {
		return nil, fmt.Errorf("%s has summary format %d and this rolecast reads up to %d: upgrade rolecast", name, s.Format, SummaryFormat)
	}
	if base := storage.Base(name); err != nil || s.ID <= 0 || base != latestSummaryFile && base != s.VersionID()+".json" {
		return nil, fmt.Errorf("%s %w", name, artifact.ErrCorrupt)
	}
	if s.Snapshot != nil {
		// The first release also recorded a user's files in model directories.
		maps.DeleteFunc(s.Snapshot.Files, func(name, _ string) bool { return !isOwnedFile(name) })
	}
	return s, nil
}

func readJournal(ctx context.Context, work workspace.Workspace) (*journal, error) {
	j := &journal{work: work, store: artifact.Store[*Summary]{
		Dir: work.RunsDir(), Pointer: latestSummaryFile, HistoryDir: ".",
		Owned: map[string]*regexp.Regexp{retainedDir: checksumPattern}, Decode: decodeSummary,
	}}
	versions, err := j.store.ListVersions(ctx)
	if err != nil {
		return nil, err
	}
	// The pointer takes precedence over the latest run's history file, which may be corrupt or uncommitted.
	if latest, err := j.store.ReadCurrent(ctx); err == nil {
		versions = slices.Insert(versions, 0, latest)
	} else if !artifact.IsMissingOrCorrupt(err) {
		return nil, err
	}
	for _, version := range versions {
		j.runs = append(j.runs, version.Manifest)
	}
	slices.SortStableFunc(j.runs, func(a, b *Summary) int { return a.ID - b.ID })
	j.runs = slices.CompactFunc(j.runs, func(a, b *Summary) bool { return a.ID == b.ID })
	return j, nil
}

// listAllRuns returns j.runs, and a placeholder for each run whose summary is corrupt.
func (j *journal) listAllRuns(ctx context.Context) ([]*Summary, error) {
	files, err := storage.List(ctx, j.work.RunsDir())
	runs := slices.Clone(j.runs)
	for _, file := range files {
		if !summaryPattern.MatchString(file.Name) {
			continue
		}
		id, _ := strconv.Atoi(strings.TrimSuffix(file.Name, ".json"))
		if index, isValid := slices.BinarySearchFunc(runs, id, func(s *Summary, id int) int { return s.ID - id }); !isValid {
			message := fmt.Sprint(storage.Join(j.work.RunsDir(), file.Name), " ", artifact.ErrCorrupt)
			runs = slices.Insert(runs, index, &Summary{ID: id, Status: statusCorrupt, Started: file.Modified.UTC(), Error: message})
		}
	}
	return runs, err
}

// withJournal calls action while it holds the work directory's "run" lock.
func withJournal(ctx context.Context, work workspace.Workspace, action func(context.Context, *journal) error) error {
	return work.WithLock(ctx, "run", func(ctx context.Context) error {
		j, err := readJournal(ctx, work)
		if err != nil {
			return err
		}
		return action(ctx, j)
	})
}

// findCurrentRun returns the latest run that has a snapshot, or nil.
func (j *journal) findCurrentRun() *Summary {
	for _, s := range slices.Backward(j.runs) {
		if s.Snapshot != nil {
			return s
		}
	}
	return nil
}

// recordRun calls action, and commits s before and after it. acceptModelLoss is as for [journal.repairModel].
func (j *journal) recordRun(ctx context.Context, s *Summary, acceptModelLoss bool, action func() error) error {
	started := time.Now()
	err := j.work.WithLock(ctx, "train", func(ctx context.Context) error {
		if err := j.cleanUpKilledRuns(ctx); err != nil {
			return err
		}
		if err := j.repairModel(ctx, acceptModelLoss); err != nil {
			return err
		}
		return j.recordFoundOutputs(ctx, s.RolledBackTo != 0)
	})
	j.appendRun(s, statusRunning, started)
	if err == nil {
		err = j.commitSummary(ctx, s)
	}
	if err == nil {
		err = action()
	}
	if err == nil {
		err = j.work.WithLock(ctx, "train", func(ctx context.Context) (err error) {
			s.Snapshot, err = j.takeSnapshot(ctx)
			return err
		})
	}
	if errors.Is(context.Cause(ctx), storage.ErrLockLost) {
		return cmp.Or(err, storage.ErrLockLost) // the journal belongs to the lock's new holder
	}
	code := ExitCode(ctx, err)
	s.Status, s.ExitCode, s.Seconds = cmp.Or(statusByExitCode[code], statusByExitCode[ExitFailed]), &code, time.Since(started).Seconds()
	if err != nil {
		s.Error, s.Snapshot = err.Error(), nil
	}
	if commitErr := j.commitSummary(context.WithoutCancel(ctx), s); commitErr != nil || ctx.Err() != nil {
		return cmp.Or(err, commitErr)
	}
	// A failed run reports its own cause, and a successful one stays successful.
	if pruneErr := j.pruneRuns(ctx); pruneErr != nil && err == nil {
		slog.InfoContext(ctx, fmt.Sprintf("expired runs could not be pruned: %v", pruneErr))
	}
	return err
}

// appendRun gives s the next id, and adds it to j.runs.
func (j *journal) appendRun(s *Summary, status string, started time.Time) {
	s.Format, s.ID, s.Status, s.Started = SummaryFormat, 1, status, started.UTC()
	s.JobIDs, s.Datasets = []string{}, []*pipelines.Summary{}
	if len(j.runs) > 0 {
		s.ID = j.runs[len(j.runs)-1].ID + 1
	}
	j.runs = append(j.runs, s)
}

func (j *journal) commitSummary(ctx context.Context, s *Summary) error {
	data, err := json.MarshalIndent(s, "", "\t")
	if err != nil {
		return err
	}
	return j.store.Commit(ctx, append(data, '\n'))
}

// cleanUpKilledRuns deletes the temporary files of killed processes, and marks their runs.
func (j *journal) cleanUpKilledRuns(ctx context.Context) error {
	for _, s := range j.runs {
		if s.Status == statusRunning {
			s.Status = statusKilled
			if err := j.commitSummary(ctx, s); err != nil {
				return err
			}
		}
	}
	return removeTempFiles(ctx, j.work)
}

// A modelBackup is a copy of WORK/model.
type modelBackup struct {
	// location names the copy in messages.
	digest, location string
	restore          func() error
}

// findModelBackup returns the copy to restore a missing or corrupt WORK/model from: that of the
// last run or, if no run recorded one, the model directory's own. Otherwise it returns nil.
func (j *journal) findModelBackup(ctx context.Context) (*modelBackup, error) {
	dir := j.work.ModelDir()
	if _, err := labeler.Load(ctx, dir); !artifact.IsMissingOrCorrupt(err) {
		return nil, err
	}
	if current := j.findCurrentRun(); current != nil {
		return &modelBackup{current.Snapshot.Model, fmt.Sprint("run ", current.ID), func() error {
			return current.Snapshot.restoreFiles(ctx, j.work, layout.ModelDir()+"/")
		}}, nil
	}
	model, err := labeler.ReadBackup(ctx, dir)
	if artifact.IsMissingOrCorrupt(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &modelBackup{model.Digest, "its history", func() error { return labeler.RestoreBackup(ctx, dir) }}, nil
}

// repairModel restores a missing or corrupt WORK/model from its backup, because the regression
// check and fixed_model depend on it. With acceptLoss, a corrupt copy is logged and is not an
// error. The caller holds the "train" lock.
func (j *journal) repairModel(ctx context.Context, acceptLoss bool) error {
	backup, err := j.findModelBackup(ctx)
	if backup == nil {
		return err
	}
	slog.InfoContext(ctx, fmt.Sprintf("%s is missing or damaged: restoring it from %s", j.work.ModelDir(), backup.location))
	err = backup.restore()
	if !errors.Is(err, artifact.ErrCorrupt) {
		return err
	} else if !acceptLoss {
		return fmt.Errorf("cannot restore %s: %w: roll back to another run, or pass --accept to train a model without a regression check", j.work.ModelDir(), err)
	}
	slog.InfoContext(ctx, err.Error())
	return nil
}

// recordFoundOutputs records a run for a final model that no recorded run made, so that
// replacing it can be undone. With anyChange, a difference in any other output counts too.
func (j *journal) recordFoundOutputs(ctx context.Context, anyChange bool) error {
	current := j.findCurrentRun()
	if current != nil && !anyChange {
		if model, err := labeler.ReadConfig(ctx, j.work.ModelDir()); err == nil && model.Digest == current.Snapshot.Model {
			return nil
		}
	}
	snapshot, err := j.takeSnapshot(ctx)
	if snapshot == nil || current != nil && snapshot.equals(current.Snapshot) {
		return err
	}
	s := &Summary{Snapshot: snapshot}
	j.appendRun(s, statusFound, time.Now())
	return j.commitSummary(ctx, s)
}

// listLiveRuns returns the runs that have not expired. A run with a snapshot expires
// j.retention after the next such run ends, and any other run after its own end. The latest
// run never expires.
func (j *journal) listLiveRuns() (live []*Summary) {
	var successor *Summary
	for i, s := range slices.Backward(j.runs) {
		endedBy := s
		if s.Snapshot != nil {
			endedBy, successor = successor, s
		}
		if j.retention == 0 || i == len(j.runs)-1 || endedBy == nil || time.Since(endedBy.getEndTime()) <= j.retention {
			live = slices.Insert(live, 0, s)
		}
	}
	return live
}

// pruneRuns deletes the expired runs, and the files and dataset versions that only they name.
func (j *journal) pruneRuns(ctx context.Context) error {
	j.runs = j.listLiveRuns()
	var liveIDs []string
	for _, s := range j.runs {
		liveIDs = append(liveIDs, s.VersionID())
	}
	if err := j.store.Prune(ctx, 0, liveIDs...); err != nil {
		return err
	}
	return j.pruneDatasets(ctx)
}
