package rules

import (
	"cmp"
	"maps"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/rolecast/rolecast/srl"
)

// A Report has the coverage and accuracy of a set on a corpus. Rates are in percent, and nil
// if the corpus lacks the annotation that they need.
type Report struct {
	// Predicates is the number of predicates, identified as Basis says: "gold" frames, "tags"
	// equal to VERB, or "forms" that the set lists.
	Predicates int    `json:"predicates"`
	Basis      string `json:"basis"`
	// SentencesCovered is the rate of sentences in which some predicate has rules.
	SentencesCovered *float64 `json:"sentences_covered"`
	// Covered is the rate of predicates that have rules. The rates below count only those.
	Covered *float64 `json:"covered"`
	// GoldAccepted is the rate of gold frames that some rule accepts.
	GoldAccepted *float64 `json:"gold_accepted"`
	// CorruptedAccepted is that rate after one core role is replaced by another, averaged per
	// frame. BlindCorruptedAccepted is the same for [NewBlindVerb].
	CorruptedAccepted      *float64 `json:"corrupted_accepted"`
	BlindCorruptedAccepted *float64 `json:"blind_corrupted_accepted"`
	// LemmaFound is the rate at which the gold lemma is found from the word forms alone.
	LemmaFound *float64 `json:"lemma_found"`
	// Uncovered lists the 15 most frequent verbs without rules.
	Uncovered []Count `json:"uncovered"`
}

// A Counter counts the occurrences of verbs or other strings.
type Counter map[string]int

// A Count is one entry of a [Counter].
type Count struct {
	Name  string `json:"verb"`
	Count int    `json:"count"`
}

// ListMostCommon returns the n most frequent entries, with ties in alphabetical order.
func (c Counter) ListMostCommon(n int) []Count {
	counts := []Count{}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		counts = append(counts, Count{name, c[name]})
	}
	slices.SortStableFunc(counts, func(a, b Count) int { return b.Count - a.Count })
	return counts[:min(n, len(counts))]
}

// A rate accumulates the mean of values in [0, 1].
type rate struct {
	sum   float64
	count int
}

func (r *rate) addMean(other rate) {
	if other.count > 0 {
		r.sum, r.count = r.sum+other.sum/float64(other.count), r.count+1
	}
}

func (r *rate) addOutcome(success bool) {
	if r.count++; success {
		r.sum++
	}
}

func (r *rate) toPercent() *float64 {
	if r.count == 0 {
		return nil
	}
	return new(100 * r.sum / float64(r.count))
}

// The values of [Report.Basis], in increasing order of reliability.
const (
	byForms = iota
	byTags
	byGold
)

var basisNames = [...]string{byForms: "forms", byTags: "tags", byGold: "gold"}

var blindRules = NewBlindVerb().Rules

// A Checker accumulates a [Report].
type Checker struct {
	set       *Set
	basis     int
	uncovered Counter

	sentences, covered, gold, corrupted, blindCorrupted, lemmaFound rate
}

// NewChecker returns a checker that has seen no sentences.
func NewChecker(set *Set) *Checker { return &Checker{set: set, uncovered: Counter{}} }

// Add measures one sentence. The report covers only the sentences with the most reliable basis
// seen, so unannotated sentences in a labelled corpus don't distort its figures.
func (c *Checker) Add(s *srl.Sentence) {
	basis := byForms
	if s.Annotated {
		basis = byGold
	} else if cmp.Or(s.Tags...) != "" {
		basis = byTags
	}
	if basis < c.basis {
		return
	}
	if basis > c.basis {
		*c = Checker{set: c.set, basis: basis, uncovered: Counter{}}
	}
	coveredBefore := c.covered.sum
	switch basis {
	case byGold:
		for _, frame := range s.Frames {
			if o := c.set.lookupPredicate(s, frame.Predicate); c.recordCoverage(s, o) {
				c.recordAcceptance(ListLabels(frame), c.set.listApplicableRules(o))
			}
		}
	case byTags:
		for i, tag := range s.Tags {
			if tag == "VERB" {
				c.recordCoverage(s, c.set.lookupPredicate(s, i))
			}
		}
	case byForms:
		for i := range s.Words {
			if o := c.set.lookupPredicate(s, i); c.isProbableVerb(s, o) {
				c.recordCoverage(s, o)
			}
		}
	}
	c.sentences.addOutcome(c.covered.sum > coveredBefore)
}

// isProbableVerb excludes the nouns, names and articles that are spelt like a verb form.
func (c *Checker) isProbableVerb(s *srl.Sentence, o occurrence) bool {
	word := o.start + o.verbIndex
	first, _ := utf8.DecodeRuneInString(s.Words[word])
	_, wordIsMarker := c.set.markerWords[o.words[o.verbIndex]]
	_, lemmaIsMarker := c.set.markerWords[o.lemma]
	return o.lemma != "" && !wordIsMarker && !lemmaIsMarker && (word == 0 || !unicode.IsUpper(first))
}

// recordCoverage counts a predicate, and reports whether it has rules.
func (c *Checker) recordCoverage(s *srl.Sentence, o occurrence) bool {
	c.covered.addOutcome(o.entry != nil)
	if o.entry == nil {
		c.uncovered[cmp.Or(o.lemma, o.words[o.verbIndex])]++
		return false
	}
	predicate := o.start + o.verbIndex
	if gold := c.set.getInputLemmas(s, predicate); gold != nil && o.entry.Lemma != AnyVerb {
		found := c.set.lookupPredicate(&srl.Sentence{Words: s.Words}, predicate)
		c.lemmaFound.addOutcome(found.entry != nil && (slices.Contains(gold, found.lemma) || slices.Contains(gold, found.entry.Lemma)))
	}
	return true
}

// recordAcceptance tests rules on a gold frame's labels, and on each single-role corruption of them.
func (c *Checker) recordAcceptance(labels []string, rules []Rule) {
	isAccepted := func(rules []Rule) bool {
		return slices.ContainsFunc(rules, func(r Rule) bool { return r.acceptsLabels(labels) })
	}
	c.gold.addOutcome(isAccepted(rules))

	var corrupted, blind rate
	for i, gold := range labels {
		for _, labels[i] = range CoreRoles {
			if IsCoreRole(gold) && labels[i] != gold {
				corrupted.addOutcome(isAccepted(rules))
				blind.addOutcome(isAccepted(blindRules))
			}
		}
		labels[i] = gold
	}
	c.corrupted.addMean(corrupted)
	c.blindCorrupted.addMean(blind)
}

// BuildReport returns the figures for the sentences added so far.
func (c *Checker) BuildReport() Report {
	return Report{
		Predicates: c.covered.count, Basis: basisNames[c.basis], SentencesCovered: c.sentences.toPercent(),
		Covered: c.covered.toPercent(), GoldAccepted: c.gold.toPercent(), LemmaFound: c.lemmaFound.toPercent(),
		CorruptedAccepted: c.corrupted.toPercent(), BlindCorruptedAccepted: c.blindCorrupted.toPercent(),
		Uncovered: c.uncovered.ListMostCommon(15),
	}
}
