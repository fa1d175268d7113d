package corpus

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"
	"golang.org/x/text/unicode/norm"

	"github.com/rolecast/rolecast/internal/langcode"
)

// ReadPairFile streams an input with a pair on each line: either tab-separated columns,
// or a JSON object. A header or the keys name the languages; without a header the first
// two columns are read. Each side is raw text unless its format is Tokens. Sentences have
// no Spans.
func ReadPairFile(r io.Reader, name string, sides [2]Params) iter.Seq2[Pair, error] {
	return iterateRecords(func() (recordReader[Pair], error) {
		in, err := newLineScanner(r, name)
		if err != nil {
			return nil, err
		}
		for _, side := range sides {
			if err := in.checkSegmentable(side.Lang); err != nil && side.Format != Tokens {
				return nil, err
			}
		}
		split := func(text string) ([2]string, error) { return splitJSONPair(text, sides) }
		if !isJSON(in.head) {
			columns := findPairColumns(in, sides)
			split = func(text string) ([2]string, error) { return splitTabbedPair(text, columns) }
		}
		return func() (pair Pair, err error) {
			l, err := in.readNonBlankLine()
			if err != nil {
				return pair, in.rejectLine(err)
			}
			texts, err := split(l.text)
			if err != nil {
				return pair, in.rejectLine(in.errorf(l.number, "%v", err))
			}
			for i, text := range texts {
				l.text = strings.ReplaceAll(text, "\n", " ")
				if pair[i], err = in.parseLineSentence(l, sides[i]); err != nil {
					return pair, in.rejectLine(err)
				}
				pair[i].Spans = nil
			}
			return pair, rejectEmptySide(pair, [2]string{name, name})
		}, nil
	})
}

// findLanguageColumn returns the index of the first heading that is the code of lang, its
// English name or its native name, or -1.
func findLanguageColumn(headings []string, lang string) int {
	if i := slices.Index(headings, lang); i >= 0 {
		return i
	}
	lang = langcode.ToBase(lang)
	var names []string
	if tag, err := language.Parse(lang); err == nil {
		names = []string{display.English.Languages().Name(tag), display.Self.Name(tag)}
	}
	return slices.IndexFunc(headings, func(heading string) bool {
		heading = norm.NFC.String(strings.Trim(heading, ` "`))
		return heading != "" && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, heading) }) ||
			langcode.Validate(heading) == nil && langcode.ToBase(heading) == lang
	})
}

// findPairColumns returns the column index of each side, and consumes the header if there is one.
func findPairColumns(in *lineScanner, sides [2]Params) [2]int {
	for text := range strings.Lines(in.head) {
		if strings.TrimSpace(text) == "" {
			continue
		}
		headings := strings.Split(strings.TrimSuffix(text, "\n"), "\t")
		first, second := findLanguageColumn(headings, sides[0].Lang), findLanguageColumn(headings, sides[1].Lang)
		if first < 0 || second < 0 || first == second {
			break
		}
		_, _ = in.readNonBlankLine()
		return [2]int{first, second}
	}
	return [2]int{0, 1}
}

func splitTabbedPair(text string, columns [2]int) ([2]string, error) {
	cells := strings.Split(text, "\t")
	if len(cells) <= max(columns[0], columns[1]) {
		return [2]string{}, errors.New("expected two sentences with a tab between them")
	}
	texts := [2]string{cells[columns[0]], cells[columns[1]]}
	// Tatoeba's downloads, and tables with an index, number their sentences.
	if len(cells) > 2 && columns[0] == 0 && isNumber(texts[0]) && !strings.Contains(texts[1], texts[0]) {
		return texts, errors.New("the first column is a number, not a sentence; add a header that names each side's language")
	}
	return texts, nil
}

func splitJSONPair(text string, sides [2]Params) (texts [2]string, err error) {
	var object map[string]any
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		return texts, fmt.Errorf("expected a JSON object on each line: %w", err)
	}
	if inner, ok := object["translation"].(map[string]any); ok {
		object = inner // as Hugging Face's parallel corpora are exported
	}
	keys := slices.Sorted(maps.Keys(object))
	for i, side := range sides {
		found := false
		if index := findLanguageColumn(keys, side.Lang); index >= 0 {
			texts[i], found = object[keys[index]].(string)
		}
		if !found {
			return texts, fmt.Errorf("the object has no text under %q or that language's name", side.Lang)
		}
	}
	return texts, nil
}
