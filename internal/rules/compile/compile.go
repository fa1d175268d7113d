// Package compile builds a language's rules from ValPal and public lexicons.
//
// The only role labels that it reads are English. Language-specific settings are YAML files in
// the profiles directory.
package compile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/rules/valpal"
	"github.com/rolecast/rolecast/internal/yamlfile"
)

// Version is part of the rule file's cache key. Increment it when the same inputs can compile to
// different rules, which includes a change to a built-in profile.
const Version = 2

// A Style is a method of deriving rules.
type Style string

const (
	// Linked gives each verb order-free rules: the role sets of its English translations and of
	// its ValPal frames, weighted by frequency.
	Linked Style = "linked"
	// Paper converts ValPal's coding frames to ordered rules, as Choudhary and O'Riordan describe.
	Paper Style = "paper"
	// Blind is a baseline with the same rules for all verbs: ARG0 to ARG2, each at most once.
	Blind Style = "blind"
	// None is a baseline with no rules.
	None Style = "none"
)

// MarshalText implements [encoding.TextMarshaler].
func (s Style) MarshalText() ([]byte, error) { return []byte(s), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Style) UnmarshalText(text []byte) error {
	if !slices.Contains([]Style{Linked, Paper, Blind, None}, Style(text)) {
		return fmt.Errorf("unknown rule style %q: use linked, paper, blind or none", text)
	}
	*s = Style(text)
	return nil
}

// Params are the inputs of [Compile]. Paths may be local or gs://, and tables may be gzipped.
// The field names are hashed into a cache key.
type Params struct {
	// Style defaults to [Linked]. [Blind] and [None] read no files.
	Style Style
	// Lang is an ISO 639 code or a Glottocode.
	Lang string
	// ValPal is the directory that has the CLDF tables, directly or in a cldf subdirectory.
	ValPal string
	// Data is the directory of fetched corpora and lexicons. [Linked] requires it, and [Paper]
	// uses whichever tables it has.
	Data string
	// NoExtension disables copying rules from related verbs to verbs that have none.
	NoExtension bool
	// Forms, Wordnets and Frames are extra tables, in the formats of [lexicon.ReadForms],
	// [lexicon.ReadWordnet] and [lexicon.ReadFrameTable].
	Forms, Wordnets, Frames []string
	// Overrides is a YAML file that is merged into the language's profile.
	Overrides string
}

// A Result is a compiled set and the names of its inputs.
type Result struct {
	Set *rules.Set
	// Files lists every file read, in order.
	Files []string
	// Checksums has the SHA-256 of each file as it was parsed, and "" for each file that was
	// looked for and not found.
	Checksums map[string]string
}

// Compile builds the rules. It is deterministic.
func Compile(ctx context.Context, params Params) (*Result, error) {
	if err := params.Style.UnmarshalText([]byte(cmp.Or(params.Style, Linked))); err != nil {
		return nil, err
	}
	c := &compiler{Params: params, files: inputFiles{ctx: ctx}, profile: new(profile), verbs: map[string]*rules.Verb{}}
	if err := c.compileVerbs(); err != nil {
		return nil, c.addFetchHint(err)
	}
	header := rules.Header{Lang: c.Lang, Style: string(c.Style), Grammar: c.profile.Grammar}
	if c.Style == Linked {
		header.AgentPenalty = agentPenalty
	}
	set, err := rules.New(rules.Contents{Header: header, Verbs: c.verbs, Forms: c.rankFormLemmas(), SimplifiedChars: c.simplifiedChars})
	if err != nil {
		return nil, err
	}
	return &Result{Set: set, Files: c.files.read, Checksums: c.files.collectChecksums()}, nil
}

type compiler struct {
	Params
	files    inputFiles
	language *valpal.Language
	entries  map[string][]*valpal.Verb // the language's ValPal verbs by lemma
	profile  *profile
	lexicons
	verbs map[string]*rules.Verb
}

func (c *compiler) compileVerbs() error {
	if c.Style == Blind || c.Style == None {
		if c.Lang = langcode.ToBase(c.Lang); c.Style == Blind {
			c.verbs[rules.AnyVerb] = rules.NewBlindVerb()
		}
		return nil
	}
	if c.ValPal == "" {
		return notFoundError("no ValPal directory: pass one as --valpal")
	}
	languages, err := c.files.readValPal(c.ValPal)
	if err != nil {
		return err
	}
	if c.language, err = valpal.FindLanguage(languages, c.Lang); err != nil {
		return err
	}
	c.Lang, c.entries = c.language.GetCode(), map[string][]*valpal.Verb{}
	for _, verb := range c.language.Verbs {
		for _, lemma := range verb.Lemmas {
			lemma = rules.NormalizeWord(lemma)
			c.entries[lemma] = append(c.entries[lemma], verb)
		}
	}
	if c.profile, err = loadBuiltInProfile(c.Lang); err != nil {
		return err
	}
	if c.Overrides != "" {
		if err := c.files.parseFile(c.Overrides, yamlfile.MaxBytes, c.profile.mergeYAML); err != nil {
			return err
		}
	}
	if err := c.loadLexicons(); err != nil {
		return err
	}

	if c.Style == Paper {
		c.compilePaperRules()
	} else {
		c.compileLinkedRules()
	}
	if !c.NoExtension {
		c.extendVocabulary()
	}
	if err := c.profile.applyOverrides(c.verbs); err != nil {
		return fmt.Errorf("%s: %w", c.Overrides, err)
	}
	return nil
}

// rankFormLemmas sorts each form's lemmas by prior probability: those with rules first, by the
// English frequency of their translations.
func (c *compiler) rankFormLemmas() map[string][]string {
	ranks := map[string]float64{}
	for lemma := range c.verbs {
		ranks[lemma] = 1
		for _, t := range c.translations[lemma] {
			ranks[lemma] += t.weight * c.getFrameCount(t.verb)
		}
	}
	forms := make(map[string][]string, len(c.forms))
	for form, lemmas := range c.forms {
		// Lookup derives a reflexive lemma from the plain one, so only the plain one is listed.
		ranked := slices.DeleteFunc(slices.Clone(lemmas), func(lemma string) bool {
			return slices.ContainsFunc(lemmas, func(plain string) bool { return c.profile.Grammar.FormReflexive(plain) == lemma })
		})
		slices.SortFunc(ranked, func(a, b string) int { return cmp.Or(cmp.Compare(ranks[b], ranks[a]), cmp.Compare(a, b)) })
		forms[form] = ranked
	}
	return forms
}

// sortKeys returns m's keys in order, which makes floating-point sums and ties deterministic.
func sortKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
