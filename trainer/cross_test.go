package trainer

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gomlx/compute/dtypes/float16"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/dataset/datasettest"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/testenv"
	"github.com/rolecast/rolecast/schemas"
)

func setFeature(row schemas.SentenceRow, word, feature int, value float32) {
	binary.LittleEndian.PutUint16(row.Vectors[2*(word*spec.Width+feature):], uint16(float16.FromFloat32(value)))
}

// newCrossJob has a target that is its translation word for word, but for a fourth feature.
func newCrossJob(t *testing.T, set *rules.Set) Job {
	t.Helper()
	job := newToyJob(t)
	job.Target.Lang = "de"
	job.EM = config.EM{EStep: rules.Exact, W: 4}
	job.CrossLingual = config.CrossLingual{
		Steps: 8, CompressorSteps: 8, Rules: set != nil, LearningRate: 0.01,
		Compressor: network.Compressor{Hidden: 8, Layers: 1, RoleWidth: 4},
	}
	text := generateToyRows("de", 100, 3, "ARG0", "ARG1")
	for _, row := range text {
		for w := range row.Words {
			setFeature(row, w, 3, 0.4)
		}
	}
	datasettest.PublishParallelCorpus(t, job.Work.PairsDir(), spec, text, generateToyRows("en", 100, 3, "ARG0", "ARG1"))
	if set != nil {
		var file bytes.Buffer
		if err := errors.Join(set.Write(&file), os.WriteFile(job.Work.RulesFile(), file.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return job
}

func TestCrossTrainingKeepsAGoodLabelerAndDropsTheCompressor(t *testing.T) {
	job := newCrossJob(t, nil)
	job.CrossLingual.LearningRate = 0.001
	model := trainModel(t, job)
	if f1 := evaluateEndToEnd(t, model, job.Work.ScoredTextDir(job.Recipe)).Arguments.F1; f1 < 95 {
		t.Errorf("F1 on the target = %.1f, expected 95", f1)
	}
	if names := slices.Collect(maps.Keys(model.Weights)); slices.ContainsFunc(names, network.IsCompressorWeight) {
		t.Errorf("the model has the weights %v", names)
	}
}

// The one rule allows ARG0 alone, so the target must unlearn ARG1, which the source keeps.
func TestCrossTrainingFollowsTheRules(t *testing.T) {
	verbs := map[string]*rules.Verb{rules.AnyVerb: {Rules: []rules.Rule{{Roles: []string{"ARG0"}, Weight: 1}}}}
	job := newCrossJob(t, must(rules.New(rules.Contents{Lang: "de", Verbs: verbs})))
	job.CrossLingual.Steps, job.EM.W = 60, 20
	model := trainModel(t, job)
	target, source := evaluateEndToEnd(t, model, job.Work.ScoredTextDir(job.Recipe)).Roles, evaluateEndToEnd(t, model, job.Work.DevDir("en")).Roles
	if target["ARG1"].Recall > 30 || target["ARG0"].F1 < 90 || source["ARG1"].F1 < 90 {
		t.Errorf("the target has %+v, and the source %+v", target, source)
	}
}

func TestCompressorReconstructionLossDecreases(t *testing.T) {
	computeLoss := func(steps int) float64 {
		job := newCrossJob(t, nil)
		job.Training.Epochs, job.CrossLingual.CompressorSteps, job.CrossLingual.Steps = 3, steps, 1
		trainModel(t, job)
		var curve []Epoch
		if err := json.Unmarshal(must(os.ReadFile(job.Work.StepModelDir("cross")+"/epochs.json")), &curve); err != nil {
			t.Fatal(err)
		}
		return curve[0].Loss
	}
	if early, late := computeLoss(10), computeLoss(100); late > early*2/3 {
		t.Errorf("the mean loss is %.2f over 10 steps, and still %.2f over 100", early, late)
	}
}

func TestPairsWithoutSharedPredicatesAreRefused(t *testing.T) {
	job := newCrossJob(t, nil)
	filler := generateToyRows("en", 100, 3, "ARG0", "ARG1")
	for i := range filler {
		row := &filler[i]
		row.Record, row.Vectors = schemas.Record{ID: row.ID, Lang: "en", Words: row.Words[:1]}, row.Vectors[:2*spec.Width]
	}
	datasettest.PublishParallelCorpus(t, job.Work.PairsDir(), spec, generateToyRows("de", 100, 3, "ARG0", "ARG1"), filler)
	if err := runTasks(t.Context(), job); err == nil || !strings.Contains(err.Error(), "no frame to learn from") {
		t.Errorf("Train = %v", err)
	}
}

func TestRulesThatCoverNothingAreRefused(t *testing.T) {
	verbs := map[string]*rules.Verb{"other": {Rules: []rules.Rule{{Roles: []string{"ARG0"}, Weight: 1}}}}
	job := newCrossJob(t, must(rules.New(rules.Contents{Lang: "de", Verbs: verbs})))
	if err := runTasks(t.Context(), job); err == nil || !strings.Contains(err.Error(), "the rules cover only 0 of") {
		t.Errorf("Train = %v", err)
	}
}

// addArgumentEmbeddings widens rows with a random vector for each role's noun, which is the same in any
// language. It marks the German fillers, so that the languages can be told apart.
func addArgumentEmbeddings(rows []schemas.SentenceRow, width int) []schemas.SentenceRow {
	for i := range rows {
		row, vectors := &rows[i], []byte{}
		names := make([]*rand.Rand, len(row.Words))
		for _, f := range row.ToSentence().Frames {
			for _, a := range f.Arguments {
				names[a.Word] = rand.New(rand.NewPCG(uint64(i), uint64(f.Predicate)<<8+uint64(a.Role[3])))
			}
		}
		for w, word := range row.Words {
			if word == "filler" && row.Lang == "de" {
				setFeature(*row, w, 3, 1)
			}
			vectors = append(vectors, row.Vectors[2*w*spec.Width:][:2*spec.Width]...)
			for range width - spec.Width {
				var value float32
				if names[w] != nil {
					value = float32(names[w].NormFloat64() / 2)
				}
				vectors = binary.LittleEndian.AppendUint16(vectors, uint16(float16.FromFloat32(value)))
			}
		}
		row.Vectors = vectors
	}
	return rows
}

// The target has its object first, which only its translation shows. A saturated labeler gets no
// gradient, so a quarter of the source has that order too.
func TestConsistencyLossTransfersRolesAcrossWordOrders(t *testing.T) {
	job, wide := newCrossJob(t, nil), spec
	wide.Width, job.Sources[0].Dev = 12, config.Corpus{}
	job.CrossLingual.CompressorSteps, job.CrossLingual.Steps, job.CrossLingual.Compressor = 400, 300, network.Compressor{Hidden: 16, Layers: 1, RoleWidth: 8}
	gold := append(generateToyRows("en", 300, 1, "ARG0", "ARG1"), generateToyRows("en", 100, 4, "ARG1", "ARG0")...)
	datasettest.PublishSentences(t, job.Work.TrainDir("en"), wide, addArgumentEmbeddings(gold, wide.Width))
	datasettest.PublishParallelCorpus(t, job.Work.PairsDir(), wide, addArgumentEmbeddings(generateToyRows("de", 200, 3, "ARG1", "ARG0"), wide.Width), addArgumentEmbeddings(generateToyRows("en", 200, 3, "ARG0", "ARG1"), wide.Width))
	after := evaluateEndToEnd(t, trainModel(t, job), job.Work.ScoredTextDir(job.Recipe)).Arguments.F1
	before := evaluateEndToEnd(t, must(labeler.Load(t.Context(), job.Work.RoundModelDir(0))), job.Work.ScoredTextDir(job.Recipe)).Arguments.F1
	if after < before+50 {
		t.Errorf("F1 on the target goes from %.1f to %.1f, expected 50 points more", before, after)
	}
}

// countdownContext is a context that is cancelled after Err has been called left times.
type countdownContext struct {
	context.Context
	left *atomic.Int64
}

func (c countdownContext) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestResumingCrossTrainingGivesTheSameModel(t *testing.T) {
	verbs := map[string]*rules.Verb{rules.AnyVerb: {Rules: []rules.Rule{{Roles: []string{"ARG0"}, Weight: 1}}}}
	set := must(rules.New(rules.Contents{Lang: "de", Verbs: verbs}))
	uninterrupted, interrupted := newCrossJob(t, set), newCrossJob(t, set)
	if err := interrupted.TrainSourceModel(t.Context()); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	for checkCount := int64(4); ; checkCount++ {
		ctx := countdownContext{testenv.CaptureLog(t, &log), new(atomic.Int64)}
		ctx.left.Store(checkCount)
		if err := runTasks(ctx, interrupted); err == nil {
			break
		} else if !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
	}
	if resumed := strings.Count(log.String(), "resuming from step"); resumed < 3 {
		t.Fatalf("training resumed only %d times:\n%s", resumed, &log)
	}
	if actual, expected := trainModel(t, interrupted).Digest, trainModel(t, uninterrupted).Digest; actual != expected {
		t.Errorf("the resumed model is %s, and the uninterrupted one %s", actual, expected)
	}
}
