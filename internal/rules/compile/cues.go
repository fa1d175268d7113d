package compile

import (
	"slices"

	"github.com/rolecast/rolecast/internal/rules"
)

const (
	// minCueFraction is the fraction of a marker's occurrences that a role needs to get a cue.
	minCueFraction = 0.4
	// cueSmoothing is the pseudo-count added to the denominator of each English fraction.
	cueSmoothing = 1
)

// computeCues returns one verb's most probable core role for each marker. It uses ValPal's basic
// frames if they have the marker, and otherwise the roles of the marker's English equivalents
// with the verb's translations.
func (c *compiler) computeCues(translations []translation, frames []linkedFrame) []rules.Cue {
	var cues []rules.Cue
	for _, name := range sortKeys(c.profile.Grammar.Markers) {
		fractions := computeValPalFractions(name, frames)
		if slices.Max(fractions) == 0 {
			marker := c.profile.Grammar.Markers[name]
			fractions = c.computeEnglishFractions(marker.English, translations)
			// Exclude ARG0, as in "for us to go" and "the arrival of Kim", which finite clauses lack.
			if !marker.Subject && !marker.Agent {
				fractions[0] = 0
			}
		}
		if maxFraction := slices.Max(fractions); maxFraction >= minCueFraction {
			cues = append(cues, rules.Cue{Marker: name, Role: rules.CoreRoles[slices.Index(fractions, maxFraction)], Weight: roundWeight(cueWeight * maxFraction)})
		}
	}
	return cues
}

// computeValPalFractions returns, for each core role, the fraction of basic frames that give it marker.
func computeValPalFractions(marker string, frames []linkedFrame) []float64 {
	fractions := make([]float64, len(rules.CoreRoles))
	basic := slices.DeleteFunc(slices.Clone(frames), func(u linkedFrame) bool { return u.Alternation != "" })
	for _, frame := range basic {
		for i, slot := range frame.Slots {
			if role := slices.Index(rules.CoreRoles[:], frame.roles[i]); role >= 0 && slot.GetMarker() == marker {
				fractions[role] += 1 / float64(len(basic))
				break
			}
		}
	}
	return fractions
}

// computeEnglishFractions returns, for each core role, its fraction of the English arguments
// (modifiers included) that have one of markers.
func (c *compiler) computeEnglishFractions(markers []string, translations []translation) []float64 {
	fractions := make([]float64, len(rules.CoreRoles))
	for _, t := range translations {
		counts, total := make([]float64, len(fractions)), float64(cueSmoothing)
		for _, marker := range markers {
			for role, count := range c.usages[t.verb].Marked[marker] {
				total += count
				if i := slices.Index(rules.CoreRoles[:], role); i >= 0 {
					counts[i] += count
				}
			}
		}
		for i, count := range counts {
			fractions[i] += t.weight * count / total
		}
	}
	return fractions
}
