package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/rules"
)

// Recipe overrides for the rule variants that the paper's tables compare.
const (
	paperRules      = "{}"
	unextendedRules = "rules: {extension: false}"
	linked          = "{rules: {style: linked}, em: {estep: exact, w: 4}}"
	selfTraining    = "rules: {style: none}"
	noRules         = "{rules: {style: none}, cross_lingual: {rules: false}}"
)

// readSmallRecipe returns the paper's recipe, scaled down for two cores, with lang as its target.
func (e *experiment) readSmallRecipe(lang string) recipe {
	r := e.readRecipe("small/valpal-de")
	if lang != "en" {
		r["target"] = e.readRecipe(lang)["target"]
		return r
	}
	r["target"] = map[string]any{"lang": "en", "text": "ntrex/newstest2019-src.eng.txt"}
	return r
}

// A system returns its score on a target language.
type system func(lang string) score

// newSourceSystem scores a recipe's model before any training on the target.
func (e *experiment) newSourceSystem(getRecipe func(lang string) recipe) system {
	return func(lang string) score { return e.scoreModel(e.trainSource(getRecipe(lang)), lang) }
}

// newEMSystem scores that model after EM with the given variant of the rules.
func (e *experiment) newEMSystem(getRecipe func(lang string) recipe, variant string) system {
	return func(lang string) score {
		r := getRecipe(lang)
		return e.scoreModel(e.trainRecipe(e.mergeYAML(e.mergeYAML(r, "cross_lingual: {steps: 0}"), "%s", variant), e.trainSource(r)), lang)
	}
}

// newCrossLingualSystem scores the small model after cross-lingual training and no separate EM.
func (e *experiment) newCrossLingualSystem(variant string) system {
	return func(lang string) score { return e.scoreModel(e.trainCrossLingual(lang, variant), lang) }
}

func (e *experiment) trainCrossLingual(lang, variant string) string {
	r := e.readSmallRecipe(lang)
	return e.trainRecipe(e.mergeYAML(e.mergeYAML(r, "em: {rounds: 0}"), "%s", variant), e.trainSource(r))
}

// addComparisonRow adds a row with a system's scores, their mean, and its gains over baseline unless that is nil.
func (e *experiment) addComparisonRow(t *table, label string, langs []string, s, baseline system) {
	var cells []string
	var mean, gain float64
	for _, lang := range langs {
		own := s(lang)
		mean += own.computeF1() / float64(len(langs))
		if baseline == nil {
			cells = append(cells, own.String())
			continue
		}
		gain += (own.computeF1() - baseline(lang).computeF1()) / float64(len(langs))
		cells = append(cells, e.formatWithGain(baseline(lang), own))
	}
	last := fmt.Sprintf("%.1f", mean)
	if baseline != nil {
		last += fmt.Sprintf(" (%+.1f)", gain)
	}
	t.addRow(label, append(cells, last)...)
}

// buildEnglishSourceTable reproduces the paper's table 3.
func buildEnglishSourceTable(e *experiment) *table {
	t := newTable("model", append(slices.Clone(targets), "mean")...)
	plain, compressed := e.newSourceSystem(e.readSmallRecipe), e.newCrossLingualSystem(noRules)
	e.addComparisonRow(t, "**labeler**", targets, plain, nil)
	t.addRow("*published*", "*37.1*", "*49.7*", "*45.3*", "*44.0*")
	e.addComparisonRow(t, "+ the paper's rules", targets, e.newEMSystem(e.readSmallRecipe, paperRules), plain)
	t.addRow("*published*", "*37.8 (+0.7)*", "*54.2 (+4.5)*", "*49.9 (+4.6)*", "*47.3 (+3.3)*")
	e.addComparisonRow(t, "+ the same EM with no rule", targets, e.newEMSystem(e.readSmallRecipe, selfTraining), plain)
	e.addComparisonRow(t, "+ linked rules, exact E-step", targets, e.newEMSystem(e.readSmallRecipe, linked), plain)

	e.addComparisonRow(t, "**labeler and compressor**", targets, compressed, plain)
	t.addRow("*published*", "*57.2*", "*65.1*", "*68.8*", "*63.7*")
	e.addComparisonRow(t, "+ the paper's rules", targets, e.newCrossLingualSystem(paperRules), compressed)
	t.addRow("*published*", "*57.9 (+0.7)*", "*69.5 (+4.4)*", "*73.4 (+4.6)*", "*66.9 (+3.2)*")
	e.addComparisonRow(t, "+ the same EM with no rule", targets, e.newCrossLingualSystem(selfTraining), compressed)
	e.addComparisonRow(t, "+ linked rules, exact E-step", targets, e.newCrossLingualSystem(linked), compressed)
	return t
}

