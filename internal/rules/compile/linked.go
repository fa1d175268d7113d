package compile

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/rules/valpal"
)

// These constants were tuned on the development sets, with `rules check` and decoding F1.
const (
	// omissionProbability is the probability that a clause omits an argument that English has.
	omissionProbability = 0.15
	// minRuleProbability is the probability that a role set needs to get a rule.
	minRuleProbability = 0.033
	// A rule's weight is 1 + rarityPenalty * ln(its probability / the verb's highest).
	rarityPenalty = 0.15
	// valpalWeight is the mixture weight of ValPal's frames. English counts have the remainder.
	valpalWeight = 0.3
	// marginalFrameWeight is the weight of an alternation that ValPal lists as marginal.
	marginalFrameWeight = 0.25
	// cueWeight is the weight of a cue whose marker always has its role.
	cueWeight = 1.2
	// agentPenalty is [rules.Header.AgentPenalty].
	agentPenalty = 0.5
)

// A distribution has a weight for each [rules.RoleSet].
type distribution [rules.RoleSetCount]float64

// addScaled adds other, scaled to sum to weight.
func (d *distribution) addScaled(other distribution, weight float64) {
	var sum float64
	for _, probability := range other {
		sum += probability
	}
	for set, probability := range other {
		if probability > 0 {
			d[set] += weight * probability / sum
		}
	}
}

// applyOmissions returns the distribution after each role is dropped with omissionProbability.
func (d *distribution) applyOmissions() distribution {
	var result distribution
	for full, probability := range d {
		for kept := range d {
			if probability > 0 && kept&^full == 0 {
				dropped, retained := bits.OnesCount(uint(full&^kept)), bits.OnesCount(uint(kept))
				result[kept] += probability * math.Pow(omissionProbability, float64(dropped)) * math.Pow(1-omissionProbability, float64(retained))
			}
		}
	}
	return result
}

// compileLinkedRules builds the linked rules of every verb in ValPal or a wordnet.
func (c *compiler) compileLinkedRules() {
	for _, lemma := range slices.Concat(sortKeys(c.entries), sortKeys(c.translations)) {
		if c.verbs[lemma] == nil {
			if verb := c.buildLinkedVerb(c.reweightTranslations(lemma), c.entries[lemma]); len(verb.Rules) > 0 {
				c.verbs[lemma] = verb
			}
		}
	}
	// Allow an empty role set, or the E-step would give an auxiliary its main verb's arguments.
	for _, lemma := range c.profile.Auxiliaries {
		if verb := c.verbs[rules.NormalizeWord(lemma)]; verb != nil {
			verb.Rules = slices.DeleteFunc(verb.Rules, func(r rules.Rule) bool { return len(r.Roles) == 0 })
			verb.Rules = append(verb.Rules, rules.Rule{Weight: 1})
		}
	}
}

// reweightTranslations returns lemma's translations that occur in the English data, reweighted
// by the square root of their frequency, in descending order of weight.
func (c *compiler) reweightTranslations(lemma string) []translation {
	var attested []translation
	var sum float64
	for _, t := range c.translations[lemma] {
		if t.weight *= math.Sqrt(c.getFrameCount(t.verb)); t.weight > 0 {
			attested, sum = append(attested, t), sum+t.weight
		}
	}
	for i := range attested {
		attested[i].weight /= sum
	}
	slices.SortStableFunc(attested, func(a, b translation) int { return cmp.Compare(b.weight, a.weight) })
	return attested
}

func (c *compiler) buildLinkedVerb(translations []translation, entries []*valpal.Verb) *rules.Verb {
	var english distribution
	for _, t := range translations {
		var counts distribution
		for roles, count := range c.usages[t.verb].Roles {
			set, _ := rules.NewRoleSet(strings.Fields(roles)...)
			counts[set] += count
		}
		english.addScaled(counts, t.weight)
	}
	frames := c.linkFrames(entries, len(translations) == 0)

	var fromValPal, mixed distribution
	sources := map[rules.RoleSet]string{}
	for _, frame := range frames {
		if frame.Morpheme == "" {
			fromValPal[frame.all] += frame.weight / 2
			fromValPal[frame.required] += frame.weight / 2
			sources[frame.all] = cmp.Or(sources[frame.all], describeFrame(frame.VerbFrame))
		}
	}
	mixed.addScaled(english, 1-valpalWeight)
	mixed.addScaled(fromValPal, valpalWeight)

	verb := &rules.Verb{Origin: describeOrigin(translations, entries), Rules: buildRoleSetRules(mixed.applyOmissions(), sources)}
	if len(verb.Rules) > 0 {
		verb.Rules = append(verb.Rules, c.buildMorphemeRules(verb.Rules, frames)...)
		verb.Cues = c.computeCues(translations, frames)
	}
	return verb
}

