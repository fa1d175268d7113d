package compile

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/rules/valpal"
	"github.com/rolecast/rolecast/internal/yamlfile"
	"github.com/rolecast/rolecast/srl"
)

//go:embed profiles
var profiles embed.FS

// A profile is a language's settings, merged from profiles/default.yaml, the language's own
// file and the user's overrides, in that order.
type profile struct {
	// Files are the language's tables, relative to the data directory.
	Files struct {
		Wordnets, Forms, Frames []string
		PrincipalParts          []string `yaml:"principal_parts"`
	}
	// Forms maps a lemma to forms that the tables lack.
	Forms map[string][]string
	// Prefixes derive one verb from another.
	Prefixes []string
	// Auxiliaries are predicates that often have no arguments.
	Auxiliaries []string
	// Simplify lets traditional Chinese characters match simplified ones.
	Simplify bool
	Codes    map[string]string
	Meanings map[string]meaning
	Grammar  rules.Grammar
	Verbs    map[string]override
}

// A meaning links one of ValPal's meanings to PropBank.
type meaning struct {
	Verb  string
	Roles map[string]string // by microrole letter
}

// An override replaces a verb's rules with those of the verb Like, with Rules, or with both.
type override struct {
	Like  string
	Rules []struct {
		Roles, Morpheme string
		Weight          *float64
	}
	// Cues maps a marker to the role of its phrase.
	Cues map[string]string
}

func loadBuiltInProfile(code string) (*profile, error) {
	p := new(profile)
	for _, name := range []string{"default", code} {
		// Most languages have no file, which is equivalent to an empty one.
		text, _ := profiles.ReadFile("profiles/" + name + ".yaml")
		if err := p.mergeYAML(bytes.NewReader(text)); err != nil {
			return nil, fmt.Errorf("profile %s: %w", name, err)
		}
	}
	return p, nil
}

func (p *profile) mergeYAML(r io.Reader) error {
	text, err := yamlfile.Read(r)
	if err != nil {
		return err
	}
	if err := yamlfile.Decode(norm.NFC.Bytes(text), p, "the file"); err != nil && !errors.Is(err, yamlfile.ErrEmpty) {
		return err
	}
	// Matching is done on lower-cased text.
	g := &p.Grammar
	lists := slices.AppendSeq([][]string{p.Prefixes, p.Auxiliaries, g.Endings, g.Particles, g.Conjunctions}, maps.Values(g.Morphemes))
	for _, marker := range g.Markers {
		lists = append(lists, marker.Words, marker.Pronouns, marker.English)
	}
	for _, words := range lists {
		for i, word := range words {
			words[i] = rules.NormalizeWord(word)
		}
	}
	g.Stemmer, g.Infix, g.Reflexive = strings.ToLower(g.Stemmer), strings.ToLower(g.Infix), strings.ToLower(g.Reflexive)
	for _, ending := range g.Endings {
		if !strings.Contains(ending, ">") {
			return fmt.Errorf("ending %q: expected a rewrite, as in %[1]s>a, or %[1]s> to drop it", ending)
		}
	}
	return p.normalizeRoles()
}

// normalizeRoles validates and canonicalizes the roles in Codes and Meanings. It stores each key
// both as written and in lower case, since ValPal and `rules show` use upper case for some.
func (p *profile) normalizeRoles() (err error) {
	for _, code := range sortKeys(p.Codes) {
		if p.Codes[code], err = parseRole(p.Codes[code]); err != nil {
			return fmt.Errorf("code %s: %w", code, err)
		}
		if !slices.Contains(valpal.SlotTypes, code) { // LOC is a slot type, and loc is a case
			p.Codes[rules.NormalizeWord(code)] = p.Codes[code]
		}
	}
	for _, name := range sortKeys(p.Meanings) {
		m := p.Meanings[name]
		m.Verb = rules.NormalizeWord(m.Verb)
		for _, letter := range sortKeys(m.Roles) {
			if m.Roles[letter], err = parseRole(m.Roles[letter]); err != nil {
				return fmt.Errorf("meaning %s: %w", name, err)
			}
		}
		p.Meanings[name], p.Meanings[rules.NormalizeWord(name)] = m, m
	}
	return nil
}

