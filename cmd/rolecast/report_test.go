package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/encoder/encodertest"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
	"github.com/rolecast/rolecast/internal/storage/storagetest"
	"github.com/rolecast/rolecast/internal/testenv"
)

// The target's text is English, the only language in which a random encoder finds predicates.
// The rule for "give" is deliberately wrong, so that the E-step changes some frames.
const (
	reportRecipe = `
encoder: {name: tiny}
sources: [{lang: en, train: en-train.conllu}]
target: {lang: de, text: en-train.conllu}
rules: {style: paper, overrides: overrides.yaml}
model: {projection: 32, hidden: 16, head: 32}
training: {epochs: 60, batch_words: 256, learning_rate: 0.01}
em: {rounds: 2, steps: 2, w: 20}
`
	reportOverrides = `verbs: {give: {rules: [{roles: ARG0 ARG1}]}, see: {rules: [{roles: ARG0 ARG1}]}}`
)

// runReportRecipe runs reportRecipe in the work directory work.
func runReportRecipe(t *testing.T, work string) *faultFixture {
	library, err := onnxruntime.LoadLibrary()
	requireNoError(t, err)
	r := &faultFixture{dir: t.TempDir(), library: library}
	requireNoError(t, os.Symlink(encodertest.WriteTiny(t), filepath.Join(r.dir, "tiny")))
	requireNoError(t, os.CopyFS(filepath.Join(r.dir, "data"), os.DirFS(filepath.Join(testenv.FindRootDir(), "demo"))))
	requireNoError(t, os.WriteFile(filepath.Join(r.dir, "recipe.yaml"), []byte(reportRecipe), 0o666))
	requireNoError(t, os.WriteFile(filepath.Join(r.dir, "data", "overrides.yaml"), []byte(reportOverrides), 0o666))
	runUntilExit(t, r.newRunCommand(t, work), 0)
	return r
}

func TestReportOnCloudStorage(t *testing.T) {
	bucket := storagetest.NewBucket(t)
	r := runReportRecipe(t, bucket+"/work")
	runUntilExit(t, r.newCommand(t, "rolecast", "report", bucket+"/work", "-o", bucket+"/report.html"), 0)
	page := readStoredFile(t, bucket, "report.html")
	for _, expected := range []string{"em-2, epoch 1: ", "<b><bdi>give</bdi></b>", "<th>ARG0 ARG1 ARG2</th>", `data-keys="give give gave give.01"`} {
		if !bytes.Contains(page, []byte(expected)) {
			t.Errorf("the report lacks %s", expected)
		}
	}
}

func TestNotebookOutputs(t *testing.T) {
	python := testenv.RequirePython(t)
	r := runReportRecipe(t, "work")
	runUntilExit(t, r.newCommand(t, "rolecast", "label", "--model", "work/rounds/source", "--lang", "en", "-o", "arguments", "data/en-train.conllu"), 0)
	runUntilExit(t, r.newCommand(t, python, "-m", "papermill", filepath.Join(testenv.FindRootDir(), "notebooks", "explore.ipynb"), "answers.ipynb",
		"-p", "work", "work", "-p", "arguments", "arguments"), 0)

	outputs := readCellOutputs(t, r.dir, "answers.ipynb")
	for cell, expected := range map[string]string{
		"sentences": `<td>\[The, teacher, gave, `,
		"vectors":   `<td>teacher</td>\s*<td>\w+, `,
		"frames":    `<td>give\.01</td>`,
		"draw":      `(?s)<ruby>.*ARG.*After the E-step.*<ruby>.*ARG0`,
		"gives":     `<td>bank</td>\s*<td>gave</td>\s*<td>loan</td>\s*<td>farmer</td>`,
		"verbs":     `<td>give</td>\s*<td>\d+</td>\s*<td>[1-9]`,
		"moves":     `<td>give</td>\s*<td>ARG0 ARG2 ARG1</td>\s*<td>ARG0 ARG1</td>`,
		"rules":     `<td>baseForm\(V, see\) ∧ roles\(Y, {ARG0 ARG1}\)</td>\s*<td>[1-9]`,
	} {
		if !regexp.MustCompile(expected).MatchString(outputs[cell]) {
			t.Errorf("the cell %q doesn't match %s:\n%s", cell, expected, outputs[cell])
		}
	}
}

// Outputs would contain sentences from corpora that may not be redistributed.
func TestNotebookIsStoredWithoutOutputs(t *testing.T) {
	for cell := range readCellOutputs(t, testenv.FindRootDir(), "notebooks", "explore.ipynb") {
		t.Errorf("the cell %q has an output: clear it", cell)
	}
}

// readCellOutputs returns the HTML of each cell that has an output, by cell id.
func readCellOutputs(t *testing.T, name ...string) map[string]string {
	var notebook struct {
		Cells []struct {
			ID      string
			Outputs []struct{ Data map[string][]string }
		}
	}
	requireNoError(t, json.Unmarshal(readStoredFile(t, name...), &notebook))
	outputs := map[string]string{}
	for _, cell := range notebook.Cells {
		for _, output := range cell.Outputs {
			outputs[cell.ID] += strings.Join(output.Data["text/html"], "")
		}
	}
	return outputs
}
