package devices

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ebitengine/purego"
	"github.com/gomlx/compute"
	cudabackend "github.com/gomlx/compute-cuda"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/rolecast/rolecast/internal/encoder/onnxgraph"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
)

// probeCUDA returns nil if both GPU runtimes compute a matrix product correctly: ONNX Runtime
// for the encoder, and GoMLX's CUDA back end for the labeler. Loading them is not enough,
// since an unsupported GPU or a missing cuBLAS fails only at the first kernel.
var probeCUDA = sync.OnceValue(func() error {
	err := checkDriver("libcuda.so.1")
	if err == nil {
		err = probeONNXRuntime(onnxruntime.CUDAProvider)
	}
	if err == nil {
		err = probeBackend(cudabackend.New)
	}
	if err != nil {
		return errors.New(extractCause(err.Error()))
	}
	return nil
})

// causePattern finds the CUDA error among the C++ signatures in ONNX Runtime's messages.
var causePattern = regexp.MustCompile(`CU[A-Z]+ (failure|error) [^;\n]*[^;\s]`)

func extractCause(message string) string {
	firstLine, _, _ := strings.Cut(message, "\n")
	return cmp.Or(causePattern.FindString(message), firstLine)
}

// minCUDAVersion is 1000 × major + 10 × minor, for ONNX Runtime's GPU build.
const minCUDAVersion = 13000

// checkDriver reports the commonest causes of failure, whose later symptoms are obscure.
func checkDriver(library string) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW)
	if err != nil {
		return errors.New("no NVIDIA driver")
	}
	var cuDriverGetVersion func(version *int32) int32
	var cuInit func(flags uint32) int32
	purego.RegisterLibFunc(&cuDriverGetVersion, handle, "cuDriverGetVersion")
	purego.RegisterLibFunc(&cuInit, handle, "cuInit")
	var version int32
	if cuDriverGetVersion(&version); version < minCUDAVersion {
		return fmt.Errorf("the NVIDIA driver supports CUDA %d.%d, and CUDA 13 needs driver 580 or later", version/1000, version%1000/10)
	}
	if code := cuInit(0); code != 0 {
		return fmt.Errorf("the NVIDIA driver found no device: cuInit returned %d", code)
	}
	return nil
}

// probeSquare is the matrix product of the 2 × 2 probeMatrix with itself.
var probeMatrix, probeSquare = []float32{1, 2, 3, 4}, []float32{7, 10, 15, 22}

func probeONNXRuntime(provider onnxruntime.Provider) error {
	var g onnxgraph.Graph
	// Relu is one of the provider's own kernels, which are compiled per GPU architecture.
	x := g.Op("Relu", g.AddInput("x", onnxgraph.Float32))
	g.AddOutput("y", g.Op("MatMul", x, x), onnxgraph.Float32)
	actual := make([]float32, len(probeSquare))
	err := onnxruntime.RunGraph(&g, provider,
		onnxruntime.Tensors{"x": onnxgraph.NewTensor(probeMatrix, 2, 2)}, onnxruntime.Tensors{"y": onnxgraph.NewTensor(actual, 2, 2)})
	if err != nil {
		return err
	}
	return checkProduct(actual)
}

func probeBackend(newBackend func(config string) (compute.Backend, error)) error {
	backend, err := newBackend("")
	if err != nil {
		return err
	}
	defer backend.Finalize()
	square := func(x *graph.Node) *graph.Node { return graph.MatMul(graph.Abs(x), x) }
	product, err := graph.CallOnce(backend, square, tensors.FromFlatDataAndDimensions(probeMatrix, 2, 2))
	if err != nil {
		return err
	}
	defer func() { _ = product.FinalizeAll() }()
	actual, err := tensors.CopyFlatData[float32](product)
	if err != nil {
		return err
	}
	return checkProduct(actual)
}

func checkProduct(actual []float32) error {
	if !slices.Equal(actual, probeSquare) {
		return fmt.Errorf("a test matrix product gave %v, expected %v", actual, probeSquare)
	}
	return nil
}
