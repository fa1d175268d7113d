package runner

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow/dataflowlib"

	"github.com/rolecast/rolecast/internal/storage"
)

// DataflowOptions are Beam's Dataflow options. Project, Region and ContainerImage are required.
type DataflowOptions struct {
	dataflowlib.JobOptions
	// Endpoint overrides the Dataflow API's endpoint.
	Endpoint string
}

const (
	// An L4 requires a G2 machine. Its eight cores tokenize and write Parquet.
	defaultGPUMachine = "g2-standard-8"
	// CUDA 13 needs driver 580 or later, and the default one may be older.
	defaultAccelerator = "worker_accelerator=type:nvidia-l4;count:1;install-nvidia-driver:latest"
	// Every N2 has VNNI for the int8 products, and Dataflow's default machines may not.
	defaultCPUMachine = "n2-standard-4"
	// defaultDiskGB fits the GPU image, the driver and the encoder.
	defaultDiskGB = 50
	// defaultMaxWorkers limits the cost; Dataflow's own limit is in the thousands.
	defaultMaxWorkers = 8
)

// portableExperiments are those that Beam's own launcher adds to every Go job.
var portableExperiments = []string{"beam_fn_api", "use_runner_v2", "use_unified_worker", "use_portable_job_submission"}

var isValidJobName = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`).MatchString

func (o DataflowOptions) validate(stagingLocation, jobName string) error {
	var missing []string
	for _, option := range [][2]string{
		{"--project", o.Project}, {"--region", o.Region}, {"--staging_location", stagingLocation}, {"--sdk_container_image", o.ContainerImage},
	} {
		if option[1] == "" {
			missing = append(missing, option[0])
		}
	}
	switch {
	case missing != nil:
		return fmt.Errorf("--runner dataflow needs %s: see docs/deployment.md", strings.Join(missing, ", "))
	case o.TempLocation != "" && !storage.IsRemote(o.TempLocation):
		return fmt.Errorf("--temp_location %s is a local path: use a gs:// directory", o.TempLocation)
	case jobName != "" && !isValidJobName(jobName):
		return fmt.Errorf("--job_name %s is invalid on Dataflow: use lowercase letters, digits and hyphens, and start with a letter", jobName)
	case min(o.NumWorkers, o.MaxNumWorkers, o.DiskSizeGb) < 0:
		return errors.New("--num_workers, --max_num_workers and --disk_size_gb must not be negative")
	case o.MaxNumWorkers > 0 && o.NumWorkers > o.MaxNumWorkers:
		return fmt.Errorf("--num_workers %d exceeds --max_num_workers %d", o.NumWorkers, o.MaxNumWorkers)
	}
	return nil
}

func (o DataflowOptions) hasAccelerator() bool {
	return slices.ContainsFunc(slices.Concat(o.DataflowServiceOptions, o.Experiments), func(option string) bool {
		return strings.HasPrefix(option, "worker_accelerator=")
	})
}

// validateMachine returns an error for workers that would fail to start, or be billed for an idle GPU.
func (o DataflowOptions) validateMachine(device devices.Device) error {
	switch gpu := device == devices.CUDA; {
	case !gpu && o.hasAccelerator():
		return errors.New("--device cpu would leave the worker_accelerator idle: remove one of the two")
	case gpu && o.hasAccelerator() && o.MachineType == "":
		return errors.New("a custom worker_accelerator needs a matching --worker_machine_type")
	case gpu && !o.hasAccelerator() && !strings.HasPrefix(cmp.Or(o.MachineType, defaultGPUMachine), "g2-"):
		return fmt.Errorf("%s does not support the default L4 GPU: choose a g2 machine, pass --device cpu, or set a worker_accelerator in --dataflow_service_options", o.MachineType)
	case gpu && cmp.Or(o.DiskSizeGb, defaultDiskGB) < defaultDiskGB:
		return fmt.Errorf("GPU workers need a --disk_size_gb of %d or more", defaultDiskGB)
	}
	return nil
}

// withDefaults returns the options with the defaults for device filled in.
func (o DataflowOptions) withDefaults(device devices.Device, stagingLocation string) *dataflowlib.JobOptions {
	job, machine := o.JobOptions, defaultCPUMachine
	if device == devices.CUDA && !o.hasAccelerator() {
		machine, job.DataflowServiceOptions = defaultGPUMachine, append(slices.Clip(o.DataflowServiceOptions), defaultAccelerator)
	}
	job.MachineType = cmp.Or(o.MachineType, machine)
	job.DiskSizeGb = cmp.Or(o.DiskSizeGb, defaultDiskGB)
	job.MaxNumWorkers = cmp.Or(o.MaxNumWorkers, max(o.NumWorkers, defaultMaxWorkers))
	job.TempLocation = cmp.Or(o.TempLocation, storage.Join(stagingLocation, "tmp"))
	job.Experiments = slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.Experiments, portableExperiments))))
	return &job
}
