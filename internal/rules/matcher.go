package rules

import (
	"math"
	"slices"
	"sync"

	"github.com/rolecast/rolecast/srl"
)

// A Matcher applies a [Set] to the predictions of one model. It is safe for concurrent use.
//
// The E-step and decoding both use q(y) ∝ p(y) exp(w g(y)), where p is the prediction and g(y)
// is the weight of the best rule that accepts the labelling y, plus the weights of the cues
// that y satisfies.
type Matcher struct {
	set      *Set
	roles    []string
	automata sync.Map // automatonKey: *ruleAutomaton, built on first use
}

type automatonKey struct {
	verb *Verb
	// missingMorphemes has a byte per rule: 1 if the rule's morpheme is missing.
	missingMorphemes string
}

// NewMatcher returns a matcher for a role inventory whose first role is [srl.NoRole].
func (s *Set) NewMatcher(roles []string) *Matcher {
	return &Matcher{set: s, roles: slices.Clone(roles)}
}

// A Posterior is the E-step's result for one predicate.
type Posterior struct {
	// Verb is the lemma whose rules were used or, if there are none, the most probable lemma.
	Verb string
	// Covered is true if the verb has rules.
	Covered bool
	// Matched has the formulas of the rules that the model's argmax labelling satisfies.
	Matched []string
	// Weight is the frame's loss weight in the M-step.
	Weight float32
	// Targets is a [words, roles] matrix whose rows sum to 1.
	Targets []float32
	// Changed is true under [Exact] if the rules changed some word's argmax role, and under
	// [Argmax] if the labelling violates all the verb's rules.
	Changed bool
}

// ComputePosterior runs the E-step for one predicate, with reward w.
func (m *Matcher) ComputePosterior(s *srl.Sentence, p srl.Prediction, estep EStep, w float64) Posterior {
	o := m.set.lookupPredicate(s, p.Predicate)
	posterior := Posterior{Verb: o.lemma, Covered: o.entry != nil, Weight: 1}
	best := p.DecodeFrame(m.roles)
	var a *ruleAutomaton
	var ruleWeight float64
	if posterior.Covered {
		a, posterior.Verb = m.getAutomaton(o), o.entry.Lemma
		labels := ListLabels(best)
		for i, rule := range a.rules {
			if rule.acceptsLabels(labels) {
				posterior.Matched, ruleWeight = append(posterior.Matched, a.formulas[i]), max(ruleWeight, rule.Weight)
			}
		}
	}

	if estep == Argmax {
		posterior.Targets = make([]float32, len(p.Probabilities))
		for row := 0; row < len(p.Probabilities); row += len(m.roles) {
			posterior.Targets[row+srl.ArgMax(p.Probabilities[row:][:len(m.roles)])] = 1
		}
		posterior.Weight = float32(math.Exp(w * (ruleWeight - 1)))
		posterior.Changed = posterior.Covered && ruleWeight == 0 && w != 0
		return posterior
	}
	posterior.Targets = slices.Clone(p.Probabilities)
	if posterior.Covered && w != 0 {
		m.applyRules(posterior.Targets, s, o, a, w)
		p.Probabilities = posterior.Targets
		posterior.Changed = !slices.EqualFunc(best.Arguments, p.DecodeFrame(m.roles).Arguments, func(x, y srl.Argument) bool {
			return x.Word == y.Word && x.Role == y.Role
		})
	}
	return posterior
}

// applyRules replaces p [words, roles] with q's marginals. Roles of one class keep their ratios.
func (m *Matcher) applyRules(p []float32, s *srl.Sentence, o occurrence, a *ruleAutomaton, w float64) {
	roles, classes := len(m.roles), len(a.classes)
	mass := make([]float64, len(s.Words)*classes)
	for word := range s.Words {
		row, sums := p[word*roles:][:roles], mass[word*classes:][:classes]
		// Most roles are of class 0, and summing those in a register is much faster.
		var ignored float32
		for role, class := range a.roleClasses {
			if class == 0 {
				ignored += row[role]
			} else {
				sums[class] += float64(row[role])
			}
		}
		sums[0] = float64(ignored)
	}
	scores := slices.Clone(mass)
	m.applyCues(scores, s, o, a, w)
	marginals := a.ComputeMarginals(scores, a.computeFinalWeights(w))
	if marginals == nil {
		return
	}
	for word := range s.Words {
		if word == o.start+o.verbIndex {
			continue
		}
		row, ratios := p[word*roles:][:roles], marginals[word*classes:][:classes]
		for class, sum := range mass[word*classes:][:classes] {
			if sum > 0 {
				ratios[class] /= sum
			}
		}
		for role, class := range a.roleClasses {
			row[role] = float32(float64(row[role]) * ratios[class])
		}
	}
}

