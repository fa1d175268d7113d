package devices

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gomlx/compute/gobackend"

	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
	"github.com/rolecast/rolecast/internal/testenv"
)

func TestUnmarshalText(t *testing.T) {
	var d Device
	if err := d.UnmarshalText([]byte("cuda")); err != nil || d != CUDA {
		t.Errorf("UnmarshalText(cuda) = %v, %v", d, err)
	}
	if err := d.UnmarshalText([]byte("tpu")); err == nil || !strings.Contains(err.Error(), "auto, cpu or cuda") {
		t.Errorf("UnmarshalText(tpu): error = %v, expected the list of devices", err)
	}
}

func TestResolveReportsWhyCUDAIsUnusable(t *testing.T) {
	defer func(original func() error) { probeCUDA = original }(probeCUDA)
	cause := errors.New("no kernel image is available")
	probeCUDA = func() error { return cause }
	var log strings.Builder
	ctx := testenv.CaptureLog(t, &log)
	d, err := Auto.Resolve(ctx)
	if expected := "device: cpu (no usable CUDA GPU: no kernel image is available)\n"; d != CPU || err != nil || log.String() != expected {
		t.Errorf("Auto.Resolve = %v, %v and logged %q, expected cpu and %q", d, err, log.String(), expected)
	}
	if _, err := CUDA.Resolve(ctx); !errors.Is(err, cause) {
		t.Errorf("CUDA.Resolve: error = %v, expected %v", err, cause)
	}
}

func TestCheckDriver(t *testing.T) {
	for _, test := range []struct {
		version, initResult int
		expected            string
	}{
		{13000, 0, "<nil>"},
		{12020, 0, "supports CUDA 12.2, and CUDA 13 needs driver 580"},
		{13000, 100, "found no device"},
	} {
		path := filepath.Join(t.TempDir(), "libcuda.so")
		cc := exec.Command("cc", "-shared", "-fPIC", "-xc", "-o", path, "-")
		cc.Stdin = strings.NewReader(fmt.Sprintf(`
			int cuDriverGetVersion(int *version) { *version = %d; return 0; }
			int cuInit(unsigned flags) { return %d; }`, test.version, test.initResult))
		if out, err := cc.CombinedOutput(); err != nil {
			t.Fatalf("cc: %v: %s", err, out)
		}
		if actual := fmt.Sprint(checkDriver(path)); !strings.Contains(actual, test.expected) {
			t.Errorf("checkDriver(%+v) = %s", test, actual)
		}
	}
	if err := checkDriver("libabsent.so"); fmt.Sprint(err) != "no NVIDIA driver" {
		t.Errorf("checkDriver(libabsent.so) = %v", err)
	}
}

func TestProbesPassOnTheCPU(t *testing.T) {
	if err := errors.Join(probeONNXRuntime(onnxruntime.CPUProvider), probeBackend(gobackend.New)); err != nil {
		t.Error(err)
	}
	if checkProduct(make([]float32, 4)) == nil {
		t.Error("checkProduct accepted an unwritten output")
	}
}

func TestExtractCause(t *testing.T) {
	for message, expected := range map[string]string{
		"cuda_call.cc:154 [with THRW = true; T = void] CUDA failure 36: not supported ; GPU=-1": "CUDA failure 36: not supported",
		"cuBLAS not found\nsearched in /usr/lib":                                                "cuBLAS not found",
	} {
		if actual := extractCause(message); actual != expected {
			t.Errorf("extractCause(%q) = %q, expected %q", message, actual, expected)
		}
	}
}

func TestIsOutOfMemory(t *testing.T) {
	for message, expected := range map[string]bool{
		"BFCArena::AllocateRawInternal Failed to allocate memory for requested buffer of size 100663296": true,
		"cuda cuMemAllocAsync failed: CUDA_ERROR_OUT_OF_MEMORY (2): out of memory":                       true,
		"cuBLAS cublasCreate failed: status 3":                                                           true,
		"cuBLAS cublasGemmEx failed: status 13":                                                          false,
	} {
		if actual := IsOutOfMemory(errors.New(message)); actual != expected {
			t.Errorf("IsOutOfMemory(%q) = %v", message, actual)
		}
	}
}
