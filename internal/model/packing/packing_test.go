package packing

import (
	"math/rand/v2"
	"testing"
)

func generateItems(seed uint64, count, maxWords int) []Item {
	random := rand.New(rand.NewPCG(seed, 0))
	items := make([]Item, count)
	for i := range items {
		items[i].WordCount = random.IntN(maxWords + 1)
		for w := range items[i].WordCount {
			if random.IntN(6) == 0 {
				items[i].Predicates = append(items[i].Predicates, w)
			}
		}
	}
	return items
}

func TestPackAndSplitIncludeEverythingOnceWithoutOverlap(t *testing.T) {
	for seed := range uint64(60) {
		items := generateItems(seed, 1+int(seed)*3, []int{3, 40, 700}[seed%3])
		var batches []Batch
		for _, b := range Pack(items, 128<<(seed%5)) {
			batches = append(batches, b.Split(1<<(seed%4))...)
		}
		sentenceCounts, frameCounts := map[int]int{}, map[[3]int]int{}
		for _, b := range batches {
			sentenceTokens, frameTokens := make([]bool, b.Shape.SentenceTokens()), make([]bool, b.Shape.FrameTokens())
			markUsed := func(used []bool, span Span) {
				for w := range span.WordCount {
					if used[span.TokenIndex(w)] {
						t.Fatalf("seed %d: token %d is used twice", seed, span.TokenIndex(w))
					}
					used[span.TokenIndex(w)] = true
				}
			}
			for _, s := range b.Sentences {
				markUsed(sentenceTokens, s.Span)
				if !s.IsDuplicate {
					sentenceCounts[s.ItemIndex]++
				}
			}
			for _, f := range b.Frames {
				markUsed(frameTokens, f.Span)
				frameCounts[[3]int{f.Sentence.ItemIndex, f.Index, f.Predicate}]++
			}
			if len(b.Frames) > b.Shape.MaxFrames() {
				t.Fatalf("seed %d: %d frames in a batch, expected at most %d", seed, len(b.Frames), b.Shape.MaxFrames())
			}
		}
		for i, item := range items {
			if expected := min(item.WordCount, 1); sentenceCounts[i] != expected {
				t.Fatalf("seed %d: item %d is packed %d times, expected %d", seed, i, sentenceCounts[i], expected)
			}
			for index, predicate := range item.Predicates {
				if actual := frameCounts[[3]int{i, index, predicate}]; actual != 1 {
					t.Fatalf("seed %d: predicate %d of item %d is packed %d times, expected 1", seed, predicate, i, actual)
				}
			}
		}
	}
}

func TestPackAddsLittlePadding(t *testing.T) {
	var wordCount, tokenCount int
	for _, b := range Pack(generateItems(1, 3000, 40), 1536) {
		tokenCount += b.Shape.FrameTokens()
		for _, f := range b.Frames {
			wordCount += f.WordCount
		}
	}
	if fraction := float64(wordCount) / float64(tokenCount); fraction < 0.9 {
		t.Errorf("words are %.2f of the tokens, expected at least 0.9", fraction)
	}
}

func TestWindowsBoundTheCostAndKeepContextAroundEachPredicate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		item, density := Item{WordCount: 1 + random.IntN(1000)}, random.Float64()
		for w := range item.WordCount {
			if random.Float64() < density {
				item.Predicates = append(item.Predicates, w)
			}
		}
		frameCount, tokenCount := 0, 0
		for _, window := range item.SplitIntoWindows() {
			if item.WordCount*len(item.Predicates) <= MaxFrameTokens && window.WordCount != item.WordCount {
				t.Fatalf("%d words with %d predicates have a window of %d, expected the whole sentence", item.WordCount, len(item.Predicates), window.WordCount)
			}
			for i, relative := range window.Predicates {
				predicate, margin, end := item.Predicates[window.FirstFrame+i], window.WordCount*7/16, window.Start+window.WordCount
				if window.Start+relative != predicate || window.Start > max(predicate-margin, 0) || end < min(predicate+margin+1, item.WordCount) || end > item.WordCount {
					t.Fatalf("predicate %d of %d words is in the window %+v", predicate, item.WordCount, window)
				}
				frameCount, tokenCount = frameCount+1, tokenCount+window.WordCount
			}
		}
		if frameCount != len(item.Predicates) || tokenCount > MaxFrameTokens {
			t.Fatalf("%d words with %d predicates give %d frames of %d tokens in total", item.WordCount, len(item.Predicates), frameCount, tokenCount)
		}
	}
}
