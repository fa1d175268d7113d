package corpus

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/rolecast/rolecast/srl"
)

// A tableReader reads the CoNLL formats, which have a row per word and a blank line
// after each sentence.
type tableReader struct {
	in *lineScanner
	layout
	// standoff allows a table without a FORM column.
	standoff bool

	// These hold the current sentence. Each row is a subslice of cells.
	rows        []row
	lineNumbers []int
	cells       row
}

func (t *tableReader) readSentence() (srl.Sentence, error) {
	var s srl.Sentence
	t.rows, t.lineNumbers, t.cells = t.rows[:0], t.lineNumbers[:0], t.cells[:0]
	unlabelled := false
	for len(t.rows) == 0 {
		s.Line = 0
		err := t.in.scanBlock(func(l line) error {
			if s.Line == 0 {
				s.Line = l.number
			}
			l.text = norm.NFC.String(l.text)
			comment, ok := strings.CutPrefix(strings.TrimLeft(l.text, " \t"), "#")
			if !ok {
				return t.addRow(l)
			}
			switch key, value := splitComment(comment); key {
			case "sent_id":
				s.ID = value
			case "text", "sentence-text":
				s.Text = value
			case "propbank":
				unlabelled = value == "no-up"
			case "global.columns":
				return t.setColumns(l.number, value)
			}
			return nil
		})
		if err != nil {
			return s, err
		}
	}
	err := t.readWords(&s)
	if s.Annotated = !unlabelled && 0 < t.sense && t.sense <= len(t.rows[0]); err == nil && s.Annotated {
		err = t.readFrames(&s)
	}
	return s, err
}

// splitComment parses "key = value", and the older "key: value" and "key value".
func splitComment(comment string) (key, value string) {
	comment = strings.TrimSpace(comment)
	end := strings.IndexAny(comment, " =:")
	if end < 0 {
		return comment, ""
	}
	value = strings.TrimSpace(comment[end:])
	if value[0] == '=' || value[0] == ':' {
		value = strings.TrimSpace(value[1:])
	}
	return comment[:end], value
}

func (t *tableReader) setColumns(line int, header string) error {
	parsed, err := parseLayout(header)
	switch {
	case err != nil:
		return t.in.errorf(line, "%v", err)
	case len(t.rows) > 0:
		return t.in.errorf(line, "global.columns is inside a sentence; put a blank line before it")
	case parsed.form == 0 && !t.standoff:
		return t.in.errorf(line, "the file is stand-off annotation without words; give its Universal Dependencies file with --words, or label that file instead")
	}
	t.layout = parsed
	return nil
}

// nonWordIDPattern matches the IDs of multiword ranges and empty nodes. It excludes
// 1.0, which is a word ID that a data frame has converted to a float.
var nonWordIDPattern = regexp.MustCompile(`^\d+[-.][1-9]\d*$`)

func (t *tableReader) addRow(l line) error {
	start := len(t.cells)
	isCoNLL09 := t.layout == layouts[CoNLL09]
	t.cells = splitRow(t.cells, l.text, isCoNLL09)
	r, expectedID := t.cells[start:], len(t.rows)+1
	id, err := strconv.Atoi(r[0])
	switch {
	case err != nil && nonWordIDPattern.MatchString(r[0]):
		t.cells = t.cells[:start]
		return nil
	case len(r) < t.minColumns:
		return t.in.errorf(l.number, "expected at least %d tab-separated columns, found %d", t.minColumns, len(r))
	case id != expectedID:
		return t.in.errorf(l.number, "expected word number %d, found %.20q; words count from 1, with a blank line after each sentence", expectedID, r[0])
	case expectedID > 1 && len(r) != len(t.rows[0]):
		return t.in.errorf(l.number, "the row has %d columns but the sentence's first has %d", len(r), len(t.rows[0]))
	case t.firstRole == 0 && len(r) > t.minColumns:
		return t.in.errorf(l.number, "the row has %d columns but global.columns names %d", len(r), t.minColumns)
	case t.form > 0 && r[t.form-1] == "":
		return t.in.errorf(l.number, "the word in column %d is empty", t.form)
	case t.layout == layouts[CoNLLU] && r.getCell(layouts[UP].flag) == predicateFlag:
		return t.in.errorf(l.number, "the row is not CoNLL-U; name the input format %q if the whole file is like it", UP)
	}
	// The Chinese CoNLL-2009 data has - for an empty cell. Before HEAD, - can be a word.
	for i := t.head - 1; isCoNLL09 && i < len(r); i++ {
		if r[i] == "-" {
			r[i] = emptyCell
		}
	}
	t.rows, t.lineNumbers = append(t.rows, r), append(t.lineNumbers, l.number)
	return t.in.checkLength(t.lineNumbers[0], expectedID)
}

