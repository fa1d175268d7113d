package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/encoder/encodertest"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
)

// A releaseFixture is a directory of files that commit 581606d wrote. See
// testdata/compatibility/generate.sh.
type releaseFixture struct {
	*testing.T
	dir string
	env []string
}

// recomputation matches the progress lines of embedding, scoring and training.
var recomputation = regexp.MustCompile(`(?m)^(embed|score|train \S+):`)

func TestCompatibility(t *testing.T) {
	library, err := onnxruntime.LoadLibrary()
	if err != nil {
		t.Fatal(err)
	}
	encoderDir, env := encodertest.WriteTiny(t), append(os.Environ(), "ROLECAST_ONNXRUNTIME="+library, "XDG_CACHE_HOME="+t.TempDir())
	for _, test := range []struct {
		name     string
		archives []string
		check    func(releaseFixture)
	}{
		{"labels are identical", []string{"two-runs", "tuned"}, releaseFixture.checkLabels},
		{"dataset and rule file open", []string{"two-runs"}, releaseFixture.checkScore},
		{"nothing is recomputed", []string{"two-runs", "tuned", "from-model"}, releaseFixture.checkCacheKeys},
		{"from copies a released model", []string{"two-runs", "tuned"}, releaseFixture.checkFromCopies},
		{"from keeps a released copy", []string{"two-runs", "from-model"}, releaseFixture.checkFromKeepsCopy},
		{"checkpoint resumes", []string{"interrupted"}, releaseFixture.checkResume},
		{"rollback restores run 1", []string{"two-runs"}, releaseFixture.checkRollback},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			f := releaseFixture{t, t.TempDir(), env}
			for _, name := range append(test.archives, "common") {
				if output, err := exec.Command("tar", "-xJf", "testdata/compatibility/"+name+".tar.xz", "-C", f.dir).CombinedOutput(); err != nil {
					t.Fatalf("extract %s: %v\n%s", name, err, output)
				}
			}
			if err := os.Symlink(encoderDir, filepath.Join(f.dir, "tiny")); err != nil {
				t.Fatal(err)
			}
			test.check(f)
		})
	}
}

// runCommand runs rolecast with space-separated arguments and requires exit code 0.
func (f releaseFixture) runCommand(arguments string) (stdout, stderr string) {
	f.Helper()
	var output, log strings.Builder
	cmd := exec.CommandContext(f.Context(), "rolecast", strings.Fields(arguments)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = f.dir, f.env, &output, &log
	if err := cmd.Run(); err != nil {
		f.Fatalf("rolecast %s: %v\n%s", arguments, err, &log)
	}
	return output.String(), log.String()
}

func (f releaseFixture) readFile(name string) string {
	f.Helper()
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	if err != nil {
		f.Fatal(err)
	}
	return string(data)
}

func (f releaseFixture) assertLabels(modelDir, expectedName string) {
	f.Helper()
	actual, _ := f.runCommand("label --encoder tiny --lang en --model " + modelDir + " data/en-dev.conllu")
	if expected := f.readFile("expected/" + expectedName + ".conllu"); actual != expected {
		f.Errorf("%s labels\n%s\nexpected\n%s", modelDir, actual, expected)
	}
}

func (f releaseFixture) checkLabels() {
	f.assertLabels("two-runs/model", "run-2")
	f.assertLabels("tuned/model", "tuned")
}

func (f releaseFixture) checkScore() {
	output, _ := f.runCommand("score --model two-runs/model --rules de.rules --predicates gold --json -o frames dataset")
	var actual, expected struct{ Counts map[string]int }
	if json.Unmarshal([]byte(output), &actual) != nil || json.Unmarshal([]byte(f.readFile("expected/score.json")), &expected) != nil ||
		expected.Counts["covered"] == 0 || !reflect.DeepEqual(actual, expected) {
		f.Errorf("score counts %v, expected %v", actual, expected)
	}
}

func (f releaseFixture) checkCacheKeys() {
	for workDir, arguments := range map[string]string{
		"two-runs": "em.yaml", "tuned": "tuned.yaml", "from-model": "em.yaml --from two-runs/rounds/source",
	} {
		command, expected := "run "+arguments+" --work "+workDir, f.readFile(workDir+"/model/model.json")
		// results.json is evaluated again, because the scorer's version has changed.
		if plan, _ := f.runCommand(command + " --until em --plan"); strings.Contains(plan, "would") {
			f.Errorf("%s --plan has pending steps:\n%s", command, plan)
		}
		if _, log := f.runCommand(command); recomputation.MatchString(log) || f.readFile(workDir+"/model/model.json") != expected {
			f.Errorf("%s recomputed a step:\n%s", command, log)
		}
	}
	f.runCommand("report tuned -o report.html")
	if !strings.Contains(f.readFile("report.html"), "<th>cross</th>") {
		f.Error("the report lacks the cross-lingual model")
	}
}

func (f releaseFixture) writeFile(name, text string) {
	f.Helper()
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600); err != nil {
		f.Fatal(err)
	}
}

