package workflow

import (
	"context"
	"errors"
	"time"

	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/pipelines"
	"github.com/rolecast/rolecast/trainer"
)

// SummaryFormat is the version of a [Summary].
const SummaryFormat = 1

// A Summary records one run, and is its manifest in the journal. docs/refresh.md describes each field.
type Summary struct {
	Format  int    `json:"format"`
	ID      int    `json:"id"`
	Command string `json:"command,omitempty"`
	// RolledBackTo is the id of the run that a rollback restored.
	RolledBackTo int `json:"rolled_back_to,omitempty"`

	Status string `json:"status"`
	// ExitCode is nil for a run that was killed or is still running.
	ExitCode *int      `json:"exit_code"`
	Error    string    `json:"error,omitempty"`
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"`

	// Sentences is the total of the corpora, with a pair counted once.
	Sentences    SentenceCounts `json:"sentences"`
	Bytes        int64          `json:"bytes"`
	BytesWritten int64          `json:"bytes_written"`
	JobIDs       []string       `json:"job_ids"`
	// Datasets has the summary of each pipeline that finished.
	Datasets []*pipelines.Summary `json:"datasets"`

	// Snapshot lists the run's outputs. It is nil if the run failed or there is no final model.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
}

// SentenceCounts are sums of the [pipelines.Summary] fields with the same names.
type SentenceCounts struct {
	Added    int `json:"added"`
	Removed  int `json:"removed"`
	Computed int `json:"computed"`
	Reused   int `json:"reused"`
	Rejected int `json:"rejected"`
}

// addDataset records a pipeline's summary. Only a corpus counts toward s.Sentences.
func (s *Summary) addDataset(d *pipelines.Summary, isCorpus bool) {
	s.Datasets = append(s.Datasets, d)
	if isCorpus {
		s.Sentences.Added += d.Added
		s.Sentences.Removed += d.Removed
		s.Sentences.Computed += d.Computed
		s.Sentences.Reused += d.Reused
		s.Sentences.Rejected += d.Rejected
	}
	if d.JobID != "" {
		s.JobIDs = append(s.JobIDs, d.JobID)
	}
	for side := d; side != nil; side = side.Translation {
		s.Bytes += side.Bytes
		s.BytesWritten += side.BytesWritten
	}
}

func (s *Summary) getEndTime() time.Time {
	return s.Started.Add(time.Duration(s.Seconds * float64(time.Second)))
}

// The exit codes of `run` and `train`.
const (
	ExitDone       = 0
	ExitFailed     = 1
	ExitNeedFrames = 3
	ExitRefused    = 4
	ExitHeld       = 5
	ExitStopped    = 6
)

var statusByExitCode = map[int]string{ExitDone: "done", ExitFailed: "failed", ExitRefused: "refused", ExitHeld: "held", ExitStopped: "stopped"}

// These statuses have no exit code.
const (
	statusRunning = "running"
	statusKilled  = "killed"
	// statusFound marks outputs that no recorded run made, such as those of `rolecast train`.
	statusFound = "found"
	// statusCorrupt is never stored. It marks a corrupt summary in a list of runs.
	statusCorrupt = "damaged"
)

// A TrainerError is the failure of the trainer's process.
type TrainerError struct {
	Message  string
	ExitCode int
}

func (e *TrainerError) Error() string { return e.Message }

// ExitCode returns the exit code for err, the result of work done under ctx.
func ExitCode(ctx context.Context, err error) int {
	_, needsFrames := errors.AsType[*trainer.NeedFramesError](err)
	child, isChildError := errors.AsType[*TrainerError](err)
	switch {
	case err == nil:
		return ExitDone
	case isChildError:
		return child.ExitCode
	case needsFrames:
		return ExitNeedFrames
	case errors.Is(err, trainer.ErrRegression), errors.Is(err, pipelines.ErrDataLoss):
		return ExitRefused
	case errors.Is(err, workspace.ErrHeld):
		return ExitHeld
	case ctx.Err() != nil && !errors.Is(context.Cause(ctx), storage.ErrLockLost):
		return ExitStopped
	}
	return ExitFailed
}
