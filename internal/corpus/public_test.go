package corpus

import (
	"iter"
	"os"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/testenv"
	"github.com/rolecast/rolecast/srl"
)

func readPublicFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(testenv.RequireData(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

type corpusSize struct{ sentences, predicates, rejects int }

func measureCorpus(t *testing.T, sentences iter.Seq2[srl.Sentence, error]) (n corpusSize) {
	t.Helper()
	for s, err := range sentences {
		switch {
		case IsReject(err):
			n.rejects++
		case err != nil:
			t.Fatal(err)
		default:
			checkSentence(t, s)
			n.sentences++
			n.predicates += len(s.Frames)
		}
	}
	return n
}

// The sizes were counted by splitting the files at blank lines and tabs.
func TestPublicTreebanks(t *testing.T) {
	for name, expected := range map[string]corpusSize{
		"up-1.0/UP_English-EWT/en_ewt-up-train.conllu.gz":       {12543, 40482, 0},
		"up-1.0/UP_German/de-up-dev.conllu":                     {799, 1180, 0},
		"up-1.0/UP_Italian/it-up-dev.conllu":                    {489, 1009, 0},
		"up-1.0/UP_Chinese/zh-up-dev.conllu":                    {500, 1257, 0},
		"conll2009-ancora-trial/CoNLL2009-ST-Spanish-trial.txt": {50, 190, 0},
	} {
		if actual := measureCorpus(t, readString(readPublicFile(t, name), Params{})); actual != expected {
			t.Errorf("%s has %+v, expected %+v", name, actual, expected)
		}
	}
}

func TestPublicStandoff(t *testing.T) {
	roles := newSource("up", readPublicFile(t, "up-2.0/UP_Chinese-GSD/zh_gsd-up-train.conllup.gz"))
	words := newSource("ud", readPublicFile(t, "up-2.0/UP_Chinese-GSD/zh-ud-train.r1.4.conllu.gz"))
	if actual := measureCorpus(t, ReadStandoff(roles, words)); actual.sentences != 3992 || actual.rejects != 5 {
		t.Errorf("Chinese train has %+v, expected 3992 sentences and 5 rejects", actual)
	}
}

func TestTokenisedEuroparlKeepsItsTokens(t *testing.T) {
	sentences := collectSentences(t, readString(readPublicFile(t, "europarl/europarl.de-en.de.gz"), Params{Lang: "de"}))
	if len(sentences) != 33334 {
		t.Errorf("actual %d sentences, expected one for each of 33334 lines", len(sentences))
	}
	for _, s := range sentences {
		if actual, expected := strings.Join(s.Words, " "), strings.Join(strings.Fields(s.Text), " "); actual != expected {
			t.Fatalf("line %d: actual %q, expected %q", s.Line, actual, expected)
		}
	}
}

func TestEveryCharacterOfTheNewsIsInAWord(t *testing.T) {
	for lang, name := range map[string]string{"en": "src.eng", "de": "ref.deu", "it": "ref.ita", "fa": "ref.fas", "zh": "ref.zho-TW"} {
		text := readPublicFile(t, "ntrex/newstest2019-"+name+".txt")
		checkSpans(t, text, collectSentences(t, readString(text, Params{Lang: lang})))
	}
}
