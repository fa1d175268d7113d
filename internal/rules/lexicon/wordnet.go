package lexicon

import (
	"errors"
	"io"
	"strconv"
	"strings"
)

// ReadWordnet adds each verb's synsets from a table of the Open Multilingual Wordnet,
// whose lines read "00001740-v TAB deu:lemma TAB atmen".
func ReadWordnet(r io.Reader, synsets Index) error {
	return forEachRow(r, []string{"synset", "type", "lemma"}, func(cells []string) bool {
		offset, verb := strings.CutSuffix(normalizeLemma(cells[0]), "-v")
		if verb = verb && strings.HasSuffix(normalizeLemma(cells[1]), "lemma"); verb {
			// The Chinese wordnet joins the parts of a word with a plus sign.
			synsets.Add(normalizeLemma(strings.ReplaceAll(cells[2], "+", "")), offset)
		}
		return verb
	})
}

// ReadEnglishWordnet adds each verb's synsets, most frequent first, from the index.verb
// of Princeton WordNet.
func ReadEnglishWordnet(r io.Reader, synsets Index) error {
	return forEachLine(r, func(line string) error {
		if line[0] == ' ' { // licence header
			return nil
		}
		fields := strings.Fields(line)
		var count int
		if len(fields) > 2 {
			count, _ = strconv.Atoi(fields[2])
		}
		if count < 1 || count > len(fields) {
			return errors.New("not a line of WordNet's index.verb")
		}
		for _, offset := range fields[len(fields)-count:] {
			synsets.Add(normalizeLemma(fields[0]), offset)
		}
		return nil
	})
}
