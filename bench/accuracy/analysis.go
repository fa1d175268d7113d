package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/rolecast/rolecast/internal/evaluation"
	"github.com/rolecast/rolecast/internal/model/treeprior"
	"github.com/rolecast/rolecast/srl"
	"github.com/rolecast/rolecast/trainer"
)

// buildUP2Table also scores on UP 2.0, which labels the same sentences by another method.
func buildUP2Table(e *experiment) *table {
	var columns []string
	for _, version := range []string{"1.0", "2.0"} {
		for _, lang := range targets {
			columns = append(columns, fmt.Sprintf("%s, UP %s", lang, version))
		}
	}
	t := newTable("labels", columns...)
	row := func(label string, model func(lang string) string, options ...decodingOption) {
		var cells []string
		for _, treebanks := range []map[string]treebank{up1, up2} {
			for _, lang := range targets {
				cells = append(cells, e.labelTreebank(model(lang), treebanks[lang], options...).scoreGiven().String())
			}
		}
		t.addRow(label, cells...)
	}
	row("the recipes", e.trainDefault, withRules)
	row("  with gold trees", e.trainDefault, withRules, withTrees)
	row("from English alone", e.trainFromEnglish, withRules)
	row("  with gold trees", e.trainFromEnglish, withRules, withTrees)
	t.addLanguageRow("UP 2.0's own, on the predicates that both versions have", targets, func(lang string) string {
		return scoreAgreement(e.labelTreebank(e.trainDefault(lang), up1[lang]), e.labelTreebank(e.trainDefault(lang), up2[lang])).String()
	})
	return t
}

// scoreAgreement scores one treebank's gold frames against another's, on their common predicates.
func scoreAgreement(first, second predictions) (s score) {
	// The treebanks spell punctuation differently.
	getTextKey := func(s *srl.Sentence) string {
		return strings.Map(func(r rune) rune {
			if r == ' ' || unicode.IsLetter(r) {
				return r
			}
			return -1
		}, strings.Join(s.Words, " "))
	}
	others := map[string]*srl.Sentence{}
	for _, other := range second {
		others[getTextKey(other.Gold)] = other.Gold
	}
	keepCommonFrames := func(a, b *srl.Sentence) *srl.Sentence {
		return &srl.Sentence{Annotated: true, Frames: slices.DeleteFunc(slices.Clone(a.Frames), func(f srl.Frame) bool {
			return !slices.Contains(b.PredicateIndices(), f.Predicate)
		})}
	}
	var tally evaluation.Accumulator
	for _, one := range first {
		if other := others[getTextKey(one.Gold)]; other != nil {
			s = append(s, tally.Add(keepCommonFrames(one.Gold, other), keepCommonFrames(other, one.Gold)))
		}
	}
	return s
}

var errorKinds = []string{
	"missed, a child of the predicate", "missed, elsewhere in the tree",
	"spurious, a child of the predicate", "spurious, elsewhere in the tree",
	"one numbered role for another", "one modifier for another", "a numbered role for a modifier, or the reverse",
}

// buildErrorsTable breaks down the default recipes' errors, made without trees, by kind.
func buildErrorsTable(e *experiment) *table {
	t := newTable("errors, %", targets...)
	counts, totals := map[string][]int{}, map[string]int{}
	for _, lang := range targets {
		counts[lang] = make([]int, len(errorKinds))
		for _, s := range e.labelTreebank(e.trainDefault(lang), up1[lang], withRules) {
			for _, kind := range classifyErrors(s) {
				counts[lang][kind]++
				totals[lang]++
			}
		}
	}
	for kind, name := range errorKinds {
		t.addLanguageRow(name, targets, func(lang string) string {
			return fmt.Sprintf("%.0f", 100*float64(counts[lang][kind])/float64(totals[lang]))
		})
	}
	return t
}

// classifyErrors returns an index into errorKinds for each wrong role in s.
func classifyErrors(s trainer.LabelledSentence) (kinds []int) {
	tree, parsed := treeprior.ReadTree(s.Gold)
	if !parsed {
		return nil
	}
	getRole := func(f srl.Frame, word int) string {
		if i := slices.IndexFunc(f.Arguments, func(a srl.Argument) bool { return a.Word == word }); i >= 0 {
			return f.Arguments[i].Role
		}
		return ""
	}
	for i, gold := range s.Gold.Frames {
		for word, path := range tree.ComputePaths(gold.Predicate) {
			expected, actual := getRole(gold, word), getRole(s.GivenPredicates.Frames[i], word)
			child := !path.Far && path.Up == 0
			expectedModifier, actualModifier := strings.Contains(expected, "ARGM"), strings.Contains(actual, "ARGM")
			if expected != actual {
				// The conditions are in the order of errorKinds, and the first true one applies.
				kinds = append(kinds, slices.Index([]bool{
					actual == "" && child, actual == "", expected == "" && child, expected == "",
					!expectedModifier && !actualModifier, expectedModifier && actualModifier, true,
				}, true))
			}
		}
	}
	return kinds
}
