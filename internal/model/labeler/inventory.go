package labeler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/model/treeprior"
	"github.com/rolecast/rolecast/srl"
)

// An Inventory is the set of labels that a model can predict.
type Inventory struct {
	// Decoders is never empty. The first is the default for languages that none of them lists.
	Decoders []Decoder `json:"decoders"`
	// Lexicons has an entry for each language of the training data.
	Lexicons map[string]Lexicon `json:"lexicons,omitempty"`
}

// A Decoder is the labels of one annotation scheme.
type Decoder struct {
	Langs []string `json:"langs"`
	// Roles starts with [srl.NoRole]. Senses is sorted, and is [""] if the data has no senses.
	Roles  []string `json:"roles"`
	Senses []string `json:"senses"`
	// Paths is empty unless the model uses dependency trees.
	Paths treeprior.Counts `json:"paths,omitempty"`
}

func (d Decoder) hasLanguage(lang string) bool {
	return slices.ContainsFunc(d.Langs, func(l string) bool { return langcode.ToBase(l) == langcode.ToBase(lang) })
}

// IsTrainedOn reports whether the model was trained on labelled data in lang.
func (v Inventory) IsTrainedOn(lang string) bool {
	return slices.ContainsFunc(v.Decoders, func(d Decoder) bool { return d.hasLanguage(lang) })
}

// ColumnOffsets are the indices of a decoder's first column in each of the network's outputs.
type ColumnOffsets struct{ Predicate, Role, Sense int }

// GetDecoder returns the decoder for lang.
func (v Inventory) GetDecoder(lang string) (Decoder, ColumnOffsets) {
	var offsets ColumnOffsets
	for _, d := range v.Decoders {
		if d.hasLanguage(lang) {
			return d, offsets
		}
		offsets = ColumnOffsets{offsets.Predicate + 1, offsets.Role + len(d.Roles), offsets.Sense + len(d.Senses)}
	}
	return v.Decoders[0], ColumnOffsets{}
}

// getLexicon returns an empty lexicon for a language that is not in the training data.
func (v Inventory) getLexicon(lang string) Lexicon {
	for key, lexicon := range v.Lexicons {
		if strings.EqualFold(key, lang) {
			return lexicon
		}
	}
	return v.Lexicons[langcode.ToBase(lang)]
}

// ComputeSizes returns the dimensions of a network with these labels and word vectors of inputWidth.
func (v Inventory) ComputeSizes(inputWidth int) network.Sizes {
	sizes := network.Sizes{Input: inputWidth, Decoders: len(v.Decoders)}
	for _, d := range v.Decoders {
		sizes.Roles += len(d.Roles)
		sizes.Senses += len(d.Senses)
	}
	return sizes
}

// A Lexicon restricts a predicate's candidate senses to those that it had in the training data.
type Lexicon struct {
	// Lemmas maps a lemma to its sorted senses, and Forms maps a word form to its most recent lemma.
	// Keys are in lower case. A form with no lemma is used as its own lemma.
	Lemmas map[string][]string `json:"lemmas"`
	Forms  map[string]string   `json:"forms"`
	// FirstSense is the suffix, such as "01", of the sense given to an unseen lemma. It is ""
	// if the corpus does not name senses after their lemmas.
	FirstSense string `json:"first_sense,omitempty"`
}

// Add records a gold frame's sense.
func (l *Lexicon) Add(s *srl.Sentence, f srl.Frame) {
	if l.Lemmas == nil {
		l.Lemmas, l.Forms = map[string][]string{}, map[string]string{}
	}
	lemma, form := getLexiconKeys(s, f.Predicate)
	lemma = cmp.Or(lemma, form)
	l.Forms[form] = lemma
	if index, found := slices.BinarySearch(l.Lemmas[lemma], f.Sense); !found {
		l.Lemmas[lemma] = slices.Insert(l.Lemmas[lemma], index, f.Sense)
	}
}

// InferFirstSense sets FirstSense if a majority of lemmas have the same lowest sense number.
func (l *Lexicon) InferFirstSense() {
	counts := map[string]int{}
	for lemma, senses := range l.Lemmas {
		// senses is sorted, so the first match has the lowest number.
		if i := slices.IndexFunc(senses, func(s string) bool { return strings.HasPrefix(s, lemma+".") }); i >= 0 {
			counts[senses[i][len(lemma)+1:]]++
		}
	}
	for number, count := range counts {
		if 2*count > len(l.Lemmas) {
			l.FirstSense = number
		}
	}
}

func getLexiconKeys(s *srl.Sentence, wordIndex int) (lemma, form string) {
	if s.Lemmas != nil {
		lemma = strings.ToLower(s.Lemmas[wordIndex])
	}
	return lemma, strings.ToLower(s.Words[wordIndex])
}

// selectSense returns the word's candidate sense with the highest logit. logits is parallel to senses.
func (l *Lexicon) selectSense(s *srl.Sentence, wordIndex int, senses []string, logits []float32) string {
	lemma, form := getLexiconKeys(s, wordIndex)
	candidates := l.Lemmas[lemma]
	if candidates == nil {
		candidates = l.Lemmas[l.Forms[form]]
	}
	if candidates == nil && lemma != "" && l.FirstSense != "" {
		return lemma + "." + l.FirstSense
	}
	best := -1
	for _, candidate := range candidates {
		if i, ok := slices.BinarySearch(senses, candidate); ok && (best < 0 || logits[i] > logits[best]) {
			best = i
		}
	}
	if best < 0 {
		best = srl.ArgMax(logits)
	}
	return senses[best]
}
