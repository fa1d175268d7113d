package corpus

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headBytes is the length of the prefix from which the format is detected.
const headBytes = 256 << 10

const byteOrderMark = '\ufeff'

// A lineScanner decodes a file and returns its lines.
type lineScanner struct {
	name string
	// head is the start of the text, with \n for line endings.
	head string

	buffer  *bufio.Reader
	lineEnd byte
	// lineCount and runeCount count the lines and code points read so far.
	lineCount, runeCount int
	// inOverlongLine is set while the tail of an overlong line is unread.
	inOverlongLine bool
	// lastRawLine is the last line that was read, valid until the next read.
	lastRawLine []byte
}

// A line is valid UTF-8, without its line ending.
type line struct {
	text string
	// number counts from 1; offset is the number of code points in the input before text.
	number, offset int
}

func (l line) isBlank() bool { return strings.TrimSpace(l.text) == "" }

func newLineScanner(r io.Reader, name string) (*lineScanner, error) {
	r, head, err := peekHead(r, 2)
	if err == nil && head == "\x1f\x8b" {
		r, err = gzip.NewReader(r)
	}
	if err == nil {
		r, head, err = peekHead(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), headBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", cmp.Or(name, "failed"), err)
	}
	bufferSize := MaxLineBytes + len("\r\n")
	if len(head) < headBytes {
		bufferSize = len(head) + 1 // the whole input, so that many small files are cheap
	}
	in := &lineScanner{name: name, buffer: bufio.NewReaderSize(r, bufferSize), lineEnd: '\n'}
	if strings.Contains(head, "\r") && !strings.Contains(head, "\n") {
		in.lineEnd = '\r'
	}
	in.head = strings.ReplaceAll(strings.ReplaceAll(head, "\r\n", "\n"), string(in.lineEnd), "\n")
	return in, nil
}

// ForEachLine calls visit for each non-blank line of a text file, decoded like a corpus.
// An error from visit is returned as a [RecordError].
func ForEachLine(r io.Reader, name string, visit func(line string) error) error {
	in, err := newLineScanner(r, name)
	for err == nil {
		var l line
		if l, err = in.readNonBlankLine(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			break
		}
		if visitErr := visit(l.text); visitErr != nil {
			err = in.errorf(l.number, "%v", visitErr)
		}
	}
	return err
}

// ReadText returns the content of a text file, decoded like a corpus, with \n after each
// line. Line numbers are preserved for the parser that receives it.
func ReadText(r io.Reader, name string) ([]byte, error) {
	return ReadLimitedText(r, name, MaxTextBytes)
}

// ReadLimitedText is [ReadText] that stops with an error after maxBytes.
func ReadLimitedText(r io.Reader, name string, maxBytes int) ([]byte, error) {
	in, err := newLineScanner(r, name)
	if err != nil {
		return nil, err
	}
	var text []byte
	for {
		l, err := in.readLine()
		if errors.Is(err, io.EOF) {
			return text, nil
		} else if err != nil {
			return nil, err
		}
		if text = append(append(text, l.text...), '\n'); len(text) > maxBytes {
			return nil, in.errorf(l.number, "the file is over the limit of %d MiB", maxBytes>>20)
		}
	}
}

// peekHead returns up to n bytes of r, and a reader that starts with them again. Unlike
// bufio's Peek, it never reads past an end of file, which a terminal reports only once.
func peekHead(r io.Reader, n int) (io.Reader, string, error) {
	head, err := io.ReadAll(io.LimitReader(r, int64(n)))
	if len(head) < n {
		return bytes.NewReader(head), string(head), err
	}
	return io.MultiReader(bytes.NewReader(head), r), string(head), err
}

// readLine returns a line, a [RecordError] for an invalid line, or io.EOF.
func (in *lineScanner) readLine() (line, error) {
	raw, err := in.buffer.ReadSlice(in.lineEnd)
	in.lastRawLine, in.inOverlongLine = raw, errors.Is(err, bufio.ErrBufferFull)
	switch {
	case errors.Is(err, io.EOF) && len(raw) == 0:
		return line{}, io.EOF
	case err != nil && !errors.Is(err, io.EOF) && !in.inOverlongLine:
		return line{}, fmt.Errorf("%s: reading failed: %w", formatLocation(in.name, in.lineCount+1), err)
	}
	in.lineCount++
	// Files concatenated with cat keep their byte-order marks.
	text := bytes.TrimPrefix(raw, []byte(string(byteOrderMark)))
	l := line{number: in.lineCount, offset: in.runeCount + countRunes(raw[:len(raw)-len(text)])}
	in.runeCount += countRunes(raw)
	text = bytes.TrimRight(text, "\r\n")
	switch {
	case in.inOverlongLine || len(text) > MaxLineBytes:
		return l, in.errorf(l.number, "the line is over the limit of %d MiB; break it into shorter lines", MaxLineBytes>>20)
	case bytes.IndexByte(text, 0) >= 0:
		return l, in.errorf(l.number, "the line has a NUL byte; save the file as UTF-8 text")
	case !utf8.Valid(text):
		return l, in.errorf(l.number, "the line is not UTF-8 text; save the file as UTF-8")
	}
	l.text = string(text)
	return l, nil
}

// rejectLine turns the [RecordError] of the last line into a reject, and skips the unread
// tail of a line over the limit. Other errors are returned unchanged.
func (in *lineScanner) rejectLine(err error) error {
	if err == nil {
		return nil
	}
	textBytes := countTextBytes(in.lastRawLine)
	for in.inOverlongLine {
		tail, readErr := in.buffer.ReadSlice(in.lineEnd)
		in.inOverlongLine = errors.Is(readErr, bufio.ErrBufferFull)
		if readErr != nil && !in.inOverlongLine && !errors.Is(readErr, io.EOF) {
			return fmt.Errorf("%s: reading failed: %w", formatLocation(in.name, in.lineCount), readErr)
		}
		in.runeCount += countRunes(tail)
		textBytes += countTextBytes(tail)
	}
	return markRejected(err, textBytes)
}

// countRunes counts code points, also in text that was truncated inside one.
func countRunes(text []byte) int {
	n := 0
	for _, b := range text {
		if utf8.RuneStart(b) {
			n++
		}
	}
	return n
}

// readNonBlankLine returns the next line that isn't blank.
func (in *lineScanner) readNonBlankLine() (line, error) {
	for {
		if l, err := in.readLine(); err != nil || !l.isBlank() {
			return l, err
		}
	}
}

// scanBlock visits the next run of non-blank lines, or returns io.EOF.
func (in *lineScanner) scanBlock(visit func(line) error) error {
	l, err := in.readNonBlankLine()
	if err != nil {
		return err
	}
	for ; err == nil && !l.isBlank(); l, err = in.readLine() {
		if err := visit(l); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (in *lineScanner) errorf(line int, format string, args ...any) error {
	return &RecordError{File: in.name, Line: line, Cause: fmt.Sprintf(format, args...)}
}

// checkLength refuses a sentence of more than [MaxSentenceWords] words.
func (in *lineScanner) checkLength(line, wordCount int) error {
	if wordCount > MaxSentenceWords {
		return in.errorf(line, "the sentence is over the limit of %d words; split it", MaxSentenceWords)
	}
	return nil
}
