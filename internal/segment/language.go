package segment

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rolecast/rolecast/internal/langcode"
)

// A language holds the orthographic conventions that affect word boundaries.
type language struct {
	// abbreviations take a period. Those that are also common words are excluded.
	abbreviations wordSet
	// prefixes keep their hyphen; every other hyphen is a word.
	prefixes wordSet
	// elided words keep an apostrophe that no letter follows.
	elided wordSet
	// A number with a period is an ordinal after beforeOrdinal or before afterOrdinal.
	beforeOrdinal, afterOrdinal wordSet
	// findContractionSplit returns the byte offset at which a contraction splits into two words, or 0.
	findContractionSplit func(word string) int
}

var titles = newWordSet("dr prof mr mrs ms st etc vs")

var languages = map[string]language{
	"en": {
		abbreviations: newWordSet(`jr sr rev gen sen rep gov lt col sgt capt messrs mt ft inc corp co ltd bros dept
			approx cf vol pp ave blvd jan feb aug sep sept oct nov dec`),
		prefixes:             newWordSet("e co re pre post non anti semi mid ex sub inter multi pro vice counter"),
		findContractionSplit: findCliticSplit,
	},
	"de": {
		abbreviations: newWordSet(`abs abb bspw bzgl bzw ca dipl evtl fr geb gem ggf hr hrsg inkl ing jh kap max mind mio
			mrd nr sog str tel usw vgl zzgl feb aug sept okt nov dez`),
		beforeOrdinal: newWordSet("der die das dem den des am im vom zum zur beim ins ihr ihre ihrem ihren seine seinem seinen"),
		afterOrdinal: newWordSet(`januar februar märz april mai juni juli august september oktober november dezember
			jahrhundert jahrhunderts`),
	},
	"it": {
		abbreviations:        newWordSet("art artt avv cfr dott dott.ssa ecc ing nr on pag pagg prof.ssa sen sig sig.ra sigg tel"),
		elided:               newWordSet("l d c un po all dall dell nell sull quest quell"),
		findContractionSplit: findElisionSplit,
	},
	"fr": {
		abbreviations:        newWordSet("mm mme mlle av bd cf env"),
		elided:               newWordSet("l d c j m n s t qu"),
		findContractionSplit: findElisionSplit,
	},
	"es": {abbreviations: newWordSet("sr sra srta dra ud uds pág núm avda")},
}

// unspacedScripts has the languages that are written without spaces and have no dictionary here.
var unspacedScripts = map[string]*unicode.RangeTable{
	"ja": unicode.Hiragana, "th": unicode.Thai, "lo": unicode.Lao, "km": unicode.Khmer, "my": unicode.Myanmar, "bo": unicode.Tibetan,
}

// CanSplitWords reports whether [SplitWords] can find the words of text in lang. Romanised
// text can always be split.
func CanSplitWords(text, lang string) bool {
	script := unspacedScripts[langcode.ToBase(lang)]
	return script == nil || !strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(script, r) })
}

// initialsPattern matches J, U.S, z.B and Ph.D, without their final period.
var initialsPattern = regexp.MustCompile(`^(?:[A-Za-z]{1,2}\.)*[A-Za-z]$`)

func (l language) isAbbreviation(word string) bool {
	return titles.contains(word) || l.abbreviations.contains(word) || word != "I" && initialsPattern.MatchString(word)
}

// isOrdinal reports whether the period between two runs of words makes an ordinal
// of the number before it.
func (l language) isOrdinal(before, after []Word) bool {
	n := len(before)
	if number := before[n-1].Text; l.beforeOrdinal == nil || len(number) > 3 || strings.Trim(number, "0123456789") != "" {
		return false
	}
	return n > 1 && l.beforeOrdinal.contains(before[n-2].Text) ||
		len(after) > 0 && (l.afterOrdinal.contains(after[0].Text) || unicode.IsLower(firstRune(after[0].Text)))
}

var cliticPattern = regexp.MustCompile(`(?i)(?:n['’]t|['’](?:s|m|d|ll|re|ve))$`)

// findCliticSplit returns the offset of the | in English do|n't, she|'s and can|not.
func findCliticSplit(word string) int {
	if strings.EqualFold(word, "cannot") {
		return len("can")
	}
	if !strings.ContainsFunc(word, isApostrophe) {
		return 0
	}
	return len(word) - len(cliticPattern.FindString(word))
}

// findElisionSplit returns the offset of the | in Italian dell'|acqua and French l'|eau.
func findElisionSplit(word string) int {
	i := strings.IndexFunc(word, isApostrophe)
	if i < 0 || strings.EqualFold(word[:i], "aujourd") {
		return 0
	}
	_, size := utf8.DecodeRuneInString(word[i:])
	return i + size
}

// A wordSet is a case-insensitive set of words.
type wordSet map[string]bool

func newWordSet(words string) wordSet {
	s := wordSet{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

func (s wordSet) contains(word string) bool { return s[strings.ToLower(word)] }
