package transforms

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/rolecast/rolecast/internal/dataset"
)

func TestValidateTasksEmitsUnfinishedTasksUntilHeartbeatExpires(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	fn := &validateTaskFn{HeartbeatPath: dir + "/heartbeat"}
	_, err := dataset.WriteSentences(ctx, dir, "finished", nil)
	if err := errors.Join(err, os.WriteFile(fn.HeartbeatPath, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	var emitted []string
	processTask := func(key string) error {
		return fn.ProcessElement(ctx, Task{Dir: dir, Key: key}, func(task Task) { emitted = append(emitted, task.Key) })
	}
	if err := errors.Join(processTask("finished"), processTask("new")); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(fn.HeartbeatPath, time.Time{}, time.Now().Add(-HeartbeatTimeout-time.Second)); err != nil {
		t.Fatal(err)
	}
	if err := processTask("late"); !errors.Is(err, errHeartbeatExpired) || !slices.Equal(emitted, []string{"new"}) {
		t.Errorf("after the last heartbeat: %v; emitted %q, expected only the new task", err, emitted)
	}
}
