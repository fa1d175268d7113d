package corpus

import (
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/rolecast/rolecast/srl"
)

// checkSentence asserts the invariants of [srl.Sentence].
func checkSentence(t *testing.T, s srl.Sentence) {
	t.Helper()
	n := len(s.Words)
	ok := 0 < n && n <= MaxSentenceWords && s.Line > 0
	for _, length := range []int{len(s.Spans), len(s.Lemmas), len(s.Tags), len(s.Heads), len(s.Relations), len(s.XPOS), len(s.Features), len(s.Misc)} {
		ok = ok && (length == 0 || length == n)
	}
	for _, head := range s.Heads {
		ok = ok && -1 <= head && head < n
	}
	predicate := -1
	for _, f := range s.Frames {
		ok, predicate = ok && predicate < f.Predicate && f.Predicate < n, f.Predicate
		previous := srl.Argument{}
		for _, a := range f.Arguments {
			isSorted := previous.Word < a.Word || previous.Word == a.Word && previous.Role < a.Role
			ok, previous = ok && isSorted && a.Word < n, a
		}
	}
	if !ok {
		t.Fatalf("malformed sentence %+v", s)
	}
}

// checkSpans requires that the words of raw text cover all of it, each at its span.
func checkSpans(t *testing.T, text string, sentences []srl.Sentence) {
	t.Helper()
	characters := []rune(text)
	for _, s := range sentences {
		for i, span := range s.Spans {
			if actual := norm.NFC.String(string(characters[span.Start:span.End])); actual != s.Words[i] {
				t.Fatalf("line %d: %q has the offsets of %q", s.Line, s.Words[i], actual)
			}
			copy(characters[span.Start:], []rune(strings.Repeat(" ", span.End-span.Start)))
		}
	}
	if rest := strings.Fields(string(characters)); len(rest) > 0 {
		t.Fatalf("%q is in no word", rest[0])
	}
}

// FuzzRead gives every reader the first text, and those that take two inputs both.
func FuzzRead(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.text, "")
	}
	f.Add("Am 3.\r\nMai,\r\n\r\nscho\u0308n", "On 3 May\n\nfine")
	f.Add(standoffRoles, standoffWords)
	f.Add("it\ten\nCiao.\tHi.\n\nNo\t\n", "")
	f.Add(`{"english": "Hi.", "it": "Ciao."}`, "")
	f.Fuzz(func(t *testing.T, text, other string) {
		check := func(s srl.Sentence, err error) bool {
			if err == nil {
				checkSentence(t, s)
				for _, format := range outputFormats {
					writeString(t, format, s)
				}
			}
			return true
		}
		checkPair := func(pair Pair, err error) bool { return check(pair[0], err) && check(pair[1], err) }
		readString(text, Params{Lang: "en"})(check)
		ReadPairFile(strings.NewReader(text), "in", [2]Params{{Lang: "en"}, {Lang: "it"}})(checkPair)
		if other != "" {
			IsStandoff(strings.NewReader(text))
			ReadPairs(newSource("a", text), newSource("b", other))(checkPair)
			ReadStandoff(newSource("a", text), newSource("b", other))(check)
		}
		// Rejects, byte-order marks and markup give no words.
		if len(text) <= MaxSentenceWords && utf8.ValidString(text) && !strings.ContainsAny(text, "\x00\ufeff<") {
			checkSpans(t, text, collectSentences(t, readString(text, Params{"de", Text})))
		}
	})
}
