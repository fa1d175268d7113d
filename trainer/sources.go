package trainer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/packing"
	"github.com/rolecast/rolecast/internal/model/treeprior"
	"github.com/rolecast/rolecast/internal/workspace"
	"github.com/rolecast/rolecast/schemas"
	"github.com/rolecast/rolecast/srl"
)

// A source is a recipe's source language with its datasets. dev may be nil.
type source struct {
	config.Source
	train, dev *dataset.Dataset
}

func (j Job) openSources(ctx context.Context, work workspace.Workspace) ([]source, error) {
	sources := make([]source, len(j.Sources))
	for i, s := range j.Sources {
		var err error
		sources[i].Source = s
		if sources[i].train, err = openSentences(ctx, work.TrainDir(s.Lang)); err == nil && s.Dev.HasFiles() {
			sources[i].dev, err = openSentences(ctx, work.DevDir(s.Lang))
		}
		if err != nil {
			return nil, err
		}
	}
	if j.Training.SourceWords > 0 {
		allocateWordBudget(sources, float64(j.Training.SourceWords))
	}
	return sources, nil
}

func openSentences(ctx context.Context, dir string) (*dataset.Dataset, error) {
	d, err := dataset.Open(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("%w, or with `rolecast run --until embed`", err)
	}
	return d, nil
}

// validateSources checks that every dataset has gold frames, and vectors of the model's encoder.
func validateSources(sources []source, modelEncoder encoder.Spec) error {
	for _, s := range sources {
		for _, d := range []*dataset.Dataset{s.train, s.dev} {
			if d == nil {
				continue
			}
			if err := modelEncoder.CheckCompatible(d.Manifest.Encoder); err != nil {
				return fmt.Errorf("%s: %w", d.Dir, err)
			}
			if d.Manifest.Counts.Predicates == 0 {
				return fmt.Errorf("%s has no gold frames: a source's files must be labelled", d.Dir)
			}
		}
	}
	return nil
}

// allocateWordBudget lowers each source's Share until the total word count fits budget. The
// budget is split equally, and the part that a small source cannot use goes to the larger ones.
func allocateWordBudget(sources []source, budget float64) {
	countWords := func(s *source) float64 { return s.Fraction * float64(s.train.Manifest.Counts.Words) }
	var bySize []*source
	for i := range sources {
		bySize = append(bySize, &sources[i])
	}
	slices.SortStableFunc(bySize, func(a, b *source) int { return cmp.Compare(countWords(a), countWords(b)) })
	for i, s := range bySize {
		s.Fraction *= min(budget/float64(len(bySize)-i)/countWords(s), 1)
		budget -= countWords(s)
	}
}

// listSourceKeys returns the sources' part of a cache key: their settings and rows, not their paths.
func listSourceKeys(sources []source) []any {
	var keys []any
	for _, s := range sources {
		keys = append(keys, s.Lang, s.Fraction, s.Weight, s.Decoder, s.train.Manifest.Digest)
		if s.dev != nil {
			keys = append(keys, s.dev.Manifest.Digest)
		}
	}
	return keys
}

// ComputeCorpusDigests returns the [labeler.ModelConfig.Sources] of a model trained on j's sources.
func (j Job) ComputeCorpusDigests(ctx context.Context) (map[string]string, error) {
	sources, err := j.openSources(ctx, j.getSourceWorkspace())
	digests := map[string]string{}
	for _, s := range sources {
		digests[s.Lang] = s.computeCorpusDigest()
	}
	return digests, err
}

// getSourceWorkspace returns the location of the datasets that the source model trains on.
func (j Job) getSourceWorkspace() workspace.Workspace {
	if j.FineTunesEncoder() {
		return j.Work.Untuned()
	}
	return j.Work
}

// computeCorpusDigest identifies the labelled sentences that s trains on. It hashes the input
// files' checksums, because the dataset's digest also depends on the encoder and its precision.
func (s source) computeCorpusDigest() string {
	manifest := s.train.Manifest
	if manifest.Source == nil {
		return digest.Compute(s.Fraction, manifest.Digest)
	}
	var checksums []string
	for _, input := range manifest.Source.Inputs {
		checksums = append(checksums, cmp.Or(input.SHA256, manifest.Digest)) // a pipe has no checksum
	}
	return digest.Compute(s.Fraction, manifest.Counts.Sentences, checksums)
}

// includesRow reports whether row is in the fraction Share of the corpus. Selection is by the hash
// of the row's id, so a smaller fraction is a subset of a larger one.
func (s source) includesRow(row *schemas.SentenceRow) bool {
	hash := sha256.Sum256([]byte(row.ID))
	return row.Annotated && float64(binary.LittleEndian.Uint64(hash[:])) <= s.Fraction*math.MaxUint64
}

