package corpus

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"

	"github.com/rolecast/rolecast/internal/segment"
	"github.com/rolecast/rolecast/srl"
)

// Hard-wrapped text is between these widths, in terminal columns, and ends a
// sentence at the end of a line at least once in maxWrappedLines.
const (
	minWrapWidth    = 40
	maxWrapWidth    = 132
	maxWrappedLines = 200
)

// A paragraphReader splits raw text into sentences. A line break ends a sentence
// unless it looks like hard wrapping, so headings, lists and files with a sentence
// per line need no final punctuation.
type paragraphReader struct {
	in    *lineScanner
	lang  string
	queue []queuedSentence
}

type queuedSentence struct {
	sentence srl.Sentence
	err      error
}

// A segmentedLine is a line with its words.
type segmentedLine struct {
	line
	words []segment.Word
}

func (p *paragraphReader) readSentence() (srl.Sentence, error) {
	for len(p.queue) == 0 {
		lines, err := p.readPassage()
		wrapped := findWrapStart(lines)
		for _, l := range lines[:wrapped] {
			p.enqueueSentences(l)
		}
		if wrapped < len(lines) {
			p.enqueueSentences(p.joinLines(lines[wrapped:]))
		}
		if err != nil {
			p.queue = append(p.queue, queuedSentence{err: err})
		}
	}
	r := p.queue[0]
	p.queue = p.queue[1:]
	return r.sentence, r.err
}

// readPassage reads lines up to a blank line or a line that ends a sentence.
func (p *paragraphReader) readPassage() ([]segmentedLine, error) {
	var lines []segmentedLine
	for size := 0; len(lines) < maxWrappedLines && size < MaxLineBytes; {
		l, err := p.in.readTextLine()
		if err != nil || l.isBlank() {
			return lines, err
		}
		words := segment.SplitWords(l.text, p.lang)
		lines, size = append(lines, segmentedLine{l, words}), size+len(l.text)
		if segment.EndsWithTerminator(words) {
			break
		}
	}
	return lines, nil
}

// findWrapStart returns the index from which the lines form one hard-wrapped text,
// or len(lines) if the last line is not a continuation.
func findWrapStart(lines []segmentedLine) int {
	last := len(lines) - 1
	// Without a single full stop, only line breaks can end the sentences.
	if last < 1 || !slices.ContainsFunc(lines, hasFullStop) {
		return len(lines)
	}
	width := 0
	for _, l := range lines {
		width = max(width, measureWidth(l.text))
	}
	usesCapitals := slices.ContainsFunc(lines, func(l segmentedLine) bool { return !startsWithLowerCase(l) })
	isWrapped := func(l, next segmentedLine) bool {
		// Manual wrapping is uneven, so a line at 80% of the width counts as full.
		full := measureWidth(l.text)+1+measureWidth(next.words[0].Text) >= max(minWrapWidth, width*4/5)
		return full && width <= maxWrapWidth || usesCapitals && startsWithLowerCase(next) || l.words[len(l.words)-1].Text == ","
	}
	i := last
	for i > 0 && isWrapped(lines[i-1], lines[i]) {
		i--
	}
	if i == last {
		return len(lines)
	}
	return i
}

func hasFullStop(l segmentedLine) bool {
	return segment.EndsWithTerminator(l.words) || len(segment.SplitSentences(l.words)) > 1
}

func measureWidth(text string) int { return displaywidth.String(strings.TrimRight(text, " \t")) }

func startsWithLowerCase(l segmentedLine) bool {
	r, _ := utf8.DecodeRuneInString(l.words[0].Text)
	return unicode.IsLower(r)
}

// joinLines concatenates wrapped lines, padded so that every character keeps its offset.
func (p *paragraphReader) joinLines(lines []segmentedLine) segmentedLine {
	joined := lines[0].line
	var text strings.Builder
	end := joined.offset
	for i, l := range lines {
		if i > 0 {
			text.WriteString(strings.Repeat(" ", l.offset-end-1) + "\n")
		}
		text.WriteString(l.text)
		end = l.offset + utf8.RuneCountInString(l.text)
	}
	joined.text = text.String()
	return segmentedLine{joined, segment.SplitWords(joined.text, p.lang)}
}

func (p *paragraphReader) enqueueSentences(l segmentedLine) {
	c := &cursor{line: l.line}
	for _, words := range segment.SplitSentences(l.words) {
		s, err := p.in.buildSentence(c, words)
		p.queue = append(p.queue, queuedSentence{s, err})
	}
}
