package corpus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Format is a file format for sentences. It marshals as text, so it can be a flag.
type Format string

// The formats that can be read.
const (
	Auto    Format = ""        // detected from the content
	Text    Format = "text"    // raw paragraphs, split into sentences and words
	Lines   Format = "lines"   // a raw sentence per line, split into words
	Tokens  Format = "tokens"  // a sentence per line, with spaces between words
	CoNLLU  Format = "conllu"  // CoNLL-U, alone or with UP 1.0's English role columns, and CoNLL-U Plus
	UP      Format = "up"      // UP 1.0 in languages other than English
	CoNLL09 Format = "conll09" // CoNLL-2009
	JSONL   Format = "jsonl"   // a JSON object per sentence
	Pretty  Format = "pretty"  // a tree diagram for terminals
)

// MarshalText implements [encoding.TextMarshaler].
func (f Format) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (f *Format) UnmarshalText(text []byte) error {
	return parseFormat(f, Format(text).String(), Auto, Text, Lines, Tokens, CoNLLU, UP, CoNLL09, JSONL, Pretty)
}

func (f Format) String() string {
	return cmp.Or(string(f), "auto")
}

// An OutputFormat is a [Format] that can be written: CoNLLU, CoNLL09, JSONL or Pretty.
type OutputFormat Format

// MarshalText implements [encoding.TextMarshaler].
func (f OutputFormat) MarshalText() ([]byte, error) { return []byte(f), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (f *OutputFormat) UnmarshalText(text []byte) error {
	return parseFormat((*Format)(f), string(text), CoNLLU, CoNLL09, JSONL, Pretty)
}

func parseFormat(f *Format, text string, choices ...Format) error {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = choice.String()
	}
	i := slices.Index(names, strings.ToLower(text))
	if i < 0 {
		return fmt.Errorf("unknown format %q; use one of %s", text, strings.Join(names, ", "))
	}
	*f = choices[i]
	return nil
}
