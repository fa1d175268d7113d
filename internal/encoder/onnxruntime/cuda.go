package onnxruntime

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	ort "github.com/yalue/onnxruntime_go"
)

const cudaProviderFile = "libonnxruntime_providers_cuda.so"

// cudaLibraries are the CUDA provider's dependencies, each after those that it links to.
var cudaLibraries = []string{"libcudart.so.13", "libcublasLt.so.13", "libcublas.so.13", "libcurand.so.10"}

// Functions of the CUDA runtime, which return a cudaError_t. loadCUDALibraries sets them.
var (
	cudaMallocHost func(pointer **byte, size uintptr) int32
	cudaFreeHost   func(pointer *byte) int32
)

// loadCUDALibraries prefers the copies that `make install-gpu` puts beside ONNX Runtime to
// the system's. The dynamic linker then resolves the provider's dependencies, and the
// cuBLAS of GoMLX's CUDA back end, to the loaded copies.
var loadCUDALibraries = sync.OnceValue(func() error {
	const hint = "run `make install-gpu`"
	runtimePath, err := LoadLibrary()
	if err != nil {
		return err
	}
	dir := filepath.Dir(runtimePath)
	if _, err := os.Stat(filepath.Join(dir, cudaProviderFile)); err != nil {
		return fmt.Errorf("%s is ONNX Runtime's CPU build: %s", runtimePath, hint)
	}
	for _, name := range cudaLibraries {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			name = filepath.Join(dir, name)
		}
		if _, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL); err != nil {
			return fmt.Errorf("%w: %s", err, hint)
		}
	}
	purego.RegisterLibFunc(&cudaMallocHost, purego.RTLD_DEFAULT, "cudaMallocHost")
	purego.RegisterLibFunc(&cudaFreeHost, purego.RTLD_DEFAULT, "cudaFreeHost")
	return nil
})

func appendCUDAProvider(options *ort.SessionOptions) error {
	if err := loadCUDALibraries(); err != nil {
		return err
	}
	cudaOptions, err := ort.NewCUDAProviderOptions()
	if err != nil {
		return err
	}
	defer func() { _ = cudaOptions.Destroy() }()
	// TF32 would give fp32 products the mantissa of fp16.
	if err := cudaOptions.Update(map[string]string{"use_tf32": "0"}); err != nil {
		return err
	}
	return options.AppendExecutionProviderCUDA(cudaOptions)
}

// A pinnedPool reuses page-locked host buffers. The GPU writes to those by DMA while other
// streams compute, whereas a copy to pageable memory is staged by the driver.
type pinnedPool struct {
	mu   sync.Mutex
	idle [][]byte
}

// acquire returns a buffer of size bytes, for the caller to release.
func (p *pinnedPool) acquire(size int) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		buffer := p.idle[last]
		if p.idle = p.idle[:last]; cap(buffer) >= size {
			return buffer[:size], nil
		}
		cudaFreeHost(unsafe.SliceData(buffer))
	}
	// Allocating and freeing are slow, so leave room for larger batches.
	capacity := 2 * size
	var pointer *byte
	if code := cudaMallocHost(&pointer, uintptr(capacity)); code != 0 {
		return nil, fmt.Errorf("cudaMallocHost(%d bytes) failed with error %d", capacity, code)
	}
	return unsafe.Slice(pointer, capacity)[:size], nil
}

func (p *pinnedPool) release(buffer []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, buffer)
}

func (p *pinnedPool) freeAll() {
	for _, buffer := range p.idle {
		cudaFreeHost(unsafe.SliceData(buffer))
	}
	p.idle = nil
}
