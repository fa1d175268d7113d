package srl

import (
	"go/build"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCanonicalRole(t *testing.T) {
	for label, expected := range map[string]string{
		"A0": "ARG0", "AM-TMP": "ARGM-TMP", "R-A1": "R-ARG1", "C-AM-LOC": "C-ARGM-LOC", "AA": "ARGA",
		"A1-DSP": "ARG1-DSP", "ARG0": "ARG0", "ARGM-ADV": "ARGM-ADV", "arg1-tem": "arg1-tem", "ADV": "ADV",
	} {
		if actual := CanonicalRole(label); actual != expected {
			t.Errorf("CanonicalRole(%q) = %q, expected %q", label, actual, expected)
		}
	}
}

func TestDecodingTakesEachWordsMostProbableRole(t *testing.T) {
	p := Prediction{Predicate: 1, Sense: "run.01", Probabilities: []float32{
		0.2, 0.7, 0.1,
		1, 0, 0,
		0.4, 0.3, 0.3,
	}}
	expected := Frame{Predicate: 1, Sense: "run.01", Arguments: []Argument{{Word: 0, Role: "ARG0", Probability: 0.7}}}
	if diff := cmp.Diff(expected, p.DecodeFrame([]string{NoRole, "ARG0", "ARG1"})); diff != "" {
		t.Errorf("Best (-expected +actual):\n%s", diff)
	}
}

func TestPackageImportsOnlyTheStandardLibrary(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if strings.Contains(path, ".") {
			t.Errorf("srl imports %s", path)
		}
	}
}
