package transforms

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/storage"
)

func init() {
	register.DoFn3x1[context.Context, Task, func(Task), error](&validateTaskFn{})
	register.Emitter1[Task]()
}

// HeartbeatTimeout is the age of the launcher's heartbeat file at which remote workers stop.
const HeartbeatTimeout = 5 * time.Minute

var errHeartbeatExpired = errors.New("the workers stopped because the launcher's heartbeat expired: rerun to resume from the finished shards")

// ValidateTasks takes a PCollection<Task> and returns a PCollection<Task> without the tasks
// whose shards exist, as they may when a failed bundle is retried. It fails the job if the file
// heartbeatPath is missing or stale, because a killed launcher cannot cancel its job.
func ValidateTasks(s beam.Scope, heartbeatPath string, tasks beam.PCollection) beam.PCollection {
	return beam.ParDo(s.Scope("rolecast.ValidateTasks"), &validateTaskFn{HeartbeatPath: heartbeatPath}, tasks)
}

type validateTaskFn struct{ HeartbeatPath string }

func (fn *validateTaskFn) ProcessElement(ctx context.Context, task Task, emit func(Task)) error {
	heartbeat, err := storage.Stat(ctx, fn.HeartbeatPath)
	if errors.Is(err, fs.ErrNotExist) || err == nil && time.Since(heartbeat.Modified) > HeartbeatTimeout {
		err = errHeartbeatExpired
	}
	if err != nil {
		return markWorkerError(err)
	}
	if shard, err := dataset.FindShard(ctx, task.Dir, task.Key); err == nil {
		incrementCounters(ctx, shard.Counts) // the runner discarded the failed bundle's counters
	} else {
		emit(task)
	}
	return nil
}
