// Package testenv locates the checkout, the public corpora and Python for tests.
package testenv

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/rolecast/rolecast/internal/progress"
)

// FindRootDir returns the root directory of the checkout.
func FindRootDir() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// DataDir returns the directory of the public corpora: $ROLECAST_DATA, or else ../shared/data.
func DataDir() string {
	return cmp.Or(os.Getenv("ROLECAST_DATA"), filepath.Join(FindRootDir(), "..", "shared", "data"))
}

// RequireData returns a path in the public corpora. It skips the test if they are absent.
func RequireData(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(DataDir(), name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("needs the public corpora: %v", err)
	}
	return path
}

// CaptureLog writes the default logger's output to w until the test ends, and returns the
// test's context. Tests that call it cannot run in parallel.
func CaptureLog(t testing.TB, w io.Writer) context.Context {
	previous := slog.Default()
	t.Cleanup(func() { slog.SetDefault(previous) })
	slog.SetDefault(slog.New(progress.NewHandler(w)))
	return t.Context()
}

// RequirePython returns an interpreter with the reference libraries, which `make test`
// names in $ROLECAST_PYTHON. It skips the test if there is none.
func RequirePython(t testing.TB) string {
	t.Helper()
	python := os.Getenv("ROLECAST_PYTHON")
	if python == "" {
		t.Skip("needs the Python reference libraries: run `make test`")
	}
	return python
}
