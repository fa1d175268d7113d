package evaluation

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rolecast/rolecast/srl"
)

func newFrame(predicate int, sense string, roles map[int]string) srl.Frame {
	f := srl.Frame{Predicate: predicate, Sense: sense}
	for word, role := range roles {
		f.Arguments = append(f.Arguments, srl.Argument{Word: word, Role: role})
	}
	slices.SortFunc(f.Arguments, func(a, b srl.Argument) int { return a.Word - b.Word })
	return f
}

func newAnnotatedSentence(frames ...srl.Frame) *srl.Sentence {
	return &srl.Sentence{Annotated: true, Frames: frames}
}

func TestScoresAgreeWithWorkedExample(t *testing.T) {
	var tally Accumulator
	// Of 3 gold and 4 predicted arguments 2 are right. The roleset is wrong, its number right.
	first := tally.Add(
		newAnnotatedSentence(newFrame(1, "give.01", map[int]string{0: "ARG0", 2: "ARG2", 4: "ARG1"})),
		newAnnotatedSentence(newFrame(1, "hand.01", map[int]string{0: "ARG0", 2: "ARG1", 4: "ARG1", 5: "ARGM-TMP"})))
	// Predicate 1 is fully correct. Predicate 3 is missed, and its argument does not count under
	// the spurious 4. Predicate 6 has the wrong sense. Predicate 7 is spurious.
	tally.Add(
		newAnnotatedSentence(newFrame(1, "want.01", map[int]string{0: "ARG0"}), newFrame(3, "go.02", map[int]string{0: "ARG0"}), newFrame(6, "be.01", nil)),
		newAnnotatedSentence(newFrame(1, "want.01", map[int]string{0: "ARG0"}), newFrame(4, "go.02", map[int]string{0: "ARG0"}), newFrame(6, "be.02", nil), newFrame(7, "", nil)))
	// Nobody labelled this one, so its predictions are ignored.
	tally.Add(&srl.Sentence{}, newAnnotatedSentence(newFrame(0, "run.01", map[int]string{1: "ARG0"})))

	if expected := (Counts{Gold: 3, Predicted: 4, Correct: 2}); first != expected {
		t.Errorf("Add = %+v, expected %+v", first, expected)
	}
	expected := Scores{
		Sentences: 2, Skipped: 1,
		Arguments:  Score{50, 60, 54.55, Counts{5, 6, 3}},
		Predicates: Score{60, 75, 66.67, Counts{4, 5, 3}},
		// 5+4 gold items, 6+5 predicted, 3+2 right.
		CoNLL2009:     Score{45.45, 55.56, 50, Counts{9, 11, 5}},
		SenseAccuracy: 33.33,
		Roles: map[string]Score{
			"ARG0":     {66.67, 66.67, 66.67, Counts{3, 3, 2}},
			"ARG1":     {50, 100, 66.67, Counts{1, 2, 1}},
			"ARG2":     {Counts: Counts{Gold: 1}},
			"ARGM-TMP": {Counts: Counts{Predicted: 1}},
		},
	}
	if diff := cmp.Diff(expected, tally.ComputeScores(), cmpopts.EquateApprox(0, 0.005)); diff != "" {
		t.Errorf("Scores (-expected +actual):\n%s", diff)
	}
}

// The expected values follow same_sense and SRL::prop::new in eval09.pl 0.4.
func TestSensesAreComparedAsInEval09(t *testing.T) {
	for _, test := range []struct {
		gold, predicted                string
		correctSenses, correctRolesets int
	}{
		{"give.01", "give.1", 1, 1},
		{"give.01", "hand.001", 1, 0},
		{"give.10", "give.1", 0, 0},
		{"llegar.b1", "llegar.b01", 0, 0},
		{"pick up.04", "pick_up.04", 1, 1},
		{"v-w1f1", "v-w1f1", 1, 1},
		{"e.g.01", "give.01", 0, 0},
		{"give.00", "", 0, 0},
	} {
		var tally Accumulator
		tally.Add(newAnnotatedSentence(newFrame(0, test.gold, nil)), newAnnotatedSentence(newFrame(0, test.predicted, nil)))
		if actual := tally.ComputeScores(); actual.CoNLL2009.Correct != test.correctSenses || actual.SenseAccuracy != 100*float64(test.correctRolesets) {
			t.Errorf("%+v: %d correct senses and a sense accuracy of %v", test, actual.CoNLL2009.Correct, actual.SenseAccuracy)
		}
	}
}

