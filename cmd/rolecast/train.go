package main

import (
	"context"
	"fmt"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/workflow"
)

func init() { commands = append(commands, newTrainCommand) }

// fromRunFlag is set when `run` launches `train`. The trainer then exits with 0 for missing frames
// and for a regression, which a retry cannot fix and `run` detects itself, and writes any other
// error to standard output.
const fromRunFlag = "from-run"

func newTrainCommand() *cobra.Command {
	var (
		params  workflow.TrainParams
		fromRun bool
	)
	cmd := &cobra.Command{
		Use:   "train RECIPE --work DIR",
		Short: "Train a recipe's pending models on existing datasets",
		Long: `Train a recipe's pending models on existing datasets.

It exits with status 0 when the model is finished, and with 3 when the next round of
EM needs frames from the newest model. On SIGTERM or Ctrl-C it saves a checkpoint, from
which the same command resumes. Its other statuses are those of run.`,
		Example: `  rolecast run recipes/de.yaml --data data --work work --until embed
  rolecast train recipes/de.yaml --work work --device cuda`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			params.Recipe = args[0]
			err := workflow.TrainModels(ctx, params)
			switch code := workflow.ExitCode(ctx, err); {
			case !fromRun:
				return withExitCode(ctx, err)
			case code == workflow.ExitDone || code == workflow.ExitNeedFrames || code == workflow.ExitRefused:
				return nil
			default:
				fmt.Fprint(cmd.OutOrStdout(), err)
				return exitError{status: code}
			}
		},
	}
	addTrainFlags(cmd, &params)
	cmd.Flags().BoolVar(&fromRun, fromRunFlag, false, "")
	cmd.Flags().BoolVar(&params.SourceOnly, "source-only", false, "stop at the model before EM")
	_ = cmd.Flags().MarkHidden(fromRunFlag)
	return cmd
}

// addTrainFlags adds the flags that `run` and `train` share.
func addTrainFlags(cmd *cobra.Command, p *workflow.TrainParams) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&p.Work), "work", "", "`directory` for the datasets, checkpoints and models")
	flags.StringVar(&p.From, "from", "", "`model` to start from; it is fine-tuned only if a source is new or changed")
	flags.TextVar(&p.Device, "device", devices.Auto, "`device`: auto, cpu or cuda")
	flags.BoolVar(&p.Accept, "accept", false, "replace WORK/model with a worse model, or a dataset with a much smaller one")
	_ = cmd.MarkFlagRequired("work")
}

func withExitCode(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, workflow.ExitCode(ctx, err)}
}
