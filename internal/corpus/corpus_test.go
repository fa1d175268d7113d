package corpus

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/rolecast/rolecast/srl"
)

// spacesToTabs lets a test write a table with spaces. A ~ is a space inside a cell.
func spacesToTabs(table string) string {
	var out strings.Builder
	for line := range strings.Lines(table) {
		if !strings.HasPrefix(line, "#") {
			line = strings.NewReplacer(" ", "\t", "~", " ").Replace(line)
		}
		out.WriteString(line)
	}
	return out.String()
}

// formatSentence formats a sentence's words and, if it is annotated, its frames.
func formatSentence(s srl.Sentence) string {
	text := strings.Join(s.Words, "|")
	if s.Annotated {
		text += " ="
	}
	for _, f := range s.Frames {
		text += fmt.Sprintf(" %d:%s", f.Predicate, f.Sense)
		for _, a := range f.Arguments {
			text += fmt.Sprintf(",%d:%s", a.Word, a.Role)
		}
	}
	return text
}

// formatResults formats each record of a reader, or the location of its error.
func formatResults[T any](records iter.Seq2[T, error], format func(T) string) []string {
	var all []string
	for record, err := range records {
		recordErr, located := errors.AsType[*RecordError](err)
		switch {
		case err == nil:
			all = append(all, format(record))
		case !located:
			all = append(all, err.Error())
		case recordErr.Skippable:
			all = append(all, fmt.Sprintf("reject %s:%d", recordErr.File, recordErr.Line))
		default:
			all = append(all, fmt.Sprintf("error %s:%d", recordErr.File, recordErr.Line))
		}
	}
	return all
}

func readString(text string, p Params) iter.Seq2[srl.Sentence, error] {
	return Read(strings.NewReader(text), "in", p)
}

func collectSentences(t testing.TB, sentences iter.Seq2[srl.Sentence, error]) []srl.Sentence {
	t.Helper()
	var all []srl.Sentence
	for s, err := range sentences {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
	}
	return all
}

func assertEqual(t *testing.T, actual []string, expected ...string) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

