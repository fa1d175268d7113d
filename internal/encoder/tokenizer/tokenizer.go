// Package tokenizer splits words into an encoder's subwords, as Hugging Face's tokenizers
// library does for pre-split words: WordPiece for BERT and Unigram for XLM-R.
//
// It departs from that library in two ways. A word that gives no subwords gets the unknown
// subword, so that every word has a vector. And text stays text: a word spelt like a
// special subword, such as "[SEP]", is split like any other.
package tokenizer

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Version changes whenever the same word and tokenizer.json could give other subwords.
const Version = 1

// A Tokenizer is safe for concurrent use.
type Tokenizer struct{ model model }

// model is a tokenizer in the flat form that is quick to store and load.
type model struct {
	Vocabulary          vocabulary
	Start, End, Unknown int32
	// Exactly one of these is set.
	WordPiece *wordPiece
	Unigram   *unigram
}

// file holds the fields that rolecast reads from tokenizer.json.
type file struct {
	AddedTokens []struct {
		Content string
		Special bool
	} `json:"added_tokens"`
	Normalizer normalizer
	Model      struct {
		Vocab        json.RawMessage
		MaxWordChars int `json:"max_input_chars_per_word"`
	}
}

type normalizer struct {
	Type         string
	Lowercase    bool
	StripAccents bool   `json:"strip_accents"`
	Charsmap     []byte `json:"precompiled_charsmap"`
	Normalizers  []normalizer
}

// Parse reads a tokenizer.json.
func Parse(data []byte) (*Tokenizer, error) {
	var f file
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, err
	}
	n := f.Normalizer
	// Some versions of transformers wrap XLM-R's normalizer in steps that only tidy spaces.
	steps := slices.DeleteFunc(n.Normalizers, func(n normalizer) bool { return n.Type == "Replace" || n.Type == "Strip" })
	if len(steps) == 1 {
		n = steps[0]
	}
	var (
		m             model
		subwords      []string
		specialTokens [3]string
		err           error
	)
	switch {
	case n.Type == "BertNormalizer" && (n.Lowercase || n.StripAccents):
		return nil, errors.New("uncased tokenizers are not supported: use a cased encoder")
	case n.Type == "BertNormalizer":
		specialTokens = [3]string{"[CLS]", "[SEP]", "[UNK]"}
		m.WordPiece, subwords, err = parseWordPiece(f.Model.Vocab, f.Model.MaxWordChars)
	case n.Type == "Precompiled":
		specialTokens = [3]string{"<s>", "</s>", "<unk>"}
		m.Unigram, subwords, err = parseUnigram(f.Model.Vocab, n.Charsmap)
	default:
		return nil, fmt.Errorf("normalizer %q is not supported: use BERT's or XLM-R's tokenizer", n.Type)
	}
	if err != nil {
		return nil, err
	}
	for i, id := range []*int32{&m.Start, &m.End, &m.Unknown} {
		if *id = int32(slices.Index(subwords, specialTokens[i])); *id < 0 {
			return nil, fmt.Errorf("the vocabulary has no %s", specialTokens[i])
		}
	}
	for _, added := range f.AddedTokens {
		if !added.Special {
			return nil, fmt.Errorf("added word %q is not supported: use the encoder's original tokenizer", added.Content)
		}
		if id := slices.Index(subwords, added.Content); id >= 0 {
			subwords[id] = "" // which no text matches
		}
	}
	m.Vocabulary = newVocabulary(subwords)
	return &Tokenizer{m}, nil
}

// MarshalBinary returns a form that loads in milliseconds, for caches keyed by Version.
func (t *Tokenizer) MarshalBinary() ([]byte, error) {
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(t.model)
	return b.Bytes(), err
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (t *Tokenizer) UnmarshalBinary(data []byte) error {
	return gob.NewDecoder(bytes.NewReader(data)).Decode(&t.model)
}

// Size returns the number of subwords in the vocabulary. Every id is below it.
func (t *Tokenizer) Size() int { return t.model.Vocabulary.size() }

// SpecialTokens returns the subwords that start and end a sequence.
func (t *Tokenizer) SpecialTokens() (start, end int32) { return t.model.Start, t.model.End }

// Append appends the ids of a word's subwords, of which there is at least one.
func (t *Tokenizer) Append(ids []int32, word string) []int32 {
	before := len(ids)
	if t.model.WordPiece != nil {
		ids = t.model.appendWordPieces(ids, word)
	} else {
		ids = t.model.appendUnigrams(ids, word)
	}
	if len(ids) == before {
		ids = append(ids, t.model.Unknown)
	}
	return ids
}
