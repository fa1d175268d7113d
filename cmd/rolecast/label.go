package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/workflow"
	"github.com/rolecast/rolecast/pipelines"
)

func init() { commands = append(commands, newLabelCommand) }

func newLabelCommand() *cobra.Command {
	var (
		job    jobFlags
		params pipelines.LabelParams
		format corpus.OutputFormat
		// pipelineFlags are valid only with -o.
		pipelineFlags []string
	)
	cmd := &cobra.Command{
		Use:   "label --model DIR --lang CODE [INPUT...]",
		Short: "Find the predicates in text, with their senses and roles",
		Long: `Find the predicates in text, with their senses and roles.

It reads raw text or any corpus format, from standard input unless files are named.
With -o it is a Beam pipeline, which writes a Parquet table with a row per argument.
Without -o, an unreadable record makes it fail at the end, unless --max-rejects is given.`,
		Example: `  echo 'Die Frau gab dem Kind ein Buch.' | rolecast label --model work/model --lang de
  rolecast label --model work/model --lang de --predicates gold de-up-dev.conllu > predicted.conllu
  rolecast label --model work/model --lang de -o arguments 'news/*.txt.gz'`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if params.Inputs, err = expandInputs(cmd.Context(), job.Dir, args); err != nil {
				return err
			}
			if job.Dir == "" {
				if i := slices.IndexFunc(pipelineFlags, cmd.Flags().Changed); i >= 0 {
					return fmt.Errorf("--%s is for the table that -o writes; for JSON on standard output, use --format jsonl", pipelineFlags[i])
				}
				if params.Inputs, err = excludeStdout(params.Inputs); err != nil {
					return err
				}
				streaming := workflow.LabelParams{
					Model: params.Model, Encoder: params.Encoder, Device: params.Device.String(), Precision: params.Precision.String(),
					Inputs: params.Inputs, Lang: params.Lang, Format: params.Format, GoldPredicates: params.GoldPredicates,
				}
				// Standard output has no list of rejects beside it, so by default any reject is an error.
				if cmd.Flags().Changed("max-rejects") {
					streaming.MaxRejects = *params.MaxRejects
				}
				return workflow.Label(cmd.Context(), streaming, corpus.NewWriter(cmd.OutOrStdout(), format))
			}
			if cmd.Flags().Changed("format") {
				return errors.New("-o writes a Parquet table, which has no --format: for a file in that format, redirect standard output")
			}
			params.Job = job.Job
			summary, err := pipelines.Label(cmd.Context(), params)
			if err != nil {
				return err
			}
			return job.printSummary(cmd, summary)
		},
	}
	defaultFormat := corpus.CoNLLU
	if term.IsTerminal(int(os.Stdout.Fd())) {
		defaultFormat = corpus.Pretty
	}
	job.registerFlags(cmd)
	flags := cmd.Flags()
	flags.VisitAll(func(f *pflag.Flag) { pipelineFlags = append(pipelineFlags, f.Name) })
	params.MaxRejects = addMaxRejectsFlag(cmd)
	flags.StringVar(&params.Model, "model", "", "the model's `directory`")
	flags.StringVar(&params.Lang, "lang", "", "language `code` of the input, such as de")
	flags.TextVar((*goldPredicates)(&params.GoldPredicates), "predicates", goldPredicates(false), "`source` of the predicates: predicted, or gold for those that the input marks")
	flags.TextVar(&format, "format", corpus.OutputFormat(defaultFormat), "output `format`: conllu, conll09, jsonl, or pretty as on a terminal")
	flags.TextVar(&params.Format, "input-format", corpus.Auto, "input `format`, if it isn't recognised: text, lines, tokens, conllu, up, conll09 or jsonl")
	flags.StringVar(&params.Encoder, "encoder", "", "`directory` that the model's encoder has moved to")
	flags.TextVar(&params.Precision, "precision", encoder.Auto, "`precision`: fp32, or auto for the device's fastest")
	flags.TextVar(&params.Device, "device", devices.Auto, "`device`: auto, cpu or cuda")
	_ = cmd.MarkFlagRequired("model")
	_ = cmd.MarkFlagRequired("lang")
	return cmd
}
