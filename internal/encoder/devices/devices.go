// Package devices chooses between the CPU and a CUDA GPU.
package devices

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"runtime"
	"slices"
)

// A Device is where models run.
type Device int

// Auto is CUDA if a test computation succeeds there, and otherwise CPU.
const (
	Auto Device = iota
	CPU
	CUDA
)

var deviceNames = []string{Auto: "auto", CPU: "cpu", CUDA: "cuda"}

func (d Device) String() string { return deviceNames[d] }

// MarshalText implements encoding.TextMarshaler.
func (d Device) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Device) UnmarshalText(text []byte) error {
	index := slices.Index(deviceNames, string(text))
	if index < 0 {
		return fmt.Errorf("unknown device %q: use auto, cpu or cuda", text)
	}
	*d = Device(index)
	return nil
}

// Resolve returns CPU or CUDA. Auto logs its choice, with the reason for falling back to the
// CPU. CUDA returns that reason as an error.
func (d Device) Resolve(ctx context.Context) (Device, error) {
	if d == CPU {
		return CPU, nil
	}
	switch err := probeCUDA(); {
	case d == CUDA && err != nil:
		return CUDA, fmt.Errorf("no usable CUDA GPU (%w): use --device cpu", err)
	case err != nil:
		slog.InfoContext(ctx, fmt.Sprintf("device: cpu (no usable CUDA GPU: %v)", err))
		return CPU, nil
	case d == Auto:
		slog.InfoContext(ctx, "device: cuda")
	}
	return CUDA, nil
}

// Describe lists the usable devices.
func Describe() string {
	gpu := "cuda"
	if err := probeCUDA(); err != nil {
		gpu = fmt.Sprintf("no usable CUDA GPU (%v)", err)
	}
	return fmt.Sprintf("cpu (%d cores), %s", runtime.GOMAXPROCS(0), gpu)
}

// outOfMemoryPattern matches the messages of ONNX Runtime's arena, the CUDA runtime and
// driver, and cuBLAS. Neither binding exports an error type for them.
var outOfMemoryPattern = regexp.MustCompile(`Failed to allocate memory|out of memory|CUDA_ERROR_OUT_OF_MEMORY|CUBLAS_STATUS_ALLOC_FAILED|cuBLAS \S+ failed: status 3\b`)

// IsOutOfMemory reports whether err is a failed allocation, which a smaller batch may avoid.
func IsOutOfMemory(err error) bool { return err != nil && outOfMemoryPattern.MatchString(err.Error()) }
