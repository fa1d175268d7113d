package pipelines

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/testenv"
)

func readIDs(t *testing.T, d *dataset.Dataset) []string {
	var ids []string
	if d.Manifest.Kind != dataset.Arguments {
		for _, row := range readSentences(t, d) {
			ids = append(ids, row.ID)
		}
		return ids
	}
	for _, g := range d.ListRowGroups() {
		rows, err := d.ReadArguments(t.Context(), g)
		requireNoError(t, err)
		for _, row := range rows {
			ids = append(ids, row.ID)
		}
	}
	return ids
}

func TestPandasAndDuckDBReadExactlyTheManifestsRows(t *testing.T) {
	python, root := testenv.RequirePython(t), t.TempDir()
	empty := runEmbed(t, newEmbedParams(t, t.TempDir(), nil)).Dir
	frames, table, sentences := newScoreParams(t, root), newLabelParams(t, root, nil), newEmbedParams(t, root, nil)
	sentences.Inputs, sentences.Format = append(sentences.Inputs, writeLines(t, root+"/gold.conllu", treebank...)), ""
	table.Corpus = sentences.Corpus

	// The second text refreshes the datasets of the first.
	for _, text := range [][]string{generateLines(1, 150), generateLines(2, 90)} {
		writeLines(t, sentences.Inputs[0], text...)
		runEmbed(t, sentences)
		runScore(t, frames)
		runLabel(t, table)

		dirs := []string{empty, sentences.Dir, frames.Dir, table.Dir}
		read := exec.Command(python, append([]string{"testdata/read_ids.py"}, dirs...)...)
		read.Stderr = os.Stderr
		out, err := read.Output()
		requireNoError(t, err)
		var found map[string]map[string][]string
		requireNoError(t, json.Unmarshal(out, &found))
		for _, dir := range dirs {
			d := openDataset(t, dir)
			for _, reader := range []string{"pandas", "duckdb"} {
				if actual := found[dir][reader]; len(actual) != d.Manifest.CountRows() || !slices.Equal(actual, readIDs(t, d)) {
					t.Errorf("%s finds %d rows in %s that aren't the manifest's %d", reader, len(actual), dir, d.Manifest.CountRows())
				}
			}
		}
	}
}
