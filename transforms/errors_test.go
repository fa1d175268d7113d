package transforms

import (
	"errors"
	"fmt"
	"testing"
)

func TestSummarizeJobError(t *testing.T) {
	workerErr := markWorkerError(errors.New("write out: no space left"))
	for expected, err := range map[string]error{
		"write out: no space left":        fmt.Errorf("job-001 failed:\nbundle inst2 stage-1 failed:\n\tcaused by:\n%w\n\tin Plan[1]", workerErr),
		"the Beam job failed: no workers": errors.New("job-001 failed:\n\tcaused by:\n\tno workers"),
	} {
		if actual := SummarizeJobError(err).Error(); actual != expected {
			t.Errorf("SummarizeJobError(%q) = %q, expected %q", err, actual, expected)
		}
	}
}
