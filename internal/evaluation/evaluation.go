// Package evaluation scores predicted frames against gold ones.
package evaluation

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rolecast/rolecast/srl"
)

// Version changes whenever the same predictions can get different scores. It belongs in
// the cache key of stored scores.
const Version = 2

// Counts are the numbers of items in the gold data, in the predictions, and in both.
type Counts struct {
	Gold      int `json:"gold"`
	Predicted int `json:"predicted"`
	Correct   int `json:"correct"`
}

// Add returns the sum of c and d.
func (c Counts) Add(d Counts) Counts {
	return Counts{c.Gold + d.Gold, c.Predicted + d.Predicted, c.Correct + d.Correct}
}

// A Score holds micro-averaged figures in percent. A ratio with denominator 0 is 0.
type Score struct {
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
	Counts
}

// ComputeScore computes precision, recall and F1.
func (c Counts) ComputeScore() Score {
	return Score{
		Precision: toPercent(c.Correct, c.Predicted),
		Recall:    toPercent(c.Correct, c.Gold),
		F1:        toPercent(2*c.Correct, c.Gold+c.Predicted),
		Counts:    c,
	}
}

func toPercent(numerator, denominator int) float64 {
	if denominator == 0 {
		return 0
	}
	return 100 * float64(numerator) / float64(denominator)
}

// Scores are all metrics for one system on one corpus.
type Scores struct {
	// Sentences were scored; Skipped ones had no gold annotation.
	Sentences int `json:"sentences"`
	Skipped   int `json:"skipped"`
	// Arguments, the main metric, is over (predicate index, word index, role).
	Arguments Score `json:"arguments"`
	// Predicates is over predicate indices.
	Predicates Score `json:"predicates"`
	// CoNLL2009 is over the arguments plus one item per predicate: its sense number. It is
	// the labeled semantic score of eval09.pl.
	CoNLL2009 Score `json:"conll2009"`
	// SenseAccuracy is the percentage of correctly found predicates whose whole
	// roleset is correct.
	SenseAccuracy float64 `json:"sense_accuracy"`
	// Roles breaks down Arguments by role.
	Roles map[string]Score `json:"roles"`
}

// A Accumulator accumulates scores sentence by sentence. Its zero value is ready to use.
type Accumulator struct {
	sentences, skipped             int
	arguments, predicates          Counts
	correctRolesets, correctSenses int
	roles                          map[string]Counts
}

// Add scores one sentence, unless gold isn't annotated. It returns the sentence's
// argument counts, which [Bootstrap] resamples.
func (t *Accumulator) Add(gold, predicted *srl.Sentence) Counts {
	if !gold.Annotated {
		t.skipped++
		return Counts{}
	}
	if t.roles == nil {
		t.roles = map[string]Counts{}
	}
	var arguments Counts
	addCounts := func(role string, c Counts) {
		arguments = arguments.Add(c)
		t.roles[role] = t.roles[role].Add(c)
	}
	for _, f := range predicted.Frames {
		t.predicates.Predicted++
		for _, a := range f.Arguments {
			addCounts(a.Role, Counts{Predicted: 1})
		}
	}
	for _, goldFrame := range gold.Frames {
		t.predicates.Gold++
		predictedArguments := t.scorePredicate(goldFrame, predicted.Frames)
		for _, a := range goldFrame.Arguments {
			addCounts(a.Role, Counts{Gold: 1})
			if slices.ContainsFunc(predictedArguments, func(b srl.Argument) bool { return a.Word == b.Word && a.Role == b.Role }) {
				addCounts(a.Role, Counts{Correct: 1})
			}
		}
	}
	t.sentences++
	t.arguments = t.arguments.Add(arguments)
	return arguments
}

// scorePredicate scores a gold frame's predicate and sense, and returns the arguments that
// were predicted for it.
func (t *Accumulator) scorePredicate(gold srl.Frame, predicted []srl.Frame) []srl.Argument {
	i, found := slices.BinarySearchFunc(predicted, gold.Predicate, func(f srl.Frame, index int) int {
		return cmp.Compare(f.Predicate, index)
	})
	if !found {
		return nil
	}
	t.predicates.Correct++
	goldLemma, goldSense := splitRoleset(gold.Sense)
	if lemma, sense := splitRoleset(predicted[i].Sense); sense == goldSense {
		t.correctSenses++
		if isSameWord(lemma, goldLemma) {
			t.correctRolesets++
		}
	}
	return predicted[i].Arguments
}

// splitRoleset follows eval09.pl: a roleset that is not LEMMA.SENSE with exactly one dot is
// its own sense, and a numeric sense has no leading zeros, so that .1 equals .01.
func splitRoleset(roleset string) (lemma, sense string) {
	lemma, sense, _ = strings.Cut(roleset, ".")
	if lemma == "" || sense == "" || strings.Contains(sense, ".") {
		lemma, sense = "", roleset
	}
	if number, err := strconv.ParseUint(sense, 10, 64); err == nil {
		sense = strconv.FormatUint(number, 10)
	}
	return lemma, sense
}

// ComputeScores returns the metrics for the sentences added so far.
func (t *Accumulator) ComputeScores() Scores {
	senses := Counts{Gold: t.predicates.Gold, Predicted: t.predicates.Predicted, Correct: t.correctSenses}
	roles := make(map[string]Score, len(t.roles))
	for role, c := range t.roles {
		roles[role] = c.ComputeScore()
	}
	return Scores{
		Sentences:     t.sentences,
		Skipped:       t.skipped,
		Arguments:     t.arguments.ComputeScore(),
		Predicates:    t.predicates.ComputeScore(),
		CoNLL2009:     t.arguments.Add(senses).ComputeScore(),
		SenseAccuracy: toPercent(t.correctRolesets, t.predicates.Correct),
		Roles:         roles,
	}
}
