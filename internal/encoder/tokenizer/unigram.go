package tokenizer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"
)

// unigram is SentencePiece's model: the most probable of all the ways to split a word.
type unigram struct {
	Charsmap charsmap
	// Scores are the subwords' log probabilities.
	Scores       []float64
	UnknownScore float64
}

const (
	// wordPrefix starts the first subword of a word.
	wordPrefix = "▁"
	// unknownPenalty is how far an unknown character scores below the rarest subword.
	unknownPenalty = 10
)

func parseUnigram(vocab, precompiled []byte) (*unigram, []string, error) {
	var entries [][2]any
	if err := json.Unmarshal(vocab, &entries); err != nil {
		return nil, nil, fmt.Errorf("read the Unigram vocabulary: %w", err)
	}
	u := &unigram{Scores: make([]float64, len(entries))}
	subwords := make([]string, len(entries))
	for id, entry := range entries {
		subword, isText := entry[0].(string)
		score, isNumber := entry[1].(float64)
		if !isText || !isNumber {
			return nil, nil, fmt.Errorf("vocabulary entry %d is %v, not a subword and its score", id, entry)
		}
		subwords[id], u.Scores[id] = subword, score
		u.UnknownScore = min(u.UnknownScore, score-unknownPenalty)
	}
	var err error
	u.Charsmap, err = parseCharsmap(precompiled)
	return u, subwords, err
}

func (m *model) appendUnigrams(ids []int32, word string) []int32 {
	for field := range bytes.FieldsSeq(m.Unigram.Charsmap.normalize(word)) {
		for part := range bytes.SplitSeq(bytes.TrimPrefix(field, []byte(wordPrefix)), []byte(wordPrefix)) {
			ids = m.appendBestSegmentation(ids, append([]byte(wordPrefix), part...))
		}
	}
	return ids
}

// appendBestSegmentation is Viterbi's algorithm over the bytes of text.
func (m *model) appendBestSegmentation(ids []int32, text []byte) []int32 {
	// best[i] is the last subword of the best segmentation of text[:i], and its score.
	type node struct {
		score      float64
		id, length int32
	}
	best := make([]node, len(text)+1)
	for start := range string(text) {
		_, first := utf8.DecodeRune(text[start:])
		for end := start + first; end <= min(len(text), start+max(first, m.Vocabulary.Longest)); end++ {
			if end < len(text) && !utf8.RuneStart(text[end]) {
				continue
			}
			next := node{score: best[start].score, length: int32(end - start)}
			switch id, ok := m.Vocabulary.find(text[start:end]); {
			case ok:
				next.id, next.score = id, next.score+m.Unigram.Scores[id]
			case end == start+first:
				next.id, next.score = m.Unknown, next.score+m.Unigram.UnknownScore
			default:
				continue
			}
			if best[end].length == 0 || next.score > best[end].score {
				best[end] = next
			}
		}
	}
	before := len(ids)
	for end := len(text); end > 0; end -= int(best[end].length) {
		// Neighbouring unknown characters make one subword.
		if id := best[end].id; id != m.Unknown || len(ids) == before || ids[len(ids)-1] != m.Unknown {
			ids = append(ids, id)
		}
	}
	slices.Reverse(ids[before:])
	return ids
}
