package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// walkCommands visits cmd and its subcommands. The root has not added cobra's own yet.
func walkCommands(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, subcommand := range cmd.Commands() {
		walkCommands(subcommand, visit)
	}
}

func TestEveryHelpHasAValidExample(t *testing.T) {
	walkCommands(newRootCommand(), func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) || !strings.Contains(cmd.UsageString(), cmd.Example) {
			t.Errorf("`%s --help` has no example of that command", cmd.CommandPath())
		}
		for _, args := range parseShellCalls(t, cmd.Example) {
			if _, err := validateCall(args); args[0] == "rolecast" && err != nil {
				t.Errorf("`%s --help` has the example %q: %v", cmd.CommandPath(), args, err)
			}
		}
	})
}

func TestEnumeratedFlagsCompleteTheValuesInTheirHelp(t *testing.T) {
	wordPattern := regexp.MustCompile(`[a-z][a-z0-9]+`)
	walkCommands(newRootCommand(), func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.NoOptDefVal != "" || flag.Value.Set("?") == nil {
				return // a boolean, or free text
			}
			expected := slices.DeleteFunc(wordPattern.FindAllString(flag.Usage+" "+flag.DefValue, -1), func(word string) bool {
				return flag.Value.Set(word) != nil
			})
			slices.Sort(expected)
			var actual []string
			if complete, ok := cmd.GetFlagCompletionFunc(flag.Name); ok {
				actual, _ = complete(cmd, nil, "")
			}
			if expected = slices.Compact(expected); !slices.Equal(actual, expected) {
				t.Errorf("`%s --%s` completes to %q, but its help has %q", cmd.CommandPath(), flag.Name, actual, expected)
			}
		})
	})
}