// buildExtensionTable reproduces the paper's table 5.
func buildExtensionTable(e *experiment) *table {
	t := newTable("with the compressor", append(slices.Clone(targets), "mean")...)
	addVerbCounts := func(label, variant string) {
		t.addLanguageRow(label, targets, func(lang string) string { return fmt.Sprint(e.countVerbsWithRules(e.trainCrossLingual(lang, variant))) })
	}
	addVerbCounts("verbs with rules from ValPal", unextendedRules)
	t.addRow("*published*", "*125*", "*128*", "*122*")
	addVerbCounts("verbs with rules after extension", paperRules)
	t.addRow("*published*", "", "*975*", "*415*")
	compressed := e.newCrossLingualSystem(noRules)
	e.addComparisonRow(t, "no rules", targets, compressed, nil)
	t.addRow("*published*", "*57.2*", "*65.1*", "*68.8*")
	e.addComparisonRow(t, "+ the paper's rules, ValPal's verbs", targets, e.newCrossLingualSystem(unextendedRules), compressed)
	t.addRow("*published*", "*57.9 (+0.7)*", "*65.9 (+0.8)*", "*68.7 (+0.9, as printed)*")
	e.addComparisonRow(t, "+ the paper's rules, extended", targets, e.newCrossLingualSystem(paperRules), compressed)
	t.addRow("*published*", "", "*69.5 (+4.4)*", "*73.4 (+4.6)*")
	return t
}

func (e *experiment) countVerbsWithRules(dir string) int {
	model, err := labeler.Load(e.ctx, dir)
	if e.recordError(err) {
		return 0
	}
	set, err := rules.Parse(model.Rules)
	if e.recordError(err) {
		return 0
	}
	return set.CountVerbs()
}

// buildPolyglotTable reproduces the paper's table 4.
func buildPolyglotTable(e *experiment) *table {
	langs := append(slices.Clone(targets), "en")
	t := newTable("model", append(slices.Clone(langs), "mean")...)
	plain := e.newSourceSystem(e.readPolyglotRecipe)
	e.addComparisonRow(t, "**labeler**", langs, plain, nil)
	t.addRow("*published*", "*37.6*", "*50.2*", "*48.9*", "*49.9*", "*46.6*")
	e.addComparisonRow(t, "+ the paper's rules", langs, e.newEMSystem(e.readPolyglotRecipe, paperRules), plain)
	t.addRow("*published*", "*38.5 (+0.9)*", "*54.7 (+4.5)*", "*53.6 (+4.7)*", "*54.8 (+4.9)*", "*50.4 (+3.8)*")
	// Linked rules are made from English labels, so English can't be their target.
	t.addLanguageRow("+ linked rules, exact E-step", targets, func(lang string) string {
		return e.formatWithGain(plain(lang), e.newEMSystem(e.readPolyglotRecipe, linked)(lang))
	})
	return t
}

// readPolyglotRecipe returns the small recipe with every treebank but the target's as a source.
func (e *experiment) readPolyglotRecipe(target string) recipe {
	all := e.readRecipe("small/polyglot")
	sources, _ := all["sources"].([]any)
	var kept []any
	for _, source := range sources {
		if s := maps.Clone(source.(map[string]any)); s["lang"] != target {
			if delete(s, "decoder"); kept != nil {
				s["decoder"] = kept[0].(map[string]any)["lang"]
			}
			kept = append(kept, s)
		}
	}
	r := e.readSmallRecipe(target)
	r["sources"], r["training"] = kept, all["training"]
	return r
}