// A datasetStats holds the statistics of one pass over a source's labels.
type datasetStats struct {
	roles, senses map[string]bool
	lexicon       labeler.Lexicon
	paths         treeprior.Counts
	// tokenCount is the number of batch tokens in an epoch: the largest of the word count, the word
	// count summed over frames, and the minimum number of tokens for that many frames.
	tokenCount int
}

func (s source) computeStats(ctx context.Context) (datasetStats, error) {
	stats := datasetStats{roles: map[string]bool{}, senses: map[string]bool{}, paths: treeprior.Counts{}}
	var wordCount, frameCount, frameWordCount int
	for _, group := range s.train.ListRowGroups() {
		rows, err := s.train.ReadSentences(ctx, group, false)
		if err != nil {
			return stats, err
		}
		for _, row := range rows {
			if !s.includesRow(&row) {
				continue
			}
			sentence := row.ToSentence()
			wordCount += len(sentence.Words)
			frameCount += len(sentence.Frames)
			frameWordCount += packing.ComputeWindowSize(len(sentence.Words), len(sentence.Frames)) * len(sentence.Frames)
			stats.paths.Add(&sentence)
			for _, frame := range sentence.Frames {
				stats.senses[frame.Sense] = true
				stats.lexicon.Add(&sentence, frame)
				for _, argument := range frame.Arguments {
					stats.roles[argument.Role] = true
				}
			}
		}
	}
	if frameWordCount == 0 {
		return stats, fmt.Errorf("share %g selects no gold frames of %s", s.Fraction, s.train.Dir)
	}
	stats.lexicon.InferFirstSense()
	stats.tokenCount = max(wordCount, frameWordCount, frameCount*packing.WordsPerFrame)
	return stats, nil
}

// addLabels adds a source's labels to the decoder that model uses for its language. A new
// language gets the decoder that s names, or else newDecoder. If the model uses trees, addLabels
// adds the counts of dependency paths too.
func addLabels(model *labeler.Bundle, s source, stats datasetStats, newDecoder labeler.Decoder) {
	if !model.IsTrainedOn(s.Lang) {
		index := len(model.Decoders)
		if s.Decoder == "" {
			model.Decoders = append(model.Decoders, newDecoder)
		} else {
			index = findDecoderIndex(model.Inventory, s.Decoder)
		}
		model.Decoders[index].Langs = append(model.Decoders[index].Langs, s.Lang)
	}
	decoder := &model.Decoders[findDecoderIndex(model.Inventory, s.Lang)]
	decoder.Roles = append([]string{srl.NoRole}, mergeLabels(decoder.Roles[1:], maps.Keys(stats.roles))...)
	decoder.Senses = mergeLabels(decoder.Senses, maps.Keys(stats.senses))
	if model.Network.TreeWeight > 0 {
		stats.paths.Merge(decoder.Paths)
		decoder.Paths = stats.paths
	}
}

// findDecoderIndex returns the index of the decoder that labels lang.
func findDecoderIndex(inventory labeler.Inventory, lang string) int {
	_, offsets := inventory.GetDecoder(lang)
	return offsets.Predicate // each decoder has one predicate column
}

// findLexicon returns the lexicon of lang or, failing that, of another code of its base language.
func findLexicon(lexicons map[string]labeler.Lexicon, lang string) (_ labeler.Lexicon, isFound bool) {
	for _, key := range append([]string{lang}, slices.Sorted(maps.Keys(lexicons))...) {
		if lexicon, ok := lexicons[key]; ok && langcode.ToBase(key) == langcode.ToBase(lang) {
			return lexicon, true
		}
	}
	return labeler.Lexicon{}, false
}

// mergeLexicon adds the entries of additions to lexicon. No lemma or form loses a sense.
func mergeLexicon(lexicon, additions labeler.Lexicon) {
	for form, lemma := range additions.Forms {
		// A corpus without lemmas has each form as its own lemma, so a known lemma takes precedence.
		if knownLemma := lexicon.Forms[form]; lemma == form && knownLemma != "" {
			lexicon.Lemmas[knownLemma] = mergeLabels(lexicon.Lemmas[knownLemma], slices.Values(additions.Lemmas[lemma]))
		} else {
			lexicon.Forms[form] = lemma
		}
	}
	for lemma, senses := range additions.Lemmas {
		lexicon.Lemmas[lemma] = mergeLabels(lexicon.Lemmas[lemma], slices.Values(senses))
	}
}

// mergeLabels returns the sorted union of labels and additions.
func mergeLabels(labels []string, additions iter.Seq[string]) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(labels), additions))))
}
