package main

import (
	"fmt"
	"strings"
)

// trainDefault returns the directory of the final model of lang's own recipe.
func (e *experiment) trainDefault(lang string) string {
	r := e.readRecipe(lang)
	return e.trainRecipe(r, e.trainSource(r))
}

// trainFromEnglish returns the directory of the final model of lang's English-only recipe.
func (e *experiment) trainFromEnglish(lang string) string { return e.trainControl(lang, "linked", 1) }

// trainControl is trainFromEnglish with the given rule style and EM seed.
func (e *experiment) trainControl(lang, style string, seed int) string {
	r := e.readEnglishOnlyRecipe(lang)
	return e.trainRecipe(e.mergeYAML(r, "{rules: {style: %s}, training: {seed: %d}}", style, seed), e.trainSource(r))
}

// readEnglishOnlyRecipe returns lang's recipe with English as its only source, as zh's already is.
func (e *experiment) readEnglishOnlyRecipe(lang string) recipe {
	if lang == "zh" {
		return e.readRecipe(lang)
	}
	return e.readRecipe("from-english/" + lang)
}

func buildRecipesTable(e *experiment) *table {
	t := newTable("model", targets...)
	source := func(lang string) score { return e.scoreModel(e.trainSource(e.readRecipe(lang)), lang) }
	tuned := func(lang string, options ...decodingOption) score {
		return e.scoreModel(e.trainDefault(lang), lang, options...)
	}
	t.addLanguageRow("before EM", targets, func(lang string) string { return source(lang).String() })
	t.addLanguageRow("after EM", targets, func(lang string) string { return e.formatWithGain(source(lang), tuned(lang)) })
	t.addLanguageRow("**and decoding with the rules**", targets, func(lang string) string { return e.formatWithGain(tuned(lang), tuned(lang, withRules)) })
	t.addLanguageRow("and with the file's gold trees", targets, func(lang string) string {
		return e.formatWithGain(tuned(lang, withRules), tuned(lang, withRules, withTrees))
	})
	t.addLanguageRow("end-to-end, with predicted predicates", targets, func(lang string) string {
		return e.labelTreebank(e.trainDefault(lang), up1[lang], withRules).scoreEndToEnd().String()
	})
	t.addLanguageRow("left out: cross-lingual training after EM", targets, func(lang string) string {
		r := e.mergeYAML(e.readRecipe(lang), "em: {rounds: 0}")
		r["cross_lingual"] = e.readSmallRecipe(lang)["cross_lingual"]
		return e.formatWithGain(tuned(lang, withRules), e.scoreModel(e.trainRecipe(r, e.trainDefault(lang)), lang, withRules))
	})
	t.addLanguageRow("from English alone, on mBERT, with the rules", targets, func(lang string) string {
		return e.scoreModel(e.trainFromEnglish(lang), lang, withRules).String()
	})
	t.addRow("*published: the paper's best, from English on mBERT*", "*57.9*", "*69.5*", "*73.4*")
	return t
}

// buildControlsTable is the ablation that separates the rules' effect from the rest of EM.
func buildControlsTable(e *experiment) *table {
	t := newTable("model", targets...)
	scoreSeeds := func(lang, style string, options ...decodingOption) (pooled score, perSeed string) {
		seeds := 1
		if lang == "de" {
			seeds = 3
		}
		var scores []string
		for seed := 1; seed <= seeds; seed++ {
			s := e.scoreModel(e.trainControl(lang, style, seed), lang, options...)
			pooled, scores = pooled.poolCounts(s), append(scores, s.String())
		}
		return pooled, strings.Join(scores, ", ")
	}
	t.addLanguageRow("the English checkpoint", targets, func(lang string) string {
		return e.scoreModel(e.trainSource(e.readEnglishOnlyRecipe(lang)), lang).String()
	})
	addScoreRow := func(label, style string, options ...decodingOption) {
		t.addLanguageRow(label, targets, func(lang string) string {
			_, perSeed := scoreSeeds(lang, style, options...)
			return perSeed
		})
	}
	addScoreRow("EM with no rule", "none")
	addScoreRow("EM with the verb-blind rule", "blind")
	addScoreRow("  and decoding with it", "blind", withRules)
	addScoreRow("EM with linked rules", "linked")
	addScoreRow("  and decoding with them", "linked", withRules)
	for _, control := range []struct{ style, name string }{{"none", "no rule"}, {"blind", "verb-blind"}} {
		for i, use := range []string{"EM", "EM and decoding"} {
			options := []decodingOption{withRules}[:i]
			t.addLanguageRow(fmt.Sprintf("**linked over %s**, in %s", control.name, use), targets, func(lang string) string {
				baseline, _ := scoreSeeds(lang, control.style, options...)
				linked, _ := scoreSeeds(lang, "linked", options...)
				return e.formatGain(baseline, linked)
			})
		}
	}
	return t
}
