package onnxruntime

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func assertErrorContains(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("error = %v, expected one line with %q", err, part)
		}
	}
}

func TestMissingLibrary(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent.so")
	t.Setenv(libraryVariable, path)
	_, err := findLibrary()
	assertErrorContains(t, err, RuntimeVersion, path, "make build")
}

// compileFakeLibrary compiles a library whose version is a C expression.
func compileFakeLibrary(t *testing.T, version string) string {
	path := filepath.Join(t.TempDir(), "fake.so")
	cc := exec.Command("cc", "-shared", "-fPIC", "-xc", "-o", path, "-")
	cc.Stdin = strings.NewReader(`
		#include <stdlib.h>
		static const char *version(void) { return ` + version + `; }
		static void *base[] = {0, version};
		void *OrtGetApiBase(void) { return base; }`)
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("cc: %v: %s", err, out)
	}
	return path
}

func TestOlderLibrary(t *testing.T) {
	assertErrorContains(t, initializeRuntime(compileFakeLibrary(t, `"1.9.0"`)), RuntimeVersion, "1.9.0", "make build")
}

func TestTelemetryIsDisabledBeforeLoading(t *testing.T) {
	t.Setenv(telemetryVariable, "0")
	assertErrorContains(t, initializeRuntime(compileFakeLibrary(t, `getenv("ORT_DISABLE_TELEMETRY")`)), "fake.so is 1:")
}

func TestInvalidLibraryFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "text.so")
	if err := os.WriteFile(path, []byte("text"), 0o600); err != nil {
		t.Fatal(err)
	}
	assertErrorContains(t, initializeRuntime(path), RuntimeVersion, path, "make build")
}
