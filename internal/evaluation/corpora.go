package evaluation

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/rolecast/rolecast/srl"
)

// A Corpus is a stream of sentences, with its name for error messages.
type Corpus struct {
	Name      string
	Sentences iter.Seq2[srl.Sentence, error]
}

// CompareCorpora scores predicted against gold, reading the two in lockstep. They must contain
// the same sentences, with the same words, in the same order.
func CompareCorpora(gold, predicted Corpus) (Scores, error) {
	next, stop := iter.Pull2(predicted.Sentences)
	defer stop()
	var tally Accumulator
	labelled := false
	for expected, err := range gold.Sentences {
		if err != nil {
			return Scores{}, err
		}
		actual, err, ok := next()
		if err != nil {
			return Scores{}, err
		}
		if !ok {
			return Scores{}, fmt.Errorf("%s:%d: %s has ended before this sentence", gold.Name, expected.Line, predicted.Name)
		}
		if difference := describeMismatch(expected.Words, actual.Words); difference != "" {
			return Scores{}, fmt.Errorf("%s:%d: %s at %s:%d; label the gold file itself, so that the words are the same",
				predicted.Name, actual.Line, difference, gold.Name, expected.Line)
		}
		labelled = labelled || actual.Annotated
		tally.Add(&expected, &actual)
	}
	extra, err, ok := next()
	switch {
	case err != nil:
		return Scores{}, err
	case ok:
		return Scores{}, fmt.Errorf("%s:%d: %s has ended before this sentence", predicted.Name, extra.Line, gold.Name)
	case tally.sentences == 0 && tally.skipped > 0:
		return Scores{}, fmt.Errorf("%s has no roles to score against", gold.Name)
	case tally.sentences > 0 && !labelled:
		return Scores{}, fmt.Errorf("%s has no roles to score; label it first", predicted.Name)
	}
	return tally.ComputeScores(), nil
}

// describeMismatch describes the first difference between two word lists, or returns "".
func describeMismatch(gold, predicted []string) string {
	for i := range min(len(gold), len(predicted)) {
		if !isSameWord(gold[i], predicted[i]) {
			return fmt.Sprintf("word %d is %.40q here but %.40q", i+1, predicted[i], gold[i])
		}
	}
	if len(gold) != len(predicted) {
		return fmt.Sprintf("the sentence has %d words here but %d", len(predicted), len(gold))
	}
	return ""
}

// isSameWord treats all white space and underscores inside a word as equal, because the
// CoNLL formats replace them.
func isSameWord(a, b string) bool {
	isSeparator := func(r rune) bool { return r == '_' || unicode.IsSpace(r) }
	return a == b || slices.Equal(strings.FieldsFunc(a, isSeparator), strings.FieldsFunc(b, isSeparator))
}
