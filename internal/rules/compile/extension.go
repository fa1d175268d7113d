package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/rules/lexicon"
)

// extendVocabulary copies rules to the verbs that have none (section 2.4 of the paper).
func (c *compiler) extendVocabulary() {
	c.copyRulesWithinFrames()
	if c.Style == Linked {
		c.copyRulesFromBaseVerbs()
	}
}

func (c *compiler) copyRules(lemma, source, reason string) {
	sourceVerb := c.verbs[source]
	c.verbs[lemma] = &rules.Verb{Origin: fmt.Sprintf("borrowed from %s (%s), %s", source, sourceVerb.Origin, reason), Rules: sourceVerb.Rules, Cues: sourceVerb.Cues}
}

// computeFrameWeights returns the weight of each semantic frame that lemma or its translations evoke.
func (c *compiler) computeFrameWeights(lemma string) map[string]float64 {
	frames := map[string]float64{}
	for _, frame := range c.frames[lemma] {
		frames[frame]++
	}
	for _, t := range c.translations[lemma] {
		for _, frame := range c.englishFrames[t.verb] {
			frames[frame] += t.weight / float64(len(c.englishFrames[t.verb]))
		}
	}
	return frames
}

// copyRulesWithinFrames gives each verb the rules of the source verb with the largest frame overlap.
// Sources are ValPal's verbs and, in the linked style, those in the language's frame tables.
func (c *compiler) copyRulesWithinFrames() {
	type member struct {
		lemma  string
		weight float64
	}
	members := map[string][]member{}
	for _, lemma := range sortKeys(c.verbs) {
		// A multiword entry, such as "Angst haben", has a fixed object, so its rules don't transfer.
		if (c.entries[lemma] != nil || c.frames[lemma] != nil) && !strings.Contains(lemma, " ") {
			for frame, weight := range c.computeFrameWeights(lemma) {
				members[frame] = append(members[frame], member{lemma, weight})
			}
		}
	}
	for _, lemma := range slices.Concat(sortKeys(c.translations), sortKeys(c.frames)) {
		if c.verbs[lemma] != nil {
			continue
		}
		frames, overlap, commonFrames := c.computeFrameWeights(lemma), map[string]float64{}, lexicon.Index{}
		for _, frame := range sortKeys(frames) {
			for _, m := range members[frame] {
				overlap[m.lemma] += frames[frame] * m.weight
				commonFrames.Add(m.lemma, frame)
			}
		}
		if len(overlap) > 0 {
			source := slices.MaxFunc(sortKeys(overlap), func(a, b string) int { return cmp.Compare(overlap[a], overlap[b]) })
			c.copyRules(lemma, source, "also in "+strings.Join(commonFrames[source], " and "))
		}
	}
}

// copyRulesFromBaseVerbs gives each prefixed verb in the form tables the rules of its base verb.
func (c *compiler) copyRulesFromBaseVerbs() {
	prefixes := slices.Concat(c.profile.Grammar.Particles, c.profile.Prefixes)
	bases := map[string]string{}
	for _, lemmas := range c.forms {
		for _, lemma := range lemmas {
			if _, seen := bases[lemma]; seen || c.verbs[lemma] != nil {
				continue
			}
			bases[lemma] = ""
			for _, prefix := range prefixes {
				if base, ok := strings.CutPrefix(lemma, prefix); ok && c.verbs[base] != nil && len(base) > len(bases[lemma]) {
					bases[lemma] = base
				}
			}
		}
	}
	for _, lemma := range sortKeys(bases) {
		if base := bases[lemma]; base != "" && c.verbs[c.profile.Grammar.FormReflexive(lemma)] == nil {
			c.copyRules(lemma, base, "its base verb")
			// A prefix changes which adpositions the verb takes.
			c.verbs[lemma].Cues = nil
		}
	}
}
