package pipelines

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/rolecast/rolecast/internal/model/projection"

	"github.com/gomlx/compute/dtypes/float16"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/labeler/labelertest"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/schemas"
	"github.com/rolecast/rolecast/srl"
)

// treebank is two sentences with trees and roles.
var treebank = []string{
	"# sent_id = one",
	"1\tDie\tder\tDET\t_\t_\t2\tdet\t_\t_\t_",
	"2\tKöchin\tKöchin\tNOUN\t_\t_\t3\tnsubj\t_\t_\tA0",
	"3\tlacht\tlachen\tVERB\t_\t_\t0\troot\tY\tlaugh.01\t_",
	"",
	"# sent_id = two",
	"1\tGuten\tgut\tADJ\t_\t_\t2\tamod\t_\t_",
	"2\tMorgen\tMorgen\tNOUN\t_\t_\t0\troot\t_\t_",
}

// newAgentRules requires every verb to have an agent and no other core role.
func newAgentRules(t *testing.T) *rules.Set {
	set, err := rules.New(rules.Contents{
		Lang: "de", Style: "test",
		Verbs: map[string]*rules.Verb{rules.AnyVerb: {Rules: []rules.Rule{{Roles: []string{"ARG0"}, Weight: 1}}}},
	})
	requireNoError(t, err)
	return set
}

// newScoreParams writes rules and a model, and returns the parameters that score root/de to root/frames.
func newScoreParams(t *testing.T, root string) ScoreParams {
	var file bytes.Buffer
	requireNoError(t, newAgentRules(t).Write(&file))
	requireNoError(t, storage.WriteFile(t.Context(), root+"/de.rules", file.Bytes()))
	return ScoreParams{
		Dir: root + "/frames", Sentences: root + "/de",
		Model: labelertest.WriteRandomModel(t, tinyEncoder, 1), Rules: root + "/de.rules", W: 2, Device: devices.CPU,
	}
}

func runScore(t *testing.T, p ScoreParams) *Summary {
	t.Helper()
	summary, err := Score(t.Context(), p)
	requireNoError(t, err)
	return summary
}

func TestScoreStoresPredictionsAndPosteriors(t *testing.T) {
	root := t.TempDir()
	runEmbed(t, newEmbedParams(t, root, generateLines(1, 100)))
	p := newScoreParams(t, root)
	model, err := labeler.Open(t.Context(), p.Model, "de", devices.CPU)
	requireNoError(t, err)
	defer model.Close()
	matcher := newAgentRules(t).NewMatcher(model.Roles)

	for _, p.EStep = range []rules.EStep{rules.Exact, rules.Argmax} {
		summary, d := runScore(t, p), openDataset(t, p.Dir)
		var counts dataset.Counts
		for _, g := range d.ListRowGroups() {
			sentences, err := d.ReadSentences(t.Context(), g, true)
			requireNoError(t, err)
			rows, err := d.ReadFrames(t.Context(), g)
			requireNoError(t, err)
			for i, row := range rows {
				s := sentences[i].ToSentence()
				predictions, err := model.Predict(t.Context(), []labeler.Input{{Sentence: &s, Vectors: sentences[i].Vectors}})
				requireNoError(t, err)
				if row.ID != sentences[i].ID || len(row.Frames) != len(predictions[0]) {
					t.Fatalf("row %s has %d frames, expected %s with %d", row.ID, len(row.Frames), sentences[i].ID, len(predictions[0]))
				}
				for j, frame := range row.Frames {
					assertFrame(t, frame, predictions[0][j], matcher.ComputePosterior(&s, predictions[0][j], p.EStep, p.W))
					if counts.Predicates++; frame.Changed {
						counts.Changed++
					}
				}
			}
		}
		actual := summary.Counts
		if counts.Changed == 0 || actual.Predicates != counts.Predicates || actual.Changed != counts.Changed || summary.Counters["covered"] != int64(actual.Predicates) {
			t.Errorf("%s: summary = %#v, expected %+v", p.EStep, summary, counts)
		}
	}
}

func assertFrame(t *testing.T, actual schemas.ScoredFrame, p srl.Prediction, expected rules.Posterior) {
	t.Helper()
	if actual.Predicate != p.Predicate || actual.Weight != expected.Weight || !slices.Equal(actual.Matched, expected.Matched) ||
		len(actual.Targets) != 2*len(expected.Targets) || len(actual.Arguments) != len(p.DecodeFrame(labelertest.Roles).Arguments) {
		t.Fatalf("frame = %+v, expected %+v", actual, expected)
	}
	for i, target := range expected.Targets {
		// float16 has 11 bits, so below 1 it is off by at most 2⁻¹².
		if stored := float16.Float16(binary.LittleEndian.Uint16(actual.Targets[2*i:])).Float32(); max(stored-target, target-stored) > 1e-3 {
			t.Fatalf("target %d = %v, expected %v", i, stored, target)
		}
	}
}

