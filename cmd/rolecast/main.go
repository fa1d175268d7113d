// Command rolecast labels who did what to whom in languages without training data.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/progress"
	"github.com/rolecast/rolecast/pipelines/runner"
)

func main() {
	runner.ServeIfWorker(os.Args[1:])
	os.Exit(executeRootCommand())
}

// commands holds a constructor for each subcommand; each file registers its own
// in init.
var commands []func() *cobra.Command

// An exitError ends the process with a documented exit status other than 1. If its error
// is nil, nothing is printed.
type exitError struct {
	error
	status int
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "rolecast",
		Short: "Label who did what to whom in languages without training data",
		Example: `  rolecast run demo --work demo-work
  rolecast fetch de --data data
  rolecast run de --data data --work work/de
  echo 'Die Frau gab dem Kind ein Buch.' | rolecast label --model work/de/model --lang de`,
		Version:       dataset.GetBuildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	for _, newCommand := range commands {
		root.AddCommand(newCommand())
	}
	registerCompletions(root)
	return root
}

func executeRootCommand() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal starts a graceful shutdown; a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	slog.SetDefault(slog.New(progress.NewHandler(os.Stderr)))
	err := newRootCommand().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{err, 1}
	}
	if exit.error != nil {
		fmt.Fprintln(os.Stderr, "rolecast:", exit.error)
	}
	return exit.status
}
