package runner

import (
	"debug/elf"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/harness/init" // registers --worker
	"golang.org/x/mod/semver"
)

// ServeIfWorker runs the Beam worker harness, and never returns, if args are those that a
// runner starts a worker with: flags and no subcommand. Call it first in main.
func ServeIfWorker(args []string) {
	startsWithFlag := len(args) > 0 && strings.HasPrefix(args[0], "-")
	if startsWithFlag && (slices.Contains(args, "--worker=true") || slices.Contains(args, "--worker")) {
		_ = flag.CommandLine.Parse(args) // exits on an error
		beam.Init()
	}
}

// getWorkerBinary returns the path of the workers' executable. By default Beam would build
// one without cgo, which cannot load ONNX Runtime.
func (r Runner) getWorkerBinary() (string, error) {
	switch {
	case !r.IsRemote():
		return os.DevNull, nil // a job server requires one even for loopback workers
	case r.WorkerBinary != "":
		return r.WorkerBinary, nil
	}
	return os.Executable()
}

// imageGlibcVersion is the glibc version of the images in infra/Dockerfile.
const imageGlibcVersion = "2.41"

// validateWorkerBinary returns an error if the workers cannot execute the binary. Runners
// report no error in that case, and the job hangs.
func (r Runner) validateWorkerBinary() error {
	path, err := r.getWorkerBinary()
	if err != nil {
		return err
	}
	binary, err := elf.Open(path)
	if err != nil {
		return fmt.Errorf("--worker_binary %s is not a Linux executable: %w", path, err)
	}
	defer binary.Close()
	if r.Name != Dataflow && r.Server.getEnvironmentType() != dockerEnvironment {
		return nil
	}
	const hint = "launch from the image, or pass its /usr/local/bin/rolecast as --worker_binary"
	if r.Name == Dataflow && binary.Machine != elf.EM_X86_64 {
		return fmt.Errorf("%s is not built for the workers' x86-64: %s", path, hint)
	}
	symbols, _ := binary.ImportedSymbols() // a static binary has none
	for _, symbol := range symbols {
		if version, ok := strings.CutPrefix(symbol.Version, "GLIBC_"); ok && semver.Compare("v"+version, "v"+imageGlibcVersion) > 0 {
			return fmt.Errorf("%s needs glibc %s, and the workers' image has %s: %s", path, version, imageGlibcVersion, hint)
		}
	}
	return nil
}
