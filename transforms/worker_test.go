package transforms

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder/devices"
)

// A fakeModel is both shardParams and its shardWriter. Writing a shard takes a second.
type fakeModel struct {
	openCount, closeCount, shardCount atomic.Int32
	openErr                           error
}

func (m *fakeModel) openWriter(context.Context) (shardWriter, error) {
	m.openCount.Add(1)
	return m, m.openErr
}

func (m *fakeModel) writeShard(context.Context, Task) (dataset.Shard, error) {
	if time.Sleep(time.Second); m.closeCount.Load() == 0 {
		m.shardCount.Add(1)
	}
	return dataset.Shard{}, nil
}

func (m *fakeModel) Close() error {
	m.closeCount.Add(1)
	return nil
}

func (m *fakeModel) assertCounts(t *testing.T, expected [3]int32) {
	t.Helper()
	if actual := [3]int32{m.openCount.Load(), m.shardCount.Load(), m.closeCount.Load()}; actual != expected {
		t.Errorf("[opens, shards before closing, closes] = %v, expected %v", actual, expected)
	}
}

// Prism leaves bundles running when another one fails, and closing a native model while one of
// them uses it would crash the process.
func TestStopWaitsForRunningTasksBeforeClosingModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := WithLocalWorker(t.Context(), devices.CPU, func(dataset.Shard) {})
		model := new(fakeModel)
		processTask := func() error {
			_, err := (&writeShardFn[*fakeModel]{Params: model, LauncherVersion: codeVersion}).ProcessElement(ctx, Task{})
			return err
		}
		if err := errors.Join(processTask(), processTask(), stop()); err != nil {
			t.Fatal(err)
		}
		if err := processTask(); !errors.Is(err, context.Canceled) {
			t.Errorf("ProcessElement after stop = %v, expected context.Canceled", err)
		}
		model.assertCounts(t, [3]int32{1, 2, 1})
	})
}

func TestWorkerOfAnotherVersionWritesNoShard(t *testing.T) {
	model := new(fakeModel)
	fn := &writeShardFn[*fakeModel]{Params: model, LauncherVersion: "format 0"}
	if _, err := fn.ProcessElement(t.Context(), Task{}); err == nil || !strings.Contains(err.Error(), "--worker_binary") {
		t.Errorf("ProcessElement = %v, expected a version mismatch", err)
	}
	if err := fn.FinishBundle(t.Context()); err != nil {
		t.Error(err)
	}
	model.assertCounts(t, [3]int32{0, 0, 0})
}

func TestLoadErrorFailsBundleAndIsNotCached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := WithLocalWorker(t.Context(), devices.CPU, func(dataset.Shard) {})
		model := new(fakeModel)
		fn := &writeShardFn[*fakeModel]{Params: model, LauncherVersion: codeVersion}
		for _, model.openErr = range []error{errors.New("storage is unavailable"), nil} {
			_, err := fn.ProcessElement(ctx, Task{})
			if err = errors.Join(err, fn.FinishBundle(ctx)); !errors.Is(err, model.openErr) {
				t.Errorf("bundle error = %v, expected %v", err, model.openErr)
			}
		}
		if err := stop(); err != nil {
			t.Fatal(err)
		}
		model.assertCounts(t, [3]int32{2, 1, 1})
	})
}
