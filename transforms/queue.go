package transforms

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
)

func init() {
	register.Function3x1(receiveTasksFn)
}

// A TaskQueue supplies tasks to a job in this process while the corpus is still being parsed.
type TaskQueue struct {
	Tasks chan Task
	// RejectCount is as in [CreateTasks]. Set it before closing Tasks.
	RejectCount int
}

type taskQueueKey struct{}

// ReceiveTasks returns a PCollection<Task> of everything that is sent to queue until it is
// closed. Run the job in this process, with the returned context.
func ReceiveTasks(ctx context.Context, s beam.Scope, queue *TaskQueue) (context.Context, beam.PCollection) {
	s = s.Scope("rolecast.ReceiveTasks")
	return context.WithValue(ctx, taskQueueKey{}, queue), beam.ParDo(s, receiveTasksFn, beam.Impulse(s))
}

func receiveTasksFn(ctx context.Context, _ []byte, emit func(Task)) error {
	queue := ctx.Value(taskQueueKey{}).(*TaskQueue)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case task, isOpen := <-queue.Tasks:
			if !isOpen {
				countRejectsFn(ctx, queue.RejectCount)
				return nil
			}
			emit(task)
		}
	}
}
