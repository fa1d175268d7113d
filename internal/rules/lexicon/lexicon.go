// Package lexicon reads the public lexicons that link a language's verbs to English ones, and
// counts the argument structures of English verbs.
//
// Readers take text or uncompressed tar streams. Lemmas are lower-cased, with spaces between
// their words. Errors have the line number but not the file name.
package lexicon

import (
	"archive/tar"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/rolecast/rolecast/internal/corpus"
)

// An Index maps each key to distinct values, in insertion order.
type Index map[string][]string

// Add appends value to key's list, unless either is empty or the list already has it.
func (x Index) Add(key, value string) {
	if key != "" && value != "" && !slices.Contains(x[key], value) {
		x[key] = append(x[key], value)
	}
}

func normalizeLemma(lemma string) string {
	return norm.NFC.String(strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(lemma, "_", " ")), " ")))
}

// forEachLine visits the lines that are neither blank nor comments.
func forEachLine(r io.Reader, visit func(line string) error) error {
	return corpus.ForEachLine(r, "", func(line string) error {
		if line[0] == '#' {
			return nil
		}
		return visit(line)
	})
}

// conllColumns is the minimum column count of a CoNLL corpus.
const conllColumns = 10

// forEachRow visits the tab-separated lines, which must have at least the named columns. It
// returns an error if the table has rows and visit returns false for all of them.
func forEachRow(r io.Reader, columns []string, visit func(cells []string) (isVerb bool)) error {
	expected := strings.Join(columns, ", ") + ", separated by tabs"
	var rowCount, verbCount int
	err := forEachLine(r, func(line string) error {
		cells := strings.Split(strings.TrimRight(line, " \t"), "\t")
		if strings.Count(line, "\t")+1 < len(columns) {
			return fmt.Errorf("expected %s", expected)
		}
		if len(cells) >= conllColumns && cells[0] == "1" && slices.Contains(cells, "_") {
			return fmt.Errorf("the line is from a CoNLL corpus: expected %s", expected)
		}
		for i, cell := range cells {
			cells[i] = strings.Trim(cell, ` "`) // spreadsheets quote cells
		}
		if rowCount++; len(cells) >= len(columns) && visit(cells) {
			verbCount++
		}
		return nil
	})
	if err == nil && rowCount > 0 && verbCount == 0 {
		return fmt.Errorf("the table has no verb row: expected %s", expected)
	}
	return err
}

// forEachXML decodes and visits every XML file in a tar archive.
func forEachXML[T any](r io.Reader, visit func(*T)) error {
	archive := tar.NewReader(r)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if path.Ext(header.Name) != ".xml" {
			continue
		}
		var document T
		if err := xml.NewDecoder(archive).Decode(&document); err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
		visit(&document)
	}
}
