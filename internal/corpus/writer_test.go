package corpus

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rolecast/rolecast/srl"
)

var outputFormats = []Format{CoNLLU, CoNLL09, JSONL, Pretty}

func writeString(t testing.TB, format Format, sentences ...srl.Sentence) string {
	t.Helper()
	var out strings.Builder
	w := NewWriter(&out, OutputFormat(format))
	for _, s := range sentences {
		if err := w.Write(s); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestOutputShapes(t *testing.T) {
	s := srl.Sentence{
		Text: "The sky is <b>.", Words: []string{"The", "sky", "is", "<b>", "."},
		Lemmas: []string{"the", "sky", "be", "", "."}, Tags: []string{"DET", "NOUN", "AUX", "X", "PUNCT"},
		Heads: []int{1, 3, 3, -1, 3}, Relations: []string{"det", "nsubj", "cop", "root", "punct"},
		Frames: []srl.Frame{{Predicate: 2, Sense: "be.01", Arguments: []srl.Argument{
			{Word: 1, Role: "ARG1", Probability: 1}, {Word: 3, Role: "ARGM-MNR", Probability: 0.7},
		}}},
	}
	for format, expected := range map[Format]string{
		CoNLLU: spacesToTabs(`# sent_id = 1
# text = The sky is <b>.
1 The the DET _ _ 2 det _ _ _ _
2 sky sky NOUN _ _ 4 nsubj _ _ _ ARG1
3 is be AUX _ _ 4 cop _ _ be.01 V
4 <b> _ X _ _ 0 root _ _ _ ARGM-MNR
5 . . PUNCT _ _ 4 punct _ _ _ _

`),
		CoNLL09: spacesToTabs(`1 The the the DET DET _ _ 2 2 det det _ _ _
2 sky sky sky NOUN NOUN _ _ 4 4 nsubj nsubj _ _ A1
3 is be be AUX AUX _ _ 4 4 cop cop Y be.01 _
4 <b> _ _ X X _ _ 0 0 root root _ _ AM-MNR
5 . . . PUNCT PUNCT _ _ 4 4 punct punct _ _ _

`),
		JSONL: `{"id":"1","text":"The sky is <b>.","words":["The","sky","is","<b>","."],"frames":[{"predicate":2,"sense":"be.01","arguments":[` +
			`{"word":1,"role":"ARG1","probability":1,"phrase":"The sky"},{"word":3,"role":"ARGM-MNR","probability":0.7,"phrase":"<b>"}]}]}` + "\n",
		Pretty: `The sky is <b> .
  ● is [3]  be.01
  ├─ ARG1      sky [2]  100%  The sky
  └─ ARGM-MNR  <b> [4]   70%

`,
	} {
		if diff := cmp.Diff(expected, writeString(t, format, s)); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", format, diff)
		}
	}
}

func TestCoNLL09CellsHaveNoWhiteSpace(t *testing.T) {
	actual := writeString(t, CoNLL09, srl.Sentence{
		Words: []string{"10 000", "a\u00a0b"}, Lemmas: []string{"10 000", "a\tb"},
		Frames: []srl.Frame{{Predicate: 1, Sense: "pick up.04", Arguments: []srl.Argument{{Role: "ARG0"}, {Role: "ARG1"}}}},
	})
	assertEqual(t, []string{actual}, spacesToTabs(`1 10_000 10_000 10_000 _ _ _ _ _ _ _ _ _ _ A0|A1
2 a_b a_b a_b _ _ _ _ _ _ _ _ Y pick_up.04 _

`))
}

func TestCoNLLUKeepsItsOtherColumns(t *testing.T) {
	text := spacesToTabs("# sent_id = a\n# text = Go!\n1 Go go VERB VB Mood=Imp 0 root _ SpaceAfter=No\n2 ! ! PUNCT . _ 1 punct _ _\n\n")
	if diff := cmp.Diff(text, writeString(t, CoNLLU, collectSentences(t, readString(text, Params{}))...)); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestJSONHasOffsetsAndEmptyLists(t *testing.T) {
	actual := writeString(t, JSONL, collectSentences(t, readString(" Oh!", Params{}))...)
	assertEqual(t, []string{actual}, `{"id":"1","text":"Oh!","words":["Oh","!"],"offsets":[[1,3],[3,4]],"frames":[]}`+"\n")
}

func TestPrettyAlignsWideCharactersAndEscapesControls(t *testing.T) {
	actual := writeString(t, Pretty, srl.Sentence{
		Words:  []string{"老师", "看", "\x1b[m\u202e\n"},
		Frames: []srl.Frame{{Predicate: 1, Arguments: []srl.Argument{{Word: 0, Role: "ARG0"}, {Word: 2, Role: "ARG1"}}}},
	})
	assertEqual(t, strings.Split(actual, "\n"),
		"老师 看 �[m��",
		"  ● 看 [2]",
		"  ├─ ARG0  老师 [1]     0%",
		"  └─ ARG1  �[m�� [3]    0%", "", "")
}

func TestPhrase(t *testing.T) {
	// "rain" heads the relative clause of "fell", and "cold" heads the whole sentence.
	s := &srl.Sentence{
		Words: strings.Fields("The rain , which fell , was very cold ."),
		Heads: []int{1, 8, 1, 4, 1, 1, 8, 8, -1, 8},
	}
	fell := srl.Frame{Predicate: 4, Arguments: []srl.Argument{{Word: 1}, {Word: 3}}}
	was := srl.Frame{Predicate: 6, Arguments: []srl.Argument{{Word: 1}, {Word: 8}}}
	cyclic := &srl.Sentence{Words: []string{"北京", "大学", "a", "b"}, Heads: []int{1, -1, 3, 2}}
	assertEqual(t,
		[]string{ExtractPhrase(s, fell, 1), ExtractPhrase(s, fell, 3), ExtractPhrase(s, was, 1), ExtractPhrase(s, was, 8), ExtractPhrase(cyclic, srl.Frame{Predicate: 4}, 1)},
		"The rain", "which", "The rain , which fell", "very cold", "北京大学")
}

var (
	anyWord = rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"_", "#", "Y", "V", "1", "10 000", "a\tb", "\n", "", "●", "[1]", `{"`, "\ufeff", "\u00a0", "<P>", "=1+1", "好",
	}))
	anySense = rapid.SampledFrom([]string{"", "give.01", "llegar.b1", "pick up.04"})
	anyRole  = rapid.SampledFrom([]string{"", "", "ARG0", "ARGA", "ARGM-TMP", "R-ARG1", "C-ARGM-LOC", "ARG1-DSP", "arg1-tem", "argM-adv", "ARG0|ARG1"})

	anySentence = rapid.Custom(func(t *rapid.T) srl.Sentence {
		s := srl.Sentence{
			ID: anyWord.Draw(t, "id"), Text: anyWord.Draw(t, "text"),
			Words: rapid.SliceOfN(anyWord, 1, 8).Draw(t, "words"), Annotated: true,
		}
		if n := len(s.Words); rapid.Bool().Draw(t, "parsed") {
			s.Lemmas, s.Heads = s.Words, rapid.SliceOfN(rapid.IntRange(-1, n-1), n, n).Draw(t, "heads")
		}
		for predicate := range s.Words {
			if !rapid.Bool().Draw(t, "predicate") {
				continue
			}
			f := srl.Frame{Predicate: predicate, Sense: anySense.Draw(t, "sense")}
			for word := range s.Words {
				for role := range strings.SplitSeq(anyRole.Draw(t, "role"), "|") {
					addArgument(&f, word, role, 1)
				}
			}
			s.Frames = append(s.Frames, f)
		}
		return s
	})
)

func TestEveryFormatRoundTripsFrames(t *testing.T) {
	for seed := range 300 {
		expected := rapid.SliceOfN(anySentence, 1, 3).Example(seed)
		for _, format := range outputFormats {
			text := writeString(t, format, expected...)
			p := Params{}
			if format == Pretty && !strings.Contains(text, "\n  ●") {
				p.Format = Pretty // Without a frame, the output is plain text.
			}
			actual := collectSentences(t, readString(text, p))
			if len(actual) != len(expected) {
				t.Fatalf("seed %d: %d sentences came back as %d from\n%s", seed, len(expected), len(actual), text)
			}
			for i, s := range actual {
				if format == CoNLL09 {
					for j, f := range s.Frames {
						s.Frames[j].Sense = strings.ReplaceAll(f.Sense, "_", " ")
					}
				}
				if diff := cmp.Diff(expected[i].Frames, s.Frames); diff != "" || !s.Annotated || len(s.Words) != len(expected[i].Words) {
					t.Fatalf("seed %d: read %+v from\n%s\n(-expected +actual):\n%s", seed, s, text, diff)
				}
			}
		}
	}
}
