// Package schemas defines the Parquet rows of datasets. They are the contract between the
// pipelines, the trainer and users' notebooks.
package schemas

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rolecast/rolecast/srl"
)

// Format is the version of a dataset's rows, manifest and directory layout.
const Format = 1

// A Record is a sentence with its annotations. It excludes the location in the input file,
// so that it does not change when text is inserted before it. Its JSON is hashed into shard keys.
type Record struct {
	// ID is unique in the dataset. A sentence and its translation have the same ID.
	ID     string   `parquet:"id" json:"id"`
	SentID string   `parquet:"sent_id,optional" json:"sent_id,omitempty"`
	Lang   string   `parquet:"lang" json:"lang"`
	Text   string   `parquet:"text,optional" json:"text,omitempty"`
	Words  []string `parquet:"words,list" json:"words"`
	// Offsets locate the words in Text.
	Offsets   []Span   `parquet:"offsets,list,optional" json:"offsets,omitempty"`
	Lemmas    []string `parquet:"lemmas,list,optional" json:"lemmas,omitempty"`
	Tags      []string `parquet:"tags,list,optional" json:"tags,omitempty"`
	Heads     []int    `parquet:"heads,list,optional" json:"heads,omitempty"`
	Relations []string `parquet:"relations,list,optional" json:"relations,omitempty"`
	// Annotated is true if Frames holds every gold frame, even if there is none.
	Annotated bool        `parquet:"annotated" json:"annotated,omitempty"`
	Frames    []GoldFrame `parquet:"frames,list" json:"frames,omitempty"`
}

// A SentenceRow is a row of a sentence shard.
type SentenceRow struct {
	Record
	// Vectors is a [words, width] matrix of little-endian float16. It is the last
	// column, so that the others can be fetched in one read without it.
	Vectors []byte `parquet:"vectors,uncompressed" json:"-"`
}

// A Span is a range of code points, End excluded.
type Span struct {
	Start int `parquet:"start" json:"start"`
	End   int `parquet:"end" json:"end"`
}

// A GoldFrame is a frame annotated in the corpus.
type GoldFrame struct {
	Predicate int            `parquet:"predicate" json:"predicate"`
	Sense     string         `parquet:"sense,optional" json:"sense,omitempty"`
	Arguments []GoldArgument `parquet:"arguments,list" json:"arguments,omitempty"`
}

// A GoldArgument is an argument annotated in the corpus.
type GoldArgument struct {
	Word int    `parquet:"word" json:"word"`
	Role string `parquet:"role" json:"role"`
}

// NewRecord converts a sentence to a record. It drops the line number and recomputes the
// spans, since both are relative to the input file.
func NewRecord(id, lang string, s *srl.Sentence) Record {
	r := Record{
		ID: id, SentID: s.ID, Lang: lang, Text: s.Text, Words: s.Words,
		Lemmas: s.Lemmas, Tags: s.Tags, Heads: s.Heads, Relations: s.Relations, Annotated: s.Annotated,
	}
	r.Offsets = LocateWords(s.Words, s.Text)
	for _, f := range s.Frames {
		frame := GoldFrame{Predicate: f.Predicate, Sense: f.Sense}
		for _, a := range f.Arguments {
			frame.Arguments = append(frame.Arguments, GoldArgument{a.Word, a.Role})
		}
		r.Frames = append(r.Frames, frame)
	}
	return r
}

// LocateWords returns the span of each word in text. It returns nil if the words do not match the
// text, as when a treebank has "in" and "dem" for "im".
func LocateWords(words []string, text string) []Span {
	spans, end := make([]Span, len(words)), 0
	for i, word := range words {
		gap, rest, found := strings.Cut(text, word)
		if !found || strings.ContainsFunc(gap, unicode.IsLetter) {
			return nil
		}
		start := end + utf8.RuneCountInString(gap)
		text, end = rest, start+utf8.RuneCountInString(word)
		spans[i] = Span{start, end}
	}
	return spans
}

