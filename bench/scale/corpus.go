package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
)

// A sentenceRange is part of an unbounded synthetic corpus, whose sentences are a function of their index.
type sentenceRange struct{ first, count int }

// Most sentences are three nouns, which are fast to process and expose any per-sentence memory
// cost. The others are long enough to fill the trainer's batches of frames.
const (
	shortFormat  = `{"words":[%q,%q,%q],"frames":[]}` + "\n"
	longFormat   = `{"words":[%q,"aa",%q,%q%s],"frames":[{"predicate":1,"sense":"do.01","arguments":[{"word":0,"role":"ARG0"},{"word":2,"role":"ARG1"}]}]}` + "\n"
	longInterval = 32
)

var padding = strings.Repeat(`,"ab"`, 14)

// As in Europarl, about 2% of the sentences are duplicates. All others are distinct.
const (
	duplicateInterval = 51
	duplicateCount    = 100
)

// A noun is two letters, which is one subword of the tiny encoder. None starts with a.
const nounCount = 25 * 26

func formatNoun(n int) string { return fmt.Sprintf("%c%c", 'b'+n%nounCount/26, 'a'+n%26) }

// writeCorpus writes one labelled file.
func writeCorpus(name string, ranges ...sentenceRange) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	for _, s := range ranges {
		for n := s.first; n < s.first+s.count; n++ {
			number := n
			if n%duplicateInterval == 0 {
				number = n / duplicateInterval % duplicateCount
			}
			// Multiplying by a prime permutes the numbers, so distinct ones stay distinct.
			code := number * 15485863 % (nounCount * nounCount * nounCount)
			a, b, c := formatNoun(code), formatNoun(code/nounCount), formatNoun(code/nounCount/nounCount)
			if number%longInterval == 0 {
				fmt.Fprintf(w, longFormat, a, b, c, padding)
			} else {
				fmt.Fprintf(w, shortFormat, a, b, c)
			}
		}
	}
	return errors.Join(w.Flush(), file.Close())
}
