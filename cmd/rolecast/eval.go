package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/evaluation"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/srl"
)

func init() { commands = append(commands, newEvalCommand) }

func newEvalCommand() *cobra.Command {
	var asJSON bool
	var words string
	var maxRejects *float64
	cmd := &cobra.Command{
		Use:   "eval GOLD PREDICTED",
		Short: "Score predicted roles against gold ones",
		Long: `Score predicted roles against gold ones.

The two files must contain the same sentences in the same order, each in any labelled
format. One of them may be - for standard input.`,
		Example: `  rolecast eval de-up-dev.conllu predicted.conllu
  rolecast label --model work/model --lang de --predicates gold de-up-dev.conllu | rolecast eval de-up-dev.conllu - --json
  rolecast eval de_gsd-up-dev.conllup predicted.jsonl --words de_gsd-ud-dev.conllu`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "-" && args[1] == "-" {
				return errors.New("only one of GOLD and PREDICTED can be standard input")
			}
			ctx := cmd.Context()
			var goldRejects, predictedRejects corpus.RejectCounter
			scores, err := evaluation.CompareCorpora(openEvalCorpus(ctx, args[0], words, &goldRejects), openEvalCorpus(ctx, args[1], words, &predictedRejects))
			if err != nil {
				return err
			}
			if asJSON {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetIndent("", "  ")
				err = encoder.Encode(scores)
			} else {
				_, err = io.WriteString(cmd.OutOrStdout(), formatScoreTable(scores))
			}
			return cmp.Or(err, goldRejects.Check(*maxRejects), predictedRejects.Check(*maxRejects))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write the scores as JSON")
	addWordsFlag(cmd, &words)
	maxRejects = addMaxRejectsFlag(cmd)
	return cmd
}

// openEvalCorpus streams one side of the comparison. A rejected stand-off sentence is passed
// on as unannotated, so that the two sides stay aligned.
func openEvalCorpus(ctx context.Context, name, words string, rejects *corpus.RejectCounter) evaluation.Corpus {
	if name == "-" {
		name = storage.Stdin
	}
	return evaluation.Corpus{Name: name, Sentences: func(yield func(srl.Sentence, error) bool) {
		for sentence, err := range readCorpus(ctx, name, words, corpus.Params{}) {
			if len(sentence.Words) > 0 {
				_, err = rejects.Add(err, sentence)
			}
			if !yield(sentence, err) {
				return
			}
		}
	}}
}

func formatScoreTable(scores evaluation.Scores) string {
	var table strings.Builder
	writeRow := func(name string, s evaluation.Score) {
		fmt.Fprintf(&table, "%-14s %9.2f %7.2f %7.2f %7d %10d\n", name, s.Precision, s.Recall, s.F1, s.Gold, s.Predicted)
	}
	fmt.Fprintf(&table, "%-14s %9s %7s %7s %7s %10s\n", "", "precision", "recall", "F1", "gold", "predicted")
	writeRow("arguments", scores.Arguments)
	for _, role := range slices.Sorted(maps.Keys(scores.Roles)) {
		writeRow("  "+role, scores.Roles[role])
	}
	writeRow("predicates", scores.Predicates)
	writeRow("CoNLL-2009", scores.CoNLL2009)
	fmt.Fprintf(&table, "\nsense accuracy: %.2f\nsentences: %d scored, %d skipped as unannotated\n", scores.SenseAccuracy, scores.Sentences, scores.Skipped)
	return table.String()
}
