package compile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/language"

	"github.com/rolecast/rolecast/internal/rules/valpal"
)

// LanguageSupport describes the resources available for compiling one language's rules.
type LanguageSupport struct {
	Code, Name string
	// Verbs counts ValPal's entries, and SingleWordVerbs those with a one-word lemma.
	Verbs, SingleWordVerbs int
	// Frames counts the coding frames. Unparsed has the schema and error of each that fails to parse.
	Frames   int
	Unparsed []string
	// Lookup is the built-in lemmatization method: "tables", "endings", "stemmer" or "none".
	Lookup string
	// Romanised is true if ValPal lacks the language's native script, so that matching real
	// text needs a spelling table.
	Romanised bool
	// HasWordnet is true if the profile has a wordnet, which covers verbs beyond ValPal's.
	HasWordnet bool
}

// ListLanguages describes every language in the ValPal directory dir.
func ListLanguages(ctx context.Context, dir string) ([]LanguageSupport, error) {
	languages, err := (&inputFiles{ctx: ctx}).readValPal(dir)
	if err != nil {
		return nil, err
	}
	var result []LanguageSupport
	for _, l := range languages {
		p, err := loadBuiltInProfile(l.GetCode())
		if err != nil {
			return nil, err
		}
		support := LanguageSupport{
			Code: l.GetCode(), Name: l.Name, Verbs: len(l.Verbs), Frames: len(l.Frames),
			Lookup: p.getLookupMethod(), Romanised: isRomanised(l), HasWordnet: p.Files.Wordnets != nil || l.GetCode() == "en",
		}
		for _, verb := range l.Verbs {
			if slices.ContainsFunc(verb.Lemmas, func(lemma string) bool { return !strings.Contains(lemma, " ") }) {
				support.SingleWordVerbs++
			}
		}
		for _, frame := range l.Frames {
			if frame.Err != nil {
				support.Unparsed = append(support.Unparsed, fmt.Sprintf("%q: %v", frame.Schema, frame.Err))
			}
		}
		result = append(result, support)
	}
	return result, nil
}

func isRomanised(l *valpal.Language) bool {
	// A Japanese dialect has no ISO code from which to infer its script.
	tag := language.Make(l.GetCode())
	if strings.HasSuffix(l.Name, " Japanese") {
		tag = language.Japanese
	}
	script, confidence := tag.Script()
	if confidence == language.No || script.String() == "Latn" {
		return false
	}
	return !slices.ContainsFunc(l.Verbs, func(verb *valpal.Verb) bool {
		return len(verb.Lemmas) > 0 && !strings.ContainsFunc(verb.Lemmas[0], func(r rune) bool { return unicode.Is(unicode.Latin, r) })
	})
}

func (p *profile) getLookupMethod() string {
	switch {
	case p.Files.Forms != nil || p.Files.PrincipalParts != nil:
		return "tables"
	case p.Grammar.Endings != nil:
		return "endings"
	case p.Grammar.Stemmer != "":
		return "stemmer"
	}
	return "none"
}
