package main

import (
	"context"
	"fmt"
	"iter"
	"os"

	"github.com/spf13/cobra"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/pipelines"
	"github.com/rolecast/rolecast/srl"
)

// expandInputs expands the glob patterns in args, excluding the files of the dataset in outputDir.
// "-", or no argument, means standard input.
func expandInputs(ctx context.Context, outputDir string, args []string) ([]string, error) {
	if len(args) == 0 {
		args = []string{"-"}
	}
	for i, arg := range args {
		if arg == "-" {
			args[i] = storage.Stdin
		}
	}
	return pipelines.ExpandInputs(ctx, outputDir, args)
}

// excludeStdout removes from inputs the file that standard output is redirected to, which would be
// read without end. It fails if that would skip any data, or leave no input.
func excludeStdout(inputs []string) (remaining []string, err error) {
	stdout, err := os.Stdout.Stat()
	if err != nil || !stdout.Mode().IsRegular() {
		return inputs, err
	}
	for i, input := range inputs {
		if info, err := os.Stat(input); err != nil || !os.SameFile(info, stdout) {
			remaining = append(remaining, input)
		} else if info.Size() > 0 || remaining == nil && i == len(inputs)-1 {
			return nil, fmt.Errorf("%s is both an input and standard output: redirect the output to another file", input)
		}
	}
	return remaining, nil
}

func addWordsFlag(cmd *cobra.Command, words *string) {
	cmd.Flags().StringVar(words, "words", "", "the Universal Dependencies `file` that has the words of a stand-off .conllup file")
}

// readCorpus streams the sentences of a file. A stand-off file is joined with wordsPath, if that is set.
func readCorpus(ctx context.Context, path, wordsPath string, params corpus.Params) iter.Seq2[srl.Sentence, error] {
	return func(yield func(srl.Sentence, error) bool) {
		file, err := storage.Open(ctx, path)
		if err != nil {
			yield(srl.Sentence{}, err)
			return
		}
		defer file.Close()
		isStandoff, content := corpus.IsStandoff(file)
		if wordsPath == "" || !isStandoff {
			corpus.Read(content, path, params)(yield)
			return
		}
		wordsFile, err := storage.Open(ctx, wordsPath)
		if err != nil {
			yield(srl.Sentence{}, err)
			return
		}
		defer wordsFile.Close()
		corpus.ReadStandoff(corpus.Source{Reader: content, Name: path}, corpus.Source{Reader: wordsFile, Name: wordsPath})(yield)
	}
}