var samples = map[string]struct {
	text     string
	expected []string
}{
	"UP English": {spacesToTabs(`# sent_id = a
1 Zoë Zoë PROPN _ _ 2 nsubj _ _ _ ARG0 R-ARG1
2 gave give VERB _ _ 0 root _ _ give.08 V _
2.1 gave give VERB _ _ _ _ _ _  
3 up up ADP _ _ 2 prt _ _ _ C-V V
4 running run VERB _ _ 2 xcomp _ _ run.02 ARG1 _

1 Hi hi INTJ _ _ 0 root _ _ _ 

# propbank = no-up
1 Go go VERB _ _ 0 root _ _ _ _

1 Run run VERB _ _ 0 root _ _  
`), []string{"Zoë|gave|up|running = 1:give.08,0:ARG0,3:ARG1 3:run.02,0:R-ARG1", "Hi =", "Go", "Run"}},

	"UP German": {spacesToTabs(`# sent_id s1
1 Ja ja PART _ _ 0 root _ _

1 Jörg Jörg PROPN _ _ 2 nsubj _ _ A0
2 sitzt sitzen VERB _ _ 0 root Y sit.01 _
3-4 im _ _ _ _ _ _ _ _
3 in in ADP _ _ 5 case _ _ _
4 dem der DET _ _ 5 det _ _ _
5 Bus Bus NOUN _ _ 2 nmod _ _ AM-LOC
`), []string{"Ja =", "Jörg|sitzt|in|dem|Bus = 1:sit.01,0:ARG0,4:ARGM-LOC"}},

	"CoNLL-U": {spacesToTabs(`1 # # SYM _ _ 0 root _ _
2 10~000 _ NUM _ _ 1 dep _ _
3 _ _ SYM _ _ 1 dep _ _
`), []string{"#|10 000|_"}},

	"CoNLL-2009": {spacesToTabs(`1 Sí sí sí r r _ _ 0 0 s s _ _

1 Inés i i n n _ _ 2 2 suj suj _ _ arg1-tem
2 llega llegar llegar v v _ _ 0 0 s s Y llegar.b1 _
`), []string{"Sí =", "Inés|llega = 1:llegar.b1,0:arg1-tem"}},

	"CoNLL-2009 with dashes and several roles": {spacesToTabs(`1 Jörg j j NR NR - - 2 2 SBJ SBJ - - A1|A0|A1
2 跑 跑 跑 VV VV - - 0 0 ROOT ROOT Y 跑.1 -
3 - - - PU PU - - 2 2 P P - - -

1 好 好 好 VA VA - - 0 0 ROOT ROOT - -
`), []string{"Jörg|跑|- = 1:跑.1,0:ARG0,0:ARG1", "好 ="}},

	"CoNLL-2009 with spaces": {"1  Zoë z z N N - - 2 2 SBJ SBJ - - A0\n2  ran r r V V - - 0 0 ROOT ROOT Y run.02 -\n",
		[]string{"Zoë|ran = 1:run.02,0:ARG0"}},

	"CoNLL-U Plus": {spacesToTabs(`# global.columns = ID UPOS FORM MY:NOTE PB:PRED PB:APREDS
1 PRON او x _ A0
2 VERB آمد x come.01 V

1 INTJ بله x _
`), []string{"او|آمد = 1:come.01,0:ARG0", "بله ="}},

	"JSON lines": {`{"id":7,"words":["Zoë","ran"],"frames":[{"predicate":1,"arguments":[{"word":0,"role":"A0"}]}]}

{"words":["a\tb"]}
`, []string{"Zoë|ran = 1:,0:ARG0", "a\tb"}},

	"pretty": {"Zoë ran\n  ● ran [2]  run.02\n  └─ ARG0  Zoë [1]  90%\n\nHi\n", []string{"Zoë|ran = 1:run.02,0:ARG0", "Hi ="}},

	"Europarl day": {"<CHAPTER ID=1>\nOpening of the café\n<SPEAKER ID=2 NAME=\"Chair\">\nWe begin. Sit down.\n<P>\n(Applause)\n",
		[]string{"Opening|of|the|café", "We|begin|.", "Sit|down|.", "(|Applause|)"}},

	"tokenised": {"Die Mini-Tagung\nAm 2. Mai , sagt Jörg . Gut .\n( Ende . )\n",
		[]string{"Die|Mini-Tagung", "Am|2.|Mai|,|sagt|Jörg|.|Gut|.", "(|Ende|.|)"}},

	"wrapped": {"A short tale\nThe keeper of the lighthouse wrote a letter to Dr.\nZoë Hart on a cold night in the middle of last\nMarch. She smiled.\n\nThe end\n",
		[]string{
			"A|short|tale",
			"The|keeper|of|the|lighthouse|wrote|a|letter|to|Dr.|Zoë|Hart|on|a|cold|night|in|the|middle|of|last|March|.",
			"She|smiled|.", "The|end",
		}},

	"a sentence per line": {"The keeper of the lighthouse wrote a long letter\nthe baker on the corner sold all her warm bread\n1 dog barked\n",
		[]string{"The|keeper|of|the|lighthouse|wrote|a|long|letter", "the|baker|on|the|corner|sold|all|her|warm|bread", "1|dog|barked"}},

	"empty": {"", nil},
}

