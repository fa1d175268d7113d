package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/workflow"
	"github.com/rolecast/rolecast/internal/workspace"
)

func init() { commands = append(commands, newRollbackCommand) }

func newRollbackCommand() *cobra.Command {
	var release, asJSON bool
	cmd := &cobra.Command{
		Use:   "rollback DIR [RUN]",
		Short: "Restore an earlier run's data and model, or list the runs",
		Long: `Restore an earlier run's data and model or, without RUN, list the runs.

DIR is a work directory, or a single dataset, whose runs are its versions. A work directory
is then held, so that the next scheduled run does not undo the rollback: until --release,
run and train change nothing and exit with status 5.`,
		Example: `  rolecast rollback work/de
  rolecast rollback work/de 12
  rolecast rollback work/de --release`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, dir := cmd.Context(), args[0]
			switch {
			case release && len(args) == 2:
				return errors.New("--release takes no run: roll back first, then release")
			case release:
				return workflow.Release(ctx, workspace.Workspace(dir))
			case len(args) == 2:
				return withExitCode(ctx, workflow.Rollback(ctx, dir, args[1]))
			}
			runs, err := workflow.ListVersions(ctx, dir)
			if err != nil {
				return err
			}
			return printResult(cmd, runs, asJSON)
		},
	}
	cmd.Flags().BoolVar(&release, "release", false, "let runs change the work directory again")
	cmd.Flags().BoolVar(&asJSON, "json", false, "write the list as JSON")
	return cmd
}
