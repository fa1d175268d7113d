// Package valpal reads the Valency Patterns Leipzig database from its CLDF tables.
//
// Only languages.csv, forms.csv and coding-frames.csv are required, so that users can write a
// small database themselves.
package valpal

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
)

// A Language is one contributor's part of the database.
type Language struct {
	// ID is a Glottocode. ISO is the ISO 639-3 code, which dialects lack.
	ID, ISO, Name string
	Verbs         []*Verb
	Frames        []*CodingFrame
}

// A Verb is a language's counterpart of one meaning.
type Verb struct {
	// Lemmas are the verb's spellings, in the original script if ValPal has it. A placeholder,
	// such as "no verbal counterpart", has none.
	Lemmas []string
	// Meaning identifies a comparison meaning, such as "give".
	Meaning string
	// Frames starts with the basic frame. It omits alternations that never occur or have no
	// derived frame.
	Frames []VerbFrame
}

// A VerbFrame is a coding frame that a verb takes.
type VerbFrame struct {
	*CodingFrame
	// Alternation is the name of the alternation that derives the frame, or "" for the basic frame.
	Alternation string
	Marginal    bool
}

// A CodingFrame is a pattern of arguments, shared by many verbs.
type CodingFrame struct {
	Schema string
	// Frame is valid if Err, the error from parsing Schema, is nil.
	Frame
	Err         error
	roleLetters map[slotKey]string
	hasLanguage bool
}

type slotKey struct {
	index   int
	meaning string
}

// GetRoleLetter returns the letter of slot's microrole for a verb with the given meaning, such as
// R for the recipient of "give", or "" if it has none.
func (f *CodingFrame) GetRoleLetter(slot Slot, meaning string) string {
	return f.roleLetters[slotKey{slot.Index, meaning}]
}

// GetCode returns the shortest code that [FindLanguage] accepts for the language.
func (l *Language) GetCode() string {
	// language.Macro maps an individual language to its macrolanguage: cmn to zh.
	if tag, err := language.Macro.Parse(l.ISO); err == nil {
		return tag.String()
	}
	return cmp.Or(l.ISO, l.ID)
}

// FindLanguage returns the language with a two- or three-letter ISO code, or a Glottocode.
func FindLanguage(languages []*Language, code string) (*Language, error) {
	base, _, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(code, "_", "-")), "-")
	var codes []string
	for _, l := range languages {
		if base != "" && (base == l.GetCode() || base == l.ISO || code == l.ID) {
			return l, nil
		}
		codes = append(codes, l.GetCode())
	}
	slices.Sort(codes)
	return nil, fmt.Errorf("ValPal has no language %q: it has %s", code, strings.Join(codes, ", "))
}

// A reader joins the tables by their IDs.
type reader struct {
	languages    []*Language
	byID         map[string]*Language
	frames       map[string]*CodingFrame
	verbs        map[string]*Verb
	alternations map[string]string
	microroles   map[string]microrole
}

type microrole struct{ meaning, letter string }

// Read returns every language, in the database's order.
func Read(open Opener) ([]*Language, error) {
	r := reader{
		byID: map[string]*Language{}, frames: map[string]*CodingFrame{}, verbs: map[string]*Verb{},
		alternations: map[string]string{}, microroles: map[string]microrole{},
	}
	for _, source := range []struct {
		table
		add func(row) error
	}{
		{table{"languages.csv", []string{"ID"}, false}, r.addLanguage},
		{table{"coding-frames.csv", []string{"ID", "Coding_Frame_Schema"}, false}, r.addFrame},
		{table{"forms.csv", []string{"ID", "Language_ID", "Form", "Basic_Coding_Frame_ID"}, false}, r.addVerb},
		{table{"alternations.csv", []string{"ID", "Name"}, true}, r.addAlternation},
		{table{"alternation-values.csv", []string{"Form_ID", "Alternation_Occurs", "Derived_Code_Frame_ID"}, true}, r.addDerivedFrame},
		{table{"microroles.csv", []string{"ID"}, true}, r.addMicrorole},
		{table{"coding-frame-index-numbers.csv", []string{"Coding_Frame_ID", "Index_Number"}, true}, r.addRoleLetters},
	} {
		if err := source.forEachRow(open, source.add); err != nil {
			return nil, err
		}
	}
	return r.languages, nil
}

// resolveReference returns the target of a foreign key column.
func resolveReference[T any](targets map[string]*T, get row, column string) (*T, error) {
	if target := targets[get(column)]; target != nil {
		return target, nil
	}
	return nil, fmt.Errorf("%s %q is not defined in its table", column, get(column))
}

func (r *reader) addLanguage(get row) error {
	l := &Language{ID: get("ID"), ISO: get("ISO639P3code"), Name: cmp.Or(get("Name"), get("ID"))}
	r.languages, r.byID[l.ID] = append(r.languages, l), l
	return nil
}

