package main

import (
	"fmt"
	"strings"
)

// A table is Markdown with a label and then figures in each row.
type table struct {
	strings.Builder
	columnCount int
}

func newTable(label string, columns ...string) *table {
	t := &table{columnCount: len(columns)}
	t.addRow(label, columns...)
	t.WriteString("|---|" + strings.Repeat("--:|", len(columns)) + "\n")
	return t
}

// addRow pads cells with empty ones to the number of columns.
func (t *table) addRow(label string, cells ...string) {
	cells = append(cells, make([]string, t.columnCount-len(cells))...)
	fmt.Fprintf(t, "| %s | %s |\n", label, strings.Join(cells, " | "))
}

// addLanguageRow adds a row with a cell for each language.
func (t *table) addLanguageRow(label string, langs []string, cell func(lang string) string) {
	var cells []string
	for _, lang := range langs {
		cells = append(cells, cell(lang))
	}
	t.addRow(label, cells...)
}

// replaceTable puts a table between a page's marker of that name and the next end marker.
func replaceTable(page, name string, t *table) (string, error) {
	start, end := "<!-- table: "+name+" -->\n", "<!-- end -->"
	before, rest, started := strings.Cut(page, start)
	_, after, ended := strings.Cut(rest, end)
	if !started || !ended {
		return "", fmt.Errorf("no marker for the table %s", name)
	}
	return before + start + "\n" + t.String() + "\n" + end + after, nil
}
