package rules

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/russian"
	"golang.org/x/text/unicode/norm"
)

// A Grammar is the morphology and function words needed to apply rules to unparsed text.
// All fields are optional, and all words are lower case.
type Grammar struct {
	// Endings are suffix rewrites, "from>to", that convert a form to one in the form table.
	Endings []string `json:"endings,omitempty" yaml:"endings"`
	// Stemmer names the Snowball stemmer that is tried last.
	Stemmer string `json:"stemmer,omitempty" yaml:"stemmer"`
	// Particles are separable verb prefixes, which may appear at the end of the clause.
	Particles []string `json:"particles,omitempty" yaml:"particles"`
	// Infix may come between a particle and its verb, as zu does in anzubieten.
	Infix string `json:"infix,omitempty" yaml:"infix"`
	// Conjunctions end a clause, as punctuation does.
	Conjunctions []string `json:"conjunctions,omitempty" yaml:"conjunctions"`
	// Reflexive derives the lemma of a verb with the morpheme "refl". It is a prefix, or a
	// suffix rewrite.
	Reflexive string `json:"reflexive,omitempty" yaml:"reflexive"`
	// Morphemes lists the realizations of each morpheme: a "prefix-" or "-suffix" of the verb,
	// or a word in its clause. An unlisted morpheme is an affix spelt like its name.
	Morphemes map[string][]string `json:"morphemes,omitempty" yaml:"morphemes"`
	// Participle is true if a passive verb never has its dictionary form. This distinguishes
	// "wird gebaut" from the future "wird bauen".
	Participle bool `json:"participle,omitempty" yaml:"participle"`
	// Markers are the cases and adpositions, keyed by their ValPal names.
	Markers map[string]Marker `json:"markers,omitempty" yaml:"markers"`
}

// The morphemes that the matcher treats specially.
const (
	Passive           = "pass"
	reflexiveMorpheme = "refl"
)

// A Marker is a case or an adposition.
type Marker struct {
	// Words mark the phrase that follows them; Pronouns mark themselves.
	Words    []string `json:"words,omitempty" yaml:"words"`
	Pronouns []string `json:"pronouns,omitempty" yaml:"pronouns"`
	// English lists the equivalent English prepositions and relations (nsubj, obj, iobj).
	English []string `json:"english,omitempty" yaml:"english"`
	// Case is true for a case and false for an adposition. A case is ignored inside an
	// adpositional phrase, where the adposition governs it.
	Case bool `json:"case,omitempty" yaml:"case"`
	// Subject marks a clause's subject, and Agent the ARG0 of a passive.
	Subject bool `json:"subject,omitempty" yaml:"subject"`
	Agent   bool `json:"agent,omitempty" yaml:"agent"`
}

// NormalizeWord returns word as rule files store it: lower case, NFC, with single spaces.
func NormalizeWord(word string) string {
	if strings.ContainsFunc(word, unicode.IsSpace) {
		word = strings.Join(strings.Fields(word), " ")
	}
	return norm.NFC.String(strings.ToLower(word))
}

var stemmers = map[string]func(*snowballstem.Env) bool{
	"arabic": arabic.Stem, "english": english.Stem, "german": german.Stem, "italian": italian.Stem, "russian": russian.Stem,
}

// stemWord returns word's Snowball stem, or "" if the language has no stemmer.
func (g *Grammar) stemWord(word string) string {
	stemmer := stemmers[g.Stemmer]
	if stemmer == nil {
		return ""
	}
	env := snowballstem.NewEnv(word)
	stemmer(env)
	return env.Current()
}

// rewriteEnding applies ending, "from>to", to word. It returns "" if word lacks the suffix.
func rewriteEnding(word, ending string) string {
	from, to, _ := strings.Cut(ending, ">")
	if stem, ok := strings.CutSuffix(word, from); ok && stem != "" {
		return stem + to
	}
	return ""
}

// FormReflexive returns the reflexive lemma of a verb, or "" if it has none.
func (g *Grammar) FormReflexive(lemma string) string {
	switch {
	case g.Reflexive == "":
		return ""
	case strings.Contains(g.Reflexive, ">"):
		return rewriteEnding(lemma, g.Reflexive)
	}
	return g.Reflexive + lemma
}

