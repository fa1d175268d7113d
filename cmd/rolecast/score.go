package main

import (
	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/pipelines"
)

func init() { commands = append(commands, newScoreCommand) }

func newScoreCommand() *cobra.Command {
	var (
		job    jobFlags
		params pipelines.ScoreParams
	)
	cmd := &cobra.Command{
		Use:   "score --model DIR --rules FILE -o DIR SENTENCES",
		Short: "Predict frames and reweight them with the rules: the E-step",
		Long: `Predict frames and reweight them with the rules: the E-step.

SENTENCES is a dataset that embed made with the model's encoder. The result has a
row for each of its rows, and refers to it for the vectors: move the two together.`,
		Example: `  rolecast score --model work/model --rules de.rules -o work/de-frames work/de
  rolecast score --model work/model --rules de.rules --estep argmax --predicates gold -o work/dev-frames work/dev`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			params.Job, params.Sentences = job.Job, args[0]
			summary, err := pipelines.Score(cmd.Context(), params)
			if err != nil {
				return err
			}
			return job.printSummary(cmd, summary)
		},
	}
	job.registerFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&params.Model, "model", "", "`directory` of a trained model")
	flags.StringVar(&params.Rules, "rules", "", "rules `file` for the sentences' language")
	flags.TextVar(&params.EStep, "estep", rules.Exact, "`E-step`: exact, or the paper's argmax")
	flags.Float64Var(&params.W, "w", 2, "`reward` for satisfying a rule; 0 disables the rules")
	flags.TextVar((*goldPredicates)(&params.GoldPredicates), "predicates", goldPredicates(false), "`which` to score: predicted, or gold for those that the corpus marks")
	flags.Float64Var(&params.Projection, "projection", 0, "`weight`, from 0 to 1, of the predictions for a parallel corpus's other side")
	flags.TextVar(&params.Device, "device", devices.Auto, "`device`: auto, cpu or cuda")
	for _, name := range []string{"model", "rules", "output"} {
		_ = cmd.MarkFlagRequired(name)
	}
	return cmd
}