func gzipString(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

// encodings are the transformations of a file that must not change its sentences.
var encodings = map[string]func(string) string{
	"gzip":             gzipString,
	"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
	"CR":               strings.NewReplacer("\n", "\r").Replace,
	"BOM":              func(s string) string { return "\ufeff" + s },
	"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
	"blank lines":      func(s string) string { return "\n" + strings.ReplaceAll(s, "\n\n", "\n \n\n\t\n") + "\n\n" },
	"decomposed":       norm.NFD.String,
	"UTF-16": func(s string) string {
		s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return s
	},
}

func TestFormatsAreDetectedInEveryEncoding(t *testing.T) {
	for name, sample := range samples {
		t.Run(name, func(t *testing.T) {
			assertEqual(t, formatResults(readString(sample.text, Params{}), formatSentence), sample.expected...)
			clean := collectSentences(t, readString(sample.text, Params{}))
			for encoding, encode := range encodings {
				actual := collectSentences(t, Read(iotest.OneByteReader(strings.NewReader(encode(sample.text))), "in", Params{}))
				if diff := cmp.Diff(clean, actual, cmpopts.IgnoreFields(srl.Sentence{}, "Line", "Spans")); diff != "" {
					t.Errorf("%s (-clean +actual):\n%s", encoding, diff)
				}
			}
		})
	}
}

func TestSyntaxColumnsAreRead(t *testing.T) {
	actual := collectSentences(t, readString(spacesToTabs("\n# sent_id = s=1\n# text: Cats nap\n1 Cats cat NOUN _ _ 2 nsubj _ _\n2 nap _ VERB _ _ 0 root _ _\n"), Params{}))
	expected := []srl.Sentence{{
		ID: "s=1", Line: 2, Text: "Cats nap", Words: []string{"Cats", "nap"}, Lemmas: []string{"cat", ""},
		Tags: []string{"NOUN", "VERB"}, Heads: []int{1, -1}, Relations: []string{"nsubj", "root"},
	}}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestMalformedInputStopsWithLineAndCause(t *testing.T) {
	const word = "1 Hi hi X _ _ 0 root _ _"
	whole := gzipString(strings.Repeat(spacesToTabs(word+"\n\n"), 20_000))
	for expected, text := range map[string]string{
		"in:1: expected at least 10 tab-separated columns, found 1": word,
		"in:2: expected at least 10 tab-separated columns, found 3": spacesToTabs(word + "\n2 cut off"),
		"in:1: expected at least 10":                                "My treebank\n" + spacesToTabs(word),
		"in:2: expected at least 10":                                "# sent_id = 1\nHi there.",
		"in:1: expected word number 1, found \"1.0\"":               spacesToTabs("1.0 Hi hi X _ _ 0 root _ _"),
		"in:2: expected word number 2":                              spacesToTabs(word + "\n" + word),
		"in:2: the row has 10 columns but":                          spacesToTabs(word + " _ _\n2 a a X _ _ 1 dep _ _"),
		"in:1: the head \"2\"":                                      spacesToTabs("1 Hi hi X _ _ 2 dep _ _"),
		"in:1: the sentence has 1 predicates in column 11 but 2":    spacesToTabs(word + " go.01 V _"),
		"in:1: the sentence has 0 predicates in column 11 but 1":    spacesToTabs(word + " _ ARG0"),
		"in:2: the line is not UTF-8":                               spacesToTabs(word + "\n2 caf\xe9 _ X _ _ 1 dep _ _"),
		"in:40001: the row is not CoNLL-U":                          whole + gzipString(spacesToTabs("1 Go go X _ _ 0 root Y go.01 _")),
		"reading failed: unexpected EOF":                            whole[:len(whole)-20],
		"in:1: the file is stand-off":                               spacesToTabs("# global.columns = ID UP:PRED UP:ARGHEADS\n1 _ _"),
		"in:1: roles need a PRED column":                            "# global.columns = ID FORM ARGS",
		"in:1: the file has tab-separated columns":                  "Hi.\tHallo.\nGo.\tGeh.\n",
		"in:1: the object has no \"words\"":                         `{"english": "Hi."}`,
		"in:1: expected a JSON object":                              "// my labels\n" + `{"words":["a"]}`,
		"in:2: expected a JSON object":                              `{"words":["a"]}` + "\n" + `{"words":["a"`,
		"in:1: \"words\" cannot be a JSON string":                   `{"words":"a b"}`,
		"in:1: a frame has no \"predicate\"":                        `{"words":["a"],"frames":[{}]}`,
		"in:1: a predicate lies outside":                            `{"words":["a"],"frames":[{"predicate":1}]}`,
		"in:1: the predicate \"a\" has two frames":                  `{"words":["a"],"frames":[{"predicate":0},{"predicate":0}]}`,
		"in:1: the argument ARG0 lies outside":                      `{"words":["a"],"frames":[{"predicate":0,"arguments":[{"word":-1,"role":"A0"}]}]}`,
	} {
		var last error
		for _, last = range readString(text, Params{}) {
			if IsReject(last) {
				t.Errorf("%v is skippable", last)
			}
		}
		if last == nil || !strings.Contains(last.Error(), expected) {
			t.Errorf("reading %.60q ended with %v, expected %s", text, last, expected)
		}
	}
}

func TestReadTextDecodesEveryEncoding(t *testing.T) {
	const expected = "a: b\nc\n"
	for encoding, encode := range encodings {
		if actual, err := ReadText(strings.NewReader(encode(expected)), ""); encoding != "blank lines" && string(actual) != expected {
			t.Errorf("%s: ReadText gives %q, %v, expected %q", encoding, actual, err, expected)
		}
	}
	for expected, text := range map[string]string{
		"line 3: the line is not UTF-8":       "a\n\n\xe9",
		"line 64: the file is over the limit": strings.Repeat(strings.Repeat("a", MaxLineBytes)+"\n", 65),
	} {
		if _, err := ReadText(strings.NewReader(text), ""); err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("ReadText fails with %v, expected %q", err, expected)
		}
	}
}

func TestFormatNames(t *testing.T) {
	format := Tokens
	if err := format.UnmarshalText([]byte("Auto")); err != nil || format != Auto {
		t.Errorf("Auto gave %q, %v", format, err)
	}
	const expected = `unknown format "text"; use one of conllu, conll09, jsonl, pretty`
	if err := new(OutputFormat).UnmarshalText([]byte("text")); err == nil || err.Error() != expected {
		t.Errorf("actual %v, expected %s", err, expected)
	}
}
