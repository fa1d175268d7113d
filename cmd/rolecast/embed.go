package main

import (
	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/pipelines"
)

func init() { commands = append(commands, newEmbedCommand) }

func newEmbedCommand() *cobra.Command {
	var (
		job           jobFlags
		params        pipelines.EmbedParams
		encoderParams encoder.Params
		modelDir      string
	)
	cmd := &cobra.Command{
		Use:   "embed --lang CODE -o DIR INPUT...",
		Short: "Turn corpora into a dataset of sentences and word vectors",
		Long: `Turn corpora into a dataset of sentences and word vectors.

Running it again computes only what is new, changed or damaged, and drops what was
removed. A parallel corpus gives two datasets with aligned rows, DIR/LANG for each
side.`,
		Example: `  rolecast embed --lang en -o work/en en_ewt-up-train.conllu
  rolecast embed --lang de --limit 20000 -o work/de 'news/*.txt.gz'
  rolecast embed --lang de --translation-lang en --translation europarl.en.gz -o work/pairs europarl.de.gz
  rolecast embed --lang zh --words zh_gsd-ud-train.conllu -o work/zh zh_gsd-up-train.conllup`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			// Report a missing input before downloading the encoder.
			if params.Inputs, err = expandInputs(ctx, job.Dir, args); err != nil {
				return err
			}
			if params.Device, err = job.Runner.ResolveDevice(ctx, params.Device); err != nil {
				return err
			}
			if modelDir != "" {
				modelConfig, err := labeler.ReadConfig(ctx, modelDir)
				if err != nil {
					return err
				}
				encoderParams.Name, encoderParams.Layers, encoderParams.Tuned = modelConfig.Encoder.Name, modelConfig.Encoder.Layers, modelConfig.Encoder.Tuned
			}
			if params.Encoder, err = encoder.Resolve(ctx, encoderParams, params.Device); err != nil {
				return err
			}
			params.Job = job.Job
			summary, err := pipelines.Embed(ctx, params)
			if err != nil {
				return err
			}
			return job.printSummary(cmd, summary)
		},
	}
	job.registerFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&params.Lang, "lang", "", "language `code` of the input, such as de")
	flags.TextVar(&params.Format, "format", corpus.Auto, "input `format`, if it is not detected: text, lines, tokens, conllu, up, conll09 or jsonl")
	flags.StringArrayVar(&params.Words, "words", nil, "Universal Dependencies `file` with the words of a stand-off input (one for each input)")
	flags.StringVar(&params.TranslationLang, "translation-lang", "", "language `code` of a parallel corpus's other side")
	flags.StringArrayVar(&params.Translations, "translation", nil, "line-aligned `file` with the other side (one for each input); without it, inputs hold both sides")
	flags.IntVar(&params.Limit, "limit", 0, "read only the first `n` sentences")
	params.MaxRejects = addMaxRejectsFlag(cmd)
	flags.StringVar(&encoderParams.Name, "encoder", encoder.MBERT, "encoder's `name` on Hugging Face, or its directory")
	flags.IntSliceVar(&encoderParams.Layers, "layers", nil, "encoder `layers` to concatenate, from 1 (default: BERT's last, XLM-R's last four)")
	flags.TextVar(&encoderParams.Precision, "precision", encoder.Auto, "`precision`: fp32, int8, fp16, or auto for the device's fastest")
	flags.TextVar(&params.Device, "device", devices.Auto, "`device`: auto, cpu or cuda")
	flags.StringVar(&modelDir, "model", "", "use the encoder of the model in this `directory`, tuned layers included")
	cmd.MarkFlagsMutuallyExclusive("model", "encoder")
	cmd.MarkFlagsMutuallyExclusive("model", "layers")
	_ = cmd.MarkFlagRequired("lang")
	_ = cmd.MarkFlagRequired("output")
	return cmd
}
