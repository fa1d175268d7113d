package compile

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/rules/valpal"
	"github.com/rolecast/rolecast/internal/testenv"
)

func TestBuildPattern(t *testing.T) {
	p, err := loadBuiltInProfile("en")
	if err != nil {
		t.Fatal(err)
	}
	for schema, expected := range map[string][]string{
		"1-nom > V.subj[1] > 2-acc > LOC3 (> with+4)": {"ARG0", "V", "ARG1", "ARGM-LOC", "ARG2"}, // the paper's example
		"2 > passV'.subj[2] (> LOC3) (> da+1)":        {"ARG1", "V", "ARGM-LOC", "ARG0"},
		"x-nom passV'.subj[x]":                        {"V"},
	} {
		frame, err := valpal.ParseFrame(schema)
		if actual := buildPattern(frame, p.Codes); err != nil || !slices.Equal(actual, expected) {
			t.Errorf("buildPattern(%q) = %v, %v, expected %v", schema, actual, err, expected)
		}
	}
}

func compileRealData(t *testing.T, params Params) *Result {
	t.Helper()
	params.ValPal = testenv.RequireData(t, "valpal")
	result, err := Compile(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestEveryLanguageCompiles(t *testing.T) {
	languages, err := ListLanguages(t.Context(), testenv.RequireData(t, "valpal"))
	if err != nil || len(languages) != 36 {
		t.Fatalf("ListLanguages returns %d languages, error %v, expected 36", len(languages), err)
	}
	for _, r := range languages {
		if actual := compileRealData(t, Params{Style: Paper, Lang: r.Code}).Set.CountVerbs(); actual < r.Verbs/2 {
			t.Errorf("%s has rules for %d of %d verbs", r.Name, actual, r.Verbs)
		}
	}
}

func TestCompileIsDeterministic(t *testing.T) {
	var files [2]bytes.Buffer
	for i := range files {
		if err := compileRealData(t, Params{Lang: "it", Data: testenv.RequireData(t, "")}).Set.Write(&files[i]); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(files[0].Bytes(), files[1].Bytes()) {
		t.Error("two compilations differ")
	}
}

func TestLinkedRulesAreAccurateOnDev(t *testing.T) {
	for _, c := range []struct {
		lang, dev string
		covered   float64
	}{
		{"de", "UP_German/de-up-dev.conllu", 80}, {"it", "UP_Italian/it-up-dev.conllu", 85}, {"zh", "UP_Chinese/zh-up-dev.conllu", 65},
	} {
		checker := rules.NewChecker(compileRealData(t, Params{Lang: c.lang, Data: testenv.RequireData(t, "")}).Set)
		dev, err := os.ReadFile(testenv.RequireData(t, "up-1.0/"+c.dev))
		if err != nil {
			t.Fatal(err)
		}
		for sentence, err := range corpus.Read(bytes.NewReader(dev), c.dev, corpus.Params{Lang: c.lang}) {
			if err != nil {
				t.Fatal(err)
			}
			checker.Add(&sentence)
		}
		r := checker.BuildReport()
		if *r.Covered < c.covered || *r.GoldAccepted < 90 || *r.CorruptedAccepted >= *r.BlindCorruptedAccepted || *r.LemmaFound < 90 {
			t.Errorf("%s: covered %.1f, gold %.1f, corrupted %.1f, lemmas %.1f; expected at least %v, at least 90, under %.1f, at least 90",
				c.lang, *r.Covered, *r.GoldAccepted, *r.CorruptedAccepted, *r.LemmaFound, c.covered, *r.BlindCorruptedAccepted)
		}
	}
}

func TestLinkedRulesNumberRolesByMeaning(t *testing.T) {
	data := testenv.RequireData(t, "")
	german := compileRealData(t, Params{Lang: "de", Data: data}).Set
	for form, expected := range map[string][]string{"starb": {"ARG1"}, "ist": {"ARG1", "ARG2"}, "hilft": {"ARG0", "ARG2"}} {
		if actual := german.LookupVerb(form).Rules[0].Roles; !slices.Equal(actual, expected) {
			t.Errorf("the best rule of %s has %v, expected %v", form, actual, expected)
		}
	}
	// The dative argument of gefallen is the experiencer, ARG0.
	if cues, expected := german.LookupVerb("gefällt").Cues, (rules.Cue{Marker: "dat", Role: "ARG0", Weight: cueWeight}); !slices.Contains(cues, expected) {
		t.Errorf("the cues of gefallen are %v, expected %v among them", cues, expected)
	}
	verb := compileRealData(t, Params{Lang: "ru", Data: data}).Set.LookupVerb("показала")
	if verb == nil || verb.Lemma != "показать" {
		t.Errorf("показала is a form of %v, expected показать", verb)
	}
}

// The files are sparse, and reading them would fail with a different error.
func TestHugeInputsAreRefusedUnread(t *testing.T) {
	dir := t.TempDir()
	huge := filepath.Join(dir, "forms.csv")
	err := errors.Join(os.CopyFS(dir, os.DirFS(filepath.Join(testenv.FindRootDir(), "demo", "valpal"))), os.Truncate(huge, maxTableBytes+1))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		params Params
		limit  string
	}{
		{Params{ValPal: dir}, "64"},
		{Params{Overrides: huge}, "4"},
		{Params{Forms: []string{huge}}, "1024"},
		{Params{Wordnets: []string{huge}}, "1024"},
		{Params{Frames: []string{huge}}, "1024"},
	} {
		c.params.Style, c.params.Lang = Paper, "de"
		c.params.ValPal = cmp.Or(c.params.ValPal, filepath.Join(testenv.FindRootDir(), "demo", "valpal"))
		expected := huge + ": the file is over the limit of " + c.limit + " MiB"
		if _, err := Compile(t.Context(), c.params); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Compile(%+v) fails with %v, expected %q", c.params, err, expected)
		}
	}
}
