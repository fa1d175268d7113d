package workflow

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/workspace"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/evaluation"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/trainer"
)

// Results are the dev scores of every model that a run made.
type Results struct {
	Format int `json:"format"`
	// Inputs is the cache key: a digest of the models and dev sets.
	Inputs string `json:"inputs"`
	// Model is the final model's digest.
	Model string `json:"model"`
	// ZeroShot is set if no label of the target language trained or selected the model.
	ZeroShot bool          `json:"zero_shot"`
	Models   []ModelResult `json:"models"`
}

const resultsFormat = 1

// A ModelResult has the scores of one model.
type ModelResult struct {
	Name string `json:"name"`
	// Frames has the counts of the frame dataset that a round of EM trained on.
	Frames *dataset.Counts `json:"frames,omitempty"`
	Dev    []DevResult     `json:"dev"`

	dir string
	// usesTrees lets the model use the dev sets' dependency trees.
	usesTrees bool
}

// A DevResult has a model's scores on one dev set, with given predicates and end-to-end.
type DevResult struct {
	Lang            string            `json:"lang"`
	GivenPredicates evaluation.Scores `json:"given_predicates"`
	EndToEnd        evaluation.Scores `json:"from_words"`
}

// newResultsStep returns the step that evaluates the models of earlierSteps on the dev sets.
func (r run) newResultsStep(earlierSteps []Step) Step {
	step := Step{Name: "results", Stage: Eval, Inputs: []string{r.Work.ModelDir()}, Output: r.Work.ResultsFile()}
	for _, dev := range r.listDevCorpora(r.Work) {
		step.Inputs = append(step.Inputs, dev.dir)
	}
	step.CacheKey = func(ctx context.Context) (key cacheKey, err error) {
		if stored := r.readCachedResults(ctx); stored != nil {
			key.stored = stored.Inputs
		}
		if key.expected = key.stored; r.isModelEvaluated {
			return key, nil
		}
		results, _, err := r.prepareResults(ctx, earlierSteps)
		if err == nil {
			key.expected = results.Inputs
		}
		return key, err
	}
	step.Run = func(ctx context.Context) error {
		if key, err := step.CacheKey(ctx); err != nil || key.isCurrent() {
			return err
		}
		return r.writeResults(ctx, earlierSteps)
	}
	return step
}

func (r run) writeResults(ctx context.Context, steps []Step) error {
	results, devs, err := r.prepareResults(ctx, steps)
	if err != nil {
		return err
	}
	backend, err := network.OpenBackend(ctx, r.Device, runtime.GOMAXPROCS(0))
	if err != nil {
		return err
	}
	defer backend.Finalize()
	for i := range results.Models {
		if err := results.Models[i].computeScores(ctx, backend, devs); err != nil {
			return err
		}
	}
	return storage.WriteJSON(ctx, r.Work.ResultsFile(), results)
}

func readResults(ctx context.Context, work workspace.Workspace) (*Results, error) {
	data, err := storage.ReadFile(ctx, work.ResultsFile())
	if err != nil {
		return nil, err
	}
	results := new(Results)
	return results, json.Unmarshal(data, results)
}

// readCachedResults returns the stored results, or nil if they are unreadable, which is a cache miss.
func (r run) readCachedResults(ctx context.Context) *Results {
	if results, err := readResults(ctx, r.Work); err == nil {
		return results
	}
	return nil
}

// prepareResults returns the results without their scores, and the dev sets to compute them on.
func (r run) prepareResults(ctx context.Context, steps []Step) (*Results, []*dataset.Dataset, error) {
	devs, err := r.openDevSets(ctx)
	if err != nil {
		return nil, nil, err
	}
	final, err := labeler.ReadConfig(ctx, r.Work.ModelDir())
	if err != nil {
		return nil, nil, err
	}
	rows, err := r.listResultRows(ctx, steps, final)
	if err != nil {
		return nil, nil, err
	}
	var digests []string
	for _, dev := range devs {
		digests = append(digests, dev.Manifest.Digest)
	}
	var models []*labeler.ModelConfig
	for _, row := range rows {
		model, err := labeler.ReadConfig(ctx, row.dir)
		if err != nil {
			return nil, nil, err
		}
		digests, models = append(digests, model.Digest), append(models, model)
	}
	isZeroShot := r.isZeroShot(models...)
	key := digest.Compute(digests, final.Digest, isZeroShot, labeler.Version, evaluation.Version, r.Device)
	return &Results{resultsFormat, key, final.Digest, isZeroShot, rows}, devs, nil
}