// assertFineTunes runs up to the source model, and checks whether the --from model was fine-tuned.
func (f releaseFixture) assertFineTunes(arguments string, expected bool) {
	f.Helper()
	if _, log := f.runCommand("run --until train --accept " + arguments); strings.Contains(log, "fine-tuning it") != expected {
		f.Errorf("run %s: expected fine-tuning to be %t:\n%s", arguments, expected, log)
	}
}

func (f releaseFixture) correctTrainingCorpus() {
	f.writeFile("data/en-train.conllu", strings.Replace(f.readFile("data/en-train.conllu"), "\tARG0", "\tARG1", 1))
}

// checkFromCopies starts new work directories from models that record no sources.
func (f releaseFixture) checkFromCopies() {
	const recipe = "encoder: {name: tiny}\nsources: [{lang: en, train: en-train.conllu}]\n"
	f.writeFile("new.yaml", recipe+"training: {epochs: 1}")
	f.writeFile("budget.yaml", recipe+"training: {epochs: 1, source_words: 500}")
	f.assertFineTunes("new.yaml --work a --from two-runs/rounds/source", false)
	f.assertLabels("a/rounds/source", "source")
	f.assertFineTunes("new.yaml --work b --from two-runs/model", false)
	f.assertFineTunes("budget.yaml --work c --from tuned/model", false)
	f.correctTrainingCorpus()
	f.assertFineTunes("new.yaml --work b --from two-runs/model", true)
}

// checkFromKeepsCopy reruns a work directory whose --from model has no work directory of its own.
func (f releaseFixture) checkFromKeepsCopy() {
	if err := os.Rename(filepath.Join(f.dir, "two-runs/rounds/source"), filepath.Join(f.dir, "base")); err != nil {
		f.Fatal(err)
	}
	// With other training settings, the model's cache key does not identify its sources either.
	f.writeFile("short.yaml", strings.Replace(f.readFile("em.yaml"), "epochs: 40", "epochs: 1", 1))
	const arguments = "short.yaml --work from-model --from base"
	f.assertFineTunes(arguments, false)
	f.correctTrainingCorpus()
	f.runCommand("run --until embed " + arguments)
	f.assertFineTunes(arguments, true)
}

func (f releaseFixture) checkResume() {
	_, log := f.runCommand("train em.yaml --work interrupted --source-only")
	if !strings.Contains(log, "resuming from step") || strings.Contains(log, "epoch 20,") {
		f.Errorf("expected training to resume after epoch 20:\n%s", log)
	}
	f.assertLabels("interrupted/rounds/source", "source")
}

func (f releaseFixture) checkRollback() {
	latestModel := f.readFile("two-runs/model/model.json")
	f.runCommand("rollback two-runs 1")
	for actual, expected := range map[string]string{"model/model.json": "run-1-model.json", "results.json": "run-1-results.json"} {
		if f.readFile("two-runs/"+actual) != f.readFile("expected/"+expected) {
			f.Errorf("%s is not that of run 1", actual)
		}
	}
	f.assertLabels("two-runs/model", "run-1")
	if versions, _ := f.runCommand("rollback two-runs/sentences/target-text"); !regexp.MustCompile(`(?m)^\* .* 18 sentences`).MatchString(versions) {
		f.Errorf("expected the version with 18 sentences to be current:\n%s", versions)
	}
	if f.runCommand("rollback two-runs 2"); f.readFile("two-runs/model/model.json") != latestModel {
		f.Error("model.json is not that of run 2")
	}
}
