package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/report"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/internal/workflow"
	"github.com/rolecast/rolecast/internal/workspace"
)

func init() { commands = append(commands, newReportCommand) }

func newReportCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "report DIR -o FILE.html",
		Short: "Show the run in a work directory as one web page",
		Long: `Show the run in a work directory as one web page, which needs no other file and no network.

It has the training curves, F1 by round and by role, the confusion between roles, calibration,
the rules' coverage and violations, and sentences to search by verb. The run need not be finished.`,
		Example: `  rolecast report work/de -o de.html`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if err := checkReportOutput(ctx, output); err != nil {
				return err
			}
			run, err := workflow.BuildReport(ctx, workspace.Workspace(args[0]))
			if err != nil {
				return err
			}
			var page bytes.Buffer
			if err := run.Write(&page); err != nil {
				return err
			}
			if err := storage.WriteFrom(ctx, output, &page); err != nil {
				return err
			}
			slog.InfoContext(ctx, "the report is in "+output)
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "`file` to write")
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

// checkReportOutput refuses to overwrite a non-empty file that is not an HTML page. That
// protects every input of a report, wherever the run's manifests point to.
func checkReportOutput(ctx context.Context, output string) error {
	if info, err := storage.Stat(ctx, output); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || info.IsDir || info.Stream || info.Size == 0 {
		return err
	}
	file, err := storage.Open(ctx, output)
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, int64(len(report.Doctype))))
	if err == nil && !strings.EqualFold(string(head), report.Doctype) {
		return fmt.Errorf("-o %s: the file exists and is not an HTML page: pass another name", output)
	}
	return err
}
