package rules

import (
	"math"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/rules/automaton"
	"github.com/rolecast/rolecast/srl"
)

// A ruleAutomaton is the applicable rules of one verb, compiled for one role inventory.
type ruleAutomaton struct {
	*automaton.Automaton
	rules    []Rule
	formulas []string
	// classes is the automaton's alphabet. Class 0 is [srl.NoRole] and every role that the
	// rules ignore.
	classes     []string
	roleClasses []int // the class of each role in the inventory
	// verbClass is the class of the predicate's own position.
	verbClass int
	// stateWeights has, for each state, the weight of the best rule that accepts in it, or 0.
	stateWeights []float64
}

// otherRole is the class of the roles that no ordered rule names.
const otherRole = "other"

// A state tracks a partial labelling against both kinds of rule. The zero state means that
// no rule can be satisfied any more.
type state struct {
	// prefix is the labels so far, or "" if no ordered rule starts with them.
	prefix string
	// used is the core roles so far. setViable is false if no order-free rule contains them.
	used      RoleSet
	setViable bool
}

// encodePrefix encodes labels so that a prefix of a sequence is also a string prefix.
func encodePrefix(labels []string) string {
	return " " + strings.Join(mergeRepeats(labels), " ") + " "
}

func newRuleAutomaton(verb *Verb, rules []Rule, roles []string) *ruleAutomaton {
	a := &ruleAutomaton{rules: rules, classes: []string{srl.NoRole}}
	patterns, sets := map[string]float64{}, map[RoleSet]float64{}
	var constrained []string
	for _, rule := range rules {
		a.formulas = append(a.formulas, rule.formatFormula(verb.Lemma))
		if rule.IsOrdered() {
			pattern := encodePrefix(rule.Roles)
			patterns[pattern] = max(patterns[pattern], rule.Weight)
			constrained = append(append(constrained, otherRole), rule.Roles...)
		} else {
			set, _ := NewRoleSet(rule.Roles...)
			sets[set] = max(sets[set], rule.Weight)
		}
	}
	if len(sets) > 0 || len(verb.Cues) > 0 {
		constrained = append(constrained, CoreRoles[:]...)
	}
	slices.Sort(constrained)
	a.classes = append(a.classes, slices.Compact(constrained)...)
	a.verbClass = max(slices.Index(a.classes, Predicate), 0)
	for _, role := range roles {
		class := slices.Index(a.classes, role)
		if class < 0 {
			class = max(slices.Index(a.classes, otherRole), 0)
		}
		a.roleClasses = append(a.roleClasses, class)
	}

	var states []state
	a.Automaton, states = automaton.Build(state{prefix: " ", setViable: true}, len(a.classes), func(from state, class int) state {
		if class == 0 {
			return from
		}
		to := state{prefix: extendPrefix(from.prefix, a.classes[class], patterns)}
		if from.setViable {
			to.used, to.setViable = extendSet(from.used, a.classes[class], sets)
		}
		return to
	})
	for _, s := range states {
		weight := patterns[s.prefix]
		if s.setViable {
			weight = max(weight, sets[s.used])
		}
		a.stateWeights = append(a.stateWeights, weight)
	}
	return a
}

// extendPrefix appends label to prefix. It returns "" if no pattern starts with the result.
func extendPrefix(prefix, label string, patterns map[string]float64) string {
	if prefix == "" || strings.HasSuffix(prefix, " "+label+" ") {
		return prefix
	}
	prefix += label + " "
	for pattern := range patterns {
		if strings.HasPrefix(pattern, prefix) {
			return prefix
		}
	}
	return ""
}

// extendSet adds label to used. It returns false if label repeats or no set contains the result.
func extendSet(used RoleSet, label string, sets map[RoleSet]float64) (RoleSet, bool) {
	role, _ := NewRoleSet(label)
	for set := range sets {
		if used&role == 0 && (used|role)&^set == 0 {
			return used | role, true
		}
	}
	return 0, false
}

// computeFinalWeights returns exp(w * weight) for each state, divided by exp(w) to avoid overflow.
func (a *ruleAutomaton) computeFinalWeights(w float64) []float64 {
	weights := make([]float64, len(a.stateWeights))
	for i, weight := range a.stateWeights {
		weights[i] = math.Exp(w * (weight - 1))
	}
	return weights
}
