package corpus

import (
	"io"
	"strings"
	"testing"
)

func newSource(name, text string) Source { return Source{Reader: strings.NewReader(text), Name: name} }

func formatPair(p Pair) string { return formatSentence(p[0]) + " / " + formatSentence(p[1]) }

func TestAlignedFiles(t *testing.T) {
	pairs := func(en, de string) []string {
		return formatResults(ReadPairs(newSource("en", en), newSource("de", de)), formatPair)
	}
	assertEqual(t, pairs("Yes. Go.\n\n<P>\nTwo\nbad \xff\nEnd\n\n\n", "Ja, geh.\nEins\n<P>\n \nDrei\nEnde"),
		"Yes|.|Go|. / Ja|,|geh|.", "reject en:2", "reject de:4", "reject en:5", "End / Ende")
	assertEqual(t, pairs("One\nTwo\nThree\n", "Eins\n"), "One / Eins", "error en:2")
	assertEqual(t, pairs("", "\nEins\n"), "error de:2")
}

func TestPairFiles(t *testing.T) {
	pairs := func(text string) []string {
		return formatResults(ReadPairFile(strings.NewReader(text), "in", [2]Params{{Lang: "en"}, {Lang: "zh"}}), formatPair)
	}
	assertEqual(t, pairs("It's tea.\t是茶。\tcredit\nno tab\n\n\t好\nGood\t好\n"),
		"It|'s|tea|. / 是|茶|。", "reject in:2", "reject in:4", "Good / 好")
	assertEqual(t, pairs(`{"chinese": "茶", "english": "Hot\ntea"}`+"\n{\n"+`{"english": "Tea"}`+"\n"+`{"en": "Good", "zh": "好", "n": 1}`),
		"Hot|tea / 茶", "reject in:2", "reject in:3", "Good / 好")
	assertEqual(t, pairs(`{"translation": {"EN": "Good", "zh-CN": "好"}}`), "Good / 好")
	assertEqual(t, pairs("\r\nid\tChinese\teng\r\n7\t好\tGood\r\n8\t茶\r\n"), "Good / 好", "reject in:4")
	assertEqual(t, pairs("English\t英语\n"), "English / 英语")
	assertEqual(t, pairs("中文\tENGLISH\n好\tGood\n"), "Good / 好")
	assertEqual(t, pairs("77\tGood\t78\t好\n1999\t1999年\tcredit\n"), "reject in:1", "1999 / 1999|年")
}

var (
	standoffRoles = spacesToTabs(`# global.columns = ID UP:PRED UP:ARGHEADS UP:ARGSPANS
# sent_id = a
1 _ _ _

# sent_id = b
1-2 _ _ _
1 _ _ _
2 sleep.01 AM-TMP:3|A0:1 AM-TMP:3-3|A0:1-1
3 _ _ _
`)
	standoffWords = spacesToTabs(`1 Na _ X _ _ 0 root _ _
2 ja _ X _ _ 1 dep _ _

# sent_id = b
1 Udo _ X _ _ 2 nsubj _ _
2 schläft _ X _ _ 0 root _ _
3 nun _ X _ _ 2 advmod _ _
`)
)

func TestStandoffIsDetectedByHeader(t *testing.T) {
	for text, expected := range map[string]bool{gzipString(standoffRoles): true, standoffWords: false, samples["CoNLL-U Plus"].text: false, "": false} {
		actual, replay := IsStandoff(strings.NewReader(text))
		if all, err := io.ReadAll(replay); actual != expected || string(all) != text {
			t.Errorf("IsStandoff(%.20q) = %v and leaves %.20q (%v), expected %v", text, actual, all, err, expected)
		}
	}
}

func TestStandoff(t *testing.T) {
	join := func(roles, words string) []string {
		return formatResults(ReadStandoff(newSource("up", roles), newSource("ud", words)), formatSentence)
	}
	const joined = "Udo|schläft|nun = 1:sleep.01,0:ARG0,2:ARGM-TMP"
	assertEqual(t, join(standoffRoles, standoffWords), "reject up:1", joined)
	assertEqual(t, join(standoffRoles, standoffWords+"\n"+standoffWords), "reject up:1", joined, "error ud:9")
	assertEqual(t, join(standoffRoles, strings.Replace(standoffWords, "= b", "= c", 1)), "reject up:1", "error up:5")
	assertEqual(t, join(strings.Replace(standoffRoles, "A0:1", "A0:4", 1), standoffWords), "reject up:1", "error up:5")
}
