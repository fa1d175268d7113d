package network

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"sync"

	"github.com/gomlx/compute"
	cudabackend "github.com/gomlx/compute-cuda"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/gobackend"
	"golang.org/x/sys/cpu"

	"github.com/rolecast/rolecast/internal/encoder/devices"
)

// A Backend is a GoMLX backend with the matrix multiplication dtypes that are fastest on it.
type Backend struct {
	compute.Backend
	TrainingDType, InferenceDType dtypes.DType
	// GPU selects a few large batches instead of one cache-sized batch per core.
	GPU bool
}

// OpenBackend creates the backend for device. On a CPU, the cores are divided among the concurrency
// graphs that run at the same time. The caller must call Finalize.
//
// The CPU backend is GoMLX's pure-Go one: ONNX Runtime has no bfloat16 matrix multiplication,
// and takes seconds to compile each unrolled LSTM.
func OpenBackend(ctx context.Context, device devices.Device, concurrency int) (Backend, error) {
	device, err := device.Resolve(ctx)
	if err != nil {
		return Backend{}, err
	}
	if device == devices.CUDA {
		backend, err := cudabackend.New("")
		return Backend{backend, dtypes.BFloat16, dtypes.Float16, true}, err
	}
	trainingDType := dtypes.Float32
	if !hasSIMD {
		logMissingSIMD()
	} else if cpu.X86.HasAVX512BF16 {
		trainingDType = dtypes.BFloat16
	}
	threadCount := max(runtime.GOMAXPROCS(0)/concurrency, 1)
	// The activation arena unmaps its memory between the graphs of a step, and leaks in attention's gradient.
	backend, err := gobackend.New(fmt.Sprintf("ops_sequential,creation_order,no_probe,intra_call_parallelism=%d,activation_arena=false", threadCount))
	return Backend{backend, trainingDType, dtypes.Int8, false}, err
}

var logMissingSIMD = sync.OnceFunc(func() {
	slog.Info("this binary was built without GOEXPERIMENT=simd, so the labeler is many times slower: use `make build`")
})
