package segment

import (
	"strings"
	"unicode"
)

// SplitSentences groups the words of one paragraph into sentences.
//
// It operates on words because the UAX #29 sentence rules, which operate on characters,
// cannot distinguish an abbreviation's period from a full stop.
func SplitSentences(words []Word) [][]Word {
	var sentences [][]Word
	start := 0
	for end := 1; end < len(words); end++ {
		if !isTerminator(words[end-1]) {
			continue
		}
		for end < len(words) && (isTerminator(words[end]) || isClosingMark(words[end-1], words[end])) {
			end++
		}
		if end < len(words) && canStartSentence(words[end]) {
			sentences = append(sentences, words[start:end])
			start = end
		}
	}
	if start < len(words) {
		sentences = append(sentences, words[start:])
	}
	return sentences
}

// EndsWithTerminator reports whether words end with a sentence terminator, possibly inside
// quotes or brackets.
func EndsWithTerminator(words []Word) bool {
	i := len(words) - 1
	for i > 0 && isClosingMark(words[i-1], words[i]) {
		i--
	}
	return i >= 0 && isTerminator(words[i])
}

func isTerminator(w Word) bool {
	return unicode.Is(unicode.Sentence_Terminal, firstRune(w.Text))
}

// isClosingMark reports whether w ends a bracket or a quotation. The direction of a quote
// depends on the language, so it closes if no space precedes it. Chinese has no spaces, so
// there an initial quote (category Pi) never closes.
func isClosingMark(before, w Word) bool {
	r := firstRune(w.Text)
	if unicode.Is(unicode.Pe, r) {
		return true
	}
	if strings.ContainsRune("。！？", firstRune(before.Text)) && unicode.Is(unicode.Pi, r) {
		return false
	}
	return before.End == w.Start && unicode.Is(unicode.Quotation_Mark, r) && !unicode.Is(unicode.Ps, r)
}

// canStartSentence reports whether a sentence can start with w.
func canStartSentence(w Word) bool {
	r := firstRune(w.Text)
	return !unicode.IsLower(r) && !unicode.Is(unicode.Terminal_Punctuation, r)
}
