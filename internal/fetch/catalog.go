// Package fetch downloads the public corpora and lexicons that catalog.yaml lists into a
// data directory.
package fetch

import (
	"cmp"
	_ "embed" // for the catalog
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
)

// A Collection is one subdirectory of the data directory.
type Collection struct {
	Name, Description, Publisher, Licence string
	// Base is the URL that the files' relative URLs are appended to.
	Base  string
	Files []File
}

// A File is built from one download.
type File struct {
	// Path is relative to the collection's directory. The file is gzipped if it ends in .gz.
	Path string
	Lang string
	// URL defaults to Path without .gz.
	URL string
	// Members is a glob pattern for the members to extract, if URL is an archive.
	Members string
	// Derive is a key of derivations, if the file is converted from the download.
	Derive string
	// SHA256 is the checksum of the file's uncompressed content.
	SHA256 string
	// MemberLines is the published line count of the archive member. It is verified for the
	// files whose checksum is unknown.
	MemberLines int `yaml:"member_lines"`
}

//go:embed catalog.yaml
var catalogYAML []byte

// LoadCatalog returns all collections, with absolute URLs. Callers must not modify them.
var LoadCatalog = sync.OnceValue(func() (collections []Collection) {
	_ = yaml.Load(catalogYAML, &collections) // a test validates the embedded file
	for _, c := range collections {
		for i, f := range c.Files {
			if !strings.Contains(f.URL, "://") {
				c.Files[i].URL = c.Base + cmp.Or(f.URL, strings.TrimSuffix(f.Path, ".gz"))
			}
		}
	}
	return collections
})

// ListLanguages returns the languages that can be fetched separately, as NAME/LANG.
func (c Collection) ListLanguages() []string {
	var langs []string
	for _, f := range c.Files {
		if f.Lang != "" && !slices.Contains(langs, f.Lang) {
			langs = append(langs, f.Lang)
		}
	}
	return langs
}

// ListNames returns every name that [SelectCollections] accepts.
func ListNames() []string {
	var names []string
	for _, c := range LoadCatalog() {
		names = append(names, c.Name)
		for _, lang := range c.ListLanguages() {
			names = append(names, path.Join(c.Name, lang))
		}
	}
	return names
}

// SelectCollections filters the catalog by names such as "valpal" and "up-1.0/de".
func SelectCollections(names []string) ([]Collection, error) {
	for _, name := range names {
		if !slices.Contains(ListNames(), name) {
			return nil, fmt.Errorf("there is no %q to fetch: `rolecast fetch` lists the names", name)
		}
	}
	var selected []Collection
	for _, c := range LoadCatalog() {
		c.Files = slices.DeleteFunc(slices.Clone(c.Files), func(f File) bool {
			return !slices.Contains(names, c.Name) && !slices.Contains(names, path.Join(c.Name, f.Lang))
		})
		if len(c.Files) > 0 {
			selected = append(selected, c)
		}
	}
	return selected, nil
}
