package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/evaluation"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/srl"
	"github.com/rolecast/rolecast/trainer"
)

// A treebank is a labelled corpus, relative to the data directory.
type treebank struct {
	lang, file string
	// words is the file with the text, for stand-off annotation.
	words string
}

var (
	targets = []string{"it", "de", "zh"}
	up1     = map[string]treebank{
		"it": {lang: "it", file: "up-1.0/UP_Italian/it-up-dev.conllu*"},
		"de": {lang: "de", file: "up-1.0/UP_German/de-up-dev.conllu*"},
		"zh": {lang: "zh", file: "up-1.0/UP_Chinese/zh-up-dev.conllu*"},
		"en": {lang: "en", file: "up-1.0/UP_English-EWT/en_ewt-up-dev.conllu*"},
	}
	up2 = map[string]treebank{
		"it": {"it", "up-2.0/UP_Italian-ISDT/it_isdt-up-dev.conllup", "up-2.0/UP_Italian-ISDT/it_isdt-ud-dev.conllu"},
		"de": {"de", "up-2.0/UP_German-GSD/de_gsd-up-dev.conllup", "up-2.0/UP_German-GSD/de_gsd-ud-dev.conllu"},
		"zh": {"zh", "up-2.0/UP_Chinese-GSD/zh_gsd-up-dev.conllup", "up-2.0/UP_Chinese-GSD/zh_gsd-ud-dev.conllu"},
	}
)

// A decodingOption enables an input other than the network's scores.
type decodingOption int

const (
	withRules decodingOption = iota
	withTrees
)

// predictions is a treebank's sentences with a model's frames.
type predictions []trainer.LabelledSentence

// labelTreebank labels b with the model in dir, with only the given options enabled.
func (e *experiment) labelTreebank(dir string, b treebank, options ...decodingOption) (out predictions) {
	key := fmt.Sprint(dir, b, options)
	if known, ok := e.labels[key]; ok {
		return known
	}
	defer func() { e.labels[key] = out }()
	model, err := labeler.Load(e.ctx, dir)
	if e.recordError(err) {
		return nil
	}
	if !slices.Contains(options, withRules) {
		model.Rules = nil
	}
	if !slices.Contains(options, withTrees) {
		model.Network.TreeWeight = 0
	}
	devDir := filepath.Join(e.work, "dev", digest.Compute(model.Encoder, b.file))
	args := []string{"embed", "--lang", b.lang, "--model", dir, "-o", devDir, filepath.Join(e.data, b.file)}
	if b.words != "" {
		args = append(args, "--words", filepath.Join(e.data, b.words))
	}
	e.runRolecast(args...)
	if dev, err := dataset.Open(e.ctx, devDir); !e.recordError(err) {
		e.recordError(trainer.LabelDataset(e.ctx, model, e.backend, dev, func(s trainer.LabelledSentence) { out = append(out, s) }))
	}
	return out
}

// A score has the argument counts of each sentence, for the paired bootstrap.
type score []evaluation.Counts

func (all predictions) scoreSentences(predicted func(trainer.LabelledSentence) *srl.Sentence) score {
	var tally evaluation.Accumulator
	counts := make(score, len(all))
	for i, s := range all {
		counts[i] = tally.Add(s.Gold, predicted(s))
	}
	return counts
}

func (all predictions) scoreGiven() score {
	return all.scoreSentences(func(s trainer.LabelledSentence) *srl.Sentence { return s.GivenPredicates })
}

func (all predictions) scoreEndToEnd() score {
	return all.scoreSentences(func(s trainer.LabelledSentence) *srl.Sentence { return s.EndToEnd })
}

// scoreModel returns a model's score on lang's UP 1.0 dev set, with gold predicates.
func (e *experiment) scoreModel(dir, lang string, options ...decodingOption) score {
	return e.labelTreebank(dir, up1[lang], options...).scoreGiven()
}

// poolCounts adds another seed's counts, sentence by sentence.
func (s score) poolCounts(other score) score {
	sum := slices.Clone(other)
	for i := range min(len(s), len(sum)) {
		sum[i] = sum[i].Add(s[i])
	}
	return sum
}

func (s score) String() string { return fmt.Sprintf("%.1f", s.computeF1()) }

func (s score) computeF1() float64 {
	var total evaluation.Counts
	for _, c := range s {
		total = total.Add(c)
	}
	return total.ComputeScore().F1
}

// formatGain formats s's F1 minus baseline's, with its 95% confidence interval.
func (e *experiment) formatGain(baseline, s score) string {
	if e.err != nil {
		return ""
	}
	d, err := evaluation.BootstrapDifference(baseline, s, 1)
	e.recordError(err)
	return fmt.Sprintf("%+.1f [%.1f, %.1f]", d.F1, d.Low, d.High)
}

// formatWithGain formats s's F1 followed by its gain over baseline.
func (e *experiment) formatWithGain(baseline, s score) string {
	return fmt.Sprintf("%s (%s)", s, e.formatGain(baseline, s))
}
