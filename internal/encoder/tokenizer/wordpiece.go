package tokenizer

import (
	"encoding/json"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// wordPiece is BERT's model: the longest known subword first, from left to right.
type wordPiece struct {
	// MaxChars is the longest run of letters that is split. A longer one is unknown.
	MaxChars int
}

// continuation marks a subword that doesn't start a run.
const continuation = "##"

func parseWordPiece(vocab []byte, maxChars int) (*wordPiece, []string, error) {
	var ids map[string]int
	if err := json.Unmarshal(vocab, &ids); err != nil {
		return nil, nil, fmt.Errorf("read the WordPiece vocabulary: %w", err)
	}
	subwords := make([]string, len(ids))
	for subword, id := range ids {
		if id < 0 || id >= len(subwords) {
			return nil, nil, fmt.Errorf("subword %q has id %d in a vocabulary of %d", subword, id, len(subwords))
		}
		subwords[id] = subword
	}
	return &wordPiece{MaxChars: maxChars}, subwords, nil
}

// cjkCharacters are the characters that BERT treats as words of their own.
var cjkCharacters = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4DBF, Stride: 1},
		{Lo: 0x4E00, Hi: 0x9FFF, Stride: 1},
		{Lo: 0xF900, Hi: 0xFAFF, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1},
		{Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1},
		{Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

func isInvisible(r rune) bool {
	return r == utf8.RuneError || r != '\t' && r != '\n' && r != '\r' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co)
}

func isStandalone(r rune) bool {
	return unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r) || unicode.Is(cjkCharacters, r)
}

func (m *model) appendWordPieces(ids []int32, word string) []int32 {
	run := make([]byte, 0, 64)
	for _, r := range word {
		switch {
		case isInvisible(r):
		case unicode.IsSpace(r):
			ids, run = m.appendRun(ids, run), run[:0]
		case isStandalone(r):
			ids = m.appendRun(ids, run)
			ids, run = m.appendRun(ids, utf8.AppendRune(run[:0], r)), run[:0]
		default:
			run = utf8.AppendRune(run, r)
		}
	}
	return m.appendRun(ids, run)
}

// appendRun splits a run of letters. If any part of it is unknown, the whole run is.
func (m *model) appendRun(ids []int32, run []byte) []int32 {
	if utf8.RuneCount(run) > m.WordPiece.MaxChars {
		return append(ids, m.Unknown)
	}
	before, prefix := len(ids), ""
	subword := make([]byte, 0, 128)
	for len(run) > 0 {
		subword = append(append(subword[:0], prefix...), run[:min(len(run), m.Vocabulary.Longest)]...)
		id, ok := m.Vocabulary.find(subword)
		for !ok {
			if subword = subword[:len(subword)-1]; len(subword) == len(prefix) {
				return append(ids[:before], m.Unknown)
			}
			id, ok = m.Vocabulary.find(subword)
		}
		ids = append(ids, id)
		run, prefix = run[len(subword)-len(prefix):], continuation
	}
	return ids
}
