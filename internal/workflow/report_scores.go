package workflow

import (
	"context"
	"errors"
	"io/fs"
	"reflect"
	"runtime"
	"slices"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/progress"
	"github.com/rolecast/rolecast/internal/report"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/srl"
	"github.com/rolecast/rolecast/trainer"
)

// addScores adds the sections that need inference. It uses the CPU, so that it doesn't take
// GPU memory from a run in progress.
func (r *reporter) addScores(ctx context.Context) error {
	if len(r.lineage.models) == 0 {
		return nil
	}
	backend, err := network.OpenBackend(ctx, devices.CPU, runtime.GOMAXPROCS(0))
	if err != nil {
		return err
	}
	defer backend.Finalize()
	model, err := (&ModelResult{dir: r.lineage.getLastModel().dir}).loadModel(ctx)
	if err != nil {
		return err
	}
	devs, err := r.openDevSets(ctx)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	devs = slices.DeleteFunc(devs, r.skipIncompatible)
	// The gallery uses the target language if the recipe has a dev set or text for it.
	if !r.Target.Dev.HasFiles() && r.Target.Text.HasFiles() {
		if err := r.addTextGallery(ctx, model, backend); err != nil {
			return err
		}
	}
	for i, dev := range devs {
		if err := r.addDevSet(ctx, model, backend, dev, i == len(devs)-1 && r.page.Gallery == nil); err != nil {
			return err
		}
	}
	return r.scoreModels(ctx, backend, devs)
}

// skipIncompatible adds a note and returns true if d's encoder differs from the last model's.
func (r *reporter) skipIncompatible(d *dataset.Dataset) bool {
	mismatch := r.lineage.getLastModel().Encoder.CheckCompatible(d.Manifest.Encoder)
	if mismatch != nil {
		r.addNote("%s is left out: %v.", d.Dir, mismatch)
	}
	return mismatch != nil
}

func (r *reporter) newGallery(corpus string, d *dataset.Dataset) *report.Gallery {
	g := &report.Gallery{Corpus: corpus, Lang: d.Manifest.Lang, Total: d.Manifest.Counts.Sentences}
	if r.rules != nil && r.rules.Lang == langcode.ToBase(g.Lang) {
		g.Rules = r.rules.NewMatcher(nil)
	}
	return g
}

// addDevSet labels dev set d with the last model and adds its statistics.
func (r *reporter) addDevSet(ctx context.Context, model *labeler.Bundle, backend network.Backend, d *dataset.Dataset, withGallery bool) error {
	lang, total := d.Manifest.Lang, d.Manifest.Counts.Sentences
	dev, gallery := report.NewDevStats(lang), r.newGallery(lang+" dev", d)
	gallery.Gold = true
	var checker *rules.Checker
	if r.rules != nil && d.Dir == r.Work.TargetDevDir() {
		checker = rules.NewChecker(r.rules)
	}
	meter, sentenceIndex := progress.Start(ctx, "label "+lang+" dev", "sentences", int64(total)), 0
	err := trainer.LabelDataset(ctx, model, backend, d, func(l trainer.LabelledSentence) {
		dev.Add(l.Gold, l.GivenPredicates, l.EndToEnd)
		if withGallery && isSampled(sentenceIndex, total, report.MaxGallerySentences) {
			gallery.Add(l.GivenPredicates, l.Gold.Frames)
		}
		if checker != nil {
			checker.Add(l.Gold)
		}
		sentenceIndex++
		meter.Add(1)
	})
	if r.page.DevSets = append(r.page.DevSets, dev); withGallery {
		r.page.Gallery = gallery
	}
	if checker != nil {
		r.page.RuleCheck = new(checker.BuildReport())
	}
	return err
}

// addTextGallery labels a sample of the target's unlabelled text.
func (r *reporter) addTextGallery(ctx context.Context, bundle *labeler.Bundle, backend network.Backend) error {
	text, err := dataset.Open(ctx, r.Work.ScoredTextDir(r.Recipe))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || r.skipIncompatible(text) {
		return err
	}
	model, err := bundle.NewModel(text.Manifest.Lang, backend)
	if err != nil {
		return err
	}
	defer model.Close()
	r.page.Gallery = r.newGallery("the unlabelled "+text.Manifest.Lang+" text", text)
	for _, group := range sampleGroups(text, report.MaxGallerySentences/dataset.RowGroupSize) {
		rows, err := text.ReadSentences(ctx, group, true)
		if err != nil {
			return err
		}
		sentences, vectors := make([]srl.Sentence, len(rows)), make([][]byte, len(rows))
		for i, row := range rows {
			sentences[i], vectors[i] = row.ToSentence(), row.Vectors
		}
		if err := model.Annotate(ctx, sentences, vectors, false); err != nil {
			return err
		}
		for i := range sentences {
			r.page.Gallery.Add(&sentences[i], nil)
		}
	}
	return nil
}

// scoreModels adds the dev scores of every model in the lineage.
func (r *reporter) scoreModels(ctx context.Context, backend network.Backend, devs []*dataset.Dataset) error {
	last := ModelResult{Name: r.lineage.getLastModel().name}
	for _, dev := range r.page.DevSets {
		scores := dev.ComputeScores()
		last.Dev = append(last.Dev, DevResult{Lang: dev.Lang, GivenPredicates: scores.Given, EndToEnd: scores.EndToEnd})
	}
	known := append(r.readCurrentResults(ctx, last), last)
	for _, model := range r.lineage.models {
		result := ModelResult{dir: model.dir}
		if i := slices.IndexFunc(known, func(m ModelResult) bool { return m.Name == model.name }); i >= 0 {
			result = known[i]
		} else if err := result.computeScores(ctx, backend, devs); err != nil {
			return err
		}
		row := report.Model{Name: model.name}
		for _, dev := range result.Dev {
			row.Scores = append(row.Scores, report.Scores{Given: dev.GivenPredicates, EndToEnd: dev.EndToEnd})
		}
		r.page.Models = append(r.page.Models, row)
	}
	return nil
}

// readCurrentResults returns the scores in results.json, or nil if they are stale. Each model is
// trained from the previous one, so the file is current if its scores for the last model equal last.
func (r *reporter) readCurrentResults(ctx context.Context, last ModelResult) []ModelResult {
	stored := r.readCachedResults(ctx)
	if stored == nil || !slices.ContainsFunc(stored.Models, func(m ModelResult) bool { return m.Name == last.Name && reflect.DeepEqual(m.Dev, last.Dev) }) {
		return nil
	}
	return stored.Models
}
