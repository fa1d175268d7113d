package segment

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/go-ego/gse"
)

// maxHanRunBytes exceeds any real run of Chinese without punctuation. Longer runs are split,
// because gse takes quadratic time on text that has no dictionary word.
const maxHanRunBytes = 600

// loadChineseSegmenter builds the dictionary of both scripts on first use.
var loadChineseSegmenter = sync.OnceValue(func() *gse.Segmenter {
	// gse's loader sets the frequency of every one-character word to 2, which gives 很快|樂 for
	// 很|快樂. With a separator that never matches, a second load keeps each "word frequency tag"
	// line unparsed, and the true frequencies are restored from those.
	segmenter := &gse.Segmenter{SkipSubSeg: true, MinTokenFreq: 1}
	unparsed := &gse.Segmenter{SkipSubSeg: true, LoadNoFreq: true, DictSep: "\t", NotLoadHMM: true}
	var loading sync.WaitGroup
	loading.Go(func() { _ = unparsed.LoadDictEmbed() })
	_ = segmenter.LoadDictEmbed() // the embedded dictionary always loads
	loading.Wait()
	for _, line := range slices.Backward(unparsed.Dict.Tokens) { // so that a word's first line wins
		word, rest, _ := strings.Cut(line.Text(), " ")
		count, _, _ := strings.Cut(rest, " ")
		if frequency, err := strconv.ParseFloat(count, 64); err == nil && utf8.RuneCountInString(word) == 1 {
			_ = segmenter.ReAddToken(word, frequency) // fails only for a word that was not loaded
		}
	}
	return segmenter
})

// splitChinese splits a run of Han characters into words whose concatenation is the run.
func splitChinese(run string) []string { return loadChineseSegmenter().Cut(run, true) }

func isHan(r rune) bool { return r >= '⺀' && unicode.Is(unicode.Han, r) }
