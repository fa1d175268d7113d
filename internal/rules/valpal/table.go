package valpal

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/rolecast/rolecast/internal/corpus"
)

// An Opener opens a file of the database by a name such as "forms.csv". A missing
// file is [fs.ErrNotExist].
type Opener func(name string) (io.ReadCloser, error)

// A table is a CSV file and its required columns.
type table struct {
	name     string
	columns  []string
	optional bool
}

// A row returns a column's value, or "" if the table has no such column.
type row func(column string) string

func (t table) forEachRow(open Opener, visit func(row) error) error {
	file, err := open(t.name)
	if t.optional && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := corpus.ReadText(file, t.name)
	if err != nil {
		return err
	}
	reader := csv.NewReader(bytes.NewReader(text))
	header, err := reader.Read()
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	findColumn := func(column string) int {
		return slices.IndexFunc(header, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), column) })
	}
	for _, column := range t.columns {
		if findColumn(column) < 0 {
			return fmt.Errorf("%s:1: no column %s: the first line must name %s, separated by commas", t.name, column, strings.Join(t.columns, ", "))
		}
	}
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if (err == nil || errors.Is(err, csv.ErrFieldCount)) && strings.TrimSpace(strings.Join(record, "")) == "" {
			continue // spreadsheets save empty rows as commas
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		err = visit(func(column string) string {
			if i := findColumn(column); i >= 0 {
				return norm.NFC.String(strings.TrimSpace(record[i]))
			}
			return ""
		})
		if err != nil {
			line, _ := reader.FieldPos(0)
			return fmt.Errorf("%s:%d: %w", t.name, line, err)
		}
	}
}
