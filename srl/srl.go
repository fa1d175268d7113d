// Package srl defines the data types of semantic role labelling: sentences, frames and
// arguments. It depends only on the standard library.
package srl

// A Sentence is a sequence of words with the annotations that its source has.
//
// Each per-word slice is either nil, when the source doesn't have it, or as long
// as Words.
type Sentence struct {
	// ID is the corpus's own identifier (sent_id), if it has one.
	ID string
	// Line is the 1-based line number at which the sentence starts in its file.
	Line int
	// Text is the sentence's original text, if the source has it.
	Text string

	// Words are in Unicode normal form C.
	Words []string
	// Spans are the offsets of the words in raw text.
	Spans []Span
	// Lemmas and Tags (universal parts of speech) hold "" for an unknown value.
	Lemmas, Tags []string
	// Heads is a dependency tree: each word's head as an index into Words, or
	// -1 for the root. Relations has each word's dependency label.
	Heads     []int
	Relations []string
	// XPOS, Features and Misc are CoNLL-U's XPOS, FEATS and MISC. They are copied from
	// input to output, and are not stored in datasets.
	XPOS, Features, Misc []string

	// Annotated reports that Frames is complete, so that a word without a frame is
	// known not to be a predicate. It is false for unlabelled text.
	Annotated bool
	// Frames are ordered by predicate.
	Frames []Frame
}

// A Span is a range of characters (code points) in an input, End excluded.
type Span struct{ Start, End int }

// A Frame is a predicate with its roles.
type Frame struct {
	// Predicate is an index into the sentence's words.
	Predicate int
	// Sense is a roleset such as "give.01", or "" when unknown.
	Sense string
	// Arguments are ordered by word, then by role. In gold data a word can have several roles.
	Arguments []Argument
}

// An Argument is the head word of a phrase that fills a role.
type Argument struct {
	// Word is an index into the sentence's words.
	Word int
	// Role is in the form that [CanonicalRole] returns.
	Role string
	// Probability is the model's probability for the role; gold arguments have 1.
	Probability float32
}

// PredicateIndices returns the word index of each frame's predicate. The result is never nil,
// so callers can use nil for "predicates unknown".
func (s *Sentence) PredicateIndices() []int {
	indices := make([]int, len(s.Frames))
	for i, f := range s.Frames {
		indices[i] = f.Predicate
	}
	return indices
}