// HasRules reports whether a predicate has rules.
func (m *Matcher) HasRules(s *srl.Sentence, predicate int) bool {
	return m.set.lookupPredicate(s, predicate).entry != nil
}

// FindLemma returns the lemma of the predicate's entry, or "" if it has no verb-specific rules.
func (m *Matcher) FindLemma(s *srl.Sentence, predicate int) string {
	if verb := m.set.lookupPredicate(s, predicate).entry; verb != nil && verb.Lemma != AnyVerb {
		return verb.Lemma
	}
	return ""
}

// Decode returns the most probable labelling under q. Arguments keep their probabilities under p.
func (m *Matcher) Decode(s *srl.Sentence, p srl.Prediction, w float64) srl.Frame {
	o := m.set.lookupPredicate(s, p.Predicate)
	if o.entry == nil || w == 0 {
		return p.DecodeFrame(m.roles)
	}
	a := m.getAutomaton(o)
	roles, classes := len(m.roles), len(a.classes)
	scores, bestRoles := make([]float64, len(s.Words)*classes), make([]int, len(s.Words)*classes)
	for word := range s.Words {
		for role, probability := range p.Probabilities[word*roles:][:roles] {
			if i := word*classes + a.roleClasses[role]; float64(probability) > scores[i] {
				scores[i], bestRoles[i] = float64(probability), role
			}
		}
	}
	m.applyCues(scores, s, o, a, w)
	path := a.FindBestPath(scores, a.computeFinalWeights(w))
	if path == nil {
		return p.DecodeFrame(m.roles)
	}
	frame := srl.Frame{Predicate: p.Predicate, Sense: p.Sense}
	for word, class := range path {
		if role := bestRoles[word*classes+class]; role != 0 && word != p.Predicate {
			frame.Arguments = append(frame.Arguments,
				srl.Argument{Word: word, Role: m.roles[role], Probability: p.Probabilities[word*roles+role]})
		}
	}
	return frame
}

// applyCues multiplies scores [words, classes] by the cue factors and the agent penalty, and
// forces the predicate's position to the class [Predicate].
func (m *Matcher) applyCues(scores []float64, s *srl.Sentence, o occurrence, a *ruleAutomaton, w float64) {
	classes, grammar := len(a.classes), &m.set.Grammar
	scores = scores[o.start*classes:]
	clear(scores[o.verbIndex*classes:][:classes])
	scores[o.verbIndex*classes+a.verbClass] = 1
	agent := slices.Index(a.classes, CoreRoles[0])
	if len(o.entry.Cues) == 0 && (agent < 0 || m.set.AgentPenalty == 0) {
		return
	}
	passive, penalty := grammar.hasMorpheme(o.clause, Passive), math.Exp(-w*m.set.AgentPenalty)
	for word, name := range m.set.assignMarkers(s.Words, o.clause) {
		row, marker := scores[word*classes:][:classes], grammar.Markers[name]
		penalized := !marker.Agent && (passive || name != "" && !marker.Subject)
		for _, cue := range o.entry.Cues {
			// Cues describe the active voice, so subject cues don't apply to a passive.
			if cue.Marker == name && (!passive || !marker.Subject) {
				class := slices.Index(a.classes, cue.Role)
				row[class] *= math.Exp(w * cue.Weight)
				penalized = penalized && class != agent
			}
		}
		if penalized && agent >= 0 {
			row[agent] *= penalty
		}
	}
}

func (m *Matcher) getAutomaton(o occurrence) *ruleAutomaton {
	missingMorphemes := make([]byte, len(o.entry.Rules))
	for i, rule := range o.entry.Rules {
		if rule.Morpheme != "" && !m.set.Grammar.hasMorpheme(o.clause, rule.Morpheme) {
			missingMorphemes[i] = 1
		}
	}
	key := automatonKey{o.entry, string(missingMorphemes)}
	a, ok := m.automata.Load(key)
	if !ok {
		a, _ = m.automata.LoadOrStore(key, newRuleAutomaton(o.entry, m.set.listApplicableRules(o), m.roles))
	}
	return a.(*ruleAutomaton)
}
