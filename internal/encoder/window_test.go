package encoder

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestWindowsCoverEachSubwordOnceAndBatchesEachWindowOnce(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	tokenizer := openTiny(t, FP32).tokenizer
	rapid.Check(t, func(t *rapid.T) {
		size, packed := rapid.IntRange(1, 40).Draw(t, "size"), rapid.Bool().Draw(t, "packed")
		var windows []*window
		for _, words := range rapid.SliceOf(rapid.SliceOf(rapid.String())).Draw(t, "sentences") {
			var actual, expected []int32
			for _, word := range words {
				expected = tokenizer.Append(expected, word)
			}
			for _, w := range newSentence(tokenizer, words, size).windows {
				if len(w.subwords) != min(size, len(expected)) {
					t.Fatalf("a window has %d subwords of %d, and may have %d", len(w.subwords), len(expected), size)
				}
				actual, windows = append(actual, w.subwords[w.coreStart:][:len(w.wordIDs)]...), append(windows, w)
			}
			if !slices.Equal(actual, expected) {
				t.Fatalf("cores = %v, expected %v", actual, expected)
			}
		}
		var batched []*window
		for batch := range splitBatches(windows, 30, packed) {
			longest, shortest := len(batch[0].subwords), len(batch[len(batch)-1].subwords)
			if !packed && shortest != longest || countSubwords(batch[:len(batch)-1]) > 30 {
				t.Fatalf("a batch has %d rows of %d to %d subwords", len(batch), shortest, longest)
			}
			batched = append(batched, batch...)
		}
		if !slices.Equal(batched, windows) {
			t.Fatalf("batched %d windows of %d", len(batched), len(windows))
		}
	})
}