func (r *reader) addFrame(get row) error {
	if r.frames[get("ID")] != nil {
		return fmt.Errorf("the ID %q is used twice", get("ID"))
	}
	frame := &CodingFrame{Schema: get("Coding_Frame_Schema"), roleLetters: map[slotKey]string{}}
	frame.Frame, frame.Err = ParseFrame(frame.Schema)
	r.frames[get("ID")] = frame
	if l := r.byID[get("Language_ID")]; l != nil {
		l.Frames, frame.hasLanguage = append(l.Frames, frame), true
	}
	return nil
}

// addUnownedFrame adds a frame whose row has no Language_ID, so that its parse error is reported.
func (l *Language) addUnownedFrame(frame *CodingFrame) {
	if !frame.hasLanguage && !slices.Contains(l.Frames, frame) {
		l.Frames = append(l.Frames, frame)
	}
}

func (r *reader) addVerb(get row) error {
	l, err := resolveReference(r.byID, get, "Language_ID")
	if err != nil {
		return err
	}
	basic, err := resolveReference(r.frames, get, "Basic_Coding_Frame_ID")
	if err != nil {
		return err
	}
	l.addUnownedFrame(basic)
	verb := &Verb{Meaning: get("Parameter_ID"), Frames: []VerbFrame{{CodingFrame: basic}}}
	if !strings.HasSuffix(get("Form"), " counterpart") {
		verb.Lemmas = expandSpellings(cmp.Or(get("original_script"), get("Form")))
	}
	l.Verbs, r.verbs[get("ID")] = append(l.Verbs, verb), verb
	return nil
}

func (r *reader) addAlternation(get row) error {
	r.alternations[get("ID")] = get("Name")
	return nil
}

func (r *reader) addDerivedFrame(get row) error {
	occurs := get("Alternation_Occurs")
	marginal := strings.EqualFold(occurs, "Marginally")
	switch {
	case get("Derived_Code_Frame_ID") == "", occurs == "", strings.EqualFold(occurs, "Never"), strings.EqualFold(occurs, "No data"):
		return nil
	case !marginal && !strings.EqualFold(occurs, "Regularly"):
		return fmt.Errorf("Alternation_Occurs is %q: expected Regularly, Marginally, Never or No data", occurs)
	}
	verb, err := resolveReference(r.verbs, get, "Form_ID")
	if err != nil {
		return err
	}
	derived, err := resolveReference(r.frames, get, "Derived_Code_Frame_ID")
	if err != nil {
		return err
	}
	verb.Frames = append(verb.Frames, VerbFrame{derived, cmp.Or(r.alternations[get("Alternation_ID")], "alternation"), marginal})
	return nil
}

func (r *reader) addMicrorole(get row) error {
	// Skip contributor-defined roles, whose letters collide with the standard ones.
	if !strings.HasPrefix(get("Original_Or_New"), "New") {
		r.microroles[get("ID")] = microrole{get("Parameter_ID"), get("Role_Letter")}
	}
	return nil
}

func (r *reader) addRoleLetters(get row) error {
	frame, err := resolveReference(r.frames, get, "Coding_Frame_ID")
	if err != nil {
		return err
	}
	index, err := strconv.Atoi(get("Index_Number"))
	if err != nil {
		return fmt.Errorf("Index_Number %q is not a number", get("Index_Number"))
	}
	for id := range strings.SplitSeq(get("Microrole_IDs"), ";") {
		if role, ok := r.microroles[id]; ok {
			key := slotKey{index, role.meaning}
			frame.roleLetters[key] = cmp.Or(frame.roleLetters[key], role.letter)
		}
	}
	return nil
}

var (
	// A bracketed annotation numbers a homonym, "kochen (1)", or lists adpositions.
	annotation   = regexp.MustCompile(`[(（][^)）]*[\d/.…][^)）]*[)）]`)
	optionalPart = regexp.MustCompile(`[(（\[]([^()（）\[\]]*)[)）\]]`)
)

// maxOptionalParts limits an entry's spellings, whose number doubles with each optional part.
const maxOptionalParts = 4

// expandSpellings returns entry with and without each of its optional parts.
func expandSpellings(entry string) []string {
	forms := []string{annotation.ReplaceAllString(entry, "")}
	for range maxOptionalParts {
		var next []string
		for _, form := range forms {
			if at := optionalPart.FindStringSubmatchIndex(form); at != nil {
				next = append(next, form[:at[0]]+form[at[1]:])
				form = form[:at[0]] + form[at[2]:at[3]] + form[at[1]:]
			}
			next = append(next, form)
		}
		forms = next
	}
	var lemmas []string
	for _, form := range forms {
		if form = strings.Trim(form, " -"); form != "" && !slices.Contains(lemmas, form) {
			lemmas = append(lemmas, form)
		}
	}
	return lemmas
}
