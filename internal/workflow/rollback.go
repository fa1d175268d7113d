package workflow

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/workspace"

	"github.com/rolecast/rolecast/internal/storage"
)

// Rollback restores the outputs of the run with id version in the work directory dir, and holds
// the directory until [Release]. If dir is a dataset, version is a prefix of the digest to restore.
func Rollback(ctx context.Context, dir, version string) error {
	work := workspace.Workspace(dir)
	if isWorkDir, err := work.IsInitialized(ctx); err != nil {
		return err
	} else if !isWorkDir {
		return rollbackDataset(ctx, dir, version)
	}
	return withJournal(ctx, work, func(ctx context.Context, j *journal) error {
		runs, err := j.listAllRuns(ctx)
		if err != nil {
			return err
		}
		id, _ := strconv.Atoi(version) // no run has id 0
		i := slices.IndexFunc(runs, func(s *Summary) bool { return s.ID == id })
		if i < 0 {
			return fmt.Errorf("%s has no run %q: `rolecast rollback %[1]s` lists the runs", dir, version)
		}
		snapshot := runs[i].Snapshot
		if snapshot == nil {
			return fmt.Errorf("run %d (%s) has no model to restore: `rolecast rollback %s` lists the runs", id, runs[i].Status, dir)
		}
		datasets, err := snapshot.verifyOutputs(ctx, work)
		if err != nil {
			return fmt.Errorf("cannot restore run %d: %w", id, err)
		}
		err = j.recordRun(ctx, &Summary{Command: "rollback", RolledBackTo: id}, true, func() error {
			if err := storage.WriteFile(ctx, work.HoldFile(), nil); err != nil {
				return err
			}
			return work.WithLock(ctx, "train", func(ctx context.Context) error { return snapshot.restoreOutputs(ctx, work, datasets) })
		})
		if err == nil {
			slog.InfoContext(ctx, fmt.Sprintf("%s is restored to run %d, and is held until `rolecast rollback %[1]s --release`", dir, id))
		}
		return err
	})
}

// Release removes the hold that [Rollback] puts on a work directory.
func Release(ctx context.Context, work workspace.Workspace) error {
	if isWorkDir, err := work.IsInitialized(ctx); err != nil {
		return err
	} else if !isWorkDir {
		return fmt.Errorf("%s is not a work directory, so it has no hold to release", work)
	}
	return work.WithLock(ctx, "run", func(ctx context.Context) error { return storage.Remove(ctx, work.HoldFile()) })
}

func rollbackDataset(ctx context.Context, dir, prefix string) error {
	versions, err := ListVersions(ctx, dir)
	if err != nil {
		return err
	}
	versions = slices.DeleteFunc(versions, func(e Entry) bool { return !strings.HasPrefix(e.Run, prefix) })
	if len(versions) != 1 {
		return fmt.Errorf("%s has %d versions that start with %q: `rolecast rollback %[1]s` lists them all", dir, len(versions), prefix)
	}
	d, err := dataset.OpenVersion(ctx, dir, versions[0].Run)
	if err != nil {
		return err
	}
	sides := []*dataset.Dataset{d}
	if d.Manifest.Translation != nil {
		translation, err := d.OpenTranslation(ctx)
		if err != nil {
			return err
		}
		// Locks are taken in path order, so both paths must be relative or both absolute.
		translation.Dir = storage.Join(dir, d.Manifest.Translation.Dir)
		sides = append(sides, translation)
	}
	if err := dataset.RestoreVersions(ctx, sides...); err != nil {
		return err
	}
	slog.InfoContext(ctx, fmt.Sprintf("%s is restored to %d sentences, until the next command that writes it", dir, d.Manifest.Counts.Sentences))
	return nil
}

// An Entry is a run of a work directory, or a version of a dataset.
type Entry struct {
	// Run is the version argument of [Rollback].
	Run   string    `json:"run"`
	Time  time.Time `json:"time"`
	InUse bool      `json:"in_use"`
	// Model is a digest. A run without one cannot be restored.
	Model  string `json:"model,omitempty"`
	Status string `json:"status,omitempty"`
	Detail string `json:"detail"`
}

// Entries is a list of versions, oldest first.
type Entries []Entry

// ListVersions returns the runs of a work directory, or the versions of a dataset.
func ListVersions(ctx context.Context, dir string) (Entries, error) {
	if isWorkDir, err := workspace.Workspace(dir).IsInitialized(ctx); err != nil {
		return nil, err
	} else if !isWorkDir {
		return listDatasetVersions(ctx, dir)
	}
	j, err := readJournal(ctx, workspace.Workspace(dir))
	if err != nil {
		return nil, err
	}
	runs, err := j.listAllRuns(ctx)
	if err != nil {
		return nil, err
	}
	entries := Entries{}
	for _, s := range runs {
		e := Entry{Run: strconv.Itoa(s.ID), Time: s.Started, InUse: s == j.findCurrentRun(), Status: s.Status, Detail: s.Error}
		if s.Snapshot != nil {
			e.Model = s.Snapshot.Model
		}
		if s.RolledBackTo != 0 && s.Error == "" {
			e.Detail = fmt.Sprint("rollback to run ", s.RolledBackTo)
		} else if s.Status == statusByExitCode[ExitDone] {
			e.Detail = fmt.Sprintf("%d sentences added, %d removed", s.Sentences.Added, s.Sentences.Removed)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func listDatasetVersions(ctx context.Context, dir string) (Entries, error) {
	versions, err := dataset.ListVersions(ctx, dir)
	if err != nil {
		return nil, err
	}
	// A corrupt current manifest is a reason to roll back, so it is not an error here.
	current, err := dataset.ReadManifest(ctx, dir)
	if err != nil && len(versions) == 0 {
		return nil, err
	}
	var earlier, inUse Entries
	for _, v := range versions {
		e := Entry{Run: v.Digest, Time: v.Modified.UTC(), Model: v.Model, Detail: fmt.Sprintf("%d sentences", v.Counts.Sentences)}
		if e.InUse = current != nil && v.Digest == current.Digest; e.InUse {
			inUse = append(inUse, e)
		} else {
			e.Status = "replaced"
			earlier = append(earlier, e)
		}
	}
	return append(earlier, inUse...), nil
}

// String returns a table, with an asterisk on the current entry.
func (entries Entries) String() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  run\ttime (UTC)\tstatus\tmodel\tdetail")
	for _, e := range entries {
		mark := " "
		if e.InUse {
			mark = "*"
		}
		fmt.Fprintf(table, "%s %.12s\t%s\t%s\t%.12s\t%s\n", mark, e.Run, e.Time.Format(time.DateTime), e.Status, e.Model, e.Detail)
	}
	_ = table.Flush() // a strings.Builder never fails
	return strings.TrimSuffix(out.String(), "\n")
}
