package treeprior

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/srl"
)

func newSentence(words string, heads []int, relations string) *srl.Sentence {
	return &srl.Sentence{Words: strings.Fields(words), Heads: heads, Relations: strings.Fields(relations)}
}

func TestPaths(t *testing.T) {
	tree, ok := ReadTree(newSentence("Mia tried to open old doors", []int{1, -1, 3, 1, 5, 3}, "nsubj root mark xcomp amod dobj"))
	expected := []Path{
		{Up: 1, First: "xcomp", Down: "nsubj"}, {Up: 1, First: "xcomp"}, {Down: "mark"}, {}, {Far: true}, {Down: "obj"},
	}
	for i := range expected {
		expected[i].Verbal = true
	}
	if actual := tree.ComputePaths(3); !ok || !slices.Equal(actual, expected) {
		t.Errorf("Paths(open) = %+v, expected %+v", actual, expected)
	}
}

func TestOnlyUniversalTreesAreRead(t *testing.T) {
	for name, s := range map[string]*srl.Sentence{
		"no tree":                 {Words: []string{"Mia", "slept"}},
		"another scheme":          newSentence("Mia slept", []int{1, -1}, "SBJ ROOT"),
		"function words as heads": newSentence("Mia slept in the old barn", []int{1, -1, 1, 5, 5, 2}, "nsubj ROOT prep det amod pobj"),
		"all roots":               newSentence("Mia slept", []int{-1, -1}, "root root"),
	} {
		if _, ok := ReadTree(s); ok {
			t.Errorf("%s is read as a tree", name)
		}
	}
}

func TestPathsTerminatesOnACycle(t *testing.T) {
	tree, _ := ReadTree(newSentence("a b c", []int{1, 0, 1}, "dep dep obj"))
	if actual := tree.ComputePaths(0)[2]; actual.Up != 1 || actual.Down != "obj" {
		t.Errorf("the path to c is %+v", actual)
	}
}

func newCounts() Counts {
	s := newSentence("Mia opened old doors", []int{1, -1, 3, 1}, "nsubj root amod obj")
	s.Frames = []srl.Frame{{Predicate: 1, Arguments: []srl.Argument{{Word: 0, Role: "ARG0"}, {Word: 3, Role: "ARG1"}}}}
	counts := Counts{}
	for range 50 {
		counts.Add(s)
	}
	return counts
}

// The model predicts the first noun as the agent, but the tree marks it as the object.
func TestPriorOverridesWordOrder(t *testing.T) {
	roles := []string{srl.NoRole, "ARG0", "ARG1"}
	s := newSentence("Türen öffnet Mia", []int{1, -1, 1}, "dobj root nsubj")
	p := srl.Prediction{Predicate: 1, Probabilities: []float32{0.1, 0.7, 0.2, 1, 0, 0, 0.1, 0.2, 0.7}}
	if err := newCounts().BuildPrior(roles, 2).Apply(s, []srl.Prediction{p}); err != nil {
		t.Fatal(err)
	}
	if actual := p.DecodeFrame(roles).Arguments; len(actual) != 2 || actual[0].Role != "ARG1" || actual[1].Role != "ARG0" {
		t.Errorf("arguments = %+v", actual)
	}
	for row := range slices.Chunk(p.Probabilities, len(roles)) {
		if sum := row[0] + row[1] + row[2]; math.Abs(float64(sum)-1) > 1e-6 {
			t.Errorf("the row %v sums to %v", row, sum)
		}
	}
}

// A model's digest covers its JSON.
func TestCountsMarshalDeterministically(t *testing.T) {
	first, _ := json.Marshal(newCounts())
	var read Counts
	if err := json.Unmarshal(first, &read); err != nil || !reflect.DeepEqual(read, newCounts()) {
		t.Fatalf("read back %v, %v", read, err)
	}
	for range 10 {
		if again, _ := json.Marshal(read); !slices.Equal(again, first) {
			t.Fatalf("two encodings:\n%s\n%s", first, again)
		}
	}
}

func TestUnknownRelationAffectsOnlyItsOwnWord(t *testing.T) {
	roles := []string{srl.NoRole, "ARG0", "ARG1"}
	s := newSentence("Türen öffnet Mia gern", []int{1, -1, 1, 1}, "dobj root nsubj typo")
	p := srl.Prediction{Predicate: 1, Probabilities: []float32{0.1, 0.7, 0.2, 1, 0, 0, 0.1, 0.2, 0.7, 0.5, 0.25, 0.25}}
	if err := newCounts().BuildPrior(roles, 2).Apply(s, []srl.Prediction{p}); err != nil {
		t.Fatal(err)
	}
	if actual := p.DecodeFrame(roles).Arguments; len(actual) != 2 || actual[0].Role != "ARG1" || actual[1].Role != "ARG0" {
		t.Errorf("arguments = %+v, expected the tree's ARG1 and ARG0", actual)
	}
	if actual := p.Probabilities[9:]; !slices.Equal(actual, []float32{0.5, 0.25, 0.25}) {
		t.Errorf("the word with the unknown relation has %v, expected no change", actual)
	}

	s.Frames = []srl.Frame{{Predicate: 1}}
	counts := Counts{}
	if counts.Add(s); len(counts) != 2 {
		t.Errorf("counts = %v, expected the paths of the subject and the object", counts)
	}
}
