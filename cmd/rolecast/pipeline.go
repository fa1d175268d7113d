package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/pipelines"
)

// jobFlags are the flags of every command that writes a dataset.
type jobFlags struct {
	pipelines.Job
	asJSON bool
}

func (f *jobFlags) registerFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.Dir, "output", "o", "", "`directory` of the dataset to create or refresh")
	addRunnerFlags(cmd, &f.Runner)
	flags.DurationVar(&f.Keep, "keep", dataset.DefaultRetention, "how long a replaced version stays readable")
	flags.BoolVar(&f.PlanOnly, "plan", false, "only report what would be computed, and why")
	flags.BoolVar(&f.AcceptLoss, "accept", false, "replace the dataset even if it loses more than half of its sentences or words")
	flags.BoolVar(&f.asJSON, "json", false, "write the summary as JSON")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if f.Keep <= 0 {
			return errors.New("--keep must be above 0: for minimal retention, pass 1s")
		}
		if f.Dir == "" {
			return nil
		}
		return f.Runner.Validate(f.Dir) // before any download
	}
}

func addMaxRejectsFlag(cmd *cobra.Command) *float64 {
	return cmd.Flags().Float64("max-rejects", corpus.DefaultMaxRejects, "maximum `fraction`, from 0 to 1, of the records and of the text that may be unreadable")
}

func (f *jobFlags) printSummary(cmd *cobra.Command, summary *pipelines.Summary) error {
	return printResult(cmd, summary, f.asJSON)
}

func printResult(cmd *cobra.Command, result fmt.Stringer, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), result)
		return err
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}
