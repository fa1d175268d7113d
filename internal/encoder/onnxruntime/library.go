// Package onnxruntime loads ONNX Runtime's shared library, and runs models on its CPU and
// CUDA providers.
package onnxruntime

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/ebitengine/purego"
	ort "github.com/yalue/onnxruntime_go"
	"golang.org/x/mod/semver"
)

// RuntimeVersion is the version of ONNX Runtime that `make` installs, and the minimum.
const RuntimeVersion = "1.32.0"

const (
	libraryVariable   = "ROLECAST_ONNXRUNTIME"
	telemetryVariable = "ORT_DISABLE_TELEMETRY"
	libraryFile       = "libonnxruntime.so." + RuntimeVersion
	libraryHint       = "run `make build` or `make install`, or set " + libraryVariable + " to the library's path"
)

// LoadLibrary loads ONNX Runtime once per process, and returns its path: the value of
// $ROLECAST_ONNXRUNTIME, or else the first match in ../lib/rolecast relative to the
// executable and in the user's cache directory.
func LoadLibrary() (string, error) { return loadOnce() }

var loadOnce = sync.OnceValues(func() (string, error) {
	path, err := findLibrary()
	if err != nil {
		return "", err
	}
	return path, initializeRuntime(path)
})

// DescribeRuntime returns ONNX Runtime's version and path, or the error from loading it.
func DescribeRuntime() string {
	path, err := LoadLibrary()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("ONNX Runtime %s, %s", ort.GetVersion(), path)
}

func findLibrary() (string, error) {
	paths := listSearchPaths()
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("ONNX Runtime %s not found at %s: %s", RuntimeVersion, strings.Join(paths, " or "), libraryHint)
}

func listSearchPaths() (paths []string) {
	if path := os.Getenv(libraryVariable); path != "" {
		return []string{path}
	}
	if executable, err := os.Executable(); err == nil {
		paths = append(paths, filepath.Join(filepath.Dir(executable), "..", "lib", "rolecast", libraryFile))
	}
	if cache, err := os.UserCacheDir(); err == nil {
		// The GPU build includes the CPU provider.
		for _, build := range []string{"onnxruntime-gpu-", "onnxruntime-"} {
			paths = append(paths, filepath.Join(cache, "rolecast", build+RuntimeVersion, libraryFile))
		}
	}
	return paths
}

func initializeRuntime(path string) error {
	// Only this variable prevents all telemetry: DisableTelemetry runs after the first event.
	if err := os.Setenv(telemetryVariable, "1"); err != nil {
		return err
	}
	// onnxruntime_go unloads a library that is too old before its version can be read.
	version, err := readVersion(path)
	if err != nil {
		return fmt.Errorf("need ONNX Runtime %s and cannot load %s (%w): %s", RuntimeVersion, path, err, libraryHint)
	}
	if semver.Compare("v"+version, "v"+RuntimeVersion) < 0 {
		return fmt.Errorf("need ONNX Runtime %s and %s is %s: %s", RuntimeVersion, path, version, libraryHint)
	}
	ort.SetSharedLibraryPath(path)
	// Errors are returned as values, so the library's log would only repeat them.
	if err := ort.InitializeEnvironment(ort.WithLogLevelFatal()); err != nil {
		return fmt.Errorf("start ONNX Runtime %s from %s: %w", version, path, err)
	}
	return ort.DisableTelemetry()
}

func readVersion(path string) (string, error) {
	handle, err := purego.Dlopen(path, purego.RTLD_LAZY)
	if err != nil {
		return "", err
	}
	symbol, err := purego.Dlsym(handle, "OrtGetApiBase")
	if err != nil {
		return "", err
	}
	var getAPIBase func() *struct{ getAPI, getVersionString uintptr }
	purego.RegisterFunc(&getAPIBase, symbol)
	var getVersion func() string
	purego.RegisterFunc(&getVersion, getAPIBase().getVersionString)
	return getVersion(), nil
}
