package workflow

import (
	"context"
	"fmt"
	"strings"

	"github.com/rolecast/rolecast/pipelines"
)

const planFormat = 1

// A Plan lists the outputs of a run, in execution order.
type Plan struct {
	Format int           `json:"format"`
	Steps  []PlannedStep `json:"steps"`
}

// A PlannedStep is the status of one file, dataset or model.
type PlannedStep struct {
	Path string `json:"path"`
	// Why has the reasons for computing it, and is empty if it is up to date.
	Why []string `json:"why"`
	// Dataset has the sentence counts of a dataset whose inputs are up to date.
	Dataset *pipelines.Summary `json:"dataset,omitempty"`
}

// PlanRun reports what [Run] would compute, and writes nothing. It assumes that every model
// that would be trained changes, so the run may compute less.
func PlanRun(ctx context.Context, p RunParams) (*Plan, error) {
	j, err := readJournal(ctx, p.Work)
	if err != nil {
		return nil, err
	}
	plan, changedPaths := &Plan{Format: planFormat, Steps: []PlannedStep{}}, map[string]bool{}
	if p.modelBackup, err = j.findModelBackup(ctx); err != nil {
		return nil, err
	} else if p.modelBackup != nil {
		plan.Steps = append(plan.Steps, PlannedStep{Path: p.Work.ModelDir(), Why: []string{"it would be restored from " + p.modelBackup.location}})
		changedPaths[p.Work.ModelDir()] = true
	}
	_, steps, err := prepareRun(ctx, p, nil)
	if err != nil {
		return nil, err
	}
	for _, step := range steps {
		if changedPaths[step.Output] {
			continue // the restored model
		}
		planned, wouldChange, err := planStep(ctx, step, changedPaths)
		if err != nil {
			return nil, err
		}
		plan.Steps = append(plan.Steps, planned)
		if wouldChange {
			changedPaths[step.Output] = true
		}
	}
	return plan, nil
}

// planStep reports why a step would run, and whether that would change its output.
// Rebuilding a corrupt shard does not.
func planStep(ctx context.Context, step Step, changedPaths map[string]bool) (planned PlannedStep, wouldChange bool, err error) {
	planned = PlannedStep{Path: step.Output, Why: []string{}}
	for _, input := range step.Inputs {
		if changedPaths[input] {
			planned.Why = append(planned.Why, input+" would change")
		}
	}
	if len(planned.Why) > 0 {
		return planned, true, nil
	}
	key, err := step.CacheKey(ctx)
	if err != nil {
		return planned, false, err
	}
	switch planned.Dataset = key.dataset; {
	case key.dataset != nil && len(key.dataset.Why) > 0:
		planned.Why = key.dataset.Why
	case key.isCurrent():
	case key.isCorrupt:
		planned.Why = []string{"it is damaged"}
	case key.stored == "":
		planned.Why = []string{"there is none yet"}
	default:
		planned.Why = []string{"its inputs or settings changed"}
	}
	return planned, !key.isCurrent(), nil
}

// String has a line for each step, and one for its reasons.
func (p *Plan) String() string {
	lines := make([]string, len(p.Steps))
	for i, step := range p.Steps {
		switch {
		case step.Dataset != nil:
			lines[i] = step.Dataset.String()
		case len(step.Why) == 0:
			lines[i] = step.Path + ": up to date"
		default:
			lines[i] = fmt.Sprintf("%s: would be made\n  because %s", step.Path, strings.Join(step.Why, ", and "))
		}
	}
	return strings.Join(lines, "\n")
}
