package lexicon

import (
	"archive/tar"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rolecast/rolecast/srl"
)

func buildTar(t testing.TB, document string) string {
	t.Helper()
	var file bytes.Buffer
	w := tar.NewWriter(&file)
	if err := w.WriteHeader(&tar.Header{Name: "a.xml", Size: int64(len(document))}); err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(w, document); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return file.String()
}

type sample struct {
	read     func(io.Reader, Index) error
	text     string
	expected Index
}

func listSamples(t testing.TB) map[string]sample {
	return map[string]sample{
		"wordnet":            {ReadWordnet, "\ufeff# head\r\n01-v\tdeu:lemma\tHo\u0308ren\r\n02-n\tdeu:lemma\tOhr\r\n01-v\tdeu:def\t0\tx", Index{"hören": {"01"}}},
		"English":            {ReadEnglishWordnet, "  1 licence\ngive_up v 2 1 @ 2 0 07 05  \n", Index{"give up": {"07", "05"}}},
		"forms":              {ReadForms, "fara\tfór\tV;PST\n\nför\tfarar\tN;GEN\ntaberu\t食べる\n", Index{"fór": {"fara"}, "食べる": {"taberu"}}},
		"unnormalized forms": {ReadForms, "\"Fara\"\t fór \t\r\t\t\rsjá\t\rsjá\tsá\tv;pst\rvinur\tvin\tN;VOC", Index{"fór": {"fara"}, "sá": {"sjá"}}},
		"parts": {ReadPrincipalParts, "a,b,c,d\nanrufen,rief an,—,haben\n",
			Index{"anrufen": {"anrufen"}, "rief": {"rufen"}, "anrief": {"anrufen"}}},
		"FrameNet": {ReadFrameNet, `<luIndex><lu name="fry.v" frameName="Heat"/><lu name="pan.n" frameName="Heat"/></luIndex>`,
			Index{"fry": {"FrameNet Heat"}}},
		"VerbNet": {ReadVerbNet, buildTar(t, `<VNCLASS ID="c-1"><SUBCLASSES><VNSUBCLASS ID="c-1-1">
			<MEMBERS><MEMBER name="fry"/></MEMBERS></VNSUBCLASS></SUBCLASSES></VNCLASS>`), Index{"fry": {"VerbNet c-1"}}},
		"frames": {func(r io.Reader, x Index) error { return ReadFrameTable(r, "mine", x) },
			"frame\tword\tpos\n2\t看\tv\n2\t书\tn\n", Index{"看": {"mine 2"}}},
		"unnormalized frames": {func(r io.Reader, x Index) error { return ReadFrameTable(r, "mine", x) },
			"Apply_heat\tbraten\napply heat\tkochen\n", Index{"braten": {"mine Apply_heat"}, "kochen": {"mine Apply_heat"}}},
	}
}

func TestReaders(t *testing.T) {
	for name, c := range listSamples(t) {
		actual := Index{}
		err := c.read(strings.NewReader(c.text), actual)
		if diff := cmp.Diff(c.expected, actual); err != nil || diff != "" {
			t.Errorf("%s: error %v (-expected +actual):\n%s", name, err, diff)
		}
	}
}

// FuzzReaders passes its input to every reader, directly and inside a tar archive. A rule file
// stores words in tab-separated lines, so no key may contain a tab or a line break.
func FuzzReaders(f *testing.F) {
	readers := listSamples(f)
	for _, c := range readers {
		f.Add(c.text)
	}
	f.Add(frameFile)
	f.Fuzz(func(t *testing.T, text string) {
		tarFile := buildTar(t, text)
		_ = Usages{}.ReadPropBank(strings.NewReader(tarFile))
		_ = ReadVerbNet(strings.NewReader(tarFile), Index{})
		for name, c := range readers {
			actual := Index{}
			_ = c.read(strings.NewReader(text), actual)
			for word := range actual {
				if strings.ContainsAny(word, "\t\r\n") {
					t.Errorf("%s has the key %q", name, word)
				}
			}
		}
	})
}

func TestReadFormsErrors(t *testing.T) {
	for text, expected := range map[string]string{
		"a\tb\nc d\n": "line 2: expected lemma, form", "h\xf6ren\tx": "line 1: the line is not UTF-8", strings.Repeat("a", 1<<21): "line 1: the line is over",
		"fara\tfór\t12\n": "no verb row", "1\tgo\tgo\tVERB\t_\t_\t0\troot\t_\t_\n": "line 1: the line is from a CoNLL corpus",
	} {
		if err := ReadForms(strings.NewReader(text), Index{}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("ReadForms fails with %v, expected %q", err, expected)
		}
	}
}

const frameFile = `<frameset><predicate><roleset id="wait.01"><aliases><alias pos="v"/></aliases>
		<example><rel>wait</rel><arg n="2">for rain</arg><arg n="m">for days</arg></example></roleset></predicate></frameset>`

func TestUsagesCountSentencesAndExamples(t *testing.T) {
	usages := Usages{}
	usages.AddSentence(&srl.Sentence{
		Words: strings.Fields("We wait for Kim"), Heads: []int{1, -1, 3, 1}, Relations: strings.Fields("nsubj root case obl"),
		Frames: []srl.Frame{{Predicate: 1, Sense: "wait.01", Arguments: []srl.Argument{{Word: 0, Role: "ARG1"}, {Word: 3, Role: "ARG2"}}}},
	})
	err := usages.ReadPropBank(strings.NewReader(buildTar(t, frameFile)))
	expected := Usages{"wait": {
		Frames: 1.5,
		Roles:  map[string]float64{"ARG1 ARG2": 1, "ARG2": 0.5},
		Marked: map[string]map[string]float64{"nsubj": {"ARG1": 1}, "for": {"ARG2": 1.5, "ARGM": 0.5}},
	}}
	if diff := cmp.Diff(expected, usages); err != nil || diff != "" {
		t.Errorf("error %v (-expected +actual):\n%s", err, diff)
	}
}
