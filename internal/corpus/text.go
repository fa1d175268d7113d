package corpus

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/rolecast/rolecast/internal/segment"
	"github.com/rolecast/rolecast/srl"
)

// europarlMarkupPattern matches the tag lines of a raw Europarl file.
var europarlMarkupPattern = regexp.MustCompile(`^\s*</?(?:CHAPTER|SPEAKER|P)\b[^<>]*>\s*$`)

// readTextLine returns a line of unlabelled text, where markup counts as a blank line.
func (in *lineScanner) readTextLine() (line, error) {
	l, err := in.readLine()
	if strings.Contains(l.text, "<") && europarlMarkupPattern.MatchString(l.text) {
		l.text = ""
	}
	return l, in.rejectLine(err)
}

// checkSegmentable refuses raw text in a language whose word boundaries cannot be found.
func (in *lineScanner) checkSegmentable(lang string) error {
	if segment.CanSplitWords(in.head, lang) {
		return nil
	}
	return in.errorf(1, "raw text in %q cannot be split into words; tokenise it first, and set the input format to %s", lang, Tokens)
}

// newLineReader reads a sentence from each line, blank or not.
func newLineReader(in *lineScanner, p Params) recordReader[srl.Sentence] {
	return func() (srl.Sentence, error) {
		l, err := in.readTextLine()
		if err != nil {
			return srl.Sentence{}, err
		}
		return in.parseLineSentence(l, p)
	}
}

func (in *lineScanner) parseLineSentence(l line, p Params) (srl.Sentence, error) {
	if p.Format == Tokens {
		return in.buildSentence(&cursor{line: l}, segment.SplitFields(l.text))
	}
	return in.buildSentence(&cursor{line: l}, segment.SplitWords(l.text, p.Lang))
}

// A cursor moves forward through a text, and tracks the line number and code point offset
// of byteIndex.
type cursor struct {
	line
	byteIndex int
}

// seek advances to the byte index to, and returns its code point offset in the input.
func (c *cursor) seek(to int) int {
	skipped := c.text[c.byteIndex:to]
	c.number += strings.Count(skipped, "\n")
	c.offset += utf8.RuneCountInString(skipped)
	c.byteIndex = to
	return c.offset
}

// buildSentence builds a sentence from words at or after the cursor.
func (in *lineScanner) buildSentence(c *cursor, words []segment.Word) (srl.Sentence, error) {
	if len(words) == 0 {
		return srl.Sentence{Line: c.number}, nil
	}
	start, end := words[0].Start, words[len(words)-1].End
	c.seek(start)
	if err := in.checkLength(c.number, len(words)); err != nil {
		return srl.Sentence{}, markRejected(err, countTextBytes(c.text[start:end]))
	}
	s := srl.Sentence{
		Line:  c.number,
		Text:  norm.NFC.String(c.text[start:end]),
		Words: make([]string, len(words)),
		Spans: make([]srl.Span, len(words)),
	}
	if strings.Contains(s.Text, "\n") {
		s.Text = strings.Join(strings.Fields(s.Text), " ")
	}
	for i, w := range words {
		s.Words[i], s.Spans[i] = w.Text, srl.Span{Start: c.seek(w.Start), End: c.seek(w.End)}
	}
	return s, nil
}
