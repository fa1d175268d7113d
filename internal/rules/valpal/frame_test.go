package valpal

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var sampleFrames = map[string]Frame{
	"1-nom > V.subj[1] > 2-acc > LOC3 (> with+4)": {Verb: 1, Slots: []Slot{
		{Index: 1, Case: "nom"}, {Index: 2, Case: "acc"}, {Index: 3, Type: "LOC"}, {Index: 4, Adposition: "with", Optional: true},
	}},
	"x-nom passV'.subj[x] mit+2-dat": {Verb: 1, Morpheme: "pass", Slots: []Slot{{Case: "nom"}, {Index: 2, Adposition: "mit", Case: "dat"}}},
	"1/2-nom V'.subj[1/2] sich[1/2]": {Verb: 1, Morpheme: "sich", Slots: []Slot{{Index: 1, Case: "nom"}}},
	"1&2 und[3].act[1].V'caus":       {Verb: 1, Morpheme: "caus", Slots: []Slot{{Index: 1}}},
	"2-gen+vra UTT3-quot V":          {Verb: 2, Slots: []Slot{{Index: 2, Case: "gen", Adposition: "vra"}, {Index: 3, Type: "UTT", Case: "quot"}}},
	"1>V>vbi+2":                      {Verb: 1, Slots: []Slot{{Index: 1}, {Index: 2, Adposition: "vbi"}}},
	"V (iz 2-gen) (í +3)":            {Slots: []Slot{{Index: 2, Adposition: "iz", Case: "gen", Optional: true}, {Index: 3, Adposition: "í", Optional: true}}},
	"V":                              {},
}

func TestParseFrame(t *testing.T) {
	for schema, expected := range sampleFrames {
		actual, err := ParseFrame(schema)
		if diff := cmp.Diff(expected, actual); err != nil || diff != "" {
			t.Errorf("ParseFrame(%q): error %v (-expected +actual):\n%s", schema, err, diff)
		}
	}
}

func TestParseFrameErrors(t *testing.T) {
	for schema, expected := range map[string]string{
		"N/A": "placeholder", "": "placeholder", "1-nom 2-acc": "no verb", "1 V V": "more than one verb", "1 V (2": "unmatched opening", "1 V 2)": "unmatched closing",
	} {
		if _, err := ParseFrame(schema); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("ParseFrame(%q) fails with %v, expected %q", schema, err, expected)
		}
	}
}

// checkFrameInvariants checks the index ranges of schema's [Frame], if it parses.
func checkFrameInvariants(t *testing.T, schema string) {
	t.Helper()
	frame, err := ParseFrame(schema)
	if err != nil {
		return
	}
	if frame.Verb < 0 || frame.Verb > len(frame.Slots) {
		t.Errorf("ParseFrame(%q) puts the verb at %d of %d slots", schema, frame.Verb, len(frame.Slots))
	}
	for _, slot := range frame.Slots {
		if slot.Index < 0 || slot.Index > 99 {
			t.Errorf("ParseFrame(%q) has index %d", schema, slot.Index)
		}
	}
}
