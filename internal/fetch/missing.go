package fetch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/storage"
)

// ListGzipVariants returns name, and then name with the suffix .gz added or removed.
func ListGzipVariants(name string) []string {
	if plain, ok := strings.CutSuffix(name, ".gz"); ok {
		return []string{name, plain}
	}
	return []string{name, name + ".gz"}
}

// findExisting returns the gzip variant of name that exists, or "".
func findExisting(ctx context.Context, name string) (string, error) {
	for _, variant := range ListGzipVariants(name) {
		if exists, err := storage.Exists(ctx, variant); exists || err != nil {
			return variant, err
		}
	}
	return "", nil
}

// ListMissing returns the names to fetch so that dataDir has the catalog files that match
// patterns, which are paths, globs or directories relative to it.
func ListMissing(ctx context.Context, dataDir string, patterns []string) []string {
	var names []string
	for _, c := range LoadCatalog() {
		for _, f := range c.Files {
			name, fetchName := path.Join(c.Name, f.Path), path.Join(c.Name, f.Lang)
			if slices.Contains(names, fetchName) || !slices.ContainsFunc(patterns, func(pattern string) bool { return matchesPattern(pattern, name) }) {
				continue
			}
			if found, _ := findExisting(ctx, storage.Join(dataDir, name)); found == "" {
				names = append(names, fetchName)
			}
		}
	}
	return names
}

func matchesPattern(pattern, name string) bool {
	pattern = path.Clean(pattern)
	matches, _ := path.Match(pattern, name)
	return matches || strings.HasPrefix(name, pattern+"/")
}

// AddFetchHint appends to an [fs.ErrNotExist] error the command that downloads the files that
// [ListMissing] reports, if there are any.
func AddFetchHint(ctx context.Context, err error, dataDir string, patterns []string) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	names := ListMissing(ctx, dataDir, patterns)
	if names == nil {
		return err
	}
	return fmt.Errorf("%w; to get the public data, run: rolecast fetch %s --data %s", err, strings.Join(names, " "), quoteForShell(dataDir))
}

var shellSafeWord = regexp.MustCompile(`^[\w./:+@-]+$`)

// quoteForShell quotes word if it has characters that a shell interprets.
func quoteForShell(word string) string {
	if shellSafeWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
