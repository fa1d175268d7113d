package config

import (
	"slices"

	"github.com/rolecast/rolecast/internal/rules/compile"
)

// ListInputs returns the paths and patterns under the data directory that a job may read.
func (r *Recipe) ListInputs() []string {
	corpora := []Corpus{r.Target.Text, r.Target.Dev, {Files: r.Target.Translation.Files}}
	for _, s := range r.Sources {
		corpora = append(corpora, s.Train, s.Dev)
	}
	var inputs []string
	for _, c := range corpora {
		inputs = append(append(inputs, c.Files...), c.Words)
	}
	if lexicons := compile.ListLexiconFiles(r.Rules.Style, r.Target.Lang, r.Rules.Extension); r.NeedsRules() {
		inputs = slices.Concat(inputs, lexicons, r.Rules.Forms, r.Rules.Wordnets, r.Rules.Frames)
		if r.Rules.Style == compile.Linked || r.Rules.Style == compile.Paper {
			inputs = append(inputs, r.Rules.ValPal)
		}
	}
	return inputs
}
