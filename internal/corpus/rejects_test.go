package corpus

import (
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/testenv"
)

func TestRejectLimitCountsRecordsAndText(t *testing.T) {
	shortLines := strings.Repeat("Mia ran\n", 100) // 600 bytes of words
	for _, test := range []struct{ name, text, expected string }{
		{"no input", "", ""},
		{"within the limit", shortLines + "caf\xe9\n", ""},
		{"many short rejects", shortLines + strings.Repeat("\xe9\n", 6), "6 of 106 records"},
		{"too many words", shortLines + strings.Repeat("abc ", 1800), "1 of 101 records were rejected, with 90% of the text"},
		{"long invalid line", shortLines + strings.Repeat("\xe9 ", 600), "1 of 101 records were rejected, with 50% of the text"},
		// The tail of the line counts, although it is never buffered.
		{"line over the limit", strings.Repeat(strings.Repeat("a", MaxLineBytes)+"\n", 3) + strings.Repeat("a", 3*MaxLineBytes), "with 50% of the text"},
	} {
		for _, format := range []Format{Text, Lines, Tokens} {
			counter := RejectCounter{OnReject: func(*RecordError) error { return nil }}
			for sentence, err := range Read(strings.NewReader(test.text), "in", Params{Format: format}) {
				if _, err := counter.Add(err, sentence); err != nil {
					t.Fatal(err)
				}
			}
			err := counter.Check(DefaultMaxRejects)
			if (err == nil) != (test.expected == "") || err != nil && !strings.Contains(err.Error(), test.expected) {
				t.Errorf("%s as %s: Check = %v, expected %q", test.name, format, err, test.expected)
			}
			if err := counter.Check(1); err != nil {
				t.Errorf("%s as %s: Check(1) = %v", test.name, format, err)
			}
		}
	}
}

func TestRejectedPairCountsBothSides(t *testing.T) {
	testenv.CaptureLog(t, io.Discard)
	longLine := strings.Repeat("a ", MaxSentenceWords+1)
	var files, columns RejectCounter
	for pair, err := range ReadPairs(newSource("en", "ab\n\n\xe9\nabc\n"), newSource("de", "cd\nabcd\nxy\n"+longLine)) {
		_, _ = files.Add(err, pair[:]...)
	}
	for pair, err := range ReadPairFile(strings.NewReader("ab\tcd\n\tabcd\n\xe9\txy\nabc\t"+longLine), "in", [2]Params{{Lang: "en"}, {Lang: "de"}}) {
		_, _ = columns.Add(err, pair[:]...)
	}
	for _, counter := range []RejectCounter{files, columns} {
		if counter.Accepted != 1 || counter.acceptedBytes != 4 || counter.Rejected != 3 || counter.rejectedBytes != 4+3+3+1001 {
			t.Errorf("counter = %+v, expected 1 pair of 4 bytes accepted and 3 of 1011 bytes rejected", counter)
		}
	}
}

func TestRejectCounterLogsRejectsAndReturnsOtherErrors(t *testing.T) {
	var log strings.Builder
	testenv.CaptureLog(t, &log)
	var counter RejectCounter
	if accepted, err := counter.Add(&RecordError{File: "in", Line: 2, Cause: "invalid", Skippable: true}); accepted || err != nil || !strings.Contains(log.String(), "skipped in:2: invalid") {
		t.Errorf("Add(reject) = %v, %v and logged %q", accepted, err, log.String())
	}
	fatal := &RecordError{File: "in", Line: 3}
	if accepted, err := counter.Add(fatal); accepted || !errors.Is(err, fatal) {
		t.Errorf("Add(%v) = %v, %v", fatal, accepted, err)
	}
	if err := counter.Check(math.NaN()); err == nil || !strings.Contains(err.Error(), "from 0 to 1") {
		t.Errorf("Check(NaN) = %v", err)
	}
}
