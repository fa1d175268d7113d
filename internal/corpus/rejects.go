package corpus

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/rolecast/rolecast/srl"
)

// DefaultMaxRejects is the default limit on the rejected fraction of a corpus.
const DefaultMaxRejects = 0.05

// ValidateMaxRejects returns an error unless maxRejects is in [0, 1].
func ValidateMaxRejects(maxRejects float64) error {
	if maxRejects >= 0 && maxRejects <= 1 {
		return nil
	}
	return fmt.Errorf("the maximum fraction of rejects must be from 0 to 1, not %v", maxRejects)
}

// A RejectCounter is the reject policy of every command that reads a corpus. Pass each
// record to Add, and call Check after the last input. The zero value is ready to use.
type RejectCounter struct {
	// OnReject receives each reject; its error stops the reading. If nil, rejects are logged.
	OnReject func(*RecordError) error
	// Accepted and Rejected count records.
	Accepted, Rejected int

	acceptedBytes, rejectedBytes int
	firstReject                  *RecordError
}

// Add counts one result of a reader: its error, and its sentence or the two of its pair.
// It reports whether the record is valid, and returns an error if reading must stop.
func (c *RejectCounter) Add(readErr error, sentences ...srl.Sentence) (accepted bool, err error) {
	if readErr == nil {
		c.Accepted++
		c.acceptedBytes += countWordBytes(sentences...)
		return true, nil
	}
	reject := asReject(readErr)
	if reject == nil {
		return false, readErr
	}
	if c.Rejected == 0 {
		c.firstReject = reject
	}
	c.Rejected++
	c.rejectedBytes += reject.textBytes
	if c.OnReject != nil {
		return false, c.OnReject(reject)
	}
	slog.Info("skipped " + reject.Error())
	return false, nil
}

// Check returns an error if the rejected fraction of either the records or their text
// exceeds maxRejects. Counting text catches a few long lines that hold most of a corpus.
func (c *RejectCounter) Check(maxRejects float64) error {
	recordCount, byteCount := c.Accepted+c.Rejected, c.acceptedBytes+c.rejectedBytes
	if float64(c.Rejected) <= maxRejects*float64(recordCount) && float64(c.rejectedBytes) <= maxRejects*float64(byteCount) {
		return nil
	}
	if err := ValidateMaxRejects(maxRejects); err != nil {
		return err
	}
	return fmt.Errorf("%w (%d of %d records were rejected, with %.3g%% of the text, over the limit of %.4g%%: fix them or raise --max-rejects, or max_rejects in a recipe)",
		c.firstReject, c.Rejected, recordCount, 100*float64(c.rejectedBytes)/float64(max(byteCount, 1)), 100*maxRejects)
}

// asReject returns err as a [RecordError] if it is Skippable, and otherwise nil.
func asReject(err error) *RecordError {
	if recordErr, ok := errors.AsType[*RecordError](err); ok && recordErr.Skippable {
		return recordErr
	}
	return nil
}

// markRejected makes a [RecordError] Skippable, and sets the size of the text that is lost
// with it. Other errors are returned unchanged.
func markRejected(err error, textBytes int) error {
	if recordErr, ok := errors.AsType[*RecordError](err); ok {
		recordErr.Skippable, recordErr.textBytes = true, textBytes
	}
	return err
}

// countWordBytes returns the total UTF-8 length of the sentences' words.
func countWordBytes(sentences ...srl.Sentence) (byteCount int) {
	for _, s := range sentences {
		for _, word := range s.Words {
			byteCount += len(word)
		}
	}
	return byteCount
}

// countTextBytes is [countWordBytes] for unsegmented text: it excludes ASCII white space.
func countTextBytes[T string | []byte](text T) (byteCount int) {
	for i := range len(text) {
		if b := text[i]; b != ' ' && (b < '\t' || b > '\r') {
			byteCount++
		}
	}
	return byteCount
}
