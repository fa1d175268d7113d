package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/fetch"
	"github.com/rolecast/rolecast/internal/testenv"
)

func TestEveryRecipeFileIsBuiltIn(t *testing.T) {
	checkout := os.DirFS(filepath.Join(testenv.FindRootDir(), "recipes"))
	t.Chdir(t.TempDir())
	recipeCount := 1 // the demo
	for _, file := range listFiles(checkout) {
		name, isRecipe := strings.CutSuffix(file, ".yaml")
		if !isRecipe {
			continue
		}
		recipeCount++
		for _, alias := range []string{name, "recipes/" + file} {
			if _, err := Read(t.Context(), alias); err != nil {
				t.Error(err)
			}
		}
	}
	if names := ListBuiltinRecipes(); len(names) != recipeCount || recipeCount < 2 {
		t.Errorf("the built-in recipes are %v, expected %d", names, recipeCount)
	}
}

func TestLocalFileOverridesBuiltinRecipe(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("de", []byte(minimalRecipe), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir("it", 0o700); err != nil {
		t.Fatal(err)
	}
	for name, expected := range map[string]string{"de": "", "it": "it", Demo: "de"} {
		if r, err := Read(t.Context(), name); err != nil || r.Target.Lang != expected {
			t.Errorf("Read(%q) = %+v, %v, expected the target %q", name, r, err, expected)
		}
	}
}

func TestBuiltinRecipesReadOnlyCatalogFiles(t *testing.T) {
	emptyDir := t.TempDir()
	for _, name := range ListBuiltinRecipes() {
		if name == Demo || name == "paper/unified-fa" { // whose corpora are not public
			continue
		}
		r, err := Read(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		for _, input := range r.ListInputs() {
			if input != "" && fetch.ListMissing(t.Context(), emptyDir, []string{input}) == nil {
				t.Errorf("%s reads %s, which is not in fetch's catalog", name, input)
			}
		}
	}
}

func TestExtractDemoDataRestoresModifiedFiles(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	const file = "valpal/forms.csv"
	expected, err := os.ReadFile(filepath.Join(testenv.FindRootDir(), "demo", file))
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		dataDir, err := ExtractDemoData(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if actual, err := os.ReadFile(filepath.Join(dataDir, file)); string(actual) != string(expected) {
			t.Errorf("%s contains %q (%v), expected %q", file, actual, err, expected)
		}
		if err := os.Truncate(filepath.Join(dataDir, file), 3); err != nil {
			t.Fatal(err)
		}
	}
}
