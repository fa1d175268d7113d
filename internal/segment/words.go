// Package segment splits raw text into sentences and words by the conventions of the
// Universal Dependencies treebanks, since models are trained on treebank words.
//
// Nothing is dropped or rewritten: each character that isn't white space lies in
// exactly one word.
package segment

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/unicode/norm"

	"github.com/rolecast/rolecast/internal/langcode"
)

// A Word is a token with its location in the source text.
type Word struct {
	// Text is in Unicode normal form C, even if the source isn't.
	Text string
	// Start and End are byte offsets into the source.
	Start, End int
}

func newWord(text string, start, end int) Word {
	return Word{norm.NFC.String(text[start:end]), start, end}
}

// SplitFields splits text that is already tokenised at its white space.
func SplitFields(text string) []Word {
	fields := make([]Word, 0, strings.Count(text, " ")+1)
	end := 0
	for field := range strings.FieldsSeq(text) {
		start := end + strings.Index(text[end:], field)
		end = start + len(field)
		fields = append(fields, newWord(text, start, end))
	}
	return fields
}

// SplitWords splits raw text in the language with the given code. A language without
// conventions of its own gets Unicode's word boundaries.
func SplitWords(text, lang string) []Word {
	s := wordSplitter{text: text, language: languages[langcode.ToBase(lang)]}
	fields := SplitFields(text)
	s.words = make([]Word, 0, len(fields)+len(fields)/4)
	for _, field := range fields {
		s.splitField(field.Start, field.End)
	}
	return s.attachPeriods()
}

// A wordSplitter collects the words of one text.
type wordSplitter struct {
	language
	text  string
	words []Word
}

func (s *wordSplitter) addWord(start, end int) {
	s.words = append(s.words, newWord(s.text, start, end))
}

var addressPattern = regexp.MustCompile(`(?:https?://|www\.)[!-~]*[\w/]|\w[\w.+-]*@[\w-]+(?:\.[\w-]+)+`)

// splitField splits text without white space, keeping a URL or email address as one word.
func (s *wordSplitter) splitField(start, end int) {
	if field := s.text[start:end]; strings.ContainsAny(field, "/@") || strings.Contains(field, "www.") {
		offset := start
		for _, match := range addressPattern.FindAllStringIndex(field, -1) {
			s.splitAtBoundaries(start, offset+match[0])
			start = offset + match[1]
			s.addWord(offset+match[0], start)
		}
	}
	s.splitAtBoundaries(start, end)
}

// splitAtBoundaries splits at the UAX #29 word boundaries that treebanks also have.
func (s *wordSplitter) splitAtBoundaries(start, end int) {
	offset, previous := start, ""
	for segments := words.FromString(s.text[start:end]); segments.Next(); previous = segments.Value() {
		boundary := offset + segments.Start()
		if boundary > start && !s.continuesWord(s.text[start:boundary], previous, s.text[boundary:end]) {
			s.splitWord(start, boundary)
			start = boundary
		}
	}
	if start < end {
		s.splitWord(start, end)
	}
}

// continuesWord reports whether word, whose last UAX #29 segment is last, continues into rest.
func (s *wordSplitter) continuesWord(word, last, rest string) bool {
	before := firstRune(last)
	after, size := utf8.DecodeRuneInString(rest)
	switch {
	case isHan(before) || isHan(after):
		return isHan(before) && isHan(after) && len(last) == utf8.RuneLen(before) && len(word) < maxHanRunBytes
	case strings.ContainsRune("!?", before):
		return strings.ContainsRune("!?", after)
	case before == after:
		return strings.ContainsRune(".-*=`'…—", before)
	case after == '-':
		return s.prefixes.contains(word) && unicode.IsLetter(firstRune(rest[size:]))
	case before == '-':
		return unicode.IsLetter(firstRune(word))
	case isApostrophe(after):
		return s.elided.contains(word)
	}
	return false
}

// splitWord splits what UAX #29 does not: Chinese, clitics and elisions.
func (s *wordSplitter) splitWord(start, end int) {
	word := s.text[start:end]
	if isHan(firstRune(word)) {
		// A variation selector may end the run. It stays with the last word.
		hanWords := splitChinese(word[:len(word)-len(strings.TrimLeftFunc(word, isHan))])
		for _, hanWord := range hanWords[:len(hanWords)-1] {
			s.addWord(start, start+len(hanWord))
			start += len(hanWord)
		}
	} else if s.findContractionSplit != nil {
		if boundary := s.findContractionSplit(word); 0 < boundary && boundary < len(word) {
			s.addWord(start, start+boundary)
			start += boundary
		}
	}
	s.addWord(start, end)
}

// attachPeriods merges abbreviations and ordinals with their periods, so that every
// remaining period is a full stop.
func (s *wordSplitter) attachPeriods() []Word {
	merged := s.words[:0]
	for i, w := range s.words {
		if n := len(merged); w.Text == "." && n > 0 && merged[n-1].End == w.Start {
			if s.isAbbreviation(merged[n-1].Text) || s.isOrdinal(merged, s.words[i+1:]) {
				merged[n-1] = newWord(s.text, merged[n-1].Start, w.End)
				continue
			}
		}
		merged = append(merged, w)
	}
	return merged
}

func firstRune(s string) rune {
	r, _ := utf8.DecodeRuneInString(s)
	return r
}

func isApostrophe(r rune) bool { return r == '\'' || r == '’' }
