package corpus

import (
	"errors"
	"slices"
	"strings"
)

// A layout holds the 1-based column numbers of a CoNLL table, with 0 for a missing column.
type layout struct {
	form, lemma, tag, head, relation int
	xpos, features, misc             int
	// flag is the column with a Y for each predicate, and sense the column with its roleset.
	flag, sense int
	// argumentHeads lists a predicate's arguments in its own row, as in "A0:1|A1:5".
	argumentHeads int
	// firstRole is the first of the role columns, of which each predicate has one.
	firstRole int
	// minColumns is the minimum number of columns in a row.
	minColumns int
}

var layouts = map[Format]layout{
	CoNLLU:  {form: 2, lemma: 3, tag: 4, xpos: 5, features: 6, head: 7, relation: 8, misc: 10, sense: 11, firstRole: 12, minColumns: 10},
	UP:      {form: 2, lemma: 3, tag: 4, xpos: 5, features: 6, head: 7, relation: 8, flag: 9, sense: 10, firstRole: 11, minColumns: 10},
	CoNLL09: {form: 2, lemma: 3, tag: 5, head: 9, relation: 11, flag: 13, sense: 14, firstRole: 15, minColumns: 14},
}

const (
	// emptyCell fills a cell that has no value.
	emptyCell = "_"
	// predicateFlag marks a predicate in a layout's flag column.
	predicateFlag = "Y"
	// unknownSense encodes an empty sense, since emptyCell means "no predicate".
	unknownSense = "?"
)

// parseLayout parses the global.columns header of CoNLL-U Plus, with or without a namespace
// such as "UP:".
func parseLayout(header string) (layout, error) {
	names := strings.Fields(strings.ToUpper(header))
	findColumn := func(synonyms ...string) int {
		return 1 + slices.IndexFunc(names, func(name string) bool {
			return slices.Contains(synonyms, name[strings.LastIndexByte(name, ':')+1:])
		})
	}
	l := layout{
		form: findColumn("FORM"), lemma: findColumn("LEMMA"), tag: findColumn("UPOS", "POS"),
		head: findColumn("HEAD"), relation: findColumn("DEPREL"),
		xpos: findColumn("XPOS"), features: findColumn("FEATS"), misc: findColumn("MISC"),
		flag: findColumn("FILLPRED"), sense: findColumn("PRED", "ROLESET"),
		argumentHeads: findColumn("ARGHEADS"), firstRole: findColumn("APRED", "APREDS", "ARGS"),
		minColumns: len(names),
	}
	switch {
	case findColumn("ID") != 1:
		return l, errors.New("global.columns must start with ID")
	case (l.sense > 0) != (l.firstRole > 0 || l.argumentHeads > 0):
		return l, errors.New("roles need a PRED column and either ARGHEADS or APREDS in global.columns")
	case l.firstRole > 0 && l.firstRole != len(names):
		return l, errors.New("APREDS must be last in global.columns, since it stands for a column per predicate")
	case l.firstRole > 0:
		l.minColumns--
	}
	return l, nil
}

// A row holds the cells of one line of a table.
type row []string

// splitRow appends a line's cells to r. Trailing empty cells are ignored, since editors
// strip them. With allowSpaces, a line without tabs is split at white space.
func splitRow(r row, text string, allowSpaces bool) row {
	if allowSpaces && !strings.Contains(text, "\t") && strings.TrimSpace(text) != "" {
		return slices.AppendSeq(r, strings.FieldsSeq(text))
	}
	for cell := range strings.SplitSeq(strings.Trim(text, " \t\n"), "\t") {
		r = append(r, strings.Trim(cell, " "))
	}
	return r
}

// getCell returns the value in a column, or "" if there is none.
func (r row) getCell(column int) string {
	if column == 0 || column > len(r) || r[column-1] == emptyCell {
		return ""
	}
	return r[column-1]
}

func isNumber(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}