// buildRoleSetRules returns a rule for each role set with at least minRuleProbability, most
// probable first.
func buildRoleSetRules(d distribution, sources map[rules.RoleSet]string) []rules.Rule {
	var probabilities distribution
	probabilities.addScaled(d, 1)
	maxProbability := slices.Max(probabilities[:])
	var result []rules.Rule
	for i, probability := range probabilities {
		if set := rules.RoleSet(i); probability >= minRuleProbability {
			result = append(result, rules.Rule{Roles: set.ListRoles(), Weight: computeRuleWeight(probability / maxProbability), Source: sources[set]})
		}
	}
	slices.SortStableFunc(result, func(a, b rules.Rule) int { return cmp.Compare(b.Weight, a.Weight) })
	return result
}

// buildMorphemeRules returns the rules that require a morpheme: ValPal's coded alternations, and
// a passive without ARG0 for each plain rule.
func (c *compiler) buildMorphemeRules(plain []rules.Rule, frames []linkedFrame) []rules.Rule {
	var result []rules.Rule
	add := func(rule rules.Rule) {
		subsumes := func(r rules.Rule) bool {
			return slices.Equal(r.Roles, rule.Roles) && r.Weight >= rule.Weight && (r.Morpheme == "" || r.Morpheme == rule.Morpheme)
		}
		if len(rule.Roles) > 0 && !slices.ContainsFunc(plain, subsumes) && !slices.ContainsFunc(result, subsumes) {
			result = append(result, rule)
		}
	}
	for _, frame := range frames {
		if frame.Morpheme != "" {
			add(rules.Rule{
				Roles: frame.required.ListRoles(), Morpheme: frame.Morpheme,
				Weight: computeRuleWeight(frame.weight), Source: describeFrame(frame.VerbFrame),
			})
		}
	}
	if _, known := c.profile.Grammar.Morphemes[rules.Passive]; known {
		for _, rule := range plain {
			if len(rule.Roles) > 1 && rule.Roles[0] == "ARG0" {
				add(rules.Rule{Roles: rule.Roles[1:], Morpheme: rules.Passive, Weight: rule.Weight})
			}
		}
	}
	return result
}

// A linkedFrame is a coding frame whose slots have PropBank roles.
type linkedFrame struct {
	valpal.VerbFrame
	roles         []string // by slot; "" for a slot that is not a core argument
	all, required rules.RoleSet
	weight        float64
}

// linkFrames maps slots to roles through their microroles. If byIndex is set, a frame without
// microroles falls back to the paper's numbering by slot index.
func (c *compiler) linkFrames(entries []*valpal.Verb, byIndex bool) []linkedFrame {
	var frames []linkedFrame
	for _, entry := range entries {
		for _, frame := range entry.Frames {
			linked := linkedFrame{VerbFrame: frame, weight: 1}
			if frame.Marginal {
				linked.weight = marginalFrameWeight
			}
			for _, slot := range frame.Slots {
				linked.roles = append(linked.roles, c.profile.Meanings[entry.Meaning].Roles[frame.GetRoleLetter(slot, entry.Meaning)])
			}
			unlinked := cmp.Or(linked.roles...) == ""
			for i, slot := range frame.Slots {
				if unlinked && byIndex && slot.Index > 0 {
					linked.roles[i] = assignRoleByIndex(frame.Frame, slot, c.profile.Codes)
				}
				role, _ := rules.NewRoleSet(linked.roles[i])
				if linked.all |= role; !slot.Optional {
					linked.required |= role
				}
			}
			if linked.all != 0 {
				frames = append(frames, linked)
			}
		}
	}
	return frames
}

func describeOrigin(translations []translation, entries []*valpal.Verb) string {
	var parts, english []string
	for _, entry := range entries {
		parts = append(parts, strings.TrimSpace("ValPal "+strings.ToUpper(entry.Meaning)))
	}
	for _, t := range translations[:min(len(translations), 4)] {
		english = append(english, t.verb)
	}
	if english != nil {
		parts = append(parts, "English "+strings.Join(english, ", "))
	}
	return strings.Join(slices.Compact(parts), "; ")
}

func computeRuleWeight(relativeProbability float64) float64 {
	return roundWeight(1 + rarityPenalty*math.Log(relativeProbability))
}

func roundWeight(weight float64) float64 { return math.Round(100*weight) / 100 }
