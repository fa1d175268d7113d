// Package rolecast labels text with PropBank predicates, senses and semantic roles.
//
// [Open] loads a model directory that `rolecast run` wrote, and [Labeler.Label] labels raw text.
// The rolecast command and the Beam transforms label through this package.
package rolecast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/srl"
)

// Options select a model and how it runs. Only Model is required.
type Options struct {
	// Model is a model directory, local or on gs://, such as WORK/model.
	Model string
	// Encoder is the directory of the model's encoder, if it has moved since training.
	Encoder string
	// Device is "cpu", "cuda" or "auto", the default, which uses a GPU if one works.
	Device string
	// Precision is "fp32" or "auto", the default, which is int8 on a CPU and fp16 on a GPU.
	Precision string
}

// ErrClosed is returned by the methods of a [Labeler] that has been closed.
var ErrClosed = errors.New("the labeler is closed")

// A Labeler is a loaded model with its encoder. It is safe for concurrent use.
type Labeler struct {
	digest string
	// mu is held for reading during labelling, so that Close waits for it. Close sets runtime and encoder to nil.
	mu      sync.RWMutex
	runtime *labeler.Runtime
	encoder *encoder.Encoder
}

// Open loads a model and its encoder, which it downloads if it is not cached. The caller must call [Labeler.Close].
func Open(ctx context.Context, options Options) (*Labeler, error) {
	if options.Model == "" {
		return nil, errors.New("no model directory was given, and there is no built-in model: use the WORK/model that `rolecast run` writes")
	}
	var device devices.Device
	overrides := labeler.EncoderOverrides{Name: options.Encoder}
	err := errors.Join(device.UnmarshalText([]byte(cmp.Or(options.Device, "auto"))), overrides.Precision.UnmarshalText([]byte(cmp.Or(options.Precision, "auto"))))
	if err != nil {
		return nil, err
	}
	config, err := labeler.ReadConfig(ctx, options.Model)
	if err != nil {
		return nil, err
	}
	if device, err = device.Resolve(ctx); err != nil {
		return nil, err
	}
	l := &Labeler{digest: config.Digest}
	var group errgroup.Group
	group.Go(func() (err error) {
		l.runtime, err = labeler.LoadRuntime(ctx, options.Model, config, device, overrides.Precision)
		return err
	})
	group.Go(func() (err error) {
		if l.encoder, err = labeler.OpenEncoder(ctx, config.Encoder, overrides, device); err != nil {
			return fmt.Errorf("%s: %w", options.Model, err)
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Close waits for the calls in progress, and frees the model and the encoder. Further calls do nothing.
func (l *Labeler) Close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.runtime != nil {
		l.runtime.Close()
	}
	if l.encoder != nil {
		err = l.encoder.Close()
	}
	l.runtime, l.encoder = nil, nil
	return err
}

// ModelDigest identifies the loaded model, including its weights and rules.
func (l *Labeler) ModelDigest() string { return l.digest }

// Label splits raw text into sentences and words, and labels them. lang is a language code such as
// "de". It returns an error, and no sentences, if the text is not UTF-8, or has a sentence of
// over 1,000 words or a line of over 1 MiB.
func (l *Labeler) Label(ctx context.Context, lang, text string) ([]srl.Sentence, error) {
	var sentences []srl.Sentence
	for sentence, err := range corpus.Read(strings.NewReader(text), "", corpus.Params{Lang: lang, Format: corpus.Text}) {
		if err != nil {
			return nil, err
		}
		sentences = append(sentences, sentence)
	}
	if err := l.LabelSentences(ctx, lang, sentences, false); err != nil {
		return nil, err
	}
	return sentences, nil
}

// LabelSentences replaces the Frames of sentences that are already split into words. Their lemmas,
// tags and dependency trees are optional, and improve the result. With keepPredicates, it labels
// the predicates of the existing Frames instead of identifying its own.
func (l *Labeler) LabelSentences(ctx context.Context, lang string, sentences []srl.Sentence, keepPredicates bool) error {
	if err := langcode.Validate(lang); err != nil {
		return err
	}
	words := make([][]string, len(sentences))
	for i := range sentences {
		if err := validateSentence(&sentences[i]); err != nil {
			return fmt.Errorf("sentence %d: %w", i, err)
		}
		words[i] = sentences[i].Words
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.encoder == nil {
		return ErrClosed
	}
	vectors, err := l.encoder.Embed(ctx, words)
	if err != nil {
		return err
	}
	return l.runtime.GetModel(lang).Annotate(ctx, sentences, vectors, keepPredicates)
}

// FindLemma returns the lemma of the predicate at wordIndex: the sentence's own, or else the one that
// the model's rules or training data have for the word. It is "" if there is none.
func (l *Labeler) FindLemma(lang string, sentence *srl.Sentence, wordIndex int) string {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.runtime == nil {
		return ""
	}
	return l.runtime.GetModel(lang).FindLemma(sentence, wordIndex)
}

// validateSentence checks the invariants of [srl.Sentence] that labelling depends on.
func validateSentence(s *srl.Sentence) error {
	wordCount := len(s.Words)
	isMisaligned := func(values []string) bool { return values != nil && len(values) != wordCount }
	switch {
	case wordCount > corpus.MaxSentenceWords:
		return fmt.Errorf("%d words exceed the limit of %d", wordCount, corpus.MaxSentenceWords)
	case isMisaligned(s.Lemmas) || isMisaligned(s.Tags) || isMisaligned(s.Relations) || s.Heads != nil && len(s.Heads) != wordCount:
		return fmt.Errorf("each of Lemmas, Tags, Heads and Relations must be nil or have %d elements, one per word", wordCount)
	case slices.ContainsFunc(s.Heads, func(head int) bool { return head < -1 || head >= wordCount }):
		return fmt.Errorf("each element of Heads must be from -1 to %d", wordCount-1)
	case slices.ContainsFunc(s.Frames, func(f srl.Frame) bool { return f.Predicate < 0 || f.Predicate >= wordCount }):
		return fmt.Errorf("each frame's Predicate must be from 0 to %d", wordCount-1)
	}
	return nil
}
