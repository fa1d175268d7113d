package corpus

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rolecast/rolecast/srl"
)

// A Writer writes labelled sentences in a format that [Read] accepts.
type Writer struct {
	out           *bufio.Writer
	format        Format
	buffer        bytes.Buffer
	sentenceCount int
}

// NewWriter returns a buffered writer: call Flush after the last sentence.
func NewWriter(w io.Writer, format OutputFormat) *Writer {
	return &Writer{out: bufio.NewWriter(w), format: Format(format)}
}

// Write adds a sentence. One without an ID gets its 1-based index in the output.
func (w *Writer) Write(s srl.Sentence) error {
	w.sentenceCount++
	s.ID = cmp.Or(s.ID, strconv.Itoa(w.sentenceCount))
	w.buffer.Reset()
	switch w.format {
	case JSONL:
		return writeJSON(w.out, &s)
	case CoNLLU:
		fmt.Fprintf(&w.buffer, "# sent_id = %s\n# text = %s\n", sanitizeCell(s.ID), sanitizeCell(cmp.Or(s.Text, joinWords(s.Words))))
		writeTable(&w.buffer, &s, CoNLLU)
	case CoNLL09:
		writeTable(&w.buffer, &s, CoNLL09)
	case Pretty:
		writePretty(&w.buffer, &s)
	default:
		return fmt.Errorf("cannot write the format %q", w.format)
	}
	w.buffer.WriteByte('\n')
	_, err := w.buffer.WriteTo(w.out)
	return err
}

// Flush writes any buffered data.
func (w *Writer) Flush() error { return w.out.Flush() }

var longRolePattern = regexp.MustCompile(`^((?:[CR]-)*)ARG([0-9AM](?:-.*)?)$`)

func writeTable(out *bytes.Buffer, s *srl.Sentence, format Format) {
	l := layouts[format]
	width := l.minColumns
	if s.Annotated || len(s.Frames) > 0 {
		width = l.sense + len(s.Frames)
	}
	rows := make([]row, len(s.Words))
	for i := range rows {
		rows[i] = slices.Repeat(row{emptyCell}, width)
		rows[i][0] = strconv.Itoa(i + 1)
	}
	setCell := func(word, column int, value string) {
		if value = sanitizeCell(value); format == CoNLL09 {
			value = strings.Join(strings.Fields(value), "_") // eval09.pl splits rows at any white space
		}
		rows[word][column-1] = cmp.Or(value, emptyCell)
	}

	heads := make([]string, len(s.Heads))
	for i, head := range s.Heads {
		heads[i] = strconv.Itoa(head + 1)
	}
	columns := map[int][]string{l.form: s.Words, l.lemma: s.Lemmas, l.tag: s.Tags, l.head: heads, l.relation: s.Relations}
	if format == CoNLLU {
		columns[l.xpos], columns[l.features], columns[l.misc] = s.XPOS, s.Features, s.Misc
	}
	for column, values := range columns {
		for word, value := range values {
			setCell(word, column, value)
			if format == CoNLL09 && column != l.form {
				setCell(word, column+1, value) // PLEMMA, PPOS, PHEAD or PDEPREL
			}
		}
	}
	for i, f := range s.Frames {
		setCell(f.Predicate, l.sense, cmp.Or(f.Sense, unknownSense))
		if format == CoNLL09 {
			setCell(f.Predicate, l.flag, predicateFlag)
		} else {
			setCell(f.Predicate, l.firstRole+i, verbLabel)
		}
		for j, a := range f.Arguments {
			if format == CoNLL09 {
				a.Role = longRolePattern.ReplaceAllString(a.Role, "${1}A${2}")
			}
			if j > 0 && f.Arguments[j-1].Word == a.Word {
				a.Role = rows[a.Word].getCell(l.firstRole+i) + "|" + a.Role
			}
			setCell(a.Word, l.firstRole+i, a.Role)
		}
	}
	for _, r := range rows {
		out.WriteString(strings.Join(r, "\t"))
		out.WriteByte('\n')
	}
}

// sanitizeCell replaces each character that could end a cell or a line with a space.
func sanitizeCell(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, text))
}
