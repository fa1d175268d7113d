package rules

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/srl"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

func newRule(roles string, weight float64) Rule {
	return Rule{Roles: strings.Fields(roles), Weight: weight}
}

func newSampleSet(t testing.TB) *Set {
	t.Helper()
	plain := &Verb{Rules: []Rule{newRule("ARG0 ARG1", 1), newRule("ARG0", 0.5)}}
	set, err := New(Contents{
		Lang: "de", AgentPenalty: 0.5, Grammar: Grammar{
			Endings: []string{"en>", "e>"}, Stemmer: "german", Particles: []string{"an"}, Infix: "zu", Reflexive: "sich ", Participle: true,
			Morphemes: map[string][]string{"refl": {"sich"}, "pass": {"wird"}},
			Markers: map[string]Marker{
				"nom": {Case: true, Pronouns: []string{"er"}, Subject: true},
				"dat": {Case: true, Words: []string{"dem"}},
				"mit": {Words: []string{"mit"}},
			},
		},
		Verbs: map[string]*Verb{
			"bieten": plain, "anbieten": plain, "setzen": plain, "sich setzen": plain, "angst haben": plain, "说": plain,
			"helfen": {
				Rules: []Rule{newRule("ARG0 ARG2", 1), newRule("ARG0 ARG1", 1), newRule("ARG0 ARG1 ARG2", 1), newRule("ARG2", 1), newRule("ARG0", 1)},
				Cues:  []Cue{{"nom", "ARG0", 0.5}, {"dat", "ARG2", 0.5}, {"mit", "ARG1", 0.5}},
			},
		},
		Forms:           map[string][]string{"bot": {"bieten"}, "angeboten": {"anbieten"}, "hat": {"haben"}, "hilft": {"helfen"}, "geholfen": {"helfen"}, "setzt": {"setzen"}},
		SimplifiedChars: map[rune]rune{'說': '说'},
	})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestLookup(t *testing.T) {
	set := newSampleSet(t)
	for phrase, expected := range map[string]string{
		"Bot": "bieten", "boten": "bieten", "angebotene": "anbieten", "anzubieten": "anbieten", "biete": "bieten",
		"bot Tee an .": "anbieten", "bot an der Tür Tee .": "bieten", "bot Tee , rief an": "bieten",
		"setzt sich": "sich setzen", "setzt ihn": "setzen", "說": "说", "Angst haben": "angst haben", "hat": "", "Tee": "", "": "",
	} {
		actual := ""
		if verb := set.LookupVerb(phrase); verb != nil {
			actual = verb.Lemma
		}
		if actual != expected {
			t.Errorf("Lookup(%q) = %q, expected %q", phrase, actual, expected)
		}
	}
}

func TestLookupPrefersTheInputsLemma(t *testing.T) {
	s := &srl.Sentence{Words: []string{"bot"}, Lemmas: []string{"boten|helfen"}}
	if actual := newSampleSet(t).lookupPredicate(s, 0).entry.Lemma; actual != "helfen" {
		t.Errorf("lookupPredicate = %q, expected helfen", actual)
	}
}

func TestFileRoundTrip(t *testing.T) {
	var file, rewritten bytes.Buffer
	if err := newSampleSet(t).Write(&file); err != nil {
		t.Fatal(err)
	}
	text := file.String()
	set, err := Parse(file.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if err := set.Write(&rewritten); err != nil || rewritten.String() != text || set.LookupVerb("bot an").Lemma != "anbieten" {
		t.Errorf("the set changed in a write-parse round trip (error %v)", err)
	}
	for _, saved := range []string{"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.TrimSpace(text), text + "\n\n"} {
		if set, err := Parse([]byte(saved)); err != nil || set.LookupVerb("說") == nil || set.LookupVerb("bot an").Lemma != "anbieten" {
			t.Errorf("the set changed when an editor saved it (error %v)", err)
		}
	}
	for invalid, expected := range map[string]string{
		"": "not a rule file", text[:len(text)-9]: "damaged", strings.Replace(text, "rules 1", "rules 2", 1): "format version 2",
	} {
		if _, err := Parse([]byte(invalid)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Parse fails with %v, expected %q", err, expected)
		}
	}
}

// Of three predicates two have rules, and {ARG0} is accepted but {ARG1} isn't. None of
// the 4 corruptions of ARG0 is accepted and 1 of the 4 of ARG1 is; the verb-blind rule
// accepts 2 of each. No table has the form büte.
func TestChecker(t *testing.T) {
	checker := NewChecker(newSampleSet(t))
	checker.Add(&srl.Sentence{Words: []string{"bot"}})
	for _, c := range [][3]string{{"bot", "bieten", "ARG0"}, {"büte", "bieten", "ARG1"}, {"hat", "haben", "ARG0"}} {
		checker.Add(&srl.Sentence{
			Words: []string{"er", c[0]}, Lemmas: []string{"er", c[1]}, Annotated: true,
			Frames: []srl.Frame{{Predicate: 1, Arguments: []srl.Argument{{Word: 0, Role: c[2]}}}},
		})
	}
	r := checker.BuildReport()
	actual := [...]float64{*r.Covered, *r.GoldAccepted, *r.CorruptedAccepted, *r.BlindCorruptedAccepted, *r.LemmaFound}
	if expected := [...]float64{200.0 / 3, 50, 12.5, 50, 50}; actual != expected || len(r.Uncovered) != 1 || r.Uncovered[0] != (Count{"haben", 1}) {
		t.Errorf("Report = %v with %v uncovered, expected %v with haben", actual, r.Uncovered, expected)
	}
}

func TestReadFileRefusesHugeFilesUnread(t *testing.T) {
	name := filepath.Join(t.TempDir(), "huge")
	for head, expected := range map[string]string{
		"a log that mentions rolecast-rules\n": "not a rule file",
		"rolecast-rules 1 0\n":                 "over the limit of 1024 MiB",
	} {
		if err := errors.Join(os.WriteFile(name, []byte(head), 0o600), os.Truncate(name, maxFileBytes+1)); err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := ReadFile(t.Context(), name)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), expected) || allocated > 1<<20 {
			t.Errorf("ReadFile allocates %d bytes and fails with %v, expected under 1 MiB and %q", allocated, err, expected)
		}
	}
}
