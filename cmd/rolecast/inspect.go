package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/rolecast/rolecast/internal/dataset"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/dataset/inspect"
)

func init() { commands = append(commands, newInspectCommand) }

func newInspectCommand() *cobra.Command {
	var (
		asJSON, verify bool
		rowCount       int
		id             string
	)
	cmd := &cobra.Command{
		Use:   "inspect DIR",
		Short: "Describe a dataset and show its first rows",
		Example: `  rolecast inspect work/de
  rolecast inspect work/de-frames --verify
  rolecast inspect work/de --id 3f2a9c0d41b7e655`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			datasets, err := openDatasets(ctx, args[0])
			if err != nil {
				return err
			}
			for _, d := range datasets {
				if verify {
					if err := verifyDataset(ctx, d); err != nil {
						return err
					}
				}
				var result fmt.Stringer
				if id != "" {
					result, err = d.FindOrigin(ctx, id)
				} else {
					result, err = inspect.Describe(ctx, d, rowCount)
				}
				if err != nil {
					return err
				}
				if err := printResult(cmd, result, asJSON); err != nil {
					return err
				}
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&asJSON, "json", false, "write JSON, an object for each dataset")
	flags.IntVar(&rowCount, "rows", 3, "show the first `n` rows")
	flags.BoolVar(&verify, "verify", false, "checksum every shard, and fail if any is damaged")
	flags.StringVar(&id, "id", "", "print the file and line of the sentence with this `id`")
	return cmd
}

// openDatasets opens dir or, if that is not a dataset, the datasets directly under it,
// such as both sides of a parallel corpus.
func openDatasets(ctx context.Context, dir string) ([]*dataset.Dataset, error) {
	dirs := []string{dir}
	if _, err := dataset.ReadManifest(ctx, dir); errors.Is(err, fs.ErrNotExist) {
		if dirs, _ = dataset.ListChildDatasets(ctx, dir); dirs == nil {
			return nil, err
		}
	}
	datasets := make([]*dataset.Dataset, len(dirs))
	for i, dir := range dirs {
		var err error
		if datasets[i], err = dataset.Open(ctx, dir); err != nil {
			return nil, err
		}
	}
	return datasets, nil
}

func verifyDataset(ctx context.Context, d *dataset.Dataset) error {
	corrupt, err := d.VerifyChecksums(ctx)
	if err != nil {
		return err
	}
	if len(corrupt) == 0 {
		slog.InfoContext(ctx, fmt.Sprintf("%s: every checksum is right", d.Dir))
		return nil
	}
	for _, corruption := range corrupt[1:] {
		slog.InfoContext(ctx, fmt.Sprintf("%s is damaged (%s)", corruption.File, corruption.Cause))
	}
	return corrupt[0]
}