// ToSentence converts the record to a sentence, which aliases its per-word slices and whose
// spans are relative to its text.
func (r *Record) ToSentence() srl.Sentence {
	s := srl.Sentence{
		ID: r.SentID, Text: r.Text, Words: r.Words, Annotated: r.Annotated,
		Lemmas: nilIfEmpty(r.Lemmas), Tags: nilIfEmpty(r.Tags), Heads: nilIfEmpty(r.Heads), Relations: nilIfEmpty(r.Relations),
	}
	for _, span := range r.Offsets {
		s.Spans = append(s.Spans, srl.Span(span))
	}
	for _, f := range r.Frames {
		frame := srl.Frame{Predicate: f.Predicate, Sense: f.Sense}
		for _, a := range f.Arguments {
			frame.Arguments = append(frame.Arguments, srl.Argument{Word: a.Word, Role: a.Role, Probability: 1})
		}
		s.Frames = append(s.Frames, frame)
	}
	return s
}

func nilIfEmpty[T any](values []T) []T {
	if len(values) == 0 {
		return nil
	}
	return values
}

// A FrameRow is a row of a frame shard: the E-step result for the sentence in the
// same row of the sentence shard.
type FrameRow struct {
	ID     string        `parquet:"id" json:"id"`
	Frames []ScoredFrame `parquet:"frames,list" json:"frames"`
}

// A ScoredFrame is a predicted frame, with the result of applying the rules.
type ScoredFrame struct {
	Predicate int    `parquet:"predicate" json:"predicate"`
	Sense     string `parquet:"sense,optional" json:"sense,omitempty"`
	// Verb is the lemma by which the predicate's rules were looked up.
	Verb string `parquet:"verb,optional" json:"verb,omitempty"`
	// Arguments are the model's prediction, before the rules are applied.
	Arguments []Argument `parquet:"arguments,list" json:"arguments"`
	// Covered is true if the verb has rules; Matched lists those that Arguments satisfy.
	Covered bool     `parquet:"covered" json:"covered"`
	Matched []string `parquet:"matched,list" json:"matched"`
	// Weight scales the frame's loss in the M-step.
	Weight  float32 `parquet:"weight" json:"weight"`
	Changed bool    `parquet:"changed" json:"changed"`
	// Targets is a [words, roles] matrix of little-endian float16, with roles in
	// the order of the manifest's roles.
	Targets []byte `parquet:"targets" json:"-"`
}

// An Argument is a predicted argument.
type Argument struct {
	Word        int     `parquet:"word" json:"word"`
	Role        string  `parquet:"role" json:"role"`
	Probability float32 `parquet:"probability" json:"probability"`
}

// An ArgumentRow is a row of an argument shard: one argument of one predicate.
type ArgumentRow struct {
	ID     string `parquet:"id" json:"id"`
	SentID string `parquet:"sent_id,optional" json:"sent_id,omitempty"`
	Text   string `parquet:"text" json:"text"`

	Predicate      string `parquet:"predicate" json:"predicate"`
	PredicateIndex int    `parquet:"predicate_index" json:"predicate_index"`
	Lemma          string `parquet:"lemma,optional" json:"lemma,omitempty"`
	Sense          string `parquet:"sense,optional" json:"sense,omitempty"`

	Role      string `parquet:"role" json:"role"`
	Word      string `parquet:"word" json:"word"`
	WordIndex int    `parquet:"word_index" json:"word_index"`
	// Phrase is the text of the subtree of Word, if the input has a dependency tree.
	Phrase string `parquet:"phrase,optional" json:"phrase,omitempty"`
	// WordStart and WordEnd locate Word in Text, in code points.
	WordStart   int     `parquet:"word_start" json:"word_start"`
	WordEnd     int     `parquet:"word_end" json:"word_end"`
	Probability float32 `parquet:"probability" json:"probability"`
}
