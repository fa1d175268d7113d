package lexicon

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rolecast/rolecast/internal/corpus"
)

// ReadForms adds each form's lemmas from lines of "lemma TAB form". Such a line can also map a
// romanised lemma to its native spelling. An optional third column has UniMorph features, and
// rows whose features are not a verb's are skipped.
func ReadForms(r io.Reader, lemmas Index) error {
	return forEachRow(r, []string{"lemma", "form"}, func(cells []string) bool {
		verb := len(cells) == 2 || verbFeature.MatchString(cells[2])
		if verb {
			addForm(lemmas, cells[0], cells[1])
		}
		return verb
	})
}

// verbFeature matches V and V.PTCP, but not the VOC of a noun.
var verbFeature = regexp.MustCompile(`(?i)(^|;)V(ERB)?\b`)

// ReadPrincipalParts adds each form's lemmas from a CSV file with a header, in which
// a row is a lemma, its forms, and last its auxiliary.
func ReadPrincipalParts(r io.Reader, lemmas Index) error {
	text, err := corpus.ReadText(r, "")
	if err != nil {
		return err
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		return err
	}
	if len(rows) == 0 || len(rows[0]) < 3 {
		return errors.New("expected a header, then a lemma, its forms and its auxiliary in each row")
	}
	for _, row := range rows[1:] {
		for _, form := range row[:len(row)-1] {
			addForm(lemmas, row[0], form)
		}
	}
	return nil
}

// addForm skips a form that doesn't start with a letter, such as the placeholder "—". It stores
// a separated form, "bot an" of anbieten, as two entries: bot of bieten, and anbot of anbieten.
func addForm(lemmas Index, lemma, form string) {
	lemma, form = normalizeLemma(lemma), normalizeLemma(form)
	if first, _ := utf8.DecodeRuneInString(form); !unicode.IsLetter(first) {
		return
	}
	verb, particle, separated := strings.Cut(form, " ")
	if !separated {
		lemmas.Add(form, lemma)
	} else if base, ok := strings.CutPrefix(lemma, particle); ok {
		lemmas.Add(verb, strings.TrimSpace(base))
		lemmas.Add(particle+verb, lemma)
	}
}
