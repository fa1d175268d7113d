package pipelines

import (
	"testing"

	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/labeler/labelertest"
	"github.com/rolecast/rolecast/schemas"
)

// newLabelParams writes text to root/in.txt, and returns the parameters that label it to root/table.
func newLabelParams(t *testing.T, root string, text []string) LabelParams {
	return LabelParams{
		Dir:    root + "/table",
		Inputs: []string{writeLines(t, root+"/in.txt", text...)}, Lang: "de",
		Model: labelertest.WriteRandomModel(t, tinyEncoder, 1), Device: devices.CPU,
	}
}

// runLabel returns the rows of a table that fits in one shard.
func runLabel(t *testing.T, p LabelParams) []schemas.ArgumentRow {
	t.Helper()
	summary, err := Label(t.Context(), p)
	requireNoError(t, err)
	if summary.Counts.Arguments == 0 {
		t.Fatal("the random model found no argument")
	}
	d := openDataset(t, p.Dir)
	rows, err := d.ReadArguments(t.Context(), d.ListRowGroups()[0])
	requireNoError(t, err)
	return rows
}

func TestLabelOffsetsPointIntoTheText(t *testing.T) {
	p := newLabelParams(t, t.TempDir(), []string{"Die müde Ko\u0308chin lacht, „weil“ es schneit. Wir  gehen", "heute früh heim."})
	for _, row := range runLabel(t, p) {
		if actual := string([]rune(row.Text)[row.WordStart:row.WordEnd]); actual != row.Word || row.Phrase != "" {
			t.Errorf("row %+v points at %q", row, actual)
		}
	}
	p.GoldPredicates = true
	_, err := Label(t.Context(), p)
	assertErrorContains(t, err, "no gold predicates")
}

func TestLabelGivesLemmasAndPhrasesFromATreebank(t *testing.T) {
	p := newLabelParams(t, t.TempDir(), treebank)
	p.GoldPredicates = true
	for _, row := range runLabel(t, p) {
		if row.SentID != "one" || row.Text != "Die Köchin lacht" || row.Lemma != "lachen" || row.PredicateIndex != 2 || row.Phrase == "" {
			t.Errorf("row = %+v", row)
		}
	}
}
