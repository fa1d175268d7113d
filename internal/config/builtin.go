package config

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/rolecast/rolecast/demo"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/recipes"
)

// Demo names the built-in recipe that has its own data: see [ExtractDemoData].
const Demo = "demo"

// ListBuiltinRecipes returns the names of the recipes that are embedded in the binary.
func ListBuiltinRecipes() []string {
	names := []string{Demo}
	for _, file := range listFiles(recipes.Files) {
		names = append(names, strings.TrimSuffix(file, ".yaml"))
	}
	return names
}

// ExtractDemoData writes the demo's embedded sample to the user's cache directory, and
// returns the data directory for the [Demo] recipe.
func ExtractDemoData(ctx context.Context) (string, error) {
	dataDir, err := storage.GetCachePath(Demo)
	if err != nil {
		return "", err
	}
	for _, file := range listFiles(demo.Files) {
		content, _ := demo.Files.ReadFile(file) // an embedded file is always readable
		name := storage.Join(dataDir, file)
		if existing, err := storage.ReadFile(ctx, name); err == nil && bytes.Equal(existing, content) {
			continue
		}
		if err := storage.WriteFile(ctx, name, content); err != nil {
			return "", err
		}
	}
	return dataDir, nil
}

// openRecipe opens the file called name if it exists, and otherwise the built-in recipe
// called name, as either "de" or "recipes/de.yaml".
func openRecipe(ctx context.Context, name string) (io.ReadCloser, error) {
	if info, err := storage.Stat(ctx, name); err != nil || info.IsDir {
		if name == Demo {
			return demo.Files.Open("recipe.yaml")
		}
		for _, file := range listFiles(recipes.Files) {
			if file == name+".yaml" || name == path.Join("recipes", file) {
				return recipes.Files.Open(file)
			}
		}
	}
	return storage.Open(ctx, name)
}

// listFiles returns the paths of all embedded files, in lexical order.
func listFiles(embedded fs.FS) (files []string) {
	_ = fs.WalkDir(embedded, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			files = append(files, name)
		}
		return nil
	})
	return files
}
