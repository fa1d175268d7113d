package compile

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/rules"
)

const sampleOverrides = `
grammar:
  endings: [t>en]
  particles: [an]
  morphemes: {pass: [wird], refl: [sich, -si]}
  markers: {dat: {case: true, words: [dem], pronouns: [ihm]}}
verbs:
  helfen: {rules: [{roles: ARG0 ARG2}, {roles: ARG2 V, morpheme: pass, weight: 0.5}], cues: {dat: ARG2}}
`

// compileOverrides returns the rule file compiled from an overrides file alone.
func compileOverrides(text string) (string, error) {
	p, verbs := new(profile), map[string]*rules.Verb{}
	if err := p.mergeYAML(strings.NewReader(text)); err != nil {
		return "", err
	}
	if err := p.applyOverrides(verbs); err != nil {
		return "", err
	}
	set, err := rules.New(rules.Contents{Lang: "de", Grammar: p.Grammar, Verbs: verbs})
	if err != nil {
		return "", err
	}
	var file bytes.Buffer
	err = set.Write(&file)
	return file.String(), err
}

func TestOverridesAreNormalized(t *testing.T) {
	expected, err := compileOverrides(strings.ReplaceAll(sampleOverrides, "wird", "würde"))
	if err != nil {
		t.Fatal(err)
	}
	denormalize := strings.NewReplacer("wird", "Wu\u0308rde", "helfen", "Helfen", "dem", "Dem", "ARG0 ARG2", `"a0, arg2"`, "dat: ARG2", "Dat: a2", "V, morpheme: pass", "v, morpheme: Pass", "\n", "\r\n")
	if actual, err := compileOverrides("\ufeff" + denormalize.Replace(sampleOverrides)); actual != expected {
		t.Errorf("actual %s (%v), expected %s", actual, err, expected)
	}
}

func TestCodesAndMeaningsAreNormalized(t *testing.T) {
	p, err := loadBuiltInProfile("de")
	if err != nil {
		t.Fatal(err)
	}
	err = p.mergeYAML(strings.NewReader("codes: {Mit: am-mnr}\nmeanings: {GIVE: {verb: Hand, roles: {A: a1}}}\nauxiliaries: [Tun]\nforms:\n"))
	give := p.Meanings["give"]
	actual := []string{p.Codes["mit"], p.Codes["LOC"], p.Codes["loc"], give.Verb, give.Roles["A"], p.Auxiliaries[0], p.Forms["werden"][0]}
	if expected := []string{"ARGM-MNR", "ARGM-LOC", "", "hand", "ARG1", "tun", "worden"}; err != nil || !slices.Equal(actual, expected) {
		t.Errorf("actual %q (%v), expected %q", actual, err, expected)
	}
}

func TestOverrideErrorsNameTheEntry(t *testing.T) {
	for text, expected := range map[string]string{
		"verbs: {a: {rules: [{roles: V ARG-TMP}]}}": `verb a: "ARG-TMP" is not a PropBank role`,
		"meanings: {give: {roles: {A: agent}}}":     `meaning give: "agent" is not a PropBank role`,
		"verbs: {Geben: {}, geben: {}}":             "verb geben is listed twice",
	} {
		if _, err := compileOverrides(text); err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("%s fails with %v, expected %q", text, err, expected)
		}
	}
}

// FuzzOverrides checks that every accepted input compiles to a rule file that loads.
func FuzzOverrides(f *testing.F) {
	f.Add(sampleOverrides)
	f.Add("codes: {mit: AM-MNR}\nmeanings: {a: &a {roles: {A: A0}}, b: {<<: *a}}\nforms:\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := compileOverrides(text)
		if err != nil {
			return
		}
		set, err := rules.Parse([]byte(file))
		if err != nil {
			t.Fatal(err)
		}
		set.LookupVerb("hilft sich an")
	})
}
