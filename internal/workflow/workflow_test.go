package workflow

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/dataset/datasettest"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/labeler/labelertest"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/schemas"
)

const baseRecipe = `
sources: [{lang: en, train: en.conllu, dev: en.conllu}]
target: {lang: de, text: en.conllu, translation: {lang: en, files: [en.conllu]}}
rules: {style: blind}
`

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTestParams writes baseRecipe with extraKeys, and a corpus for it.
func newTestParams(t *testing.T, extraKeys string) RunParams {
	dir := t.TempDir()
	p := RunParams{Recipe: filepath.Join(dir, "recipe.yaml"), Work: workspace.Workspace(filepath.Join(dir, "work")), Device: devices.CPU, Data: dir, Until: Eval}
	requireNoError(t, os.WriteFile(p.Recipe, []byte(baseRecipe+extraKeys), 0o600))
	requireNoError(t, storage.Copy(t.Context(), "../../demo/en-dev.conllu", filepath.Join(dir, "en.conllu")))
	return p
}

func TestRecipeExpandsToOrderedSteps(t *testing.T) {
	for _, test := range []struct {
		extraKeys    string
		isModelFixed bool
		expected     string
	}{
		{"", false, "embed:sentences/en-dev embed:sentences/en-train train:rounds/source train:model eval:results.json"},
		{"em: {rounds: 2}", false, `rules:rules embed:sentences/en-dev embed:sentences/en-train embed:sentences/target-text
			train:rounds/source em:frames/em-1 em:rounds/em-1 em:frames/em-2 em:rounds/em-2 em:model eval:results.json`},
		{"encoder: {tuned_layers: 1}\ncross_lingual: {steps: 1}", false, `rules:rules embed:untuned/sentences/en-dev embed:untuned/sentences/en-train
			train:rounds/source train:sentences/en-dev train:sentences/en-train train:sentences/pairs/de em:rounds/cross em:model eval:results.json`},
		{"refresh: {fixed_model: true}", true, "rules:rules embed:sentences/target-text em:frames/model eval:sentences/en-dev eval:results.json"},
	} {
		recipe, err := config.Read(t.Context(), newTestParams(t, test.extraKeys).Recipe)
		requireNoError(t, err)
		var actual []string
		steps := run{Recipe: recipe, isModelFixed: test.isModelFixed}.expandSteps()
		for i, step := range steps {
			actual = append(actual, string(step.Stage)+":"+step.Output)
			if slices.ContainsFunc(steps[i:], func(later Step) bool { return slices.Contains(step.Inputs, later.Output) }) {
				t.Errorf("%q: %s runs before one of its inputs %v", test.extraKeys, step.Output, step.Inputs)
			}
		}
		if expected := strings.Fields(test.expected); !slices.Equal(actual, expected) {
			t.Errorf("%q expands to\n%v\nexpected\n%v", test.extraKeys, actual, expected)
		}
	}
}

func TestRemoteTrainerRefusesLocalInputs(t *testing.T) {
	modelDir := labelertest.WriteRandomModel(t, encoder.Spec{Width: 4}, 1)
	for _, extraKeys := range []string{"from: " + modelDir, "encoder: {name: " + modelDir + ", tuned_layers: 1}"} {
		p := newTestParams(t, extraKeys)
		p.IsTrainerRemote = true
		if _, err := newRun(t.Context(), p); err == nil || !strings.Contains(err.Error(), "--trainer-job cannot read the local directory "+modelDir) {
			t.Errorf("%s: error = %v, expected a refusal", extraKeys, err)
		}
	}
}

func TestPlanDownloadsAndWritesNothing(t *testing.T) {
	cacheDir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cacheDir)
	t.Setenv("HF_HUB_CACHE", cacheDir)
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the plan requested %s", r.URL)
		http.NotFound(w, r)
	}))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	p := newTestParams(t, "em: {rounds: 1}")
	plan, err := PlanRun(t.Context(), p)
	requireNoError(t, err)
	if slices.ContainsFunc(plan.Steps, func(s PlannedStep) bool { return len(s.Why) == 0 }) {
		t.Errorf("a step is up to date in a new work directory:\n%v", plan)
	}
	cached, err := os.ReadDir(cacheDir)
	requireNoError(t, err)
	if _, err := os.Stat(string(p.Work)); len(cached) > 0 || err == nil {
		t.Errorf("the plan created the work directory or the cache entries %v", cached)
	}
}

func TestLineageReportsUnreadableInputs(t *testing.T) {
	r, err := newRun(t.Context(), newTestParams(t, "cross_lingual: {steps: 1, rules: false}"))
	requireNoError(t, err)
	spec := encoder.Spec{Width: 4}
	for _, dir := range []string{r.Work.RoundModelDir(0), r.Work.StepModelDir("cross")} {
		requireNoError(t, labelertest.NewRandomModel(t, labelertest.SmallConfig, spec, 1).Save(t.Context(), dir))
	}
	if l, err := r.traceLineage(t.Context()); err != nil || len(l.models) != 2 {
		t.Fatalf("without datasets, traceLineage = %v, %v; expected both models", l, err)
	}
	textDir := r.Work.ScoredTextDir(r.Recipe)
	datasettest.PublishSentences(t, textDir, spec, []schemas.SentenceRow{{ID: "1", Lang: "de", Words: []string{"a"}, Vectors: make([]byte, 8)}})
	requireNoError(t, os.WriteFile(filepath.Join(textDir, "_rolecast", "manifest.json"), []byte(`{"format": 99}`), 0o600))
	if _, err := r.traceLineage(t.Context()); err == nil || !strings.Contains(err.Error(), "format 99") {
		t.Errorf("with a dataset of a newer format, error = %v", err)
	}
}
