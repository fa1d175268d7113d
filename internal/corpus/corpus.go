// Package corpus reads and writes sentences in the formats that corpora come in.
//
// Readers stream their input. They decompress gzip, strip byte-order marks, accept any line
// ending, and return words in Unicode normal form C.
package corpus

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/rolecast/rolecast/srl"
)

// ParserVersion is part of the cache keys that let a run skip parsing. Increment it when the same
// file can give different sentences or rejects, which includes a change to package segment.
const ParserVersion = 2

// Input that exceeds these limits is refused.
const (
	MaxLineBytes     = 1 << 20
	MaxSentenceWords = 1000
	// MaxTextBytes applies only to [ReadText]: corpora are streamed.
	MaxTextBytes = 64 << 20
)

// Params configure a reader. The zero value detects the format.
type Params struct {
	// Lang is a code such as "de". It selects the conventions for splitting raw text
	// into words.
	Lang string
	// Format is detected from the content if it is Auto.
	Format Format
}

// A RecordError reports an invalid record at a known line of an input.
type RecordError struct {
	// File is "" if the caller adds the file name.
	File  string
	Line  int
	Cause string
	// Skippable marks a reject: one record is dropped, and reading continues.
	Skippable bool

	// textBytes is the size of a reject's text, excluding white space.
	textBytes int
}

func (e *RecordError) Error() string {
	return formatLocation(e.File, e.Line) + ": " + e.Cause
}

func formatLocation(file string, line int) string {
	if file == "" {
		return fmt.Sprint("line ", line)
	}
	return fmt.Sprint(file, ":", line)
}

// Read streams the sentences of r, which errors call name. Iteration continues after
// a [RecordError] that is Skippable, and ends with any other error.
func Read(r io.Reader, name string, p Params) iter.Seq2[srl.Sentence, error] {
	return iterateRecords(func() (recordReader[srl.Sentence], error) {
		next, err := openSentenceReader(Source{r, name, p}, Text)
		return func() (srl.Sentence, error) {
			for {
				if s, err := next(); err != nil || len(s.Words) > 0 {
					return s, err
				}
			}
		}, err
	})
}

// A Source is one of two inputs that are read in parallel.
type Source struct {
	Reader io.Reader
	Name   string
	Params Params
}

// A recordReader returns an input's next record, or io.EOF after the last.
type recordReader[T any] func() (T, error)

// openSentenceReader returns a reader of sentences. Raw text is read as rawFormat by default.
// In the formats that have a sentence per line, a blank line is a sentence without words.
func openSentenceReader(src Source, rawFormat Format) (recordReader[srl.Sentence], error) {
	in, err := newLineScanner(src.Reader, src.Name)
	if err != nil {
		return nil, err
	}
	format := src.Params.Format
	if format == Auto {
		if format, err = detectFormat(in, rawFormat); err != nil {
			return nil, err
		}
	}
	if format == Text || format == Lines {
		if err := in.checkSegmentable(src.Params.Lang); err != nil {
			return nil, err
		}
	}
	switch format {
	case Text:
		return (&paragraphReader{in: in, lang: src.Params.Lang}).readSentence, nil
	case Lines, Tokens:
		return newLineReader(in, Params{src.Params.Lang, format}), nil
	case JSONL:
		return newJSONReader(in), nil
	case Pretty:
		return newPrettyReader(in), nil
	default:
		return (&tableReader{in: in, layout: layouts[format]}).readSentence, nil
	}
}

// iterateRecords returns an iterator that calls openReader when iteration starts.
func iterateRecords[T any](openReader func() (recordReader[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		next, err := openReader()
		if err != nil {
			yield(*new(T), err)
			return
		}
		for {
			record, err := next()
			if errors.Is(err, io.EOF) || !yield(record, err) || err != nil && !IsReject(err) {
				return
			}
		}
	}
}

// IsReject reports whether err is a reject, after which reading continues.
func IsReject(err error) bool { return asReject(err) != nil }
