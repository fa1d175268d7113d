package workflow

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/storage/storagetest"
)

// The first download of the forms file returns its contents before an edit.
func TestRulesAreRecompiledIfInputChangedDuringCompilation(t *testing.T) {
	p, formsPath := newTestParams(t, ""), storagetest.NewBucket(t)+"/lemmas.tsv"
	valpalDir, err := filepath.Abs("../../demo/valpal")
	requireNoError(t, err)
	recipe := strings.Replace(baseRecipe, "style: blind", fmt.Sprintf("style: paper, valpal: %q, forms: [%q]", valpalDir, formsPath), 1)
	requireNoError(t, os.WriteFile(p.Recipe, []byte(recipe), 0o600))
	requireNoError(t, storage.WriteFile(t.Context(), formsPath, []byte("geben\tneuform\n")))
	var isEdited atomic.Bool
	storagetest.InjectFault(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/lemmas.tsv") && r.URL.Query().Get("alt") == "media" && !isEdited.Swap(true) {
			_, _ = fmt.Fprint(w, "geben\taltform\n")
			return
		}
		server.ServeHTTP(w, r)
	})
	r, err := newRun(t.Context(), p)
	requireNoError(t, err)
	for _, expected := range []string{"altform", "neuform"} {
		requireNoError(t, r.newRulesStep().Run(t.Context()))
		if actual, err := os.ReadFile(r.Work.RulesFile()); !bytes.Contains(actual, []byte(expected)) {
			t.Errorf("the rule file lacks the form %q (%v)", expected, err)
		}
	}
	if compiled, err := r.compileRules(t.Context()); err != nil || compiled.ruleFile != nil {
		t.Errorf("unchanged inputs were compiled again (%v)", err)
	}
}
