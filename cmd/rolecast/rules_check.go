package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/rules"
)

func newRulesCheckCommand() *cobra.Command {
	var (
		asJSON     bool
		words      string
		format     corpus.Format
		maxRejects *float64
	)
	cmd := &cobra.Command{
		Use:   "check FILE CORPUS...",
		Short: "Measure the rules' coverage of a corpus and, if it has gold roles, their accuracy",
		Example: `  rolecast rules check de.rules data/up-1.0/UP_German/de-up-dev.conllu
  rolecast label --model work/model --lang de --format jsonl 'news/*.txt' | rolecast rules check de.rules -`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			set, err := readRuleFile(ctx, args[0])
			if err != nil {
				return err
			}
			names, err := expandInputs(ctx, "", args[1:])
			if err != nil {
				return err
			}
			checker := rules.NewChecker(set)
			var rejects corpus.RejectCounter
			for _, name := range names {
				for sentence, err := range readCorpus(ctx, name, words, corpus.Params{Lang: set.Lang, Format: format}) {
					accepted, err := rejects.Add(err, sentence)
					if err = cmp.Or(err, ctx.Err()); err != nil {
						return err
					}
					if accepted {
						checker.Add(&sentence)
					}
				}
			}
			if asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(checker.BuildReport())
			} else {
				err = printRulesReport(cmd.OutOrStdout(), checker.BuildReport())
			}
			return cmp.Or(err, rejects.Check(*maxRejects))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the figures as JSON")
	cmd.Flags().TextVar(&format, "input-format", corpus.Auto, "input `format`, if it isn't recognised: text, lines, tokens, conllu, up, conll09 or jsonl")
	addWordsFlag(cmd, &words)
	maxRejects = addMaxRejectsFlag(cmd)
	return cmd
}

func printRulesReport(w io.Writer, report rules.Report) error {
	basisDescriptions := map[string]string{"gold": "gold predicates", "tags": "words tagged VERB", "forms": "words that look like known verbs"}
	var text strings.Builder
	fmt.Fprintf(&text, "%6d  %s\n", report.Predicates, basisDescriptions[report.Basis])
	for _, line := range []struct {
		percent     *float64
		description string
	}{
		{report.Covered, "have rules"},
		{report.GoldAccepted, "of their gold frames are accepted"},
		{report.CorruptedAccepted, "of corrupted frames are accepted"},
		{report.BlindCorruptedAccepted, "of corrupted frames are accepted by the verb-blind rule"},
		{report.LemmaFound, "of their gold lemmas are found from word forms alone"},
		{report.SentencesCovered, "of sentences have a verb with rules"},
	} {
		if line.percent != nil {
			fmt.Fprintf(&text, "%5.1f%%  %s\n", *line.percent, line.description)
		}
	}
	if report.Basis == "forms" {
		text.WriteString("Verbs whose forms the rule file lacks are not counted: tagged text gives the true coverage.\n")
	}
	if len(report.Uncovered) > 0 {
		text.WriteString("\nmost frequent verbs with no rule:\n")
	}
	for _, c := range report.Uncovered {
		fmt.Fprintf(&text, "%6d  %s\n", c.Count, c.Name)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
