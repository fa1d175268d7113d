package corpus

import (
	"cmp"
	"slices"

	"github.com/rolecast/rolecast/srl"
)

// verbLabel marks the predicate in its own role column.
const verbLabel = "V"

// addArgument appends an argument to f, unless label is empty or marks the predicate.
func addArgument(f *srl.Frame, word int, label string, probability float32) {
	if label != "" && label != srl.NoRole && label != verbLabel && label != "C-"+verbLabel {
		f.Arguments = append(f.Arguments, srl.Argument{Word: word, Role: srl.CanonicalRole(label), Probability: probability})
	}
}

// normalizeFrames sorts the frames and arguments of s, and validates their word indices.
// A word may have several roles in one frame; as in eval09.pl, a repeated role counts once.
func (in *lineScanner) normalizeFrames(s *srl.Sentence) error {
	isOutOfRange := func(word int) bool { return word < 0 || word >= len(s.Words) }
	compareArguments := func(a, b srl.Argument) int { return cmp.Or(cmp.Compare(a.Word, b.Word), cmp.Compare(a.Role, b.Role)) }
	slices.SortFunc(s.Frames, func(a, b srl.Frame) int { return cmp.Compare(a.Predicate, b.Predicate) })
	for i, f := range s.Frames {
		if isOutOfRange(f.Predicate) {
			return in.errorf(s.Line, "a predicate lies outside the sentence's %d words", len(s.Words))
		}
		if i > 0 && s.Frames[i-1].Predicate == f.Predicate {
			return in.errorf(s.Line, "the predicate %.40q has two frames", s.Words[f.Predicate])
		}
		for _, a := range f.Arguments {
			if isOutOfRange(a.Word) {
				return in.errorf(s.Line, "the argument %.40s lies outside the sentence's %d words", a.Role, len(s.Words))
			}
		}
		slices.SortFunc(f.Arguments, compareArguments)
		s.Frames[i].Arguments = slices.CompactFunc(f.Arguments, func(a, b srl.Argument) bool { return compareArguments(a, b) == 0 })
	}
	return nil
}
