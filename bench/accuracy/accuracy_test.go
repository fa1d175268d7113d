package main

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/srl"
	"github.com/rolecast/rolecast/trainer"
)

func TestPageHasAMarkerForEveryTable(t *testing.T) {
	page, err := os.ReadFile("../../docs/results.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range tableBuilders {
		once, err := replaceTable(string(page), name, newTable("fresh", "a"))
		twice, _ := replaceTable(once, name, newTable("fresh", "a"))
		if err != nil || once != twice || strings.Count(once, "| fresh | a |") != 1 {
			t.Errorf("%s: %v, or the table doesn't occur exactly once", name, err)
		}
	}
}

func TestMergeYAMLKeepsOtherKeys(t *testing.T) {
	var e experiment
	base := e.mergeYAML(recipe{}, "em: {rounds: 2, w: 4}")
	actual := e.mergeYAML(base, "em: {rounds: %d}", 0)
	if expected := e.mergeYAML(recipe{}, "em: {rounds: 0, w: 4}"); !reflect.DeepEqual(actual, expected) || reflect.DeepEqual(actual, base) {
		t.Errorf("actual %v from %v", actual, base)
	}
}

func TestClassifyErrors(t *testing.T) {
	frame := func(roles ...string) []srl.Frame {
		f := srl.Frame{Predicate: 1}
		for word, role := range roles {
			if role != "" {
				f.Arguments = append(f.Arguments, srl.Argument{Word: word, Role: role})
			}
		}
		return []srl.Frame{f}
	}
	gold := srl.Sentence{
		Words: strings.Fields("Mia opened old doors today"), Heads: []int{1, -1, 3, 1, 1}, Relations: strings.Fields("nsubj root amod obj obl"),
		Frames: frame("ARG0", "", "", "ARG1", "ARGM-TMP"),
	}
	actual := classifyErrors(trainer.LabelledSentence{Gold: &gold, GivenPredicates: &srl.Sentence{Frames: frame("ARG1", "", "ARG1", "", "ARGM-TMP")}})
	// Mia has another core role, old is spurious far from the verb, and doors is missed.
	if expected := []int{4, 3, 0}; !slices.Equal(actual, expected) {
		t.Errorf("kinds = %v, expected %v", actual, expected)
	}
}
