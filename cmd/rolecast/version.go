package main

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
)

func init() { commands = append(commands, newVersionCommand) }

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show the version, runtime, devices, cached models and built-in recipes",
		Example: "  rolecast version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintf(table, "rolecast\t%s, built with %s for %s/%s\n", dataset.GetBuildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			fmt.Fprintf(table, "runtime\t%s\n", onnxruntime.DescribeRuntime())
			fmt.Fprintf(table, "devices\t%s\n", devices.Describe())
			downloaded := encoder.ListDownloads(cmd.Context())
			for _, name := range slices.Sorted(maps.Keys(downloaded)) {
				fmt.Fprintf(table, "model\t%s: %s\n", name, cmp.Or(downloaded[name], "not cached; downloaded on first use"))
			}
			fmt.Fprintf(table, "recipes\t%s\n", strings.Join(config.ListBuiltinRecipes(), " "))
			return table.Flush()
		},
	}
}
