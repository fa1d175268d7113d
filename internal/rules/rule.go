// Package rules stores the valency rules of a language's verbs and applies them to a
// labeler's predictions.
//
// A [Set] is the output of package compile and the contents of a rule file. It finds the
// [Verb] of a predicate in unparsed text. A [Matcher] converts that verb's rules to an
// automaton for the E-step and for constrained decoding.
package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/srl"
)

// Predicate is the label of the verb's own position in an ordered rule. No model predicts it.
const Predicate = "V"

// CoreRoles are the roles that order-free rules constrain.
var CoreRoles = [...]string{"ARG0", "ARG1", "ARG2", "ARG3", "ARG4"}

// IsCoreRole reports whether role is one of [CoreRoles].
func IsCoreRole(role string) bool { return slices.Contains(CoreRoles[:], role) }

// A RoleSet is a bit mask over [CoreRoles].
type RoleSet uint8

// RoleSetCount is the number of distinct [RoleSet] values.
const RoleSetCount = 1 << len(CoreRoles)

// NewRoleSet returns the set of core roles in roles, and whether each occurs only once.
func NewRoleSet(roles ...string) (set RoleSet, distinct bool) {
	distinct = true
	for _, role := range roles {
		if i := slices.Index(CoreRoles[:], role); i >= 0 {
			distinct = distinct && set&(1<<i) == 0
			set |= 1 << i
		}
	}
	return set, distinct
}

// ListRoles returns the set's roles in ascending order.
func (s RoleSet) ListRoles() (roles []string) {
	for i, role := range CoreRoles {
		if s&(1<<i) != 0 {
			roles = append(roles, role)
		}
	}
	return roles
}

// A Verb is a lemma with its rules and cues.
type Verb struct {
	Lemma string `json:"-"`
	// Origin is a human-readable description of the rules' source.
	Origin string `json:"origin,omitempty"`
	Rules  []Rule `json:"rules"`
	Cues   []Cue  `json:"cues,omitempty"`
}

// A Rule is one valid argument structure of a verb.
//
// If Roles contains [Predicate], the rule is ordered, as in the paper: a frame's labels must
// equal Roles after adjacent repeats are merged. Otherwise it is order-free: the frame's core
// roles must be exactly Roles, once each, and modifiers are ignored.
type Rule struct {
	Roles []string `json:"roles,omitempty"`
	// Morpheme, if set, must be on the verb or in its clause for the rule to apply.
	Morpheme string `json:"morpheme,omitempty"`
	// Weight is the fraction of the reward w for satisfying the rule, in (0, 1].
	Weight float64 `json:"weight"`
	// Source is the ValPal coding frame that the rule was compiled from, if any.
	Source string `json:"source,omitempty"`
}

// A Cue is a soft constraint: assigning the core role Role to a word with Marker, a case or
// an adposition, adds Weight times w to the log score. A negative weight is a penalty.
type Cue struct {
	Marker string  `json:"marker"`
	Role   string  `json:"role"`
	Weight float64 `json:"weight"`
}

// Validate checks the weight and the role combination of a user-written rule.
func (r Rule) Validate() error {
	if !(0 < r.Weight && r.Weight <= 1) {
		return fmt.Errorf("weight %v: it must be above 0 and at most 1", r.Weight)
	}
	if set, _ := NewRoleSet(r.Roles...); !r.IsOrdered() && len(set.ListRoles()) != len(r.Roles) {
		return fmt.Errorf("roles %q: without V they must be among ARG0 to ARG4, once each", strings.Join(r.Roles, " "))
	}
	return nil
}

// IsOrdered reports whether the rule constrains the order of the labels.
func (r Rule) IsOrdered() bool { return slices.Contains(r.Roles, Predicate) }

// acceptsLabels reports whether a result of [ListLabels] satisfies the rule.
func (r Rule) acceptsLabels(labels []string) bool {
	if r.IsOrdered() {
		return slices.Equal(mergeRepeats(labels), mergeRepeats(r.Roles))
	}
	expected, _ := NewRoleSet(r.Roles...)
	actual, distinct := NewRoleSet(labels...)
	return distinct && actual == expected
}

// ListLabels returns a frame's roles in word order, with [Predicate] at the predicate's position.
func ListLabels(frame srl.Frame) []string {
	var before, after []string
	for _, argument := range frame.Arguments {
		if argument.Word < frame.Predicate {
			before = append(before, argument.Role)
		} else {
			after = append(after, argument.Role)
		}
	}
	return slices.Concat(before, []string{Predicate}, after)
}

// mergeRepeats returns a copy of labels in which each run of one label has length 1.
func mergeRepeats(labels []string) []string { return slices.Compact(slices.Clone(labels)) }

// formatFormula returns the rule for lemma in the paper's first-order logic notation.
func (r Rule) formatFormula(lemma string) string {
	formula := "baseForm(V, " + lemma + ") ∧ "
	if r.Morpheme != "" {
		formula += "morphoForm(V, " + r.Morpheme + ") ∧ "
	}
	if r.IsOrdered() {
		return formula + "pattern(Y, " + strings.Join(r.Roles, " ") + ")"
	}
	return formula + "roles(Y, {" + strings.Join(r.Roles, " ") + "})"
}

// String lists the verb's rules, each with its weight and coding frame, and its cues.
func (v *Verb) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n", v.Lemma, v.Origin)
	for _, rule := range v.Rules {
		fmt.Fprintf(&text, "  %.2f  %s\n", rule.Weight, rule.formatFormula(v.Lemma))
		if rule.Source != "" {
			fmt.Fprintf(&text, "          from %s\n", rule.Source)
		}
	}
	for _, cue := range v.Cues {
		fmt.Fprintf(&text, " %+.2f  marked(x, %s) ∧ role(x, %s)\n", cue.Weight, cue.Marker, cue.Role)
	}
	return text.String()
}

// NewBlindVerb returns the verb-independent baseline: ARG0 to ARG2, each at most once.
func NewBlindVerb() *Verb {
	verb := &Verb{Lemma: AnyVerb, Origin: "the verb-blind control"}
	all, _ := NewRoleSet("ARG0", "ARG1", "ARG2")
	for set := range all + 1 {
		verb.Rules = append(verb.Rules, Rule{Roles: set.ListRoles(), Weight: 1})
	}
	return verb
}

// An EStep is a method of computing training targets from rules and a prediction.
type EStep string

const (
	// Argmax keeps the most probable labelling and lowers its weight if it satisfies no rule.
	Argmax EStep = "argmax"
	// Exact moves probability mass to the labellings that satisfy a rule.
	Exact EStep = "exact"
)

// MarshalText implements [encoding.TextMarshaler].
func (e EStep) MarshalText() ([]byte, error) { return []byte(e), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (e *EStep) UnmarshalText(text []byte) error {
	if step := EStep(text); step != Argmax && step != Exact {
		return fmt.Errorf("unknown E-step %q: use argmax or exact", text)
	}
	*e = EStep(text)
	return nil
}
