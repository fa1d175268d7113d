package treeprior

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/rolecast/rolecast/srl"
)

// Counts holds, for each path, how often its end word has each role, including [srl.NoRole].
type Counts map[Path]map[string]int

// Add counts a sentence's gold frames, if it has a usable tree.
func (c Counts) Add(s *srl.Sentence) {
	tree, ok := ReadTree(s)
	if !ok {
		return
	}
	for _, f := range s.Frames {
		roles := slices.Repeat([]string{srl.NoRole}, len(s.Words))
		for _, a := range f.Arguments {
			roles[a.Word] = a.Role
		}
		for word, path := range tree.ComputePaths(f.Predicate) {
			if word != f.Predicate && path.First != unknownRelation && path.Down != unknownRelation {
				c.addCount(path, roles[word], 1)
			}
		}
	}
}

// Merge adds other's counts.
func (c Counts) Merge(other Counts) {
	for path, roles := range other {
		for role, n := range roles {
			c.addCount(path, role, n)
		}
	}
}

func (c Counts) addCount(path Path, role string, n int) {
	if c[path] == nil {
		c[path] = map[string]int{}
	}
	c[path][role] += n
}

type jsonEntry struct {
	Path
	Roles map[string]int `json:"roles"`
}

// MarshalJSON lists the paths in sorted order, because a model's digest covers its JSON.
func (c Counts) MarshalJSON() ([]byte, error) {
	entries := make([]json.RawMessage, 0, len(c))
	for path, roles := range c {
		data, err := json.Marshal(jsonEntry{path, roles})
		if err != nil {
			return nil, err
		}
		entries = append(entries, data)
	}
	slices.SortFunc(entries, slices.Compare)
	return json.Marshal(entries)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Counts) UnmarshalJSON(data []byte) error {
	var entries []jsonEntry
	err := json.Unmarshal(data, &entries)
	*c = Counts{}
	for _, e := range entries {
		(*c)[e.Path] = e.Roles
	}
	return err
}

// A Prior multiplies a role's probability by P(role | path)^w / P(role)^(w/4). The divisor
// corrects for the role frequencies being counted twice, by the network and by the path.
type Prior struct {
	// factors has one factor per role for each counted path and its back-off path.
	factors   map[Path][]float32
	roleCount int
}

// toBackoffPath returns the back-off path for a rare or unseen path: p without its First relation.
func toBackoffPath(p Path) Path {
	p.First = ""
	return p
}

// BuildPrior returns the prior with weight w for a role inventory.
func (c Counts) BuildPrior(roles []string, w float64) *Prior {
	all, backoffCounts := Counts{}, Counts{}
	for path, counts := range c {
		all.Merge(Counts{{}: counts})
		backoffCounts.Merge(Counts{toBackoffPath(path): counts})
	}
	marginal := smoothCounts(all[Path{}], roles, slices.Repeat([]float64{1 / float64(len(roles))}, len(roles)))
	prior := &Prior{map[Path][]float32{}, len(roles)}
	for _, path := range slices.Concat(slices.Collect(maps.Keys(backoffCounts)), slices.Collect(maps.Keys(c))) {
		conditional := smoothCounts(backoffCounts[toBackoffPath(path)], roles, marginal)
		if path != toBackoffPath(path) {
			conditional = smoothCounts(c[path], roles, conditional)
		}
		factors := make([]float32, len(roles))
		for role := range roles {
			const minProbability = 1e-6
			factors[role] = float32(math.Pow(max(conditional[role], minProbability), w) / math.Pow(marginal[role], w/4))
		}
		prior.factors[path] = factors
	}
	return prior
}

// smoothCounts returns the distribution of counts, smoothCounts with a Dirichlet prior whose mean is fallback.
func smoothCounts(counts map[string]int, roles []string, fallback []float64) []float64 {
	const pseudoCount = 10
	total := float64(pseudoCount)
	for _, role := range roles {
		total += float64(counts[role])
	}
	p := make([]float64, len(roles))
	for i, role := range roles {
		p[i] = (float64(counts[role]) + pseudoCount*fallback[i]) / total
	}
	return p
}

// Apply rescales a sentence's predictions in place, if it has a tree. A word whose own relation is
// unknown keeps its probabilities. If the tree is unusable, Apply changes nothing and returns the reason.
func (p *Prior) Apply(s *srl.Sentence, predictions []srl.Prediction) error {
	tree, err := parseTree(s)
	if tree.Sentence == nil {
		return err
	}
	for _, prediction := range predictions {
		for word, path := range tree.ComputePaths(prediction.Predicate) {
			factors, known := p.factors[path]
			if !known {
				factors, known = p.factors[toBackoffPath(path)]
			}
			if known && word != prediction.Predicate {
				rescaleRow(prediction.Probabilities[word*p.roleCount:][:p.roleCount], factors)
			}
		}
	}
	return nil
}

// rescaleRow multiplies a probability distribution by factors, and renormalises it.
func rescaleRow(row, factors []float32) {
	var total float64
	for role, factor := range factors {
		total += float64(row[role]) * float64(factor)
	}
	for role, factor := range factors {
		row[role] = float32(float64(row[role]) * float64(factor) / total)
	}
}
