package corpus

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/unicode/norm"

	"github.com/rolecast/rolecast/srl"
)

// Pointer fields distinguish a missing key from a zero value.
type (
	jsonSentence struct {
		ID      jsonID      `json:"id"`
		Text    string      `json:"text,omitempty"`
		Words   []string    `json:"words"`
		Offsets [][2]int    `json:"offsets,omitempty"`
		Frames  []jsonFrame `json:"frames"`
	}
	jsonFrame struct {
		Predicate *int           `json:"predicate"`
		Sense     string         `json:"sense"`
		Arguments []jsonArgument `json:"arguments"`
	}
	jsonArgument struct {
		Word        *int     `json:"word"`
		Role        string   `json:"role"`
		Probability *float32 `json:"probability"`
		Phrase      string   `json:"phrase,omitempty"`
	}
)

// A jsonID is written as a string, and may be a number in other tools' files.
type jsonID string

func (id *jsonID) UnmarshalJSON(data []byte) error {
	if isNumber(string(data)) {
		*id = jsonID(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(id))
}

func writeJSON(w io.Writer, s *srl.Sentence) error {
	out := jsonSentence{ID: jsonID(s.ID), Text: s.Text, Words: s.Words, Frames: []jsonFrame{}}
	for _, span := range s.Spans {
		out.Offsets = append(out.Offsets, [2]int{span.Start, span.End})
	}
	for _, f := range s.Frames {
		frame := jsonFrame{&f.Predicate, f.Sense, []jsonArgument{}}
		for _, a := range f.Arguments {
			frame.Arguments = append(frame.Arguments, jsonArgument{&a.Word, a.Role, &a.Probability, ExtractPhrase(s, f, a.Word)})
		}
		out.Frames = append(out.Frames, frame)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(out)
}

func newJSONReader(in *lineScanner) recordReader[srl.Sentence] {
	return func() (srl.Sentence, error) {
		l, err := in.readNonBlankLine()
		if err != nil {
			return srl.Sentence{}, err
		}
		s, err := parseJSON(l.text)
		if err != nil {
			return s, in.errorf(l.number, "%v", err)
		}
		s.Line = l.number
		if err := in.checkLength(s.Line, len(s.Words)); err != nil {
			return s, err
		}
		return s, in.normalizeFrames(&s)
	}
}

func parseJSON(text string) (srl.Sentence, error) {
	var record jsonSentence
	err := json.Unmarshal([]byte(text), &record)
	s := srl.Sentence{ID: string(record.ID), Text: norm.NFC.String(record.Text), Words: record.Words, Annotated: record.Frames != nil}
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && typeErr.Field != "" {
		return s, fmt.Errorf("%q cannot be a JSON %s", typeErr.Field, typeErr.Value)
	}
	switch {
	case err != nil:
		return s, fmt.Errorf("expected a JSON object on each line: %w", err)
	case record.Words == nil:
		return s, errors.New(`the object has no "words"; if it holds a translation, read the file as sentence pairs`)
	case record.Offsets != nil && len(record.Offsets) != len(record.Words):
		return s, fmt.Errorf("there are %d offsets for %d words", len(record.Offsets), len(record.Words))
	}
	for i, word := range s.Words {
		s.Words[i] = norm.NFC.String(word)
	}
	for _, span := range record.Offsets {
		s.Spans = append(s.Spans, srl.Span{Start: span[0], End: span[1]})
	}
	for _, f := range record.Frames {
		if f.Predicate == nil {
			return s, errors.New(`a frame has no "predicate"`)
		}
		frame := srl.Frame{Predicate: *f.Predicate, Sense: norm.NFC.String(f.Sense)}
		for _, a := range f.Arguments {
			if a.Word == nil || a.Role == "" {
				return s, errors.New(`an argument lacks its "word" or its "role"`)
			}
			if a.Probability == nil {
				a.Probability = new(float32(1))
			}
			addArgument(&frame, *a.Word, a.Role, *a.Probability)
		}
		s.Frames = append(s.Frames, frame)
	}
	return s, nil
}
