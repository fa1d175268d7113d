package report

import (
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/srl"
)

// MaxGallerySentences limits the sentences in a gallery.
const MaxGallerySentences = 1000

// maxGalleryWords limits the page size, since a sentence is rendered once per predicate.
const maxGalleryWords = 200_000

// A Gallery is the page's searchable list of labelled sentences.
type Gallery struct {
	// Corpus describes the source of the sentences. It has Total, of which Sampled were added.
	Corpus, Lang   string
	Total, Sampled int
	// Gold is true if the predictions are compared with gold frames.
	Gold bool
	// Rules, if not nil, supplies lemmas as search keys.
	Rules *rules.Matcher

	Views     []FrameView
	wordCount int
}

// Add appends a view of each of s's predicted frames, unless that would exceed a limit. If
// g.Gold is set, gold must have the frames of the same predicates.
func (g *Gallery) Add(s *srl.Sentence, gold []srl.Frame) {
	words := len(s.Words) * len(s.Frames)
	if g.Sampled == MaxGallerySentences || g.wordCount+words > maxGalleryWords {
		return
	}
	g.Sampled, g.wordCount = g.Sampled+1, g.wordCount+words
	for i, f := range s.Frames {
		view := newFrameView(g.Lang, s, f, g.listLemmas(s, f.Predicate)...)
		if g.Gold {
			view.setReference("gold", gold[i])
		}
		g.Views = append(g.Views, view)
	}
}

// listLemmas returns the corpus's lemma and the rules', which may add a particle or differ in script.
func (g *Gallery) listLemmas(s *srl.Sentence, predicate int) []string {
	var lemmas []string
	if s.Lemmas != nil {
		lemmas = append(lemmas, s.Lemmas[predicate])
	}
	if g.Rules != nil {
		lemmas = append(lemmas, g.Rules.FindLemma(s, predicate))
	}
	return lemmas
}

// ListFrequentVerbs returns the verbs that the page suggests as searches.
func (g *Gallery) ListFrequentVerbs() []rules.Count {
	verbs := rules.Counter{}
	for _, view := range g.Views {
		verbs[view.Verb]++
	}
	return verbs.ListMostCommon(12)
}
