package rules

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rolecast/rolecast/srl"
)

var inventory = []string{srl.NoRole, "ARG0", "ARG1", "ARG2", "ARGM-LOC", "ARGM-TMP"}

// A testCase is a random verb and a prediction for it.
type testCase struct {
	*Matcher
	verb       *Verb
	sentence   *srl.Sentence
	prediction srl.Prediction
	w          float64
}

func generateCase(t *rapid.T) testCase {
	verb := &Verb{Cues: []Cue{{"nom", "ARG0", rapid.Float64Range(-1, 1).Draw(t, "cue")}}}
	for range rapid.IntRange(1, 4).Draw(t, "rules") {
		r := Rule{Weight: rapid.Float64Range(0.1, 1).Draw(t, "weight"), Morpheme: rapid.SampledFrom([]string{"", "v", "absent"}).Draw(t, "morpheme")}
		if rapid.Bool().Draw(t, "ordered") {
			r.Roles = rapid.SliceOfN(rapid.SampledFrom(inventory[1:5]), 0, 3).Draw(t, "pattern")
			r.Roles = slices.Insert(r.Roles, rapid.IntRange(0, len(r.Roles)).Draw(t, "verb"), Predicate)
		} else {
			r.Roles = RoleSet(rapid.IntRange(0, 15).Draw(t, "set")).ListRoles()
		}
		verb.Rules = append(verb.Rules, r)
	}
	set, err := New(Contents{
		Grammar: Grammar{Markers: map[string]Marker{"nom": {Pronouns: []string{"er"}}}},
		Verbs:   map[string]*Verb{"v": verb},
	})
	if err != nil {
		t.Fatal(err)
	}
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"er", "x"}), 1, 5).Draw(t, "words")
	p := srl.Prediction{Predicate: rapid.IntRange(0, len(words)-1).Draw(t, "predicate")}
	words[p.Predicate] = "v"
	for i := range words {
		row := rapid.SliceOfN(rapid.Float32Range(0, 1), len(inventory), len(inventory)).Draw(t, "row")
		if row[0] += 0.01; i == p.Predicate {
			clear(row[1:])
		}
		var sum float32
		for _, x := range row {
			sum += x
		}
		for _, x := range row {
			p.Probabilities = append(p.Probabilities, x/sum)
		}
	}
	return testCase{set.NewMatcher(inventory), verb, &srl.Sentence{Words: words}, p, rapid.Float64Range(0, 5).Draw(t, "w")}
}

// computeWeight returns p(y) exp(w g(y)), directly from the definition.
func (c testCase) computeWeight(y []int) float64 {
	p, g := 1.0, 0.0
	var labels []string
	for word, role := range y {
		if word == c.prediction.Predicate {
			labels = append(labels, Predicate)
		} else if role > 0 {
			labels = append(labels, inventory[role])
		}
	}
	for _, r := range c.verb.Rules {
		if r.Morpheme != "absent" && r.acceptsLabels(labels) {
			g = max(g, r.Weight)
		}
	}
	for word, role := range y {
		p *= float64(c.prediction.Probabilities[word*len(inventory)+role])
		if c.sentence.Words[word] == "er" && inventory[role] == "ARG0" {
			g += c.verb.Cues[0].Weight
		}
	}
	return p * math.Exp(c.w*g)
}

func (c testCase) forEachLabelling(y []int, visit func([]int)) {
	if len(y) == len(c.sentence.Words) {
		visit(y)
		return
	}
	for role := range inventory {
		c.forEachLabelling(append(y, role), visit)
	}
}

func TestExactAndDecodeEqualEnumeration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := generateCase(t)
		expected, total, maxWeight := make([]float64, len(c.prediction.Probabilities)), 0.0, 0.0
		c.forEachLabelling(nil, func(y []int) {
			weight := c.computeWeight(y)
			total, maxWeight = total+weight, max(maxWeight, weight)
			for word, role := range y {
				expected[word*len(inventory)+role] += weight
			}
		})
		for i, actual := range c.ComputePosterior(c.sentence, c.prediction, Exact, c.w).Targets {
			if !(math.Abs(float64(actual)-expected[i]/total) < 1e-5) {
				t.Fatalf("Targets[%d] = %v, expected %v", i, actual, expected[i]/total)
			}
		}
		y := make([]int, len(c.sentence.Words))
		for _, a := range c.Decode(c.sentence, c.prediction, c.w).Arguments {
			y[a.Word] = slices.Index(inventory, a.Role)
		}
		if c.computeWeight(y) < maxWeight*(1-1e-9) {
			t.Fatalf("Decode gives %v of weight %v, expected weight %v", y, c.computeWeight(y), maxWeight)
		}
	})
}

