package trainer

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/testenv"
	"github.com/rolecast/rolecast/internal/workspace"

	"github.com/gomlx/compute/dtypes/float16"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/dataset/datasettest"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/evaluation"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/labeler/labelertest"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/rules/compile"
	"github.com/rolecast/rolecast/schemas"
	"github.com/rolecast/rolecast/srl"
)

var spec = encoder.Spec{Name: "toy", Digest: "d", Layers: []int{1}, Width: 4}

// generateToyRows makes a language of clauses "noun verb noun" between filler words, whose vectors encode only
// a word's class. Only word order distinguishes the roles.
func generateToyRows(lang string, count int, seed uint64, before, after string) []schemas.SentenceRow {
	random := rand.New(rand.NewPCG(seed, 0))
	rows := make([]schemas.SentenceRow, count)
	for i := range rows {
		s, row := srl.Sentence{Annotated: true}, &rows[i]
		addWord := func(class int) int {
			s.Words = append(s.Words, []string{"filler", "noun", "verb"}[class])
			for j := range spec.Width {
				value := float32(random.NormFloat64() / 20)
				if j == class {
					value++
				}
				row.Vectors = binary.LittleEndian.AppendUint16(row.Vectors, uint16(float16.FromFloat32(value)))
			}
			return len(s.Words) - 1
		}
		for range 1 + random.IntN(2) {
			for range 1 + random.IntN(2) {
				addWord(0)
			}
			first, verb, second := addWord(1), addWord(2), addWord(1)
			s.Frames = append(s.Frames, srl.Frame{Predicate: verb, Sense: lang + ".01", Arguments: []srl.Argument{{Word: first, Role: before}, {Word: second, Role: after}}})
		}
		row.Record = schemas.NewRecord(fmt.Sprint(lang, seed, "-", i), lang, &s)
	}
	return rows
}

func newToyJob(t *testing.T) Job {
	t.Helper()
	job := Job{Device: devices.CPU, Work: workspace.Workspace(t.TempDir()), Recipe: &config.Recipe{
		Model:    labelertest.SmallConfig,
		Training: config.Training{Seed: 1, Epochs: 6, Patience: 6, BatchWords: 256, LearningRate: 0.01, Anneal: true},
	}}
	job.Model.Dropout = 0.1
	addSource(t, &job, "en", "ARG0", "ARG1")
	return job
}