func (t *tableReader) readWords(s *srl.Sentence) error {
	s.Words = make([]string, len(t.rows))
	if t.form > 0 {
		for i, r := range t.rows {
			s.Words[i] = r[t.form-1]
		}
	}
	s.Lemmas, s.Tags, s.Relations = t.readColumn(t.lemma), t.readColumn(t.tag), t.readColumn(t.relation)
	s.XPOS, s.Features, s.Misc = t.readColumn(t.xpos), t.readColumn(t.features), t.readColumn(t.misc)
	heads := t.readColumn(t.head)
	if heads == nil || slices.Contains(heads, "") {
		return nil // A partial tree is unusable.
	}
	s.Heads = make([]int, len(heads))
	for i, cell := range heads {
		head, err := strconv.Atoi(cell)
		if err != nil || head < 0 || head > len(heads) {
			return t.in.errorf(t.lineNumbers[i], "the head %.20q in column %d is not among the sentence's %d words; is the sentence truncated?", cell, t.head, len(heads))
		}
		s.Heads[i] = head - 1
	}
	return nil
}

// readColumn returns a value per word, or nil if no word has one.
func (t *tableReader) readColumn(readColumn int) []string {
	var values []string
	for i, r := range t.rows {
		if value := r.getCell(readColumn); value != "" {
			if values == nil {
				values = make([]string, len(t.rows))
			}
			values[i] = value
		}
	}
	return values
}

// readFrames finds predicates by their senses, since V can repeat or be missing.
func (t *tableReader) readFrames(s *srl.Sentence) error {
	for i, r := range t.rows {
		flag, sense := r.getCell(t.flag), r.getCell(t.sense)
		switch {
		case flag != "" && flag != predicateFlag:
			return t.in.errorf(t.lineNumbers[i], "expected %s or %s in column %d, found %.20q", predicateFlag, emptyCell, t.flag, flag)
		case sense == unknownSense:
			s.Frames = append(s.Frames, srl.Frame{Predicate: i})
		case sense != "" || flag != "":
			s.Frames = append(s.Frames, srl.Frame{Predicate: i, Sense: sense})
		case r.getCell(t.argumentHeads) != "":
			return t.in.errorf(t.lineNumbers[i], "the word has arguments but no roleset in column %d", t.sense)
		}
	}
	if t.argumentHeads > 0 {
		return t.readArgumentHeads(s)
	}
	roleColumnCount := len(t.rows[0]) - t.firstRole + 1
	if roleColumnCount == 1 && len(s.Frames) == 0 && t.readColumn(t.firstRole) == nil {
		return nil // UP's English has an extra column here.
	}
	if roleColumnCount != len(s.Frames) {
		return t.in.errorf(t.lineNumbers[0], "the sentence has %d predicates in column %d but %d role columns", len(s.Frames), t.sense, roleColumnCount)
	}
	for i := range s.Frames {
		for word, r := range t.rows {
			for label := range strings.SplitSeq(r.getCell(t.firstRole+i), "|") {
				addArgument(&s.Frames[i], word, label, 1)
			}
		}
	}
	return t.in.normalizeFrames(s)
}

func (t *tableReader) readArgumentHeads(s *srl.Sentence) error {
	for i := range s.Frames {
		f := &s.Frames[i]
		list := t.rows[f.Predicate].getCell(t.argumentHeads)
		if list == "" {
			continue
		}
		for item := range strings.SplitSeq(list, "|") {
			role, number, _ := strings.Cut(item, ":")
			word, err := strconv.Atoi(number)
			if err != nil || role == "" {
				return t.in.errorf(t.lineNumbers[f.Predicate], "expected an argument such as A0:1, found %.20q", item)
			}
			addArgument(f, word-1, role, 1)
		}
	}
	return t.in.normalizeFrames(s)
}
