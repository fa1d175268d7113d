package corpus

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rolecast/rolecast/srl"
)

// ExtractPhrase returns the phrase that an argument of f heads, or "" if the sentence has
// no tree. That is the contiguous run of the word's descendants around it, without commas
// and full stops at its ends. It excludes the predicate's and the other arguments'
// subtrees, which are attached to the word in copular and relative clauses.
func ExtractPhrase(s *srl.Sentence, f srl.Frame, word int) string {
	if s.Heads == nil {
		return ""
	}
	isInPhrase := func(i int) bool {
		// The step limit ends the loop if an invalid tree has a cycle.
		for steps := 0; i >= 0 && i != word && steps < len(s.Heads); steps++ {
			if i == f.Predicate || slices.ContainsFunc(f.Arguments, func(a srl.Argument) bool { return a.Word == i }) {
				return false
			}
			i = s.Heads[i]
		}
		return i == word
	}
	start, end := word, word+1
	for start > 0 && isInPhrase(start-1) {
		start--
	}
	for end < len(s.Words) && isInPhrase(end) {
		end++
	}
	for start < word && isSeparator(s.Words[start]) {
		start++
	}
	for end-1 > word && isSeparator(s.Words[end-1]) {
		end--
	}
	return joinWords(s.Words[start:end])
}

func isSeparator(word string) bool {
	return strings.TrimFunc(word, func(r rune) bool { return unicode.Is(unicode.Terminal_Punctuation, r) }) == ""
}

// joinWords puts spaces between words, except between two Chinese ones.
func joinWords(words []string) string {
	var text strings.Builder
	for i, word := range words {
		before, _ := utf8.DecodeLastRuneInString(text.String())
		after, _ := utf8.DecodeRuneInString(word)
		if i > 0 && (!unicode.Is(unicode.Han, before) || !unicode.Is(unicode.Han, after)) {
			text.WriteByte(' ')
		}
		text.WriteString(word)
	}
	return text.String()
}
