package corpus

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// tableLinePattern matches lines that occur only in CoNLL files: their comments, and rows that
// start with a word ID. Rows with another separator than tabs match too, so that the table
// reader refuses them instead of the text reader accepting them as prose.
var tableLinePattern = regexp.MustCompile(`^\s*(?:# *(?:global\.columns|sent_id)\b|\d+(?:\.0)?(?:\t[^\t]*){5}|\d+(?: +\S+){7} +\d+ +[\d_-]+(?: +\S+){2} +[Y_-] |"?\d+"?[\s,;|].*[\s,;|]"?_"?[\s,;|]+(?:.*[\s,;|])?"?_)`)

// detectFormat detects the format from the head of the input. It returns rawFormat for raw text.
func detectFormat(in *lineScanner, rawFormat Format) (Format, error) {
	if strings.Contains(in.head, "●") && predicateLinePattern.MatchString(in.head) {
		return Pretty, nil
	}
	if isJSON(in.head) {
		return JSONL, nil
	}
	var lineCount, tabLineCount int
	for text := range strings.Lines(in.head) {
		switch trimmed := strings.TrimSpace(text); {
		case trimmed == "":
			continue
		case isJSON(trimmed) && strings.Contains(trimmed, `"words"`):
			return JSONL, nil // the JSON reader then refuses the preceding lines
		case tableLinePattern.MatchString(text):
			return detectLayout(in.head), nil
		case strings.Contains(trimmed, "\t"):
			tabLineCount++
		}
		lineCount++
	}
	if tabLineCount > 1 && 2*tabLineCount > lineCount {
		return "", in.errorf(1, "the file has tab-separated columns but is not CoNLL; read it as sentence pairs, or name its input format")
	}
	if isTokenised(in.head) {
		return Tokens, nil
	}
	return rawFormat, nil
}

var jsonStartPattern = regexp.MustCompile(`^\s*(?:\[\s*)?\{\s*(?:"|$)`)

func isJSON(text string) bool { return jsonStartPattern.MatchString(text) }

// detectLayout distinguishes the CoNLL layouts by the column that flags predicates.
func detectLayout(head string) Format {
	up, conll09 := layouts[UP], layouts[CoNLL09]
	var rowCount, blankRowCount int
	for text := range strings.Lines(head) {
		r := splitRow(nil, text, true)
		if !isNumber(r[0]) {
			continue
		}
		switch {
		case r.getCell(up.flag) == predicateFlag:
			return UP
		case r.getCell(conll09.flag) == predicateFlag, len(r) >= conll09.minColumns && isNumber(r.getCell(conll09.head)):
			return CoNLL09
		case len(r) == conll09.minColumns && r.getCell(layouts[CoNLLU].sense) == "":
			blankRowCount++
		}
		rowCount++
	}
	if rowCount > 0 && blankRowCount == rowCount {
		return CoNLL09 // without predicates or trees
	}
	return CoNLLU
}

// isTokenised reports whether commas and final periods are mostly preceded by a space.
func isTokenised(head string) bool {
	var separateCount, attachedCount int
	for text := range strings.Lines(head) {
		text = strings.TrimSpace(text)
		for i, r := range text {
			marks := ",，،"
			if i+utf8.RuneLen(r) == len(text) {
				marks = ".。"
			}
			if !strings.ContainsRune(marks, r) {
				continue
			}
			switch before, _ := utf8.DecodeLastRuneInString(text[:i]); {
			case before == ' ':
				separateCount++
			case unicode.IsLetter(before) || unicode.IsMark(before):
				attachedCount++
			}
		}
	}
	return separateCount > 10*attachedCount
}
