package report

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/bidi"

	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/srl"
)

// A FrameView is the template data for one sentence with the roles of one predicate.
type FrameView struct {
	Lang string
	// Direction is "ltr" or "rtl".
	Direction string
	Words     []Word
	// Verb is the predicate's lemma, or else its form. SearchKeys has its lemmas, form and sense.
	Verb, SearchKeys string
	// ReferenceName names the labelling that the prediction is compared with, if any. Pairs lists
	// each "reference>predicted" role pair, and Differs is true if any pair is unequal.
	ReferenceName, Pairs string
	Differs              bool
}

// A Word is rendered in a box if it is the predicate or has a role.
type Word struct {
	Text string
	// Space is the separator before the word.
	Space string
	// BidiMark is written on both sides of the box. A box is directionally neutral, so without it
	// a multiword Latin name in a Persian sentence would be reversed.
	BidiMark string

	Predicate bool
	Sense     string
	// Role is the predicted role, and Percent its probability.
	Role    string
	Percent float32
	// ReferenceRole is the word's role in the reference labelling, if that differs from Role.
	ReferenceRole string
}

// newFrameView returns the view of frame f of s. Elements of lemmas may be "".
func newFrameView(lang string, s *srl.Sentence, f srl.Frame, lemmas ...string) FrameView {
	keys := slices.Concat(lemmas, []string{s.Words[f.Predicate], f.Sense})
	view := FrameView{Lang: lang, Direction: "ltr", Verb: cmp.Or(keys...), SearchKeys: strings.Join(keys, " ")}
	marks := rules.Counter{}
	for i, text := range s.Words {
		view.Words = append(view.Words, Word{Text: text, Space: getSpaceBefore(s, i), BidiMark: getBidiMark(text)})
		marks[view.Words[i].BidiMark]++
	}
	// Right-to-left text often contains Latin names, so a third of the words is enough.
	if marks[rightToLeft] > 0 && 2*marks[rightToLeft] >= marks[leftToRight] {
		view.Direction = "rtl"
	}
	view.Words[f.Predicate].Predicate, view.Words[f.Predicate].Sense = true, f.Sense
	for _, a := range f.Arguments {
		view.Words[a.Word].Role, view.Words[a.Word].Percent = a.Role, 100*a.Probability
	}
	return view
}

// setReference compares the prediction with another labelling of the same predicate.
func (view *FrameView) setReference(name string, reference srl.Frame) {
	var pairs []string
	for i := range view.Words {
		word := &view.Words[i]
		p := rolePair{getRole(reference, i), cmp.Or(word.Role, srl.NoRole)}
		if p.gold != p.predicted {
			word.ReferenceRole, view.Differs = formatRole(p.gold), true
		}
		if p != (rolePair{srl.NoRole, srl.NoRole}) {
			pairs = append(pairs, p.String())
		}
	}
	view.ReferenceName, view.Pairs = name, strings.Join(pairs, " ")
}

// The Unicode directional marks LRM and RLM.
const leftToRight, rightToLeft = "\u200e", "\u200f"

// getBidiMark returns the directional mark for word's first letter, or "" if it has no letter.
func getBidiMark(word string) string {
	for _, r := range word {
		switch properties, _ := bidi.LookupRune(r); properties.Class() {
		case bidi.L:
			return leftToRight
		case bidi.R, bidi.AL:
			return rightToLeft
		}
	}
	return ""
}

// getSpaceBefore keeps the input's spacing, but puts no space next to a Chinese or Japanese word.
func getSpaceBefore(s *srl.Sentence, word int) string {
	if word == 0 || s.Spans != nil && s.Spans[word-1].End == s.Spans[word].Start {
		return ""
	}
	last, _ := utf8.DecodeLastRuneInString(s.Words[word-1])
	first, _ := utf8.DecodeRuneInString(s.Words[word])
	if slices.ContainsFunc([]rune{last, first}, func(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) }) {
		return ""
	}
	return " "
}