func TestEmptyTallyScoresZero(t *testing.T) {
	if diff := cmp.Diff(Scores{}, new(Accumulator).ComputeScores(), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("Scores (-expected +actual):\n%s", diff)
	}
}

func TestBootstrap(t *testing.T) {
	right, wrong := Counts{1, 1, 1}, Counts{1, 1, 0}
	half := slices.Repeat([]Counts{right, wrong}, 200)
	for name, c := range map[string]struct {
		system   []Counts
		expected Difference
	}{
		// Pairing leaves no variance between equal systems.
		"same": {half, Difference{P: 1}},
		// The gain is the mean of 400 coin flips: 50 ± 1.96 × 50/√400.
		"better": {slices.Repeat([]Counts{right}, 400), Difference{F1: 50, Low: 45.1, High: 54.9}},
		"worse":  {slices.Repeat([]Counts{wrong}, 400), Difference{F1: -50, Low: -54.9, High: -45.1}},
		// Each sentence gains or loses 100: 0 ± 1.96 × 100/√400.
		"opposite": {slices.Repeat([]Counts{wrong, right}, 200), Difference{Low: -9.8, High: 9.8, P: 1}},
	} {
		actual, err := BootstrapDifference(half, c.system, 1)
		if err != nil {
			t.Fatal(err)
		}
		if !cmp.Equal(c.expected, actual, cmpopts.EquateApprox(0, 1)) || math.Abs(actual.P-c.expected.P) > 0.1 || actual.F1 != c.expected.F1 {
			t.Errorf("%s: Bootstrap = %+v, expected about %+v", name, actual, c.expected)
		}
		if repeated, _ := BootstrapDifference(half, c.system, 1); repeated != actual {
			t.Errorf("%s: the same seed gave %+v and %+v", name, actual, repeated)
		}
	}
	if _, err := BootstrapDifference(half, half[1:], 1); err == nil {
		t.Error("Bootstrap accepted systems of unequal length")
	}
}

func newCorpus(name string, labelled bool, lines ...string) Corpus {
	return Corpus{name, func(yield func(srl.Sentence, error) bool) {
		for i, line := range lines {
			if !yield(srl.Sentence{Line: i + 1, Words: strings.Fields(line), Annotated: labelled}, nil) {
				return
			}
		}
	}}
}

func TestCompareRefusesMisalignedOrUnlabelledCorpora(t *testing.T) {
	gold := newCorpus("gold", true, "a b", "c d")
	for expected, sides := range map[string][2]Corpus{
		`out:2: word 2 is "x" here but "d" at gold:2`:          {gold, newCorpus("out", true, "a b", "c x")},
		"out:1: the sentence has 3 words here but 2 at gold:1": {gold, newCorpus("out", true, "a b c", "d")},
		"gold:2: out has ended":                                {gold, newCorpus("out", true, "a b")},
		"out:3: gold has ended":                                {gold, newCorpus("out", true, "a b", "c d", "e")},
		"out has no roles to score;":                           {gold, newCorpus("out", false, "a b", "c d")},
		"text has no roles to score against":                   {newCorpus("text", false, "a b", "c d"), gold},
	} {
		if _, err := CompareCorpora(sides[0], sides[1]); err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("Compare gave %v, expected %s", err, expected)
		}
	}
}
