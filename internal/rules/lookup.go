package rules

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rolecast/rolecast/srl"
)

// An occurrence is the result of looking up one predicate.
type occurrence struct {
	clause
	// lemma excludes any separated particle or reflexive pronoun. It is "" for an unknown form.
	lemma string
	// entry is nil for a verb without rules.
	entry *Verb
}

// LookupVerb returns the rules for a lemma or an inflected form, or nil. It takes a short
// phrase too, such as "bot an" or "freut sich", whose first word is the verb.
func (s *Set) LookupVerb(phrase string) *Verb {
	if verb := s.getVerb(s.normalizeScript(phrase)); verb != nil {
		return verb
	}
	words := strings.Fields(phrase)
	if len(words) == 0 {
		return nil
	}
	return s.lookupPredicate(&srl.Sentence{Words: words}, 0).entry
}

// lookupPredicate implements the paper's baseForm. It tries the input's lemma, then the form.
func (s *Set) lookupPredicate(sentence *srl.Sentence, predicate int) occurrence {
	o := occurrence{clause: s.extractClause(sentence.Words, predicate)}
	tryLemmas := func(lemmas []string) bool {
		for _, lemma := range lemmas {
			if o.entry = s.selectEntry(o.clause, lemma); o.entry != nil {
				o.lemma, o.uninflected = lemma, lemma == o.words[o.verbIndex]
				return true
			}
		}
		if o.lemma == "" && len(lemmas) > 0 {
			o.lemma = lemmas[0]
		}
		return false
	}
	word := o.words[o.verbIndex]
	if tryLemmas(s.getInputLemmas(sentence, predicate)) || tryLemmas(s.findLemmas(word)) {
		return o
	}
	// Different verbs share stems, so the stem is used only if no lemma was found.
	if o.lemma != "" || !tryLemmas(splitList(s.findValue(stemPrefix, s.Grammar.stemWord(word)), "\t")) {
		o.entry = s.getVerb(AnyVerb)
	}
	return o
}

// getInputLemmas returns the word's lemmas in the input. Treebanks write ambiguous ones as "a|b".
func (s *Set) getInputLemmas(sentence *srl.Sentence, word int) []string {
	if sentence.Lemmas == nil {
		return nil
	}
	return splitList(s.normalizeScript(sentence.Lemmas[word]), "|")
}

func splitList(list, separator string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(list, separator)
}

// normalizeScript is [NormalizeWord] followed by conversion to the lexicon's script.
func (s *Set) normalizeScript(word string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Han, r) {
			if simplified := s.findValue(charPrefix, string(r)); simplified != "" {
				r, _ = utf8.DecodeRuneInString(simplified)
			}
		}
		return r
	}, NormalizeWord(word))
}

// maxRewrites allows removing a clitic and then an inflectional ending.
const maxRewrites = 2

// findLemmas returns the candidate lemmas of word, using as few ending rewrites as possible.
func (s *Set) findLemmas(word string) []string {
	forms := []string{word}
	if infix := s.Grammar.Infix; infix != "" && strings.Contains(word, infix) {
		for _, particle := range s.Grammar.Particles {
			if verb, ok := strings.CutPrefix(word, particle+infix); ok {
				forms = append(forms, particle+verb)
			}
		}
	}
	for rewrites := 0; ; rewrites++ {
		for _, form := range forms {
			if lemmas := s.findValue(formPrefix, form); lemmas != "" {
				return splitList(lemmas, "\t")
			}
			if s.getVerb(form) != nil {
				return []string{form}
			}
		}
		if rewrites == maxRewrites {
			return nil
		}
		var rewritten []string
		for _, form := range forms {
			for _, ending := range s.Grammar.Endings {
				if next := rewriteEnding(form, ending); next != "" {
					rewritten = append(rewritten, next)
				}
			}
		}
		forms = rewritten
	}
}

// selectEntry returns the most specific entry for lemma, given the clause's final particle and
// reflexive pronoun, or nil.
func (s *Set) selectEntry(c clause, lemma string) *Verb {
	lemmas := []string{lemma}
	if last := len(c.words) - 1; last > c.verbIndex && slices.Contains(s.Grammar.Particles, c.words[last]) {
		lemmas = []string{c.words[last] + lemma, lemma}
	}
	for _, plain := range lemmas {
		// Participles omit the pronoun, so a reflexive-only verb also matches without it.
		first, second := plain, s.Grammar.FormReflexive(plain)
		if second != "" && s.Grammar.hasMorpheme(c, reflexiveMorpheme) {
			first, second = second, first
		}
		if verb := cmp.Or(s.getVerb(first), s.getVerb(second)); verb != nil {
			return verb
		}
	}
	return nil
}

// listApplicableRules returns the verb's rules whose morphemes are present in the clause.
func (s *Set) listApplicableRules(o occurrence) []Rule {
	return slices.DeleteFunc(slices.Clone(o.entry.Rules), func(r Rule) bool { return !s.Grammar.hasMorpheme(o.clause, r.Morpheme) })
}
