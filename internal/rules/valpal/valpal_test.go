package valpal

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rolecast/rolecast/internal/testenv"
)

func readFS(files fs.FS) ([]*Language, error) {
	return Read(func(name string) (io.ReadCloser, error) { return files.Open(name) })
}

func newMinimalDatabase(forms string) fstest.MapFS {
	return fstest.MapFS{
		"languages.csv":     {Data: []byte("\ufeffID,ISO639P3code\r\nstan1295,deu\r\n")},
		"coding-frames.csv": {Data: []byte("ID,Coding_Frame_Schema\rintr,1-nom V\rpass,2-nom passV'")},
		"forms.csv":         {Data: []byte(forms)},
		"alternation-values.csv": {Data: []byte("Form_ID,Alternation_Occurs,Derived_Code_Frame_ID\n" +
			"a,Never,pass\na,Regularly,\na,Marginally,pass\n")},
	}
}

const formsHeader = "ID,Language_ID,Form,Basic_Coding_Frame_ID\n"

func TestReadMinimalDatabase(t *testing.T) {
	languages, err := readFS(newMinimalDatabase(formsHeader + "a,stan1295,ho\u0308ren (1),intr\nb,stan1295,no counterpart,intr\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, code := range []string{"de", "deu", "DE-at", "stan1295"} {
		if _, err := FindLanguage(languages, code); err != nil {
			t.Error(err)
		}
	}
	if n := len(languages[0].Frames); n != 1 {
		t.Errorf("the language has %d frames, expected the one that its verbs name", n)
	}
	verb, placeholder := languages[0].Verbs[0], languages[0].Verbs[1]
	if !slices.Equal(verb.Lemmas, []string{"hören"}) || placeholder.Lemmas != nil {
		t.Errorf("lemmas = %q and %q, expected hören and none", verb.Lemmas, placeholder.Lemmas)
	}
	if len(verb.Frames) != 2 || !verb.Frames[1].Marginal || verb.Frames[1].Morpheme != "pass" {
		t.Errorf("frames = %+v, expected the basic frame and a marginal passive", verb.Frames)
	}
}

func TestReadErrorsNameTheLine(t *testing.T) {
	for forms, expected := range map[string]string{
		"ID;Form\n":                             "forms.csv:1: no column ID",
		formsHeader + "a,stan1295,gehen,what\n": `forms.csv:2: Basic_Coding_Frame_ID "what"`,
		formsHeader + "a,stan1295,h\xf6ren,x\n": "forms.csv:2: the line is not UTF-8",
		strings.Repeat("a", 1<<21):              "forms.csv:1: the line is over the limit",
	} {
		if _, err := readFS(newMinimalDatabase(forms)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Read fails with %v, expected %q", err, expected)
		}
	}
}

func TestInvalidRowsAreErrors(t *testing.T) {
	for name, c := range map[string]struct{ row, expected string }{
		"coding-frames.csv":      {"\rintr,1-dat V", `coding-frames.csv:4: the ID "intr" is used twice`},
		"alternation-values.csv": {"a,Regular,pass", `alternation-values.csv:5: Alternation_Occurs is "Regular"`},
	} {
		database := newMinimalDatabase(formsHeader + "a,stan1295,gehen,intr\n")
		database[name].Data = append(database[name].Data, c.row...)
		if _, err := readFS(database); err == nil || !strings.HasPrefix(err.Error(), c.expected) {
			t.Errorf("Read fails with %v, expected %q", err, c.expected)
		}
	}
}

// FuzzRead parses its input as a coding frame, and as one table of an otherwise valid database.
func FuzzRead(f *testing.F) {
	valid := newMinimalDatabase(formsHeader + "a,stan1295,(携)带 (1),intr\n")
	valid["alternations.csv"] = &fstest.MapFile{Data: []byte("ID,Name\np,Passive\n")}
	valid["microroles.csv"] = &fstest.MapFile{Data: []byte("ID,Parameter_ID,Role_Letter\ngoer,go,S\n")}
	valid["coding-frame-index-numbers.csv"] = &fstest.MapFile{Data: []byte("Coding_Frame_ID,Index_Number,Microrole_IDs\nintr,1,goer\n")}
	names := slices.Sorted(maps.Keys(valid))
	for i, name := range names {
		f.Add(uint(i), valid[name].Data)
	}
	for schema := range sampleFrames {
		f.Add(uint(0), []byte(schema))
	}
	f.Fuzz(func(t *testing.T, table uint, text []byte) {
		checkFrameInvariants(t, string(text))
		database := maps.Clone(valid)
		database[names[table%uint(len(names))]] = &fstest.MapFile{Data: text}
		languages, _ := readFS(database)
		for _, l := range languages {
			_, _ = FindLanguage(languages, l.GetCode())
			for _, verb := range l.Verbs {
				if len(verb.Frames) == 0 || slices.Contains(verb.Lemmas, "") {
					t.Errorf("malformed verb %+v", verb)
				}
			}
		}
	})
}

func TestExpandSpellings(t *testing.T) {
	for entry, expected := range map[string][]string{
		"(携)带": {"带", "携带"}, "眨[眼（睛）]": {"眨", "眨眼", "眨眼睛"}, "（朝/冲......）叫喊": {"叫喊"}, "das-": {"das"},
	} {
		if actual := expandSpellings(entry); !slices.Equal(actual, expected) {
			t.Errorf("expandSpellings(%q) = %q, expected %q", entry, actual, expected)
		}
	}
}

func TestEveryRealFrameWithAVerbParses(t *testing.T) {
	languages, err := readFS(os.DirFS(testenv.RequireData(t, "valpal/cldf")))
	if err != nil || len(languages) != 36 {
		t.Fatalf("read %d languages, error %v, expected 36", len(languages), err)
	}
	for _, l := range languages {
		if found, err := FindLanguage(languages, l.GetCode()); found != l {
			t.Errorf("FindLanguage(%q) does not return %s: %v", l.GetCode(), l.Name, err)
		}
		for _, frame := range l.Frames {
			if frame.Err != nil && strings.Contains(frame.Schema, "V") {
				t.Errorf("%s: %q: %v", l.Name, frame.Schema, frame.Err)
			}
		}
	}
}
