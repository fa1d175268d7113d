package segment

import (
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// formatSegments puts spaces between words and bars between sentences.
func formatSegments(text, lang string) string {
	var sentences []string
	for _, sentence := range SplitSentences(SplitWords(text, lang)) {
		var words []string
		for _, w := range sentence {
			words = append(words, w.Text)
		}
		sentences = append(sentences, strings.Join(words, " "))
	}
	return strings.Join(sentences, " | ")
}

var segmentationCases = []struct{ lang, text, expected string }{
	{"en", "I can't go. She’s Tom's aunt, and cannot stay!", "I ca n't go . | She ’s Tom 's aunt , and can not stay !"},
	{"en-GB", "Dr. J. Reed left the U.S. on Oct. 3. So did I. Why?!", "Dr. J. Reed left the U.S. on Oct. 3 . | So did I . | Why ?!"},
	{"en", `"Stop!" she said. "Why?" (He knew.) Wait... what?`, `" Stop ! " she said . | " Why ? " | ( He knew . ) | Wait ... what ?`},
	{"en", "A well-known co-author paid $1,200.50 -- by e-mail.", "A well - known co-author paid $ 1,200.50 -- by e-mail ."},
	{"en", "See (https://example.org/a-b?c=1). Or ask jo.b@example.org.", "See ( https://example.org/a-b?c=1 ) . | Or ask jo.b@example.org ."},
	{"de", "Am 3. Mai kam z. B. der 12. Zug. Er ist 25. Dann ging er.", "Am 3. Mai kam z. B. der 12. Zug . | Er ist 25 . | Dann ging er ."},
	{"de", "„Schön.“ Es kostet ca. 5 Euro bis 1. März.", "„ Schön . “ | Es kostet ca. 5 Euro bis 1. März ."},
	{"deu", "Er kam am 3. Mai.", "Er kam am 3. Mai ."},
	{"it", "L'amica dell’avv. Neri è un po' stanca. C'è 'Roma'.", "L' amica dell’ avv. Neri è un po' stanca . | C' è ' Roma ' ."},
	{"fr", "Aujourd'hui j'écris.", "Aujourd'hui j' écris ."},
	{"zh", "我们喜欢音乐。“你呢？”学生购买iPhone手机。", "我们 喜欢 音乐 。 | “ 你 呢 ？ ” | 学生 购买 iPhone 手机 。"},
	{"", "我們喜歡音樂。「老師來了。」", "我們 喜歡 音樂 。 | 「 老師 來 了 。 」"},
	// This needs the frequencies of one-character words, which gse's loader discards.
	{"zh", "我們很快樂，他不在家", "我們 很 快樂 ， 他 不 在家"},
	{"fa", "بچه\u200cها می\u200cخندند. چرا، مادر؟ خوب", "بچه\u200cها می\u200cخندند . | چرا ، مادر ؟ | خوب"},
	{"is", "Hún les bók. Hann sefur", "Hún les bók . | Hann sefur"},
	{"en", " \n", ""},
}

func TestSegmentation(t *testing.T) {
	for _, c := range segmentationCases {
		for _, text := range []string{c.text, norm.NFD.String(c.text)} {
			if actual := formatSegments(text, c.lang); actual != c.expected {
				t.Errorf("%s %q:\n actual %s\nwant %s", c.lang, text, actual, c.expected)
			}
		}
	}
}

func FuzzEveryCharacterIsInOneWord(f *testing.F) {
	for _, c := range segmentationCases {
		f.Add(c.text, c.lang)
	}
	f.Add("葛\U000E0100城\u200b \u0301x 々〇\uf900", "zh")
	f.Fuzz(func(t *testing.T, text, lang string) {
		text = strings.ToValidUTF8(text, "?")
		end := 0
		for _, sentence := range SplitSentences(SplitWords(text, lang)) {
			for _, w := range sentence {
				if w.Start < end || strings.TrimSpace(text[end:w.Start]) != "" {
					t.Fatalf("%+v follows a word that ends at %d", w, end)
				}
				if w.Text == "" || w.Text != norm.NFC.String(text[w.Start:w.End]) || strings.ContainsFunc(w.Text, unicode.IsSpace) {
					t.Fatalf("%+v stands for %q", w, text[w.Start:w.End])
				}
				end = w.End
			}
		}
		if strings.TrimSpace(text[end:]) != "" {
			t.Fatalf("%q is in no word", text[end:])
		}
	})
}