// A clause is the lower-cased words around a predicate, up to punctuation or a conjunction.
type clause struct {
	words     []string
	verbIndex int // index of the predicate in words
	start     int // index of words[0] in the sentence
	// uninflected is true if the predicate equals its lemma.
	uninflected bool
}

// maxClauseRadius limits a clause's words on each side of the predicate, which keeps lookup
// constant-time in text without punctuation.
const maxClauseRadius = 20

func (s *Set) extractClause(words []string, predicate int) clause {
	c := clause{words: make([]string, 0, 16), start: predicate}
	tryAppend := func(i int) bool {
		if i < 0 || i >= len(words) || max(i-predicate, predicate-i) > maxClauseRadius {
			return false
		}
		word := strings.ToLower(words[i])
		if isClauseBoundary(word) || slices.Contains(s.Grammar.Conjunctions, word) {
			return false
		}
		c.words = append(c.words, word)
		return true
	}
	for tryAppend(c.start - 1) {
		c.start--
	}
	slices.Reverse(c.words)
	c.verbIndex = len(c.words)
	c.words = append(c.words, s.normalizeScript(words[predicate]))
	for next := predicate + 1; tryAppend(next); {
		next++
	}
	return c
}

func isClauseBoundary(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return !unicode.IsLetter(first) && unicode.Is(unicode.Terminal_Punctuation, first)
}

// hasMorpheme implements the paper's morphoForm. Every verb has the empty morpheme.
func (g *Grammar) hasMorpheme(c clause, morpheme string) bool {
	if morpheme == Passive && g.Participle && c.uninflected {
		return false
	}
	verb := c.words[c.verbIndex]
	realizations, listed := g.Morphemes[morpheme]
	if !listed {
		return morpheme != Passive && (strings.HasPrefix(verb, morpheme) || strings.HasSuffix(verb, morpheme))
	}
	return slices.ContainsFunc(realizations, func(realization string) bool {
		if suffix, ok := strings.CutPrefix(realization, "-"); ok {
			return strings.HasSuffix(verb, suffix)
		}
		if prefix, ok := strings.CutSuffix(realization, "-"); ok {
			return strings.HasPrefix(verb, prefix)
		}
		return slices.Contains(c.words[:c.verbIndex], realization) || slices.Contains(c.words[c.verbIndex+1:], realization)
	})
}

// A markerWord is the [Marker] that a word realizes.
type markerWord struct {
	marker            string
	isPronoun, isCase bool
}

func (g *Grammar) indexMarkerWords() map[string]markerWord {
	index := map[string]markerWord{}
	for name, marker := range g.Markers {
		for i, word := range slices.Concat(marker.Words, marker.Pronouns) {
			// For determinism, a word listed under two markers gets the first in sorted order.
			if old, exists := index[word]; !exists || name < old.marker {
				index[word] = markerWord{marker: name, isPronoun: i >= len(marker.Words), isCase: marker.Case}
			}
		}
	}
	return index
}

// maxPhraseWords is the maximum distance from a marker word to its phrase's head.
const maxPhraseWords = 3

// assignMarkers returns the marker name, or "", of each word in the clause. Without a parse the
// head of a phrase is unknown, so all its words get the marker. A pronoun or a capitalised
// word ends the phrase.
func (s *Set) assignMarkers(words []string, c clause) []string {
	markers := make([]string, len(c.words))
	var current string
	var remaining int
	for i, word := range c.words {
		m, isMarker := s.markerWords[word]
		switch {
		case i == c.verbIndex:
			remaining = 0
		case isMarker && m.isPronoun:
			markers[i] = m.marker
			if remaining == maxPhraseWords {
				markers[i] = current
			}
			remaining = 0
		case isMarker && m.isCase && remaining == maxPhraseWords:
			// An article after an adposition keeps the adposition's marker.
		case isMarker:
			current, remaining = m.marker, maxPhraseWords
		case remaining > 0:
			markers[i] = current
			remaining--
			if first, _ := utf8.DecodeRuneInString(words[c.start+i]); unicode.IsUpper(first) {
				remaining = 0
			}
		}
	}
	return markers
}