func TestScoreFollowsARefreshOfItsSentences(t *testing.T) {
	root := t.TempDir()
	sentences := newEmbedParams(t, root, generateLines(1, 50))
	runEmbed(t, sentences)
	p := newScoreParams(t, root)
	runScore(t, p)
	if again := runScore(t, p); again.Reused != 50 || again.JobID != "" {
		t.Errorf("second summary = %#v, expected no job", again)
	}

	sentences.Inputs = append(sentences.Inputs, writeLines(t, root+"/more.txt", generateLines(2, 7)...))
	runEmbed(t, sentences)
	assertSentences(t, openDataset(t, p.Dir), generateLines(1, 50))
	if summary := runScore(t, p); summary.Added != 7 || summary.Computed != 7 || summary.Reused != 50 {
		t.Errorf("summary after a refresh = %#v", summary)
	}

	p.Model, p.PlanOnly = labelertest.WriteRandomModel(t, tinyEncoder, 2), true
	if plan := runScore(t, p); plan.Computed != 57 || !slices.Equal(plan.Why, []string{"the model changed"}) {
		t.Errorf("plan for a new model = %#v", plan)
	}
}

func TestScoreTakesGoldPredicatesOnRequest(t *testing.T) {
	root := t.TempDir()
	sentences := newEmbedParams(t, root, treebank)
	sentences.Format = ""
	runEmbed(t, sentences)
	p := newScoreParams(t, root)
	p.GoldPredicates = true
	runScore(t, p)
	d := openDataset(t, p.Dir)
	rows, err := d.ReadFrames(t.Context(), d.ListRowGroups()[0])
	requireNoError(t, err)
	if len(rows[0].Frames) != 1 || rows[0].Frames[0].Predicate != 2 || len(rows[1].Frames) != 0 {
		t.Errorf("rows = %+v, expected a frame for lacht only", rows)
	}
}

func TestScoreRejectsIncompatibleInputs(t *testing.T) {
	root := t.TempDir()
	runEmbed(t, newEmbedParams(t, root, generateLines(1, 5)))
	other := tinyEncoder
	other.Digest = "0123456789abcdef"
	for expected, mutate := range map[string]func(*ScoreParams){
		"cannot read":         func(p *ScoreParams) { p.Model = labelertest.WriteRandomModel(t, other, 1) },
		"no gold predicates":  func(p *ScoreParams) { p.GoldPredicates = true },
		"holds sentences":     func(p *ScoreParams) { p.Dir = p.Sentences },
		"holds no dataset":    func(p *ScoreParams) { p.Sentences += "/none" },
		"in.txt: ":            func(p *ScoreParams) { p.Rules = root + "/in.txt" },
		"part of the dataset": func(p *ScoreParams) { p.Dir = storage.Dir(writeLines(t, t.TempDir()+"/mine.parquet")) },
	} {
		p := newScoreParams(t, root)
		mutate(&p)
		_, err := Score(t.Context(), p)
		assertErrorContains(t, err, expected)
	}
}

func TestScoreBlendsEachSentenceWithItsOwnTranslation(t *testing.T) {
	root, text := t.TempDir(), generateLines(1, 40)
	pairs := newEmbedParams(t, root, text)
	for i := range text {
		text[i] = "so " + text[i] // the same words at other positions, for the alignment to find
	}
	pairs.TranslationLang, pairs.Translations = "en", []string{writeLines(t, root+"/en.txt", text...)}
	runEmbed(t, pairs)
	p := newScoreParams(t, root)
	p.Sentences, p.Projection, p.EStep = pairs.Dir+"/de", 0.5, rules.Exact
	runScore(t, p)
	d := openDataset(t, p.Dir)
	rows, err := d.ReadFrames(t.Context(), d.ListRowGroups()[0])
	requireNoError(t, err)

	var inputs [2][]labeler.Input
	var predictions [2][][]srl.Prediction
	for side, lang := range []string{"de", "en"} {
		for _, row := range readSentences(t, openDataset(t, pairs.Dir+"/"+lang)) {
			inputs[side] = append(inputs[side], labeler.Input{Sentence: new(row.ToSentence()), Vectors: row.Vectors})
		}
		model, err := labeler.Open(t.Context(), p.Model, lang, devices.CPU)
		requireNoError(t, err)
		defer model.Close()
		predictions[side], err = model.Predict(t.Context(), inputs[side])
		requireNoError(t, err)
	}
	matcher := newAgentRules(t).NewMatcher(labelertest.Roles)
	for i, row := range rows {
		alignment := projection.AlignWords(inputs[0][i].Vectors, inputs[1][i].Vectors, tinyEncoder.Width)
		projection.BlendPredictions(predictions[0][i], predictions[1][i], alignment, 0.5)
		for j, prediction := range predictions[0][i] {
			assertFrame(t, row.Frames[j], prediction, matcher.ComputePosterior(inputs[0][i].Sentence, prediction, p.EStep, p.W))
		}
	}
	p.Dir, p.Projection = root+"/unprojected", 0
	runScore(t, p)
	if openDataset(t, p.Dir).Manifest.Shards[0].SHA256 == d.Manifest.Shards[0].SHA256 {
		t.Error("projection changed no frame")
	}
}
