package valpal

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Frame is a parsed coding frame, such as "1-nom > V.subj[1] > 2-acc (> with+3)".
type Frame struct {
	// Slots are in the order written, and the verb comes before Slots[Verb].
	Slots []Slot
	Verb  int
	// Morpheme marks the verb in this frame: "pass" in passV', "sich" in V' sich[1/2].
	Morpheme string
}

// A Slot is one argument of a coding frame.
type Slot struct {
	// Index numbers the arguments from 1. A slot with two indices, "1/2", has the first, and a
	// dummy subject has 0.
	Index int
	// Type is one of [SlotTypes], or "".
	Type             string
	Adposition, Case string
	// Optional slots are written in brackets.
	Optional bool
}

// GetMarker returns the slot's adposition, or else its case.
func (s Slot) GetMarker() string { return cmp.Or(s.Adposition, s.Case) }

// SlotTypes are the phrase types in ValPal's notation.
var SlotTypes = []string{"LOC", "UTT", "CC"}

var (
	agreementMarker = regexp.MustCompile(`\[[^\]]*\]`)
	// tokenSeparator normalizes the contributors' notation so that spaces separate the tokens.
	tokenSeparator = strings.NewReplacer("(LOC)", "LOC", ")/(", " ) ( ", "(", " ( ", ")", " ) ", ">", " ", "<", " ", " +", "+", "+ ", "+")
	verbToken      = regexp.MustCompile(`([^.]*)V'?([^.]*)`)
	slotToken      = regexp.MustCompile(`^(.*?)(` + strings.Join(SlotTypes, "|") + `)?-?(\d{1,2})(?:[/&]\d{1,2})*(\D*)$`)
	casePart       = regexp.MustCompile(`-([^+]+)`)
	postposed      = regexp.MustCompile(`\+([^-]+)`)
	dummyPrefix    = "x-"
)

// ParseFrame parses a coding frame in ValPal's notation.
func ParseFrame(schema string) (Frame, error) {
	frame := Frame{Verb: -1}
	depth := 0
	var word string // a bare word: an adposition if a slot follows, or else a morpheme
	for token := range strings.FieldsSeq(tokenSeparator.Replace(agreementMarker.ReplaceAllString(schema, "."))) {
		switch {
		case token == "(":
			depth++
		case token == ")":
			if depth--; depth < 0 {
				return Frame{}, errors.New("unmatched closing bracket")
			}
		case strings.Contains(token, "V"):
			if frame.Verb >= 0 {
				return Frame{}, errors.New("more than one verb")
			}
			affixes := verbToken.FindStringSubmatch(token)
			frame.Verb, frame.Morpheme = len(frame.Slots), affixes[1]+affixes[2]
		case strings.HasPrefix(token, dummyPrefix):
			frame.Slots = append(frame.Slots, Slot{Case: token[len(dummyPrefix):], Optional: depth > 0})
		case strings.ContainsAny(token, "0123456789"):
			slot, err := parseSlot(token)
			if err != nil {
				return Frame{}, err
			}
			slot.Adposition, slot.Optional, word = cmp.Or(slot.Adposition, word), depth > 0, ""
			frame.Slots = append(frame.Slots, slot)
		default:
			word = strings.Trim(token, ".")
		}
	}
	switch {
	case frame.Verb < 0 && len(frame.Slots) == 0:
		return Frame{}, errors.New("placeholder, not a frame")
	case frame.Verb < 0:
		return Frame{}, errors.New("no verb")
	case depth > 0:
		return Frame{}, errors.New("unmatched opening bracket")
	}
	frame.Morpheme = cmp.Or(frame.Morpheme, word)
	return frame, nil
}

func parseSlot(token string) (Slot, error) {
	parts := slotToken.FindStringSubmatch(token)
	if parts == nil {
		return Slot{}, fmt.Errorf("%q is not a slot", token)
	}
	index, _ := strconv.Atoi(parts[3])
	slot := Slot{Index: index, Type: parts[2], Adposition: strings.Trim(parts[1], "+-")}
	if m := casePart.FindStringSubmatch(parts[4]); m != nil {
		slot.Case = m[1]
	}
	if m := postposed.FindStringSubmatch(parts[4]); m != nil {
		slot.Adposition = cmp.Or(slot.Adposition, m[1])
	}
	return slot, nil
}
