package trainer

import (
	"errors"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/tensors"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/dataset/datasettest"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/schemas"
)

func TestFromModelLearnsNewAndCorrectedSources(t *testing.T) {
	for _, architecture := range []string{network.Unified, network.Biaffine} {
		base := newToyJob(t)
		if base.Model.Architecture = architecture; architecture == network.Biaffine {
			base.Model.SentenceLayers, base.Training.Clip, base.Training.Epochs = 0, 1, 10
		}
		trainModel(t, base)

		// English gets a role that the model lacks, and Spanish needs a new decoder.
		job := newToyJob(t)
		job.From, job.Training = base.Work.ModelDir(), base.Training
		datasettest.PublishSentences(t, job.Work.TrainDir("en"), spec, generateToyRows("en", 200, 1, "ARG0", "ARG2"))
		datasettest.PublishSentences(t, job.Work.DevDir("en"), spec, generateToyRows("en", 30, 2, "ARG0", "ARG2"))
		addSource(t, &job, "es", "arg0-agt", "arg1-pat")
		model := trainModel(t, job)
		for _, lang := range []string{"en", "es"} {
			if f1 := evaluateEndToEnd(t, model, job.Work.DevDir(lang)).Arguments.F1; f1 < 95 {
				t.Errorf("%v: %s F1 = %.1f, expected at least 95", architecture, lang, f1)
			}
		}
	}
}

// newCorrectionJob returns a job that fine-tunes base's model on rows alone, for one epoch.
func newCorrectionJob(t *testing.T, base Job, lang string, rows []schemas.SentenceRow) Job {
	t.Helper()
	job := newToyJob(t)
	job.From, job.Training.Epochs, job.Training.LearningRate = base.Work.ModelDir(), 1, 1e-4
	job.Sources = []config.Source{{Lang: lang, Fraction: 1, Weight: 1}}
	datasettest.PublishSentences(t, job.Work.TrainDir(lang), spec, rows)
	return job
}

func TestCorrectionsKeepWhatTheModelLearned(t *testing.T) {
	base := newToyJob(t)
	trainModel(t, base)

	t.Run("new language", func(t *testing.T) {
		for decoder, expectedCount := range map[string]int{"": 2, "en": 1} {
			job := newCorrectionJob(t, base, "nl", generateToyRows("nl", 2, 3, "ARG0", "ARG1"))
			job.Sources[0].Decoder = decoder
			datasettest.PublishSentences(t, job.Work.DevDir("nl"), spec, generateToyRows("nl", 30, 2, "ARG0", "ARG1"))
			model := trainModel(t, job)
			if f1 := evaluateEndToEnd(t, model, job.Work.DevDir("nl")).Arguments.F1; f1 < 95 || len(model.Decoders) != expectedCount {
				t.Errorf("decoder %q: F1 = %.1f with %d decoders, expected at least 95 with %d", decoder, f1, len(model.Decoders), expectedCount)
			}
		}
	})
	for _, lang := range []string{"en", "en-US"} {
		t.Run("new role and sense in "+lang, func(t *testing.T) {
			rows := generateToyRows(lang, 1, 3, "ARG0", "ARG2")
			for i := range rows[0].Frames {
				rows[0].Frames[i].Sense = "en.02"
			}
			model := trainModel(t, newCorrectionJob(t, base, lang, rows))
			if decoder, _ := model.GetDecoder(lang); len(model.Decoders) != 1 || !slices.Contains(decoder.Roles, "ARG2") {
				t.Errorf("decoders = %v, expected one with ARG2", model.Decoders)
			}
			if senses := model.Lexicons["en"].Lemmas["verb"]; len(model.Lexicons) != 1 || !slices.Equal(senses, []string{"en.01", "en.02"}) {
				t.Errorf("lexicons = %v, expected one with en.01 and en.02", model.Lexicons)
			}
		})
	}
	t.Run("regression in a new work directory", func(t *testing.T) {
		job := newCorrectionJob(t, base, "en", generateToyRows("en", 200, 3, "ARG1", "ARG0"))
		job.Training, job.Sources = base.Training, base.Sources
		job.Training.Patience = 0
		if err := runTasks(t.Context(), job); !errors.Is(err, ErrRegression) {
			t.Errorf("error = %v, expected ErrRegression", err)
		}
	})
}

func TestFromModelIsCopiedWithItsRulesIfSourcesAreUnchanged(t *testing.T) {
	base := newToyJob(t)
	base.Training.Epochs = 1
	expected := trainModel(t, base)
	expected.Rules, expected.RulesWeight = []byte("rules"), 3
	if err := expected.Save(t.Context(), base.Work.ModelDir()); err != nil {
		t.Fatal(err)
	}
	job := newToyJob(t) // with other training settings
	job.From = base.Work.ModelDir()
	actual := trainModel(t, job)
	if actual.WeightsFile != expected.WeightsFile || actual.RulesFile != expected.RulesFile || actual.RulesWeight != 3 {
		t.Errorf("the model has %s and %q at weight %g, expected %s and %q at weight 3",
			actual.WeightsFile, actual.RulesFile, actual.RulesWeight, expected.WeightsFile, expected.RulesFile)
	}

	// A final model that an earlier release made without the rules is not replaced.
	earlier := must(labeler.Load(t.Context(), job.Work.RoundModelDir(0)))
	earlier.CacheKey = computeCacheKey(earlier.Digest, []byte(nil), 0.0)
	if err := earlier.Save(t.Context(), job.Work.ModelDir()); err != nil {
		t.Fatal(err)
	}
	if actual := trainModel(t, job); actual.Digest != earlier.Digest {
		t.Errorf("the final model is %s, expected %s", actual.Digest, earlier.Digest)
	}
}

func TestCorrectionWithoutLemmasKeepsTheFormsSenses(t *testing.T) {
	lexicon := labeler.Lexicon{Lemmas: map[string][]string{"run": {"run.01"}}, Forms: map[string]string{"ran": "run"}}
	mergeLexicon(lexicon, labeler.Lexicon{Lemmas: map[string][]string{"ran": {"run.02"}}, Forms: map[string]string{"ran": "ran"}})
	if lexicon.Forms["ran"] != "run" || !slices.Equal(lexicon.Lemmas["run"], []string{"run.01", "run.02"}) {
		t.Errorf("lexicon = %v, expected ran to have the lemma run, with both senses", lexicon)
	}
}

func TestRemapColumnsKeepsEachLabelsWeights(t *testing.T) {
	listRoles := func(roles ...[]string) []outputColumn {
		var inventory labeler.Inventory
		for _, decoderRoles := range roles {
			inventory.Decoders = append(inventory.Decoders, labeler.Decoder{Roles: decoderRoles})
		}
		return listOutputColumns(inventory)["role/biaffine"]
	}
	// Two rows, and a block of two values per label. B is inserted in the first decoder.
	weight := tensors.FromFlatDataAndDimensions([]float32{1, 2, 3, 4, 5, 6, 7, 8}, 2, 4)
	remapped := must(remapColumns(weight, listRoles([]string{"A"}, []string{"B"}), listRoles([]string{"A", "B"}, []string{"B"})))
	actual, expected := must(tensors.CopyFlatData[float32](remapped)), []float32{1, 2, 0, 0, 3, 4, 5, 6, 0, 0, 7, 8}
	if !slices.Equal(actual, expected) {
		t.Errorf("remapColumns = %v, expected %v", actual, expected)
	}
}
