// Package encodertest writes encoders with seeded random weights, for tests and benchmarks.
package encodertest

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/encoder/bert"
)

// TinyConfig is a BERT that loads and runs in milliseconds.
func TinyConfig() bert.Config {
	c := BaseConfig()
	c.Layers, c.Width, c.Heads, c.Inner, c.Vocabulary = 2, 32, 2, 64, 2000
	return c
}

// BaseConfig has mBERT's shapes.
func BaseConfig() bert.Config {
	return bert.Config{
		Architecture: bert.BERT, Layers: 12, Width: 768, Heads: 12, Inner: 3072,
		Vocabulary: 119547, Positions: 512, Types: 2, Epsilon: 1e-12, Activation: "gelu",
	}
}

// WriteTiny writes an encoder of TinyConfig in a temporary directory, and returns the directory.
func WriteTiny(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	if err := Write(dir, TinyConfig(), 1); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Write makes dir an encoder's directory, which transformers can load too. Its tokenizer is
// WordPiece, and knows the characters of Latin-1 and short runs of a to z.
func Write(dir string, c bert.Config, seed uint64) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return errors.Join(
		writeJSON(filepath.Join(dir, bert.ConfigFile), c),
		writeJSON(filepath.Join(dir, bert.TokenizerFile), buildTokenizerJSON(c.Vocabulary)),
		writeWeights(filepath.Join(dir, bert.WeightsFile), c, seed),
	)
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o666)
}

type object = map[string]any

func buildTokenizerJSON(size int) object {
	subwords := []string{"[PAD]", "[UNK]", "[CLS]", "[SEP]"}
	for r := '!'; r <= 'ÿ'; r++ {
		subwords = append(subwords, string(r), "##"+string(r))
	}
	for runs := strings.Split("abcdefghijklmnopqrstuvwxyz", ""); len(subwords) < size; runs = runs[1:] {
		for r := 'a'; r <= 'z'; r++ {
			run := runs[0] + string(r)
			subwords, runs = append(subwords, run, "##"+run), append(runs, run)
		}
	}
	ids := map[string]int{}
	for id, subword := range subwords[:size] {
		ids[subword] = id
	}
	return object{
		"normalizer":     object{"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": false},
		"pre_tokenizer":  object{"type": "BertPreTokenizer"},
		"post_processor": object{"type": "BertProcessing", "cls": []any{"[CLS]", ids["[CLS]"]}, "sep": []any{"[SEP]", ids["[SEP]"]}},
		"model": object{
			"type": "WordPiece", "vocab": ids, "unk_token": "[UNK]",
			"continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
		},
	}
}

func writeWeights(path string, c bert.Config, seed uint64) error {
	shapes := c.WeightShapes(c.Layers)
	header := object{"__metadata__": object{"format": "pt"}}
	random := rand.New(rand.NewPCG(seed, 0))
	var body []byte
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		dims, start := shapes[name], len(body)
		count, mean, deviation := dims[0], 0.0, 0.1
		switch {
		case strings.HasSuffix(name, "LayerNorm.weight"):
			mean = 1
		case name == bert.SubwordTable: // larger than the positions, so that a word is known anywhere
			count, deviation = count*dims[1], 1
		case len(dims) == 2:
			count, deviation = count*dims[1], 0.5/math.Sqrt(float64(dims[1]))
		}
		body = slices.Grow(body, 4*count)
		for range count {
			body = binary.LittleEndian.AppendUint32(body, math.Float32bits(float32(mean+deviation*random.NormFloat64())))
		}
		header[name] = object{"dtype": "F32", "shape": dims, "data_offsets": []int{start, len(body)}}
	}
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	text = append(text, strings.Repeat(" ", -len(text)&7)...)
	return os.WriteFile(path, slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text, body), 0o666)
}
