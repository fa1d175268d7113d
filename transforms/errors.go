package transforms

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var workerErrorPattern = regexp.MustCompile(`(?s)⟦(.*?)⟧`)

// markWorkerError encloses err's message in delimiters. A runner passes on only the text of a
// DoFn's error, inside a long message of its own.
func markWorkerError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("⟦%w⟧", err)
}

// ExtractWorkerError returns the first transform error that a runner's message quotes, or nil.
func ExtractWorkerError(message string) error {
	match := workerErrorPattern.FindStringSubmatch(message)
	if match == nil {
		return nil
	}
	firstLine, _, _ := strings.Cut(match[1], "\n")
	return errors.New(firstLine)
}

// SummarizeJobError reduces a failed job's error to one line: the transform's error if there is
// one, and otherwise the runner's last line.
func SummarizeJobError(err error) error {
	message := strings.TrimSpace(err.Error())
	if workerErr := ExtractWorkerError(message); workerErr != nil {
		return workerErr
	}
	return fmt.Errorf("the Beam job failed: %s", strings.TrimSpace(message[strings.LastIndex(message, "\n")+1:]))
}

// newChangedError reports an input whose digest differs from the one in the shard keys.
func newChangedError(path string) error {
	return fmt.Errorf("%s changed while the job was starting: rerun the command", path)
}
