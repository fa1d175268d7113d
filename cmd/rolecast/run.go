package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/workflow"
	"github.com/rolecast/rolecast/pipelines/runner/cloudjob"
)

func init() { commands = append(commands, newRunCommand) }

func newRunCommand() *cobra.Command {
	var (
		params       workflow.RunParams
		trainerJob   cloudjob.CloudRun
		plan, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "run RECIPE --work DIR",
		Short: "Go from raw corpora to an evaluated model",
		Long: `Go from raw corpora to an evaluated model, which is left in WORK/model.

Steps that are up to date are skipped, so the same command also resumes after a kill and
refreshes after the corpora change. Each run leaves a summary in WORK/runs/latest.json.

It exits with status 4 if it refuses a worse model or a much smaller dataset, with 5 while
the directory is held after a rollback, and with 6 if a signal stopped it.`,
		Example: `  rolecast run recipes/de.yaml --data data --work work/de
  rolecast run recipes/de.yaml --data data --work work/de --plan
  rolecast run recipes/it.yaml --data data --work work/it --from work/de/rounds/source`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			if params.Recipe = args[0]; params.Recipe == config.Demo && !cmd.Flags().Changed("data") {
				if params.Data, err = config.ExtractDemoData(ctx); err != nil {
					return err
				}
			}
			params.IsTrainerRemote = cmd.Flags().Changed("trainer-job")
			if plan {
				steps, err := workflow.PlanRun(ctx, params)
				if err != nil {
					return withExitCode(ctx, err)
				}
				return printResult(cmd, steps, asJSON)
			}
			params.LaunchTrainer = func(ctx context.Context, p workflow.TrainParams) error {
				if !params.IsTrainerRemote {
					return runTrainerProcess(ctx, p, cmd.ErrOrStderr())
				}
				p.Device = devices.CUDA
				return trainerJob.Execute(ctx, buildTrainArgs(p))
			}
			results, err := workflow.Run(ctx, params)
			if results == nil || err != nil {
				return withExitCode(ctx, err)
			}
			if err := printResult(cmd, results, asJSON); err != nil {
				return err
			}
			slog.InfoContext(ctx, "the model is in "+params.Work.ModelDir())
			return nil
		},
	}
	addTrainFlags(cmd, &params.TrainParams)
	addRunnerFlags(cmd, &params.Runner)
	flags := cmd.Flags()
	flags.StringVar(&params.Data, "data", "data", "`directory` that the recipe's paths are relative to")
	flags.TextVar(&params.Until, "until", workflow.Eval, "last `stage` to execute: rules, embed, train, em or eval")
	flags.TextVar(&trainerJob, "trainer-job", trainerJob, "Cloud Run `job` that trains, as projects/P/locations/R/jobs/NAME; by default a child process does")
	flags.BoolVar(&plan, "plan", false, "only report what would be computed, and why")
	flags.BoolVar(&asJSON, "json", false, "write the results, or the plan, as JSON")
	return cmd
}

func buildTrainArgs(p workflow.TrainParams) []string {
	return []string{
		"train", "--" + fromRunFlag, "--work=" + string(p.Work), "--from=" + p.From, "--device=" + p.Device.String(),
		fmt.Sprint("--accept=", p.Accept), fmt.Sprint("--source-only=", p.SourceOnly), "--", p.Recipe,
	}
}

// runTrainerProcess runs `rolecast train` as a child process.
func runTrainerProcess(ctx context.Context, p workflow.TrainParams, stderr io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.CommandContext(ctx, self, buildTrainArgs(p)...)
	var message strings.Builder
	child.Stdout, child.Stderr = &message, stderr
	// A second signal would end the trainer before it saves its checkpoint. So it has its own process
	// group, which Ctrl-C does not reach, and gets SIGTERM when this process is interrupted or killed.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	runtime.LockOSThread() // Pdeathsig is sent when the thread that started the child exits
	defer runtime.UnlockOSThread()
	err = child.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && message.Len() > 0 {
		return &workflow.TrainerError{Message: message.String(), ExitCode: exit.ExitCode()}
	} else if err != nil {
		return fmt.Errorf("the trainer: %w", err)
	}
	return nil
}
