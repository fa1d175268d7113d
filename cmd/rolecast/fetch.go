package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/fetch"
)

func init() { commands = append(commands, newFetchCommand) }

func newFetchCommand() *cobra.Command {
	var job fetch.Job
	cmd := &cobra.Command{
		Use:   "fetch [NAME...] --data DIR",
		Short: "Download public corpora and lexicons",
		Long: `Download public corpora and lexicons, at pinned versions.

A name is a collection, one of its languages as in up-1.0/de, or a recipe, which selects
all its inputs. Without a name, the collections are listed with their licences.
Run the same command to resume an interrupted download. Files are never overwritten.`,
		Example: `  rolecast fetch
  rolecast fetch recipes/de.yaml --data data
  rolecast fetch valpal up-1.0/en ntrex --data data`,
		ValidArgs: append(fetch.ListNames(), config.ListBuiltinRecipes()...),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return printCatalog(cmd.OutOrStdout())
			}
			ctx := cmd.Context()
			names, err := expandRecipes(ctx, job.DataDir, args)
			if err != nil {
				return err
			}
			collections, err := fetch.SelectCollections(names)
			if err != nil {
				return err
			}
			return job.Fetch(ctx, collections)
		},
	}
	cmd.Flags().StringVar(&job.DataDir, "data", "data", "`directory` to download into")
	cmd.Flags().StringVar(&job.Mirror, "mirror", "", "download https://HOST/PATH from `URL`/HOST/PATH instead")
	return cmd
}

// expandRecipes replaces each recipe with the names of its inputs that are missing from dataDir.
func expandRecipes(ctx context.Context, dataDir string, args []string) ([]string, error) {
	var names []string
	for _, arg := range args {
		if !slices.Contains(config.ListBuiltinRecipes(), arg) && !strings.HasSuffix(arg, ".yaml") && !strings.HasSuffix(arg, ".yml") {
			names = append(names, strings.TrimSuffix(arg, "/"))
			continue
		}
		r, err := config.Read(ctx, arg)
		if err != nil {
			return nil, err
		}
		missing := fetch.ListMissing(ctx, dataDir, r.ListInputs())
		if missing == nil {
			slog.InfoContext(ctx, fmt.Sprintf("%s already has all public data for %s", dataDir, arg))
		}
		names = append(names, missing...)
	}
	return names, nil
}

func printCatalog(w io.Writer) error {
	var list strings.Builder
	for _, c := range fetch.LoadCatalog() {
		name := c.Name
		if langs := c.ListLanguages(); langs != nil {
			name += " (" + strings.Join(langs, " ") + ")"
		}
		fmt.Fprintf(&list, "%s\n    %s\n    licence: %s\n", name, c.Description, c.Licence)
	}
	_, err := io.WriteString(w, list.String())
	return err
}
