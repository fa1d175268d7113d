package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/rules/valpal"
)

// compilePaperRules builds the paper's rules: one for each coding frame of each verb.
func (c *compiler) compilePaperRules() {
	for _, lemma := range sortKeys(c.entries) {
		for _, entry := range c.entries[lemma] {
			for _, frame := range entry.Frames {
				if frame.Err != nil {
					continue
				}
				rule := rules.Rule{Roles: buildPattern(frame.Frame, c.profile.Codes), Morpheme: frame.Morpheme, Weight: 1, Source: describeFrame(frame)}
				c.addRule(lemma, entry, rule)
				// A prefixed verb is a separate lemma: bekochen, not kochen.
				if slices.Contains(c.profile.Prefixes, frame.Morpheme) {
					c.addRule(frame.Morpheme+lemma, entry, rule)
				}
			}
		}
	}
}

func (c *compiler) addRule(lemma string, entry *valpal.Verb, rule rules.Rule) {
	verb := c.verbs[lemma]
	if verb == nil {
		verb = &rules.Verb{Origin: strings.TrimSpace("ValPal " + strings.ToUpper(entry.Meaning))}
		c.verbs[lemma] = verb
	}
	if !slices.ContainsFunc(verb.Rules, func(r rules.Rule) bool { return r.Source == rule.Source }) {
		verb.Rules = append(verb.Rules, rule)
	}
}

func describeFrame(frame valpal.VerbFrame) string {
	name := cmp.Or(frame.Alternation, "basic")
	if frame.Marginal {
		name += ", marginal"
	}
	return frame.Schema + "  (" + name + ")"
}

// buildPattern converts a coding frame to a PropBank label sequence (section 3.1 of the paper).
func buildPattern(frame valpal.Frame, codes map[string]string) []string {
	var labels []string
	for i := range len(frame.Slots) + 1 {
		if i == frame.Verb {
			labels = append(labels, rules.Predicate)
		}
		if i < len(frame.Slots) && frame.Slots[i].Index > 0 {
			labels = append(labels, assignRoleByIndex(frame, frame.Slots[i], codes))
		}
	}
	return labels
}

// assignRoleByIndex returns the slot's role in codes, or else ARG(index-1-m), where m is the
// number of modifier slots with a lower index.
func assignRoleByIndex(frame valpal.Frame, slot valpal.Slot, codes map[string]string) string {
	getCodedRole := func(s valpal.Slot) string { return cmp.Or(codes[s.Type], codes[s.GetMarker()]) }
	number := slot.Index - 1
	for _, other := range frame.Slots {
		if 0 < other.Index && other.Index < slot.Index && strings.HasPrefix(getCodedRole(other), "ARGM") {
			number--
		}
	}
	return cmp.Or(getCodedRole(slot), fmt.Sprint("ARG", number))
}
