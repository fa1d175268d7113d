package pipelines

import (
	"context"
	"sync"
	"time"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/progress"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/pipelines/runner/cloudjob"
)

// heartbeatInterval is far below [transforms.HeartbeatTimeout], so that a few writes may fail.
const heartbeatInterval = 15 * time.Second

// startHeartbeat periodically rewrites the file that remote workers check, and adds the shards
// that they have written to meter. The stop function deletes the file.
func startHeartbeat(ctx context.Context, path string, outputs []*output, meter *progress.Meter) (stop func() error, err error) {
	if err := storage.WriteFile(ctx, path, nil); err != nil {
		return nil, err
	}
	counted := map[*plannedShard]bool{}
	updateMeter := func(ctx context.Context) {
		for _, o := range outputs {
			written, _ := dataset.ListWrittenShards(ctx, o.dir) // an error only delays the meter
			for _, shard := range o.shards {
				if !shard.reused && !counted[shard] && written[shard.Key] {
					counted[shard] = true
					meter.Add(int64(shard.Words))
				}
			}
		}
	}
	loopCtx, cancelLoop := context.WithCancel(ctx)
	var loop sync.WaitGroup
	loop.Go(func() {
		for ticks := time.Tick(heartbeatInterval); ; {
			select {
			case <-loopCtx.Done():
				return
			case <-ticks:
				_ = storage.WriteFile(loopCtx, path, nil) // retried at the next tick
				updateMeter(loopCtx)
			}
		}
	})
	return func() error {
		cancelLoop()
		loop.Wait()
		detachedCtx, cancel := cloudjob.DetachContext(ctx)
		defer cancel()
		_ = storage.Remove(detachedCtx, path) // if this fails, the heartbeat expires
		updateMeter(ctx)
		return nil
	}, nil
}
