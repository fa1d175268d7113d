// Package runner configures Beam runners, stages files for remote workers, and runs jobs
// on Prism, the direct runner, Flink and Dataflow.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"

	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/storage"
)

// A Name identifies a Beam runner. It marshals as text, so it can be a flag.
type Name string

// Direct runs in this process, and so does Prism unless it has an endpoint.
const (
	Prism    Name = "prism"
	Direct   Name = "direct"
	Dataflow Name = "dataflow"
	Flink    Name = "flink"
)

// MarshalText implements [encoding.TextMarshaler].
func (n Name) MarshalText() ([]byte, error) { return []byte(cmp.Or(n, Prism)), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *Name) UnmarshalText(text []byte) error {
	if *n = Name(text); !slices.Contains([]Name{Prism, Direct, Dataflow, Flink}, *n) {
		return fmt.Errorf("unknown runner %q: choose prism, direct, dataflow or flink", text)
	}
	return nil
}

// A Runner specifies where Beam jobs run. The zero value is Prism in this process.
type Runner struct {
	Name Name
	// JobName defaults to a unique name for each job.
	JobName string
	// StagingLocation is a gs:// directory for the files that remote workers need: the
	// binary, encoder, model and rules.
	StagingLocation string
	// WorkerBinary defaults to the running executable.
	WorkerBinary string

	Dataflow DataflowOptions
	// Server configures Flink, or a standalone Prism.
	Server JobServer
}

// IsRemote reports whether the workers are other processes, which share no disk or device
// with this one.
func (r Runner) IsRemote() bool {
	return r.Name == Dataflow || r.Server.Endpoint != "" && r.Server.getEnvironmentType() != loopbackEnvironment
}

// Validate returns an error for missing or conflicting options, or if the workers cannot
// access one of dirs. It makes no network request.
func (r Runner) Validate(dirs ...string) error {
	var err error
	switch hasServer := r.Server != (JobServer{}); {
	case r.Name != Dataflow && !reflect.ValueOf(r.Dataflow).IsZero():
		err = errors.New("--project, --region and Dataflow's other flags need --runner dataflow")
	case hasServer && (r.Name == Dataflow || r.Name == Direct):
		err = errors.New("--endpoint, --environment_type, --environment_config and --parallelism need --runner flink or prism")
	case r.Name == Dataflow:
		err = r.Dataflow.validate(r.StagingLocation, r.JobName)
	case r.Name == Flink || hasServer:
		err = r.Server.validate()
	case r.StagingLocation != "" || r.WorkerBinary != "":
		err = errors.New("--staging_location and --worker_binary are for remote workers: add --runner dataflow or flink")
	}
	if err != nil || !r.IsRemote() {
		return err
	}
	if !storage.IsRemote(r.StagingLocation) {
		return errors.New("remote workers read the encoder, model and rules from Cloud Storage: pass --staging_location gs://BUCKET/DIR")
	}
	for _, dir := range dirs {
		if !storage.IsRemote(dir) {
			return fmt.Errorf("%s is a local path, which %s workers cannot access: use a gs:// directory", dir, cmp.Or(r.Name, Prism))
		}
	}
	return r.validateWorkerBinary()
}

// ResolveDevice returns the workers' device: CPU or CUDA. For remote workers, Auto means CUDA on
// Dataflow, where the job requests a GPU, and CPU on a cluster, which may have none.
func (r Runner) ResolveDevice(ctx context.Context, requested devices.Device) (devices.Device, error) {
	if !r.IsRemote() {
		return requested.Resolve(ctx)
	}
	if r.Name != Dataflow {
		if requested == devices.Auto {
			slog.InfoContext(ctx, "device: cpu on the workers (if each has a GPU, pass --device cuda)")
		}
		return cmp.Or(requested, devices.CPU), nil
	}
	if requested == devices.Auto {
		slog.InfoContext(ctx, "device: cuda on the workers (for workers without a GPU, pass --device cpu)")
	}
	device := cmp.Or(requested, devices.CUDA)
	return device, r.Dataflow.validateMachine(device)
}
