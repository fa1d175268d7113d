package report

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gomlx/compute/dtypes/float16"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/schemas"
	"github.com/rolecast/rolecast/srl"
)

// parseSentence parses words such as "Kind|ARG2|0.9" and, for the one predicate, "gab|V|geben".
func parseSentence(text string) *srl.Sentence {
	s := &srl.Sentence{Annotated: true, Frames: []srl.Frame{{Sense: "give.01"}}}
	for i, field := range strings.Fields(text) {
		parts := append(strings.Split(field, "|"), "", "")
		s.Words, s.Lemmas = append(s.Words, parts[0]), append(s.Lemmas, "")
		if f := &s.Frames[0]; parts[1] == rules.Predicate {
			f.Predicate, s.Lemmas[i] = i, parts[2]
		} else if parts[1] != "" {
			probability, _ := strconv.ParseFloat(parts[2], 32)
			f.Arguments = append(f.Arguments, srl.Argument{Word: i, Role: parts[1], Probability: float32(probability)})
		}
	}
	return s
}

// buildDevStats takes sentences in pairs: gold, then predicted.
func buildDevStats(texts ...string) *DevStats {
	dev := NewDevStats("de")
	for pair := range slices.Chunk(texts, 2) {
		dev.Add(parseSentence(pair[0]), parseSentence(pair[1]), parseSentence(pair[1]))
	}
	return dev
}

var sentencesWithErrors = []string{
	"Sie|ARG0 gab|V ihm|ARG2 Tee|ARG1", "Sie|ARG0|1 gab|V ihm|ARG1|0.9375 Tee",
	"Er|ARG0 schläft|V jetzt", "Er|ARG0|0.25 schläft|V jetzt|ARG1|0.9375",
}

func TestConfusionCountsEachWordOnce(t *testing.T) {
	actual := map[string][]int{}
	for _, row := range buildDevStats(sentencesWithErrors...).BuildConfusionMatrix() {
		for _, cell := range row.Cells {
			actual[row.Role] = append(actual[row.Role], cell.Count)
		}
	}
	expected := map[string][]int{"ARG0": {2, 0, 0, 0}, "ARG1": {0, 0, 0, 1}, "ARG2": {0, 1, 0, 0}, "none": {0, 1, 0, 0}}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("BuildConfusionMatrix() = %v, expected %v", actual, expected)
	}
}

func TestRareRolesAreGrouped(t *testing.T) {
	text := "gab|V"
	for i := range maxConfusionRoles + 3 {
		text += " x|ARG" + strconv.Itoa(i)
	}
	rows := buildDevStats(text, text).BuildConfusionMatrix()
	if other := rows[maxConfusionRoles]; len(rows) != maxConfusionRoles+2 || other.Role != "other" || other.Cells[maxConfusionRoles].Count != 3 {
		t.Errorf("BuildConfusionMatrix() has %d rows, with %+v; expected %d, with 3 words in other", len(rows), other, maxConfusionRoles+2)
	}
}

func TestCalibration(t *testing.T) {
	// The top bin has 1, 0.9375 and 0.9375 with one correct, a gap of 1.875. The other has
	// 0.25, which is correct, a gap of 0.75. There are 4 arguments.
	expected := Calibration{Confidence: 100 * 3.125 / 4, Accuracy: 50, Error: 100 * 2.625 / 4}
	if actual := buildDevStats(sentencesWithErrors...).ComputeCalibration(); *actual != expected {
		t.Errorf("ComputeCalibration() = %+v, expected %+v", *actual, expected)
	}
}

func TestAxesCoverTheirRange(t *testing.T) {
	for _, r := range [][2]float64{{0, 0}, {0, 4}, {0.97, 7.3}, {56.7, 56.8}, {100, 100}, {0, 1234567}} {
		a := newAxis("", r[0], r[1])
		if a.Min > r[0] || a.Max < r[1] || a.Min >= a.Max || len(a.Ticks) < 3 || len(a.Ticks) > 7 {
			t.Errorf("newAxis(%v) = %+v", r, a)
		}
		for _, tick := range a.Ticks {
			if label, _ := strconv.ParseFloat(strings.ReplaceAll(tick.Label, ",", ""), 64); math.Abs(label-tick.Value) > 1e-9 {
				t.Errorf("newAxis(%v) labels %v as %s", r, tick.Value, tick.Label)
			}
		}
	}
}

