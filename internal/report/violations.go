package report

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/gomlx/compute/dtypes/float16"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/schemas"
	"github.com/rolecast/rolecast/srl"
)

// Violations counts the frames of one E-step that satisfy none of their verb's rules.
type Violations struct {
	// Round has Total sentences, of which Sampled were added.
	Round          string
	Total, Sampled int

	set                 *rules.Set
	lang                string
	roles               []string
	verbs               map[string]*VerbViolations
	violated, uncovered rules.Counter
}

// VerbViolations is a verb's rules with the frames that violate them.
type VerbViolations struct {
	*rules.Verb
	FrameCount, ViolationCount int
	Examples                   []FrameView

	predictedLabels rules.Counter
}

// NewViolations returns empty counts for a frame dataset that was scored with set.
func NewViolations(round string, frames *dataset.Manifest, set *rules.Set) *Violations {
	return &Violations{
		Round: round, Total: frames.Counts.Sentences, set: set, lang: frames.Lang, roles: frames.Roles,
		verbs: map[string]*VerbViolations{}, violated: rules.Counter{}, uncovered: rules.Counter{},
	}
}

// Add counts a sentence's row of the frame dataset.
func (v *Violations) Add(s *srl.Sentence, frames []schemas.ScoredFrame) {
	v.Sampled++
	for _, f := range frames {
		if !f.Covered {
			v.uncovered[cmp.Or(f.Verb, rules.NormalizeWord(s.Words[f.Predicate]))]++
			continue
		}
		verb := v.verbs[f.Verb]
		if verb == nil {
			verb = &VerbViolations{Verb: cmp.Or(v.set.LookupVerb(f.Verb), &rules.Verb{Lemma: f.Verb}), predictedLabels: rules.Counter{}}
			v.verbs[f.Verb] = verb
		}
		if verb.FrameCount++; len(f.Matched) > 0 {
			continue
		}
		predicted := srl.Frame{Predicate: f.Predicate, Sense: f.Sense}
		for _, a := range f.Arguments {
			predicted.Arguments = append(predicted.Arguments, srl.Argument(a))
		}
		example := newFrameView(v.lang, s, predicted)
		example.setReference("E-step", v.decodeTargets(f))
		verb.addViolation(predicted, example)
		v.violated[f.Verb]++
	}
}

// decodeTargets returns the argmax labelling of the E-step's float16 targets.
func (v *Violations) decodeTargets(f schemas.ScoredFrame) srl.Frame {
	p := srl.Prediction{Predicate: f.Predicate}
	for bits := range slices.Chunk(f.Targets, 2) {
		p.Probabilities = append(p.Probabilities, float16.Float16(binary.LittleEndian.Uint16(bits)).Float32())
	}
	return p.DecodeFrame(v.roles)
}

// ListMostViolated returns the verbs with the most violations.
func (v *Violations) ListMostViolated() []*VerbViolations {
	var verbs []*VerbViolations
	for _, verb := range v.violated.ListMostCommon(12) {
		verbs = append(verbs, v.verbs[verb.Name])
	}
	return verbs
}

// ListUncovered returns the most frequent predicates without rules.
func (v *Violations) ListUncovered() []rules.Count { return v.uncovered.ListMostCommon(20) }

// Each verb keeps the maxExamples violations whose length is nearest to idealExampleWords.
const maxExamples, idealExampleWords = 3, 10

func (v *VerbViolations) addViolation(predicted srl.Frame, example FrameView) {
	v.ViolationCount++
	v.predictedLabels[v.formatLabels(predicted)]++
	distance := func(d FrameView) int { return max(len(d.Words)-idealExampleWords, idealExampleWords-len(d.Words)) }
	// Skip duplicates, since corpora repeat formulaic sentences.
	if !slices.ContainsFunc(v.Examples, func(d FrameView) bool { return slices.Equal(d.Words, example.Words) }) {
		v.Examples = append(v.Examples, example)
	}
	slices.SortStableFunc(v.Examples, func(x, y FrameView) int { return distance(x) - distance(y) })
	v.Examples = v.Examples[:min(len(v.Examples), maxExamples)]
}

// formatLabels returns the part of a frame's labelling that the verb's rules constrain.
func (v *VerbViolations) formatLabels(frame srl.Frame) string {
	labels := rules.ListLabels(frame)
	if !slices.ContainsFunc(v.Rules, rules.Rule.IsOrdered) {
		labels = slices.DeleteFunc(labels, func(role string) bool { return !rules.IsCoreRole(role) })
		slices.Sort(labels)
	}
	return strings.Join(labels, " ")
}

// ListPredictedLabels returns the most frequent labellings among the violations.
func (v *VerbViolations) ListPredictedLabels() []rules.Count {
	return v.predictedLabels.ListMostCommon(5)
}
