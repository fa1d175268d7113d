package config

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/yamlfile"
)

// Read loads a recipe, fills in its defaults and validates it. The name is a file's path,
// or one of [ListBuiltinRecipes].
func Read(ctx context.Context, name string) (*Recipe, error) {
	file, err := openRecipe(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: name a recipe file, or one of %s", err, strings.Join(ListBuiltinRecipes(), ", "))
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	r, err := parseRecipe(file)
	if err == nil {
		return r, nil
	}
	if lineAndCause, ok := strings.CutPrefix(err.Error(), "line "); ok {
		return nil, fmt.Errorf("%s:%s", name, lineAndCause)
	}
	return nil, fmt.Errorf("%s: %w", name, err)
}

func parseRecipe(file io.Reader) (_ *Recipe, err error) {
	r := newDefaultRecipe()
	if r.text, err = yamlfile.Read(file); err != nil {
		return nil, err
	}
	if err := yamlfile.Decode(r.text, &r, "the recipe"); errors.Is(err, yamlfile.ErrEmpty) {
		return nil, errors.New("the recipe is empty")
	} else if err != nil {
		return nil, err
	}
	// Language codes are part of cache keys and paths, so DE must become de.
	codes := []*string{&r.Target.Lang, &r.Target.Translation.Lang}
	for i := range r.Sources {
		codes = append(codes, &r.Sources[i].Lang, &r.Sources[i].Decoder)
	}
	for _, code := range codes {
		*code = langcode.NormalizeCase(*code)
	}
	return &r, r.validate()
}

// UnmarshalYAML accepts a path, or a list of paths, as a corpus with default settings.
func (c *Corpus) UnmarshalYAML(node *yaml.Node) error {
	switch node.Kind {
	case yaml.ScalarNode:
		c.Files = []string{node.Value}
		return nil
	case yaml.SequenceNode:
		return node.Load(&c.Files)
	default:
		type corpusFields Corpus
		return node.Load((*corpusFields)(c), yaml.WithKnownFields())
	}
}

// UnmarshalYAML sets a source's defaults before decoding it.
func (s *Source) UnmarshalYAML(node *yaml.Node) error {
	type sourceFields Source
	*s = Source{Fraction: 1, Weight: 1}
	return node.Load((*sourceFields)(s), yaml.WithKnownFields())
}