var isRole = regexp.MustCompile(`^([CR]-)*ARG[0-9AM](-[A-Z]+)?$`).MatchString

// parseRole returns a role's canonical spelling, such as ARG0 for a0. "" means no role.
func parseRole(input string) (string, error) {
	role := srl.CanonicalRole(strings.ToUpper(input))
	if role != "" && !isRole(role) {
		return "", fmt.Errorf("%q is not a PropBank role, such as ARG0 or ARGM-TMP", input)
	}
	return role, nil
}

// resolveKey returns name if entries has that key, and otherwise name in lower case.
func resolveKey[V any](entries map[string]V, name string) string {
	if _, ok := entries[name]; ok {
		return name
	}
	return rules.NormalizeWord(name)
}

// applyOverrides replaces or deletes the compiled verbs that the profile lists under Verbs.
func (p *profile) applyOverrides(verbs map[string]*rules.Verb) error {
	compiled, seen := maps.Clone(verbs), map[string]bool{}
	for _, lemma := range sortKeys(p.Verbs) {
		verb, err := p.buildOverriddenVerb(p.Verbs[lemma], compiled)
		if err != nil {
			return fmt.Errorf("verb %s: %w", lemma, err)
		}
		switch lemma = rules.NormalizeWord(lemma); {
		case lemma == "":
			return errors.New("verbs has an empty lemma")
		case seen[lemma]:
			return fmt.Errorf("verb %s is listed twice", lemma)
		case len(verb.Rules) == 0:
			delete(verbs, lemma)
		default:
			verbs[lemma] = verb
		}
		seen[lemma] = true
	}
	return nil
}

func (p *profile) buildOverriddenVerb(o override, compiled map[string]*rules.Verb) (*rules.Verb, error) {
	verb := &rules.Verb{Origin: "the overrides"}
	if o.Like != "" {
		source := compiled[rules.NormalizeWord(o.Like)]
		if source == nil {
			return nil, fmt.Errorf("like: %q has no rules", o.Like)
		}
		verb.Origin += ", like " + rules.NormalizeWord(o.Like)
		verb.Rules, verb.Cues = slices.Clone(source.Rules), slices.Clone(source.Cues)
	}
	for _, spec := range o.Rules {
		rule := rules.Rule{Morpheme: resolveKey(p.Grammar.Morphemes, spec.Morpheme), Weight: 1}
		if spec.Weight != nil {
			rule.Weight = *spec.Weight
		}
		for input := range strings.FieldsSeq(strings.ReplaceAll(spec.Roles, ",", " ")) {
			role, err := parseRole(input)
			if strings.EqualFold(input, rules.Predicate) {
				role = rules.Predicate
			} else if err != nil {
				return nil, err
			}
			rule.Roles = append(rule.Roles, role)
		}
		if err := rule.Validate(); err != nil {
			return nil, err
		}
		verb.Rules = append(verb.Rules, rule)
	}
	for _, input := range sortKeys(o.Cues) {
		marker, role := resolveKey(p.Grammar.Markers, input), srl.CanonicalRole(strings.ToUpper(o.Cues[input]))
		if _, known := p.Grammar.Markers[marker]; !known {
			return nil, fmt.Errorf("unknown marker %q: add it under grammar.markers", marker)
		}
		if !rules.IsCoreRole(role) || len(verb.Rules) == 0 {
			return nil, fmt.Errorf("cue %s: the role must be one of ARG0 to ARG4, and the verb must have `rules` or `like`", marker)
		}
		verb.Cues = slices.DeleteFunc(verb.Cues, func(c rules.Cue) bool { return c.Marker == marker })
		verb.Cues = append(verb.Cues, rules.Cue{Marker: marker, Role: role, Weight: cueWeight})
	}
	return verb, nil
}
