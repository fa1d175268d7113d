package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/encoder/encodertest"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/testenv"
	"github.com/rolecast/rolecast/internal/workflow"
	"github.com/rolecast/rolecast/schemas"
)

// A faultFixture runs one small recipe under faults, and has the result of a run without any.
type faultFixture struct {
	// dir has the recipe, the encoder and the data, and is the commands' working directory.
	dir, library string
	// referenceDir is the work directory of the run without faults.
	referenceDir      string
	expectedChecksums map[string]string
	duration          time.Duration
}

// A random encoder finds predicates only in English, so that is the target's text too.
const faultRecipe = `
encoder: {name: tiny}
sources: [{lang: en, train: en-train.conllu, dev: en-dev.conllu}]
target: {lang: de, text: text-*.conllu}
rules: {style: blind}
model: {projection: 32, hidden: 16, head: 32}
training: {epochs: 10, patience: 0, batch_words: 256, learning_rate: 0.01}
em: {rounds: 1, steps: 10}
`

const textFileCount = 6

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readStoredFile(t *testing.T, name ...string) []byte {
	t.Helper()
	data, err := storage.ReadFile(t.Context(), storage.Join(name...))
	requireNoError(t, err)
	return data
}

func newFaultFixture(t *testing.T) *faultFixture {
	library, err := onnxruntime.LoadLibrary()
	requireNoError(t, err)
	f := &faultFixture{dir: t.TempDir(), library: library, referenceDir: t.TempDir()}
	requireNoError(t, os.Symlink(encodertest.WriteTiny(t), filepath.Join(f.dir, "tiny")))
	requireNoError(t, os.WriteFile(filepath.Join(f.dir, "recipe.yaml"), []byte(faultRecipe), 0o666))
	requireNoError(t, os.CopyFS(filepath.Join(f.dir, "data"), os.DirFS(filepath.Join(testenv.FindRootDir(), "demo"))))
	text := bytes.Repeat(readStoredFile(t, f.dir, "data", "en-train.conllu"), 3)
	for i := range textFileCount {
		requireNoError(t, os.WriteFile(filepath.Join(f.dir, "data", fmt.Sprintf("text-%d.conllu", i)), text, 0o666))
	}
	started := time.Now()
	runUntilExit(t, f.newRunCommand(t, f.referenceDir), workflow.ExitDone)
	f.duration, f.expectedChecksums = time.Since(started), checksumOutputs(t, f.referenceDir)

	// Every other run is compared with this one, so the rows are counted only here.
	sentences := textFileCount * bytes.Count(text, []byte("# sent_id"))
	for _, name := range []string{"sentences/target-text", "frames/em-1"} {
		var ids []string
		for _, row := range readTopLevelRows(t, filepath.Join(f.referenceDir, name)) {
			ids = append(ids, row.ID)
		}
		if distinct := len(slices.Compact(slices.Sorted(slices.Values(ids)))); len(ids) != sentences || distinct != sentences {
			t.Fatalf("%s has %d rows with %d ids, expected %d", name, len(ids), distinct, sentences)
		}
	}
	return f
}

// A tableRow has the columns of sentences and frames that the tests compare.
type tableRow struct {
	ID      string                `parquet:"id"`
	Vectors []byte                `parquet:"vectors"`
	Frames  []schemas.ScoredFrame `parquet:"frames,list"`
}

// readTopLevelRows reads dir/*.parquet, as pandas and DuckDB do.
func readTopLevelRows(t *testing.T, dir string) (rows []tableRow) {
	t.Helper()
	names, err := storage.Glob(t.Context(), dir+"/*.parquet")
	requireNoError(t, err)
	for _, name := range names {
		data := readStoredFile(t, name)
		fileRows, err := parquet.Read[tableRow](bytes.NewReader(data), int64(len(data)))
		requireNoError(t, err)
		rows = append(rows, fileRows...)
	}
	return rows
}

func (f *faultFixture) newCommand(t *testing.T, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = f.dir, append(os.Environ(), "ROLECAST_ONNXRUNTIME="+f.library, "XDG_CACHE_HOME="+f.dir)
	return cmd
}

func (f *faultFixture) newRunCommand(t *testing.T, work string, flags ...string) *exec.Cmd {
	return f.newCommand(t, "rolecast", append([]string{"run", "recipe.yaml", "--work", work}, flags...)...)
}

// runUntilExit runs cmd, checks its exit code, and returns its output.
func runUntilExit(t *testing.T, cmd *exec.Cmd, exitCode int) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exitCode {
		t.Fatalf("%v: %v, expected exit code %d\n%s", cmd.Args, err, exitCode, output)
	}
	return string(output)
}

// copyWorkDir returns a copy of a work directory, with the same modification times.
func (f *faultFixture) copyWorkDir(t *testing.T, work string) string {
	copyDir := filepath.Join(t.TempDir(), "work")
	runUntilExit(t, f.newCommand(t, "cp", "-a", work, copyDir), 0)
	return copyDir
}

// checksumOutputs checksums each dataset's shards and top-level rows, every epoch's loss, the model and
// its scores.
func checksumOutputs(t *testing.T, work string) map[string]string {
	t.Helper()
	files, err := storage.Glob(t.Context(), work+"/rounds/*/epochs.json", work+"/results.json")
	requireNoError(t, err)
	modelFiles, err := labeler.ListModelFiles(t.Context(), work+"/model")
	requireNoError(t, err)
	checksums := map[string]string{}
	for _, file := range append(files, modelFiles...) {
		checksums[strings.TrimPrefix(file, work)], err = dataset.ComputeChecksum(t.Context(), file)
		requireNoError(t, err)
	}
	for _, parent := range []string{"/sentences", "/frames"} {
		dirs, err := dataset.ListChildDatasets(t.Context(), work+parent)
		requireNoError(t, err)
		for _, dir := range dirs {
			d, err := dataset.Open(t.Context(), dir)
			requireNoError(t, err)
			requireNoError(t, d.ValidateShards(t.Context()))
			// The top-level file's bytes depend on the earlier versions, but its rows must not.
			checksums[strings.TrimPrefix(dir, work)] = digest.Compute(d.Manifest.Shards, readTopLevelRows(t, dir))
		}
	}
	return checksums
}

// assertMatchesReference checks that work has the same outputs as the run without faults.
func (f *faultFixture) assertMatchesReference(t *testing.T, work string) {
	t.Helper()
	if actual := checksumOutputs(t, work); !maps.Equal(actual, f.expectedChecksums) {
		t.Errorf("the checksums are\n%v\nand without faults\n%v", actual, f.expectedChecksums)
	}
	if !storage.IsRemote(work) {
		requireNoError(t, filepath.WalkDir(work, func(name string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(name, ".tmp") && !strings.Contains(name, ".format.") { // written without a lock, so never cleaned up
				t.Errorf("%s is left over", name)
			}
			return err
		}))
	}
}

func readRunSummary(t *testing.T, work, name string) (s workflow.Summary) {
	t.Helper()
	requireNoError(t, json.Unmarshal(readStoredFile(t, work, "runs", name+".json"), &s))
	return s
}
