package corpus

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/rolecast/rolecast/srl"
)

// A Pair is a sentence and its translation.
type Pair = [2]srl.Sentence

// ReadPairs streams two aligned inputs, in which raw text has a sentence per line.
// A reject or an empty line on one side rejects the pair. Unequal lengths are an error.
func ReadPairs(first, second Source) iter.Seq2[Pair, error] {
	return iterateRecords(func() (recordReader[Pair], error) {
		var sides [2]recordReader[srl.Sentence]
		for i, src := range []Source{first, second} {
			if src.Params.Format == Text {
				src.Params.Format = Lines
			}
			var err error
			if sides[i], err = openSentenceReader(src, Lines); err != nil {
				return nil, err
			}
		}
		return zipReaders(sides, [2]string{first.Name, second.Name}), nil
	})
}

// zipReaders reads two inputs in lockstep. It skips lines that are blank in both, and blank
// lines after the end of the other input.
func zipReaders(sides [2]recordReader[srl.Sentence], names [2]string) recordReader[Pair] {
	return func() (Pair, error) {
		for {
			var pair Pair
			var errs [2]error
			var ended, hasRecord [2]bool
			rejectedBytes := 0
			for i, next := range sides {
				pair[i], errs[i] = next()
				ended[i] = errors.Is(errs[i], io.EOF)
				if reject := asReject(errs[i]); reject != nil {
					pair[i].Line = reject.Line
					rejectedBytes += reject.textBytes
				} else if errs[i] != nil && !ended[i] {
					return Pair{}, errs[i]
				}
				hasRecord[i] = !ended[i] && (errs[i] != nil || len(pair[i].Words) > 0)
			}
			for i := range sides {
				if hasRecord[i] && ended[1-i] {
					cause := fmt.Sprintf("%s has ended before this sentence; the two files must be equally long", names[1-i])
					return Pair{}, &RecordError{File: names[i], Line: pair[i].Line, Cause: cause}
				}
			}
			switch {
			case ended[0] && ended[1]:
				return Pair{}, io.EOF
			case hasRecord[0] || hasRecord[1]:
				if err := cmp.Or(errs[:]...); err != nil {
					return pair, markRejected(err, rejectedBytes+countWordBytes(pair[:]...))
				}
				return pair, rejectEmptySide(pair, names)
			}
		}
	}
}

func rejectEmptySide(pair Pair, names [2]string) error {
	for i, s := range pair {
		if len(s.Words) == 0 {
			return &RecordError{File: names[i], Line: s.Line, Cause: "one side of the pair is empty", Skippable: true, textBytes: countWordBytes(pair[:]...)}
		}
	}
	return nil
}
