package automaton

import (
	"flag"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

// A testCase is a random automaton, defined by its transition table, with scores and final weights.
type testCase struct {
	*Automaton
	table         [][]int
	weights       []float64 // by the table's states
	scores, final []float64
}

func generateCase(t *rapid.T) testCase {
	states, classCount := rapid.IntRange(1, 5).Draw(t, "states"), rapid.IntRange(1, 3).Draw(t, "classes")
	weight := rapid.OneOf(rapid.Just(0.0), rapid.Float64Range(0.01, 3), rapid.Float64Range(0.01, 3))
	n := rapid.IntRange(1, 5).Draw(t, "positions") * classCount
	p := testCase{
		table:   rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, states-1), classCount, classCount), states, states).Draw(t, "table"),
		weights: rapid.SliceOfN(weight, states, states).Draw(t, "weights"),
		scores:  rapid.SliceOfN(weight, n, n).Draw(t, "scores"),
	}
	var reached []int
	p.Automaton, reached = Build(0, classCount, func(state, class int) int { return p.table[state][class] })
	for _, state := range reached {
		p.final = append(p.final, p.weights[state])
	}
	return p
}

func (p testCase) computeWeight(path []int) float64 {
	state, weight := 0, 1.0
	for t, class := range path {
		state, weight = p.table[state][class], weight*p.scores[t*p.classCount+class]
	}
	return weight * p.weights[state]
}

func (p testCase) forEachPath(path []int, visit func([]int)) {
	if len(path)*p.classCount == len(p.scores) {
		visit(path)
		return
	}
	for class := range p.classCount {
		p.forEachPath(append(path, class), visit)
	}
}

func TestMarginalsEqualEnumeration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := generateCase(t)
		expected, total := make([]float64, len(p.scores)), 0.0
		p.forEachPath(nil, func(path []int) {
			total += p.computeWeight(path)
			for t, class := range path {
				expected[t*p.classCount+class] += p.computeWeight(path)
			}
		})
		actual := p.ComputeMarginals(p.scores, p.final)
		if (actual == nil) != (total == 0) {
			t.Fatalf("ComputeMarginals = %v with total weight %v", actual, total)
		}
		for i := range actual {
			if math.Abs(actual[i]-expected[i]/total) > 1e-12 {
				t.Fatalf("ComputeMarginals[%d] = %v, expected %v", i, actual[i], expected[i]/total)
			}
		}
	})
}

func TestBestPathEqualsEnumeration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := generateCase(t)
		var expected float64
		p.forEachPath(nil, func(path []int) { expected = max(expected, p.computeWeight(path)) })
		actual := p.FindBestPath(p.scores, p.final)
		if (actual == nil) != (expected == 0) || actual != nil && p.computeWeight(actual) < expected*(1-1e-12) {
			t.Fatalf("FindBestPath = %v, expected a path of weight %v", actual, expected)
		}
	})
}

// Only paths with exactly one class 1 have nonzero weight. All 600 have the same weight, about
// 1e-3000, except the last, whose weight is double.
func TestLongSentencesDoNotUnderflow(t *testing.T) {
	const n = 600
	a, _ := Build(0, 2, func(count, class int) int { return min(count+class, 2) })
	scores, final := slices.Repeat([]float64{1e-5, 1e-6}, n), []float64{0, 1, 0}
	scores[2*n-1] *= 2
	marginals := a.ComputeMarginals(scores, final)
	if first, last := marginals[1], marginals[2*n-1]; math.Abs(first*(n+1)-1) > 1e-9 || math.Abs(last*(n+1)-2) > 1e-9 {
		t.Errorf("marginals of the first and last word = %v, %v, expected 1/601, 2/601", first, last)
	}
	if actual := slices.Index(a.FindBestPath(scores, final), 1); actual != n-1 {
		t.Errorf("FindBestPath has class 1 at %d, expected %d", actual, n-1)
	}
}
