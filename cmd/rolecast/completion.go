package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rolecast/rolecast/internal/config"
)

var completeDirectories = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)

// flagCompletions is keyed by "COMMAND --FLAG", or by "--FLAG" for all other commands. A
// test checks that each enumerated flag has an entry with the values in its help.
var flagCompletions = map[string]cobra.CompletionFunc{
	"--data":            completeDirectories,
	"--model":           completeDirectories,
	"--valpal":          completeDirectories,
	"--work":            completeDirectories,
	"embed --output":    completeDirectories,
	"label --encoder":   completeDirectories,
	"label --output":    completeDirectories,
	"score --output":    completeDirectories,
	"--device":          completeValues("auto cpu cuda"),
	"--estep":           completeValues("argmax exact"),
	"--input-format":    completeValues(inputFormats),
	"--precision":       completeValues("auto fp16 fp32 int8"),
	"--predicates":      completeValues("gold predicted"),
	"--runner":          completeValues("dataflow direct flink prism"),
	"--style":           completeValues("blind linked none paper"),
	"--until":           completeValues("em embed eval rules train"),
	"embed --format":    completeValues(inputFormats),
	"label --format":    completeValues("conll09 conllu jsonl pretty"),
	"label --precision": completeValues("auto fp32"),
}

const inputFormats = "auto conll09 conllu jsonl lines text tokens up"

func completeValues(values string) cobra.CompletionFunc {
	return cobra.FixedCompletions(strings.Fields(values), cobra.ShellCompDirectiveNoFileComp)
}

// registerCompletions sets the shell completions of cmd and its subcommands.
func registerCompletions(cmd *cobra.Command) {
	if strings.HasPrefix(cmd.Use, cmd.Name()+" RECIPE") {
		cmd.ValidArgsFunction = cobra.FixedCompletions(config.ListBuiltinRecipes(), cobra.ShellCompDirectiveDefault)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		for _, key := range []string{cmd.Name() + " --" + flag.Name, "--" + flag.Name} {
			if complete, ok := flagCompletions[key]; ok {
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // fails only for an unknown or repeated flag
				return
			}
		}
	})
	for _, subcommand := range cmd.Commands() {
		registerCompletions(subcommand)
	}
}
