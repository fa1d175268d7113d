package corpus

import (
	"bytes"
	"cmp"
	"io"
	"iter"
	"strings"

	"github.com/rolecast/rolecast/srl"
)

// IsStandoff reports whether an input's header has no FORM column. It also returns a
// reader of the whole input, including the bytes that it consumed.
func IsStandoff(r io.Reader) (bool, io.Reader) {
	var consumed bytes.Buffer
	replay := io.MultiReader(&consumed, r)
	in, err := newLineScanner(io.TeeReader(r, &consumed), "")
	if err != nil {
		return false, replay // reading it gives the same error, with the file name
	}
	for text := range strings.Lines(in.head) {
		comment, _ := strings.CutPrefix(strings.TrimSpace(text), "#")
		if key, value := splitComment(comment); key == "global.columns" {
			parsed, _ := parseLayout(value)
			return parsed.form == 0, replay
		}
	}
	return false, replay
}

// ReadStandoff streams UP 2.0 annotation joined, sentence by sentence, to the
// Universal Dependencies file that has its words. A sentence whose length differs
// between the two is a reject, which is returned with its words and no frames.
func ReadStandoff(roles, words Source) iter.Seq2[srl.Sentence, error] {
	return iterateRecords(func() (recordReader[srl.Sentence], error) {
		in, err := newLineScanner(roles.Reader, roles.Name)
		if err != nil {
			return nil, err
		}
		text, err := openSentenceReader(words, Lines)
		if err != nil {
			return nil, err
		}
		annotation := &tableReader{in: in, layout: layouts[CoNLLU], standoff: true}
		next := zipReaders([2]recordReader[srl.Sentence]{annotation.readSentence, text}, [2]string{roles.Name, words.Name})
		return func() (srl.Sentence, error) {
			pair, err := next()
			labels, s := pair[0], pair[1]
			switch {
			case err != nil:
				return s, err
			case labels.ID != "" && s.ID != "" && labels.ID != s.ID:
				return s, in.errorf(labels.Line, "this is sentence %q but %s:%d is %q; the files do not match", labels.ID, words.Name, s.Line, s.ID)
			case len(labels.Words) != len(s.Words):
				s.Annotated, s.Frames = false, nil
				return s, markRejected(in.errorf(labels.Line, "the sentence has %d words here but %d at %s:%d", len(labels.Words), len(s.Words), words.Name, s.Line), countWordBytes(s))
			}
			s.ID, s.Annotated, s.Frames = cmp.Or(s.ID, labels.ID), labels.Annotated, labels.Frames
			return s, nil
		}, nil
	})
}
