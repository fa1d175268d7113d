// Package automaton runs forward-backward and Viterbi over all labellings of a sentence, each
// weighted by the final state that it reaches in a deterministic finite automaton.
//
// The alphabet is a small number of classes, so roles that no rule distinguishes share a transition.
package automaton

import (
	"math"
	"slices"
)

// An Automaton is deterministic and complete, and starts in state 0. It is safe for
// concurrent use.
type Automaton struct {
	classCount, stateCount int
	next                   []int32 // transition table [classes, states]
}

// Build enumerates the states that step reaches from start. It also returns them in index
// order, so that the caller can assign final weights.
func Build[S comparable](start S, classCount int, step func(state S, class int) S) (*Automaton, []S) {
	states, indices := []S{start}, map[S]int32{start: 0}
	next := make([][]int32, classCount)
	for i := 0; i < len(states); i++ {
		for class := range classCount {
			to := step(states[i], class)
			if _, seen := indices[to]; !seen {
				indices[to] = int32(len(states))
				states = append(states, to)
			}
			next[class] = append(next[class], indices[to])
		}
	}
	return &Automaton{classCount: classCount, stateCount: len(states), next: slices.Concat(next...)}, states
}

// getRow returns row i of a row-major matrix of the given width.
func getRow[T any](matrix []T, i, width int) []T {
	return matrix[i*width : (i+1)*width]
}

// ComputeMarginals runs forward-backward. A sequence's weight is the product of its scores
// [positions, classes] and of final [states] at its last state; all are non-negative. The result
// [positions, classes] is the marginal probability of each class at each position, or nil if
// the total weight is zero or overflows.
func (a *Automaton) ComputeMarginals(scores, final []float64) []float64 {
	n := len(scores) / a.classCount
	forward := make([]float64, (n+1)*a.stateCount)
	forward[0] = 1
	for t := range n {
		from, to := getRow(forward, t, a.stateCount), getRow(forward, t+1, a.stateCount)
		for class, score := range getRow(scores, t, a.classCount) {
			for state, next := range getRow(a.next, class, a.stateCount) {
				to[next] += from[state] * score
			}
		}
		normalize(to)
	}

	// Each position is normalized separately, so neither pass needs its scaling factors.
	marginals := make([]float64, len(scores))
	after, before := slices.Clone(final), make([]float64, a.stateCount)
	for t := n - 1; t >= 0; t-- {
		from, posteriors := getRow(forward, t, a.stateCount), getRow(marginals, t, a.classCount)
		clear(before)
		for class, score := range getRow(scores, t, a.classCount) {
			var posterior float64
			for state, next := range getRow(a.next, class, a.stateCount) {
				suffixWeight := score * after[next]
				before[state] += suffixWeight
				posterior += from[state] * suffixWeight
			}
			posteriors[class] = posterior
		}
		if !normalize(posteriors) {
			return nil
		}
		normalize(before)
		before, after = after, before
	}
	return marginals
}

// minNormalizableSum is the smallest sum whose reciprocal is safely finite.
const minNormalizableSum = 1e-300

// normalize scales weights to sum to 1. It returns false if their sum is out of range.
func normalize(weights []float64) bool {
	var sum float64
	for _, w := range weights {
		sum += w
	}
	if !(minNormalizableSum < sum && sum <= math.MaxFloat64) {
		return false
	}
	scale := 1 / sum
	for i := range weights {
		weights[i] *= scale
	}
	return true
}

// FindBestPath runs Viterbi on the arguments of [Automaton.ComputeMarginals]. It returns the
// classes of the highest-weight sequence, or nil if all have weight zero.
func (a *Automaton) FindBestPath(scores, final []float64) []int {
	type backpointer struct{ state, class int32 }
	n := len(scores) / a.classCount
	backpointers := make([]backpointer, n*a.stateCount)
	from, to := make([]float64, a.stateCount), make([]float64, a.stateCount)
	from[0] = 1
	for t := range n {
		stepPointers := getRow(backpointers, t, a.stateCount)
		clear(to)
		for class, score := range getRow(scores, t, a.classCount) {
			for state, next := range getRow(a.next, class, a.stateCount) {
				if weight := from[state] * score; weight > to[next] {
					to[next], stepPointers[next] = weight, backpointer{int32(state), int32(class)}
				}
			}
		}
		normalize(to)
		from, to = to, from
	}

	state, best := 0, math.Inf(-1)
	for s, weight := range from {
		if weight*final[s] > best {
			state, best = s, weight*final[s]
		}
	}
	if best <= 0 {
		return nil
	}
	path := make([]int, n)
	for t := n - 1; t >= 0; t-- {
		last := backpointers[t*a.stateCount+state]
		path[t], state = int(last.class), int(last.state)
	}
	return path
}
