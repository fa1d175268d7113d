package workflow

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/report"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/trainer"
)

// maxViolationGroups limits the row groups of the frame dataset that are searched for violations.
const maxViolationGroups = 128

// BuildReport collects the page data of the latest run in work, finished or not. It writes nothing.
func BuildReport(ctx context.Context, work workspace.Workspace) (*report.Run, error) {
	ctx = storage.WithReadOnly(ctx)
	text, err := storage.ReadFile(ctx, work.RecipeFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a work directory: pass the --work directory of `rolecast run`", work)
	} else if err != nil {
		return nil, err
	}
	r := reporter{Work: work, page: &report.Run{Name: string(work), Recipe: string(text)}}
	if r.Recipe, err = config.Read(ctx, work.RecipeFile()); err != nil {
		return nil, err
	}
	if err := r.readRules(ctx); err != nil {
		return nil, err
	}
	if r.lineage, err = r.traceLineage(ctx); err != nil {
		return nil, err
	}
	r.addOverview()
	for _, addSection := range []func(context.Context) error{r.addStatusNotes, r.addCurves, r.addESteps, r.addScores} {
		if err := addSection(ctx); err != nil {
			return nil, err
		}
	}
	return r.page, nil
}

// A reporter fills in the page of one run.
type reporter struct {
	run
	lineage *lineage
	// rules is nil unless the recipe uses them and they are compiled.
	rules    *rules.Set
	ruleFile []byte

	page *report.Run
}

func (r *reporter) addNote(format string, args ...any) {
	r.page.Notes = append(r.page.Notes, fmt.Sprintf(format, args...))
}

func (r *reporter) addOverview() {
	page := r.page
	for _, s := range r.Sources {
		if page.Sources = append(page.Sources, s.Lang); page.ValidationLang == "" && s.Dev.HasFiles() {
			page.ValidationLang = s.Lang
		}
	}
	page.ZeroShot = r.isZeroShot()
	if len(r.lineage.models) > 0 {
		page.Encoder, page.ZeroShot = r.lineage.getLastModel().Encoder.Name, r.isZeroShot(r.lineage.getLastModel().ModelConfig)
		for _, decoder := range r.lineage.getLastModel().Decoders {
			page.Sources = append(page.Sources, decoder.Langs...)
		}
	}
	slices.Sort(page.Sources)
	page.Sources, page.Target = slices.Compact(page.Sources), r.Target.Lang
	if page.Target != "" && !r.Target.Dev.HasFiles() {
		r.addNote("The recipe has no dev set for %s, so no score here says how well that language is labelled.", page.Target)
	}
}

// addStatusNotes explains why the run is not complete, if it isn't.
func (r *reporter) addStatusNotes(ctx context.Context) error {
	j, err := readJournal(ctx, r.Work)
	if err != nil {
		return err
	}
	if n := len(j.runs); n > 0 && !slices.Contains([]string{statusByExitCode[ExitDone], statusByExitCode[ExitHeld], statusFound}, j.runs[n-1].Status) {
		r.addNote("The latest run has the status “%s”. Any model that it has not retrained is an earlier run's.", j.runs[n-1].Status)
	}
	if len(r.lineage.models) == 0 {
		r.addNote("This run has not trained a model yet.")
	} else if !r.lineage.isFinished {
		r.addNote("This run has reached the model “%s”, which is not the one in %s.", r.lineage.getLastModel().name, r.Work.ModelDir())
	}
	return nil
}

// addCurves adds each model's training curve, then that of any checkpoint. A corrupt file
// becomes a note, since the other sections don't depend on it.
func (r *reporter) addCurves(ctx context.Context) error {
	addPhase := func(name string, epochs []trainer.Epoch, err error) error {
		phase := report.Phase{Name: name}
		for _, e := range epochs {
			phase.Epochs = append(phase.Epochs, report.Epoch{Step: e.Step, Loss: e.Loss, Given: e.DevF1, EndToEnd: e.EndToEndF1})
		}
		if len(epochs) > 0 {
			r.page.Phases = append(r.page.Phases, phase)
		}
		if errors.Is(err, artifact.ErrCorrupt) {
			r.addNote("The training curve “%s” is left out: %v.", name, err)
			return nil
		}
		return err
	}
	for i, model := range r.lineage.models {
		epochs, err := trainer.ReadEpochs(ctx, model.dir)
		if i == 0 && epochs == nil && err == nil {
			r.addNote("This run started from an existing model, whose own training is not shown.")
		}
		if err := addPhase(model.name, epochs, err); err != nil {
			return err
		}
	}
	epochs, err := trainer.ReadCheckpointEpochs(ctx, r.Work)
	if len(epochs) > 0 {
		r.addNote("Training is in progress, or was stopped. The curves end with its epochs so far.")
	}
	return addPhase("unfinished", epochs, err)
}

// readRules loads the run's rule file, if it has one. A corrupt file becomes a note.
func (r *reporter) readRules(ctx context.Context) (err error) {
	if !r.NeedsRules() {
		return nil
	}
	if r.ruleFile, err = storage.ReadFile(ctx, r.Work.RulesFile()); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if r.rules, err = rules.Parse(r.ruleFile); err != nil {
		r.addNote("%s is left out: %v.", r.Work.RulesFile(), err)
	}
	return nil
}

func (r *reporter) addESteps(ctx context.Context) error {
	if len(r.lineage.frames) == 0 {
		return nil
	}
	for _, frames := range r.lineage.frames {
		r.page.ESteps = append(r.page.ESteps, report.EStep{Name: storage.Base(frames.Dir), Counts: frames.Manifest.Counts})
	}
	frames := r.lineage.frames[len(r.lineage.frames)-1]
	if r.rules == nil || frames.Manifest.Scoring.Rules != fmt.Sprintf("%x", sha256.Sum256(r.ruleFile)) {
		r.addNote("%s has changed since %s was scored, so the violations are left out.", r.Work.RulesFile(), frames.Dir)
		return nil
	}
	r.page.Violations = report.NewViolations(storage.Base(frames.Dir), frames.Manifest, r.rules)
	for _, group := range sampleGroups(frames, maxViolationGroups) {
		sentences, err := frames.ReadSentences(ctx, group, false)
		if err != nil {
			return err
		}
		rows, err := frames.ReadFrames(ctx, group)
		if err != nil {
			return err
		}
		for i, row := range rows {
			r.page.Violations.Add(new(sentences[i].ToSentence()), row.Frames)
		}
	}
	return ctx.Err()
}

// sampleGroups returns at most n evenly spaced row groups, since corpora are sorted by genre or date.
func sampleGroups(d *dataset.Dataset, n int) []dataset.RowGroup {
	all := d.ListRowGroups()
	var sample []dataset.RowGroup
	for i, group := range all {
		if isSampled(i, len(all), n) {
			sample = append(sample, group)
		}
	}
	return sample
}

// isSampled reports whether index i is one of n evenly spaced indices below total.
func isSampled(i, total, n int) bool { return i*n%total < n }
