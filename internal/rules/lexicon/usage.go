package lexicon

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/srl"
)

// A Usage has the argument structure counts of one English verb.
type Usage struct {
	Frames float64
	// Roles counts frames by their numbered roles, sorted and joined by spaces.
	Roles map[string]float64
	// Marked counts arguments by marker (a preposition, or a relation such as nsubj), then by role.
	Marked map[string]map[string]float64
}

// Usages are keyed by lemma.
type Usages map[string]*Usage

type markedRole struct{ marker, role string }

func (u Usages) addFrame(roleset string, arguments []markedRole, weight float64) {
	var numbered []string
	for _, a := range arguments {
		if len(a.role) == len("ARG0") && "ARG0" <= a.role && a.role <= "ARG9" {
			numbered = append(numbered, a.role)
		}
	}
	// Frames without numbered roles are nearly all auxiliary uses, so they are not counted.
	if len(numbered) == 0 {
		return
	}
	lemma, _, _ := strings.Cut(normalizeLemma(roleset), ".")
	usage := u[lemma]
	if usage == nil {
		usage = &Usage{Roles: map[string]float64{}, Marked: map[string]map[string]float64{}}
		u[lemma] = usage
	}
	slices.Sort(numbered)
	usage.Frames += weight
	usage.Roles[strings.Join(slices.Compact(numbered), " ")] += weight
	for _, a := range arguments {
		if usage.Marked[a.marker] == nil {
			usage.Marked[a.marker] = map[string]float64{}
		}
		usage.Marked[a.marker][a.role] += weight
	}
}

// AddSentence counts the verbal frames of a labelled English sentence.
func (u Usages) AddSentence(s *srl.Sentence) {
	for _, frame := range s.Frames {
		if s.Tags != nil && s.Tags[frame.Predicate] != "VERB" && s.Tags[frame.Predicate] != "AUX" {
			continue
		}
		var arguments []markedRole
		for _, a := range frame.Arguments {
			arguments = append(arguments, markedRole{findMarker(s, frame.Predicate, a.Word), a.Role})
		}
		u.addFrame(frame.Sense, arguments, 1)
	}
}

// findMarker returns an argument's preposition, or else its dependency relation to the predicate.
func findMarker(s *srl.Sentence, predicate, word int) string {
	if s.Heads == nil || s.Relations == nil {
		return ""
	}
	for child, head := range s.Heads {
		if head == word && s.Relations[child] == "case" {
			return strings.ToLower(s.Words[child])
		}
	}
	// In Universal Dependencies, a copula and its subject both depend on the complement.
	if head := s.Heads[word]; head == predicate || s.Relations[predicate] == "cop" && head == s.Heads[predicate] {
		return s.Relations[word]
	}
	return ""
}

// exampleWeight discounts PropBank's examples, which overrepresent rare roles.
const exampleWeight = 0.5

type frameset struct {
	Rolesets []struct {
		ID       string    `xml:"id,attr"`
		Aliases  []alias   `xml:"aliases>alias"`
		Examples []example `xml:"example"`
	} `xml:"predicate>roleset"`
}

type alias struct {
	Tag string `xml:"pos,attr"`
}

type example struct {
	Parts []struct {
		XMLName xml.Name
		Number  string `xml:"n,attr"`
		Text    string `xml:",chardata"`
	} `xml:",any"`
}

// ReadPropBank counts the examples in a tar of PropBank's frame files, which cover thousands
// of verbs that the training set lacks.
func (u Usages) ReadPropBank(r io.Reader) error {
	return forEachXML(r, func(file *frameset) {
		for _, roleset := range file.Rolesets {
			if !slices.Contains(roleset.Aliases, alias{Tag: "v"}) {
				continue
			}
			for _, e := range roleset.Examples {
				u.addFrame(roleset.ID, e.listArguments(), exampleWeight)
			}
		}
	})
}

// listArguments uses each phrase's first word as its marker. Only prepositions are looked up,
// so other first words are harmless.
func (e example) listArguments() []markedRole {
	var arguments []markedRole
	for _, part := range e.Parts {
		if part.XMLName.Local == "arg" {
			first, _, _ := strings.Cut(normalizeLemma(part.Text), " ")
			arguments = append(arguments, markedRole{first, "ARG" + strings.ToUpper(part.Number)})
		}
	}
	return arguments
}
