package main

import (
	"encoding/json"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rolecast/rolecast/pipelines/runner"
)

// addRunnerFlags adds the flags that configure the runner, under Beam's own flag names.
// The command should call [runner.Runner.Check] before it does anything else.
func addRunnerFlags(cmd *cobra.Command, r *runner.Runner) {
	flags, dataflow := cmd.Flags(), &r.Dataflow
	flags.TextVar(&r.Name, "runner", runner.Prism, "Beam `runner`: prism, direct, dataflow or flink; docs/deployment.md has more flags for the last two")
	flags.StringVar(&r.StagingLocation, "staging_location", "", "gs:// `directory` for the files that remote workers need")
	flags.StringVar(&dataflow.Project, "project", "", "Dataflow's `project`")
	flags.StringVar(&dataflow.Region, "region", "", "Dataflow's `region`")
	flags.StringVar(&dataflow.ContainerImage, "sdk_container_image", "", "`image` of Dataflow's workers, from infra/Dockerfile")
	flags.StringVar(&r.Server.Endpoint, "endpoint", "", "`host:port` of Flink's job server, or of a standalone Prism")

	// These are hidden from --help, where they would outnumber the command's own flags.
	hiddenFlags := pflag.NewFlagSet("", pflag.ContinueOnError)
	hiddenFlags.StringVar(&r.JobName, "job_name", "", "")
	hiddenFlags.StringVar(&r.WorkerBinary, "worker_binary", "", "")
	hiddenFlags.StringVar(&r.Server.EnvironmentType, "environment_type", "", "")
	hiddenFlags.StringVar(&r.Server.EnvironmentConfig, "environment_config", "", "")
	hiddenFlags.IntVar(&r.Server.Parallelism, "parallelism", 0, "")
	hiddenFlags.StringVar(&dataflow.ServiceAccountEmail, "service_account_email", "", "")
	hiddenFlags.StringVar(&dataflow.TempLocation, "temp_location", "", "")
	hiddenFlags.StringVar(&dataflow.MachineType, "worker_machine_type", "", "")
	hiddenFlags.StringVar(&dataflow.MachineType, "machine_type", "", "")
	hiddenFlags.Int64Var(&dataflow.NumWorkers, "num_workers", 0, "")
	hiddenFlags.Int64Var(&dataflow.MaxNumWorkers, "max_num_workers", 0, "")
	hiddenFlags.Int64Var(&dataflow.DiskSizeGb, "disk_size_gb", 0, "")
	hiddenFlags.StringVar(&dataflow.DiskType, "disk_type", "", "")
	hiddenFlags.StringVar(&dataflow.WorkerZone, "worker_zone", "", "")
	hiddenFlags.StringVar(&dataflow.Network, "network", "", "")
	hiddenFlags.StringVar(&dataflow.Subnetwork, "subnetwork", "", "")
	hiddenFlags.BoolVar(&dataflow.NoUsePublicIPs, "no_use_public_ips", false, "")
	hiddenFlags.StringVar(&dataflow.KmsKey, "dataflow_kms_key", "", "")
	hiddenFlags.StringSliceVar(&dataflow.DataflowServiceOptions, "dataflow_service_options", nil, "")
	hiddenFlags.StringSliceVar(&dataflow.Experiments, "experiments", nil, "")
	hiddenFlags.Func("labels", "", func(text string) error { return json.Unmarshal([]byte(text), &dataflow.Labels) })
	hiddenFlags.StringVar(&dataflow.Endpoint, "dataflow_endpoint", "", "")
	hiddenFlags.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	flags.AddFlagSet(hiddenFlags)
}