// parsePrediction parses "word/ROLE/ROLE": the first role gets 0.6 and the second 0.4. The
// predicate is "word/V".
func parsePrediction(text string) (*srl.Sentence, srl.Prediction) {
	s, p := new(srl.Sentence), srl.Prediction{}
	for i, token := range strings.Fields(text) {
		parts := strings.Split(token, "/")
		row := make([]float32, len(inventory))
		if len(parts) == 3 {
			row[slices.Index(inventory, parts[1])], row[slices.Index(inventory, parts[2])] = 0.6, 0.4
		} else {
			row[0] = 1
		}
		if len(parts) == 2 {
			p.Predicate = i
		}
		s.Words, p.Probabilities = append(s.Words, parts[0]), append(p.Probabilities, row...)
	}
	return s, p
}

func TestRulesCorrectTypicalErrors(t *testing.T) {
	m := newSampleSet(t).NewMatcher(inventory)
	for text, expected := range map[string]string{
		"Kim/ARG0/_ bot/V Tee/ARG0/ARG1":                           "ARG0 ARG1", // a role twice
		"Kim/ARG0/_ bot/V Tee/_/ARG1":                              "ARG0 ARG1", // a missed argument
		"Dem Kind/ARG0/ARG2 hilft/V er/ARG2/ARG0":                  "ARG2 ARG0", // object first
		"Kim/ARG0/_ hilft/V mit dem Bau/ARG2/ARG1":                 "ARG0 ARG1", // the adposition governs the dative
		"er/ARG0/ARG2 wird helfen/V":                               "ARG0",      // a future is not a passive
		"er/ARG0/ARG2 wird geholfen/V":                             "ARG2",      // a passive's subject is not the agent
		"Kim/ARG0/_ hat/V Tee/ARG0/ARG1":                           "ARG0 ARG0", // no rules
		strings.Repeat("x ", 597) + "Kim/ARG0/_ Tee/_/ARG1 bot/V ": "ARG0 ARG1",
	} {
		s, p := parsePrediction(text)
		decoded := m.Decode(s, p, 2)
		p.Probabilities = m.ComputePosterior(s, p, Exact, 2).Targets
		for _, frame := range []srl.Frame{decoded, p.DecodeFrame(inventory)} {
			var actual []string
			for _, a := range frame.Arguments {
				actual = append(actual, a.Role)
			}
			if strings.Join(actual, " ") != expected {
				t.Errorf("%.50s: roles = %v, expected %s", text, actual, expected)
			}
		}
	}
}

func TestArgmaxWeightsTheBestLabelling(t *testing.T) {
	m := newSampleSet(t).NewMatcher(inventory)
	for text, expected := range map[string]string{
		"Kim/ARG0/_ bot/V Tee/ARG1/_": "1.000 false [baseForm(V, bieten) ∧ roles(Y, {ARG0 ARG1})]",
		"Kim/ARG0/_ bot/V":            "0.368 false [baseForm(V, bieten) ∧ roles(Y, {ARG0})]",
		"Kim/ARG0/_ bot/V Tee/ARG0/_": "0.135 true []",
	} {
		s, p := parsePrediction(text)
		q := m.ComputePosterior(s, p, Argmax, 2)
		if actual := fmt.Sprintf("%.3f %v %v", q.Weight, q.Changed, q.Matched); actual != expected || q.Targets[1] != 1 {
			t.Errorf("%s: weight, changed, matched = %s with targets %v, expected %s", text, actual, q.Targets, expected)
		}
	}
}

func TestOrderedRulesAcceptRepeatedLabels(t *testing.T) {
	tie := newRule("ARG0 V ARG1 ARGM-LOC ARG2", 1)
	if !tie.acceptsLabels(strings.Fields("ARG0 ARG0 V ARG1 ARGM-LOC ARG2")) || tie.acceptsLabels(strings.Fields("ARG0 V ARG1 ARG2")) {
		t.Error("the paper's example must accept a repeated label, and no missing one")
	}
}

func BenchmarkWeigh(b *testing.B) {
	roles := slices.Clone(inventory)
	for len(roles) < 55 {
		roles = append(roles, fmt.Sprint("ARGM-", len(roles)))
	}
	m := newSampleSet(b).NewMatcher(roles)
	s := &srl.Sentence{Words: strings.Fields(strings.Repeat("und dann hilft er dem Kind mit dem Bau von Türmen , ", 2))}
	p := srl.Prediction{Predicate: 2}
	for range s.Words {
		p.Probabilities = append(append(p.Probabilities, 0.946), slices.Repeat([]float32{0.001}, 54)...)
	}
	for b.Loop() {
		m.ComputePosterior(s, p, Exact, 2)
	}
}
