package tokenizer

import (
	"slices"
	"strings"
	"testing"
)

// The encoder's tests hold both real tokenizers to Python's on a whole corpus.

const wordPieceFile = `{
	"added_tokens": [{"content": "[SEP]", "special": true}],
	"normalizer": {"type": "BertNormalizer"},
	"model": {"max_input_chars_per_word": 5, "vocab": {
		"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "ab": 4, "##b": 5, "##c": 6, "ö": 7, "##ö": 8, "[": 9, "]": 10, "水": 11}}}`

// The normalizer is four zero bytes, which change nothing.
const unigramFile = `{
	"added_tokens": [{"content": "</s>", "special": true}],
	"normalizer": {"type": "Sequence", "normalizers": [{"type": "Precompiled", "precompiled_charsmap": "AAAAAA=="}, {"type": "Replace"}]},
	"model": {"vocab": [["<unk>", 0], ["<s>", 0], ["</s>", 0], ["▁", -1], ["▁ab", -3], ["▁a", -2], ["bc", -2], ["c", -2], ["s", -2]]}}`

func TestAppend(t *testing.T) {
	for file, cases := range map[string]map[string][]int32{
		wordPieceFile: {
			"abc":       {4, 6},          // the longest subword first
			"abx":       {0},             // unknown as a whole
			"a\u200cbb": {4, 5},          // a non-joiner is dropped
			"ööööö":     {7, 8, 8, 8, 8}, // the limit counts characters
			"öööööö":    {0},
			"a水a a":     {3, 11, 3, 3},
			"[SEP]":     {9, 0, 10},
			"\u00ad":    {0},
		},
		unigramFile: {
			"abc":  {5, 6},       // -2 - 2 beats -3 - 2
			"axyc": {5, 0, 7},    // two unknown characters are one subword
			"a c":  {5, 3, 7},    // each part gets the word prefix
			"</s>": {3, 0, 8, 0}, // not the end token
			" ":    {0},
		},
	} {
		parsed, err := Parse([]byte(file))
		if err != nil {
			t.Fatal(err)
		}
		var stored Tokenizer
		if data, err := parsed.MarshalBinary(); err != nil || stored.UnmarshalBinary(data) != nil {
			t.Fatalf("the binary form does not read back: %v", err)
		}
		for word, expected := range cases {
			// An unknown subword before the word must stay apart from the word's own.
			if actual := stored.Append([]int32{0}, word)[1:]; !slices.Equal(actual, expected) {
				t.Errorf("Append(%q) = %v, expected %v", word, actual, expected)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for expected, file := range map[string]string{
		`normalizer "NFC"`:   strings.Replace(wordPieceFile, "BertNormalizer", "NFC", 1),
		"has no [CLS]":       strings.Replace(wordPieceFile, "[CLS]", "cls", 1),
		"has id 99":          strings.Replace(wordPieceFile, "11", "99", 1),
		`added word "[SEP]"`: strings.Replace(wordPieceFile, "true", "false", 1),
		"truncated":          strings.Replace(unigramFile, "AAAAAA==", "BAAAAA==", 1),
	} {
		if _, err := Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Parse: error = %v, expected one with %q", err, expected)
		}
	}
}