// buildViolations takes frames of a verb that needs ARG0 and ARG1. The E-step makes the first word ARG0.
func buildViolations(t *testing.T, verb string, texts ...string) *Violations {
	set, err := rules.New(rules.Contents{Verbs: map[string]*rules.Verb{verb: {Rules: []rules.Rule{{Roles: []string{"ARG0", "ARG1"}, Weight: 1}}}}})
	if err != nil {
		t.Fatal(err)
	}
	roles := []string{srl.NoRole, "ARG0", "ARG1", "ARGM-TMP"}
	v, matcher := NewViolations("em-1", &dataset.Manifest{Lang: "de", Roles: roles}, set), set.NewMatcher(roles)
	for _, text := range texts {
		s := parseSentence(text)
		p := srl.Prediction{Predicate: s.Frames[0].Predicate, Probabilities: make([]float32, len(s.Words)*len(roles))}
		for word := range s.Words {
			p.Probabilities[word*len(roles)+slices.Index(roles, getRole(s.Frames[0], word))] = 0.75
		}
		p.Probabilities[1] += 0.25
		q := matcher.ComputePosterior(s, p, rules.Exact, 4)
		frame := schemas.ScoredFrame{Predicate: p.Predicate, Verb: q.Verb, Covered: q.Covered, Matched: q.Matched}
		for _, a := range s.Frames[0].Arguments {
			frame.Arguments = append(frame.Arguments, schemas.Argument(a))
		}
		for _, target := range q.Targets {
			frame.Targets = binary.LittleEndian.AppendUint16(frame.Targets, uint16(float16.FromFloat32(target)))
		}
		v.Add(s, []schemas.ScoredFrame{frame})
	}
	return v
}

func TestViolations(t *testing.T) {
	repeatedRole := "Sie|ARG1 sah|V|sehen ihn|ARG1 heute|ARGM-TMP"
	v := buildViolations(t, "sehen", "Sie|ARG0 sah|V|sehen ihn|ARG1", repeatedRole, repeatedRole, "Er|ARG0 Schläft|V")
	if actual, expected := v.ListUncovered(), []rules.Count{{Name: "schläft", Count: 1}}; !slices.Equal(actual, expected) {
		t.Errorf("ListUncovered() = %v, expected %v", actual, expected)
	}
	verbs := v.ListMostViolated()
	if len(verbs) != 1 || verbs[0].FrameCount != 3 || verbs[0].ViolationCount != 2 || len(verbs[0].Rules) != 1 {
		t.Fatalf("ListMostViolated() = %+v, expected sehen with its rule, violated in 2 of 3 frames", verbs)
	}
	if actual, expected := verbs[0].ListPredictedLabels(), []rules.Count{{Name: "ARG1 ARG1", Count: 2}}; !slices.Equal(actual, expected) {
		t.Errorf("ListPredictedLabels() = %v, expected %v", actual, expected)
	}
	if examples := verbs[0].Examples; len(examples) != 1 || examples[0].Words[0].ReferenceRole != "ARG0" || examples[0].Words[2].ReferenceRole != "" {
		t.Errorf("the examples are %+v, expected one in which the E-step makes the first word ARG0", examples)
	}
}

func TestGalleryIsBounded(t *testing.T) {
	for words, expected := range map[int]int{2: MaxGallerySentences, 1000: maxGalleryWords / 1000} {
		var g Gallery
		s := parseSentence(strings.Repeat("so ", words-1) + "geht|V")
		for range MaxGallerySentences + 1 {
			g.Add(s, nil)
		}
		if len(g.Views) != expected || g.Sampled != expected {
			t.Errorf("the gallery has %d of %d sentences of %d words, expected %d", len(g.Views), g.Sampled, words, expected)
		}
	}
}
