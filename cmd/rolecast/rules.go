package main

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/rules/compile"
	"github.com/rolecast/rolecast/internal/storage"
)

func init() { commands = append(commands, newRulesCommand) }

func newRulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "Compile, read and measure a language's valency rules",
		Example: `  rolecast rules compile --valpal data/valpal --data data --lang de -o de.rules
  rolecast rules show de.rules geben`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newRulesCompileCommand(), newRulesShowCommand(), newRulesCheckCommand(), newRulesLanguagesCommand())
	return cmd
}

func newRulesCompileCommand() *cobra.Command {
	var params compile.Params
	var output string
	cmd := &cobra.Command{
		Use:   "compile --valpal DIR --lang CODE -o FILE",
		Short: "Compile a rule file from ValPal and the public lexicons",
		Example: `  rolecast rules compile --valpal data/valpal --data data --lang de -o de.rules
  rolecast rules compile --valpal data/valpal --lang is --style paper --forms isl.tsv -o is.rules`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			result, err := compile.Compile(ctx, params)
			if err != nil {
				return err
			}
			// The styles that read no files still take these flags.
			inputs := slices.Concat(result.Files, params.Forms, params.Wordnets, params.Frames, []string{params.Overrides})
			if err := storage.CheckOutput(output, inputs...); err != nil {
				return err
			}
			var file bytes.Buffer
			if err := result.Set.Write(&file); err != nil {
				return err
			}
			if err := storage.WriteFile(ctx, output, file.Bytes()); err != nil {
				return err
			}
			slog.InfoContext(ctx, fmt.Sprintf("%s: %s rules for %d verbs, from %d files", output, params.Style, result.Set.CountVerbs(), len(result.Files)))
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&params.ValPal, "valpal", "", "`directory` of ValPal's CLDF tables")
	flags.StringVar(&params.Lang, "lang", "", "ISO 639 `code` or Glottocode")
	flags.TextVar(&params.Style, "style", compile.Linked, "`style`: linked, paper, or the controls blind and none")
	flags.StringVar(&params.Data, "data", "", "`directory` of fetched lexicons, which the linked style needs")
	flags.BoolVar(&params.NoExtension, "no-extension", false, "don't copy rules from related verbs to verbs without any")
	flags.StringArrayVar(&params.Forms, "forms", nil, "UniMorph or spelling `table`: lemma, tab, form (repeatable)")
	flags.StringArrayVar(&params.Wordnets, "wordnet", nil, "Open Multilingual Wordnet `table` (repeatable)")
	flags.StringArrayVar(&params.Frames, "frames", nil, "`table` of frame, tab, verb (repeatable)")
	flags.StringVar(&params.Overrides, "overrides", "", "YAML `file` of verbs, codes and grammar to add or replace")
	flags.StringVarP(&output, "output", "o", "", "rule `file` to write")
	_ = cmd.MarkFlagRequired("lang")
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

func readRuleFile(ctx context.Context, name string) (*rules.Set, error) {
	file, err := rules.ReadFile(ctx, name)
	if err != nil {
		return nil, err
	}
	set, err := rules.Parse(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return set, nil
}

func newRulesShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show FILE VERB",
		Short: "Print a verb's coding frames and the rules made from them",
		Example: `  rolecast rules show de.rules geben
  rolecast rules show de.rules "bot an"`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			set, err := readRuleFile(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			verb := set.LookupVerb(args[1])
			if verb == nil {
				return fmt.Errorf("%s has no rules for %q: add some with `rules compile --overrides`", args[0], args[1])
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), verb)
			return err
		},
	}
}

func newRulesLanguagesCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:     "languages --valpal DIR",
		Short:   "Print each ValPal language's resources, and the coding frames that can't be parsed",
		Example: "  rolecast rules languages --valpal data/valpal",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			languages, err := compile.ListLanguages(cmd.Context(), dir)
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "code\tlanguage\tverbs\tone word\tframes parsed\tlookup\twordnet")
			var unparsed strings.Builder
			for _, r := range languages {
				name, _, _ := strings.Cut(r.Name, " (")
				wordnet := map[bool]string{true: "yes", false: "no"}[r.HasWordnet]
				if r.Romanised {
					r.Lookup = "romanised"
				}
				fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d of %d\t%s\t%s\n",
					r.Code, name, r.Verbs, r.SingleWordVerbs, r.Frames-len(r.Unparsed), r.Frames, r.Lookup, wordnet)
				for _, reason := range r.Unparsed {
					fmt.Fprintf(&unparsed, "  %s %s\n", r.Code, reason)
				}
			}
			if unparsed.Len() > 0 {
				fmt.Fprint(table, "\nframes not parsed:\n", unparsed.String())
			}
			return table.Flush()
		},
	}
	cmd.Flags().StringVar(&dir, "valpal", "", "`directory` of ValPal's CLDF tables")
	_ = cmd.MarkFlagRequired("valpal")
	return cmd
}
