package srl

import (
	"regexp"
	"slices"
)

// NoRole labels a word that is not an argument of the predicate. It comes first in
// every role inventory.
const NoRole = "_"

var shortRolePattern = regexp.MustCompile(`^((?:[CR]-)*)A([0-9AM](?:-.*)?)$`)

// CanonicalRole returns the long form of a PropBank role: A0 becomes ARG0 and R-AM-TMP
// becomes R-ARGM-TMP. Labels of other inventories are returned unchanged.
func CanonicalRole(label string) string {
	return shortRolePattern.ReplaceAllString(label, "${1}ARG${2}")
}

// A Prediction is a model's role distribution for one predicate, before decoding.
type Prediction struct {
	// Predicate is an index into the sentence's words.
	Predicate int
	// Sense is the most probable roleset, or "" if the model has no sense inventory.
	Sense string
	// Probabilities is a [words, roles] matrix whose rows sum to 1. The
	// predicate's own row has probability 1 for [NoRole].
	Probabilities []float32
}

// ArgMax returns the index of the first maximum of values.
func ArgMax(values []float32) (best int) {
	maxValue := values[0]
	for i, v := range values {
		if v > maxValue {
			best, maxValue = i, v
		}
	}
	return best
}

// FindBestRole is [ArgMax] for one word's role probabilities, with a fast path for the common
// case that [NoRole] has at least half of the probability.
func FindBestRole(row []float32) int {
	if row[0] >= 0.5 {
		return 0
	}
	return ArgMax(row)
}

// DecodeFrame returns the frame that assigns each word its most probable role from roles.
func (p Prediction) DecodeFrame(roles []string) Frame {
	frame := Frame{Predicate: p.Predicate, Sense: p.Sense}
	word := 0
	for row := range slices.Chunk(p.Probabilities, len(roles)) {
		if role := FindBestRole(row); role > 0 {
			frame.Arguments = append(frame.Arguments, Argument{Word: word, Role: roles[role], Probability: row[role]})
		}
		word++
	}
	return frame
}
