package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const minimalRecipe = "sources:\n  - lang: en\n    train: a.conllu\n"

func readRecipeText(t *testing.T, text string) (*Recipe, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("r.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(t.Context(), "r.yaml")
}

func TestOmittedKeysGetDefaults(t *testing.T) {
	actual, err := readRecipeText(t, "\ufeff"+strings.ReplaceAll(minimalRecipe+"    dev: {files: [b, c], sentences: 5}\ntraining:\n  seed: 7\n", "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	expected := newDefaultRecipe()
	expected.Training.Seed = 7
	expected.Sources = []Source{{
		Lang: "en", Fraction: 1, Weight: 1,
		Train: Corpus{Files: []string{"a.conllu"}}, Dev: Corpus{Files: []string{"b", "c"}, Sentences: 5},
	}}
	if diff := cmp.Diff(&expected, actual, cmpopts.IgnoreUnexported(expected)); diff != "" {
		t.Errorf("Read (-expected +actual):\n%s", diff)
	}
}

func TestErrorsNameKeyAndLine(t *testing.T) {
	for text, expected := range map[string]string{
		"":                                     "r.yaml: the recipe is empty",
		minimalRecipe + "traning: {}\n":        `r.yaml:4: unknown key "traning": the recipe has `,
		minimalRecipe + "    shar: 0.1\n":      `r.yaml:4: unknown key "shar": sources has`,
		minimalRecipe + "    dev: {file: a}\n": `r.yaml:4: unknown key "file": dev has files,`,
		minimalRecipe + "training: {epochs: many}\n":    "r.yaml:4: epochs must be a whole number",
		minimalRecipe + "training: {epochs: 2.5}\n":     "r.yaml:4: epochs must be a whole number",
		minimalRecipe + "training: {clip: .inf}\n":      "r.yaml:4: clip must be a finite number",
		minimalRecipe + "encoder: {layers: 8}\n":        "r.yaml:4: layers must be a list",
		minimalRecipe + "em: {estep: best}\n":           "r.yaml:4: unknown E-step",
		minimalRecipe + "em: {w: 1}\nem: {w: 2}\n":      "r.yaml:5: mapping key \"em\" already defined",
		minimalRecipe + "---\nem: {w: 1}\n":             "r.yaml:4: a second document",
		minimalRecipe + "em: {rounds: 1}\n":             "r.yaml: target: lang is missing",
		minimalRecipe + "  - {lang: EN, train: b}\n":    "en is listed twice",
		minimalRecipe + "    dev: {max_rejects: few}\n": "r.yaml:4: max_rejects must be a finite number",
		minimalRecipe + "    share: 10\n":               "share must be above 0 and at most 1",
		minimalRecipe + "    decoder: ../x\n":           "decoder must be a language code",
		minimalRecipe + "model: {architecture: gpt}":    `model: unknown architecture "gpt"`,
		"sources:\n  - {lang: ../x, train: a}":          "each needs a lang",
	} {
		if _, err := readRecipeText(t, text); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "\n") {
			t.Errorf("Read(%q): error = %v, expected one line with %q", text, err, expected)
		}
	}
}

func TestLanguageCodesIgnoreLetterCase(t *testing.T) {
	const text = "sources: [{lang: %s, train: a}, {lang: %s, decoder: %s, train: b}]\ntarget: {lang: %s, translation: {lang: %s}}\n"
	expected, expectedErr := readRecipeText(t, fmt.Sprintf(text, "en", "zh-Hant", "en", "de-AT", "en"))
	actual, err := readRecipeText(t, fmt.Sprintf(text, "EN", "zh-hant", "En", "DE-at", "eN"))
	if err := errors.Join(expectedErr, err); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(expected, actual, cmpopts.IgnoreUnexported(Recipe{})); diff != "" || actual.Target.Lang != "de-AT" {
		t.Errorf("target lang = %s; Read (-expected +actual):\n%s", actual.Target.Lang, diff)
	}
}

func TestHugeRecipeIsRefusedWithoutReadingIt(t *testing.T) {
	name := filepath.Join(t.TempDir(), "huge.yaml")
	const fileSize = 200 << 20 // sparse after the comments
	if err := errors.Join(os.WriteFile(name, []byte(strings.Repeat("# comment\n", 1<<19)), 0o600), os.Truncate(name, fileSize)); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Read(t.Context(), name)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), "over the limit of 4 MiB") || allocated > fileSize/4 {
		t.Errorf("Read = %v after allocating %d bytes, expected the size limit", err, allocated)
	}
}