// listResultRows returns a row for each model step. The final model has the last trained
// model's weights, so it has rows only where its rules or the dev set's trees change the scores.
func (r run) listResultRows(ctx context.Context, steps []Step, final *labeler.ModelConfig) (rows []ModelResult, err error) {
	if r.isModelFixed {
		rows = append(rows, ModelResult{Name: "fixed", dir: r.Work.ModelDir()})
	}
	for i, step := range steps {
		if step.newTask == nil || step.Output == r.Work.ModelDir() && final.RulesWeight == 0 {
			continue
		}
		row := ModelResult{Name: step.Name, dir: step.Output}
		if previous := steps[i-1]; previous.isFrames {
			frames, err := dataset.ReadManifest(ctx, previous.Output)
			if err != nil {
				return nil, err
			}
			row.Frames = &frames.Counts
		}
		rows = append(rows, row)
	}
	if final.Network.TreeWeight > 0 && r.Target.Dev.HasFiles() && !final.IsTrainedOn(r.Target.Lang) {
		rows = append(rows, ModelResult{Name: "with trees", dir: r.Work.ModelDir(), usesTrees: true})
	}
	return rows, nil
}

// isZeroShot reports whether neither the recipe nor any of models uses a label of the target language.
func (r run) isZeroShot(models ...*labeler.ModelConfig) bool {
	return r.Refresh.Dev != config.TargetDev &&
		!slices.ContainsFunc(r.Sources, func(s config.Source) bool { return langcode.ToBase(s.Lang) == langcode.ToBase(r.Target.Lang) }) &&
		!slices.ContainsFunc(models, func(c *labeler.ModelConfig) bool { return c.IsTrainedOn(r.Target.Lang) })
}

// openDevSets opens the sources' dev sets, and then the target's.
func (r run) openDevSets(ctx context.Context) (devs []*dataset.Dataset, err error) {
	for _, corpus := range r.listDevCorpora(r.Work) {
		dev, err := dataset.Open(ctx, corpus.dir)
		if err != nil {
			return nil, err
		}
		devs = append(devs, dev)
	}
	if r.Target.Dev.HasFiles() {
		devs = append(devs[1:], devs[0])
	}
	return devs, nil
}

// loadModel returns the model to evaluate. A dev set's trees are gold annotation, which raw text
// lacks, so they are ignored unless usesTrees is set.
func (m *ModelResult) loadModel(ctx context.Context) (*labeler.Bundle, error) {
	model, err := labeler.Load(ctx, m.dir)
	if err == nil && !m.usesTrees {
		model.Network.TreeWeight = 0
	}
	return model, err
}

// computeScores evaluates the model on each of devs, and appends the scores to m.Dev.
func (m *ModelResult) computeScores(ctx context.Context, backend network.Backend, devs []*dataset.Dataset) error {
	model, err := m.loadModel(ctx)
	if err != nil {
		return err
	}
	for _, dev := range devs {
		result := DevResult{Lang: dev.Manifest.Lang}
		if result.GivenPredicates, result.EndToEnd, err = trainer.Evaluate(ctx, model, backend, dev); err != nil {
			return err
		}
		m.Dev = append(m.Dev, result)
	}
	return nil
}

// String returns a table of the main scores.
func (r *Results) String() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\t\tgiven predicates:\t\tend-to-end:\t\tE-step:\t\t")
	fmt.Fprintln(table, "model\tdev\targuments F1\tsenses\tpredicates F1\targuments F1\tcovered\tchanged\t")
	for _, m := range r.Models {
		for i, dev := range m.Dev {
			estep := "\t"
			if f := m.Frames; f != nil && i == len(m.Dev)-1 {
				estep = fmt.Sprintf("%.1f%%\t%.1f%%", 100*float64(f.Covered)/float64(f.Predicates), 100*float64(f.Changed)/float64(f.Predicates))
			}
			fmt.Fprintf(table, "%s\t%s\t%.1f\t%.1f\t%.1f\t%.1f\t%s\t\n", m.Name, dev.Lang, dev.GivenPredicates.Arguments.F1,
				dev.GivenPredicates.SenseAccuracy, dev.EndToEnd.Predicates.F1, dev.EndToEnd.Arguments.F1, estep)
		}
	}
	_ = table.Flush() // a strings.Builder never fails
	return strings.TrimSuffix(out.String(), "\n")
}
