package corpus

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rolecast/rolecast/srl"
)

func TestNamedTextFormats(t *testing.T) {
	const text = "Don't go. Stay,\nplease.\n"
	assertEqual(t, formatResults(readString(text, Params{"en", Text}), formatSentence), "Do|n't|go|.", "Stay|,|please|.")
	assertEqual(t, formatResults(readString(text, Params{"en", Lines}), formatSentence), "Do|n't|go|.|Stay|,", "please|.")
	assertEqual(t, formatResults(readString(text, Params{"en", Tokens}), formatSentence), "Don't|go.|Stay,", "please.")
}

func TestSpansCountCodePointsBeforeNormalization(t *testing.T) {
	actual := collectSentences(t, readString("\ufeff<P>\r\nZoe\u0308 ran,\r\n  fast. 好。", Params{}))
	expected := []srl.Sentence{
		{
			Line: 2, Text: "Zoë ran, fast.", Words: []string{"Zoë", "ran", ",", "fast", "."},
			Spans: []srl.Span{{Start: 5, End: 9}, {Start: 10, End: 13}, {Start: 13, End: 14}, {Start: 18, End: 22}, {Start: 22, End: 23}},
		},
		{Line: 3, Text: "好。", Words: []string{"好", "。"}, Spans: []srl.Span{{Start: 24, End: 25}, {Start: 25, End: 26}}},
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestInvalidTextLinesAreRejects(t *testing.T) {
	longest := strings.Repeat("Ja ", MaxSentenceWords)
	text := strings.Join([]string{"One", "caf\xe9", strings.Repeat("é", 2*MaxLineBytes), longest + "Ja", longest, "Two"}, "\n")
	firstWord := func(s srl.Sentence) string {
		return string([]rune(text)[s.Spans[0].Start:s.Spans[0].End])
	}
	for _, format := range []Format{Auto, Lines, Tokens} {
		assertEqual(t, formatResults(readString(text, Params{Format: format}), firstWord), "One", "reject in:2", "reject in:3", "reject in:4", "Ja", "Two")
	}
}

func TestRawTextWithoutWordBoundariesIsRefused(t *testing.T) {
	for _, test := range []struct {
		params         Params
		text, expected string
	}{
		{Params{Lang: "ja"}, "猫がねている。", "error in:1"},
		{Params{"tha", Lines}, "แมวกินปลา", "error in:1"},
		{Params{Lang: "ja"}, "猫 が ねて いる 。", "猫|が|ねて|いる|。"},
		{Params{"th", Tokens}, "แมว กิน ปลา", "แมว|กิน|ปลา"},
		{Params{Lang: "ja"}, "Neko ga iru.", "Neko|ga|iru|."},
	} {
		assertEqual(t, formatResults(readString(test.text, test.params), formatSentence), test.expected)
	}
	for format, expected := range map[Format]string{Auto: "error in:1", Tokens: "cats|sleep / 猫|が|ねる"} {
		pairs := ReadPairFile(strings.NewReader("cats sleep\t猫 が ねる"), "in", [2]Params{{"en", format}, {"ja", format}})
		assertEqual(t, formatResults(pairs, formatPair), expected)
	}
}