func addSource(t *testing.T, job *Job, lang, before, after string) {
	t.Helper()
	datasettest.PublishSentences(t, job.Work.TrainDir(lang), spec, generateToyRows(lang, 200, 1, before, after))
	datasettest.PublishSentences(t, job.Work.DevDir(lang), spec, generateToyRows(lang, 30, 2, before, after))
	job.Sources = append(job.Sources, config.Source{Lang: lang, Fraction: 1, Weight: 1, Dev: config.Corpus{Files: []string{"dev"}}})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// runTasks runs the tasks of a job with at most one round of EM, in the order of a recipe's steps.
func runTasks(ctx context.Context, job Job) error {
	modelDir := job.Work.RoundModelDir(0)
	err := job.TrainSourceModel(ctx)
	runTask := func(task *Task, taskErr error) {
		if err = taskErr; err == nil {
			err, modelDir = task.Run(ctx), task.outputDir
		}
	}
	if err == nil && job.EM.Rounds > 0 {
		runTask(job.NewRoundTask(ctx, 1, modelDir))
	}
	if err == nil && job.HasCrossLingualPhase() {
		runTask(job.NewCrossTask(ctx, modelDir, job.Work.StepModelDir("cross")))
	}
	if err == nil {
		runTask(job.NewFinalTask(ctx, modelDir))
	}
	return err
}

func trainModel(t *testing.T, job Job) *labeler.Bundle {
	t.Helper()
	if err := runTasks(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	return must(labeler.Load(t.Context(), job.Work.ModelDir()))
}

func evaluateEndToEnd(t *testing.T, model *labeler.Bundle, dir string) evaluation.Scores {
	t.Helper()
	backend := must(network.OpenBackend(t.Context(), devices.CPU, 1))
	defer backend.Finalize()
	_, endToEnd, err := Evaluate(t.Context(), model, backend, must(dataset.Open(t.Context(), dir)))
	if err != nil {
		t.Fatal(err)
	}
	return endToEnd
}

func TestBiaffineLabelerLearns(t *testing.T) {
	job := newToyJob(t)
	job.Model.Architecture, job.Model.SentenceLayers = network.Biaffine, 0
	job.Training.Clip, job.Training.WeightDecay, job.Training.Epochs = 1, 0.01, 10
	if actual := evaluateEndToEnd(t, trainModel(t, job), job.Work.DevDir("en")); actual.Arguments.F1 < 95 || actual.Predicates.F1 < 95 {
		t.Errorf("F1 = %.1f for arguments and %.1f for predicates, expected 95", actual.Arguments.F1, actual.Predicates.F1)
	}
}

func TestEachLanguageIsLabelledInItsOwnInventory(t *testing.T) {
	job := newToyJob(t)
	addSource(t, &job, "es", "arg0-agt", "arg1-pat")
	model := trainModel(t, job)
	for _, lang := range []string{"en", "es"} {
		if actual := evaluateEndToEnd(t, model, job.Work.DevDir(lang)); actual.Arguments.F1 < 95 || actual.SenseAccuracy < 100 || len(actual.Roles) != 2 {
			t.Errorf("%s: arguments F1 %.1f, senses %.1f, roles %v", lang, actual.Arguments.F1, actual.SenseAccuracy, actual.Roles)
		}
	}
	if decoder, _ := model.GetDecoder("de"); !slices.Equal(decoder.Roles, []string{srl.NoRole, "ARG0", "ARG1"}) {
		t.Errorf("an unknown language gets the roles %v, expected the first source's", decoder.Roles)
	}
}

// cancelOnLog cancels a context when the log first mentions a text.
type cancelOnLog struct {
	text   string
	cancel func()
}

func (s cancelOnLog) Write(line []byte) (int, error) {
	if strings.Contains(string(line), s.text) {
		s.cancel()
	}
	return len(line), nil
}

func interruptTraining(t *testing.T, job Job, after string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	testenv.CaptureLog(t, cancelOnLog{after, cancel})
	if err := job.TrainSourceModel(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("interrupted Train: error = %v", err)
	}
}

func TestResumingGivesTheSameModel(t *testing.T) {
	uninterrupted, interrupted := newToyJob(t), newToyJob(t)
	interruptTraining(t, interrupted, "epoch 1")
	interruptTraining(t, interrupted, "epoch 4")
	var log strings.Builder
	if err := interrupted.TrainSourceModel(testenv.CaptureLog(t, &log)); err != nil || strings.Contains(log.String(), "epoch 4") {
		t.Fatalf("Train = %v, and should have resumed after epoch 4:\n%s", err, &log)
	}
	if actual, expected := trainModel(t, interrupted).Digest, trainModel(t, uninterrupted).Digest; actual != expected {
		t.Errorf("the resumed model is %s, and the uninterrupted one %s", actual, expected)
	}
	readCurve := func(job Job) string { return string(must(os.ReadFile(job.Work.RoundModelDir(0) + "/epochs.json"))) }
	if readCurve(interrupted) != readCurve(uninterrupted) {
		t.Errorf("the losses differ:\n%s\n%s", readCurve(interrupted), readCurve(uninterrupted))
	}
}

func TestCorruptCheckpointIsLoggedAndReplaced(t *testing.T) {
	job := newToyJob(t)
	job.Training.Epochs = 2
	interruptTraining(t, job, "epoch 1")
	if err := os.Truncate(job.Work.CheckpointFile(), 1000); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	if err := job.TrainSourceModel(testenv.CaptureLog(t, &log)); err != nil || !strings.Contains(log.String(), "checkpoint.safetensors is damaged") {
		t.Errorf("Train = %v, with the log:\n%s", err, &log)
	}
}

func TestCheckpointIsNotWrittenAfterLockLoss(t *testing.T) {
	job := newToyJob(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	testenv.CaptureLog(t, cancelOnLog{"epoch 1", func() { cancel(storage.ErrLockLost) }})
	if err := job.TrainSourceModel(ctx); !errors.Is(err, storage.ErrLockLost) {
		t.Errorf("Train = %v, expected ErrLockLost", err)
	}
	if must(storage.Exists(t.Context(), job.Work.CheckpointFile())) {
		t.Error("the checkpoint was written without the lock")
	}
}

func TestTrainerVersionInvalidatesStoredModels(t *testing.T) {
	job := newCrossJob(t, nil)
	job.Training.Epochs, job.CrossLingual.CompressorSteps, job.CrossLingual.Steps = 1, 1, 1
	trainModel(t, job)
	countStaleTasks := func() (count int) {
		ctx, crossDir := t.Context(), job.Work.StepModelDir("cross")
		for _, task := range []*Task{
			must(job.NewSourceTask(ctx)), must(job.NewCrossTask(ctx, job.Work.RoundModelDir(0), crossDir)), must(job.NewFinalTask(ctx, crossDir)),
		} {
			if must(task.ReadStoredKey(ctx)) != task.CacheKey {
				count++
			}
		}
		return count
	}
	before := countStaleTasks()
	version++
	defer func() { version-- }()
	if after := countStaleTasks(); before != 0 || after != 3 {
		t.Errorf("%d tasks are stale, and %d with a new version; expected 0 and 3", before, after)
	}
}

func TestEarlyStoppingKeepsTheBestEpoch(t *testing.T) {
	p := phase{dev: &dataset.Dataset{}, settings: config.Training{Epochs: 9, Patience: 2}}
	epochs := []Epoch{{DevF1: 70}, {DevF1: 75}, {DevF1: 74}, {DevF1: 75}}
	if p.isFinished(epochs[:3]) || !p.isFinished(epochs) || p.findBestEpoch(epochs) != 1 {
		t.Errorf("expected a stop two epochs after the second, which is kept")
	}
	if p.settings.Patience = 0; p.isFinished(epochs) || p.findBestEpoch(epochs) != 3 {
		t.Errorf("without patience, expected all epochs and the last kept")
	}
}

// The target's soft labels put the roles the other way round, in sentences that a fourth
// feature marks. A model that follows them has learned from the frame shards.
func TestRoundLearnsFromFramesOfTheLatestModel(t *testing.T) {
	job := newToyJob(t)
	job.EM = config.EM{Rounds: 1, Steps: 120, EStep: "exact", W: 2, LearningRate: 0.01}
	rows := generateToyRows("de", 200, 3, "ARG1", "ARG0")
	for _, row := range rows {
		for w := range row.Words {
			binary.LittleEndian.PutUint16(row.Vectors[2*(w*spec.Width+3):], uint16(float16.FromFloat32(1)))
		}
	}
	text := datasettest.PublishSentences(t, job.Work.TextDir(), spec, rows)
	var ruleFile bytes.Buffer
	noRules := must(compile.Compile(t.Context(), compile.Params{Style: compile.None, Lang: "de"})).Set
	if err := errors.Join(noRules.Write(&ruleFile), os.WriteFile(job.Work.RulesFile(), ruleFile.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	assertNeedsFrames := func() {
		t.Helper()
		if need, ok := errors.AsType[*NeedFramesError](runTasks(t.Context(), job)); !ok || need.Round != 1 {
			t.Fatalf("Train doesn't ask for the frames of round 1")
		}
	}
	assertNeedsFrames()

	source := must(labeler.ReadInfo(t.Context(), job.Work.RoundModelDir(0), "de"))
	frames := make([]schemas.FrameRow, len(rows))
	for i, row := range rows {
		frames[i].ID = row.ID
		for _, f := range row.Frames {
			scored := schemas.ScoredFrame{Predicate: f.Predicate, Covered: true, Weight: 1, Targets: make([]byte, 2*len(row.Words)*3)}
			roles := make([]int, len(row.Words))
			for _, a := range f.Arguments {
				roles[a.Word] = slices.Index(source.Roles, a.Role)
			}
			for w, role := range roles {
				binary.LittleEndian.PutUint16(scored.Targets[2*(w*3+role):], uint16(float16.FromFloat32(1)))
			}
			frames[i].Frames = append(frames[i].Frames, scored)
		}
	}
	publishFrames := func(model string) {
		m := datasettest.PublishFrames(t, job.Work.FramesDir(1), text, model, source.Roles, frames).Manifest
		m.Scoring = new(job.describeScoring(ruleFile.Bytes()))
		if err := dataset.PublishVersion(t.Context(), job.Work.FramesDir(1), m); err != nil {
			t.Fatal(err)
		}
	}
	publishFrames("another model")
	assertNeedsFrames()

	publishFrames(source.Digest)
	model := trainModel(t, job)
	for _, dir := range []string{job.Work.TextDir(), job.Work.DevDir("en")} {
		if f1 := evaluateEndToEnd(t, model, dir).Arguments.F1; f1 < 90 {
			t.Errorf("F1 on %s = %.1f, expected 90", dir, f1)
		}
	}
	if task := must(job.NewRoundTask(t.Context(), 1, job.Work.RoundModelDir(0))); must(task.ReadStoredKey(t.Context())) != task.CacheKey {
		t.Error("the round is out of date after training")
	}
}

func TestLoadersAreSampledInProportion(t *testing.T) {
	streams := []*dataLoader{{epochTokens: 900}, {epochTokens: 100}}
	small := 0
	for n := range 200 {
		if selectLoader(streams, n) == streams[1] {
			small++
		}
	}
	if small < 19 || small > 21 {
		t.Errorf("a tenth of the words gets %d of 200 batches", small)
	}
}

func TestSmallerFractionIsASubsetOfALargerOne(t *testing.T) {
	tenth, half := source{Fraction: 0.1}, source{Fraction: 0.5}
	used := 0
	for _, row := range generateToyRows("en", 1000, 1, "ARG0", "ARG1") {
		if tenth.includesRow(&row) {
			used++
			if !half.includesRow(&row) {
				t.Fatalf("%s is in the tenth and not in the half", row.ID)
			}
		}
	}
	if used < 75 || used > 125 {
		t.Errorf("a tenth of 1000 sentences is %d", used)
	}
}

func TestWordBudgetIsSplitEqually(t *testing.T) {
	var sources []source
	for _, words := range []int{1000, 50, 400} {
		manifest := &dataset.Manifest{Counts: dataset.Counts{Words: words}}
		sources = append(sources, source{Fraction: 1, train: &dataset.Dataset{Manifest: manifest}})
	}
	// The smallest has only 50 of its 150, which leaves the others 200 each.
	allocateWordBudget(sources, 450)
	if actual := []float64{sources[0].Fraction, sources[1].Fraction, sources[2].Fraction}; !slices.Equal(actual, []float64{0.2, 1, 0.5}) {
		t.Errorf("shares = %v, expected 0.2, 1 and 0.5", actual)
	}
}
