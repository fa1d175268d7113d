package lexicon

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-ego/gse"
)

// regionalVariants are the standard forms of Taiwan and Hong Kong that gse's traditional word
// list spells with another variant. Each is followed by its simplified form.
const regionalVariants = "為为 偽伪 啟启 眾众 濕湿 裡里 麵面 汙污 洩泄 湧涌 艷艳 鑒鉴 閑闲 証证 説说 閲阅 綫线 鈎钩 滙汇 鋭锐 藴蕴"

// A wordContext is an entry of a gse word list with one character removed.
type wordContext struct {
	prefix, suffix, tag string
	frequency           float64
}

// BuildSimplificationTable maps traditional Chinese characters to simplified ones.
//
// It aligns gse's two word lists, in which both spellings of a word have the same frequency and
// tag. The Go ports of OpenCC, which has such a table, link a trie under the GPL.
func BuildSimplificationTable() (map[rune]rune, error) {
	simplified, traditional := gse.Segmenter{SkipSubSeg: true}, gse.Segmenter{SkipSubSeg: true}
	if err := cmp.Or(simplified.LoadDictEmbed("zh_s"), traditional.LoadDictEmbed("zh_t")); err != nil {
		return nil, err
	}
	// fillers has the character that completes each context, or 0 if several do.
	fillers, simplifiedCounts := map[wordContext]rune{}, map[rune]int{}
	for _, token := range simplified.Dict.Tokens {
		word := token.Text()
		for i, char := range word {
			simplifiedCounts[char]++
			key := wordContext{word[:i], word[i+len(string(char)):], token.Pos(), token.Freq()}
			if _, ambiguous := fillers[key]; ambiguous {
				char = 0
			}
			fillers[key] = char
		}
	}

	table := map[rune]rune{}
	simplify := func(char rune) rune { return cmp.Or(table[char], char) }
	// The second pass aligns the words that have more than one traditional character.
	for range 2 {
		votes := map[rune]map[rune]int{}
		for _, token := range traditional.Dict.Tokens {
			word := token.Text()
			for i, char := range word {
				prefix, suffix := strings.Map(simplify, word[:i]), strings.Map(simplify, word[i+len(string(char)):])
				if filler := fillers[wordContext{prefix, suffix, token.Pos(), token.Freq()}]; filler != 0 {
					if votes[char] == nil {
						votes[char] = map[rune]int{}
					}
					votes[char][filler]++
				}
			}
		}
		clear(table)
		for char, counts := range votes {
			best := slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b rune) int { return counts[a] - counts[b] })
			// A character that is common in simplified text is its own simplified form.
			if best != char && counts[best] > simplifiedCounts[char] && unicode.Is(unicode.Han, char) {
				table[char] = best
			}
		}
	}
	for pair := range strings.FieldsSeq(regionalVariants) {
		table[[]rune(pair)[0]] = []rune(pair)[1]
	}
	return table, nil
}
