package config

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rolecast/rolecast/internal/langcode"
)

// validate returns an error for the first invalid setting.
func (r *Recipe) validate() error {
	t, em := r.Training, r.EM
	usesTarget := r.NeedsRules() || r.Target.Text.HasFiles() || r.Target.Dev.HasFiles()
	errs := []error{
		require(len(r.Sources) > 0, "sources: name at least one language to train on"),
		require(r.Target.Lang == "" || isLanguageCode(r.Target.Lang), "target: lang must be a code such as de"),
		require(r.Target.Lang != "" || !usesTarget, "target: lang is missing"),
		require(!r.TrainsOnTarget() || r.Target.Text.HasFiles(), "target: EM and cross-lingual training need text"),
		require(!r.NeedsPairs() || isLanguageCode(r.Target.Translation.Lang) && len(r.Target.Translation.Files) > 0,
			"target: projection and cross-lingual training need a translation, with lang and files"),
		require(em.Projection >= 0 && em.Projection <= 1, "em: projection must be from 0 to 1"),
		require(r.Target.Text.Sentences >= 0, "target: sentences must not be negative"),
		require(r.Rules.DecodingWeight >= 0, "rules: decoding_weight must not be negative"),
		require(r.Encoder.TunedLayers >= 0 && r.Encoder.LearningRate > 0, "encoder: tuned_layers must not be negative, and learning_rate must be above 0"),
		require(t.Epochs > 0 && t.LearningRate > 0, "training: epochs and learning_rate must be above 0"),
		require(t.BatchWords >= 128, "training: batch_words must be at least 128"),
		require(t.Warmup >= 0 && t.Warmup < 1, "training: warmup must be at least 0 and below 1"),
		require(t.Reorder >= 0 && t.Reorder <= 1, "training: reorder must be from 0 to 1"),
		require(t.Patience >= 0 && t.SourceWords >= 0 && t.WeightDecay >= 0 && t.Clip >= 0, "training: patience, source_words, weight_decay and clip must not be negative"),
		require(em.Rounds >= 0 && em.W >= 0, "em: rounds and w must not be negative"),
		require(em.Steps > 0 && em.LearningRate > 0, "em: steps and learning_rate must be above 0"),
	}
	errs = append(errs, r.validateCross(), r.validateRefresh())
	if err := r.Model.Validate(); err != nil {
		errs = append(errs, fmt.Errorf("model: %w", err))
	}
	seen := map[string]bool{}
	for _, s := range r.Sources {
		errs = append(errs,
			require(isLanguageCode(s.Lang), "sources: each needs a lang, such as en"),
			require(!seen[s.Lang], "sources: "+s.Lang+" is listed twice; give it several files instead"),
			require(s.Train.HasFiles(), "sources: "+s.Lang+" has no train files"),
			require(s.Fraction > 0 && s.Fraction <= 1 && s.Weight > 0, "sources: share must be above 0 and at most 1, and weight above 0"),
			require(s.Decoder == "" || isLanguageCode(s.Decoder), "sources: decoder must be a language code, such as en"),
		)
		seen[s.Lang] = true
	}
	return cmp.Or(errs...)
}

// ValidateDecoders checks that each source's decoder is an earlier source or a language for which
// isInFromModel returns true. [Read] cannot check that, because --from may name the model.
func (r *Recipe) ValidateDecoders(isInFromModel func(lang string) bool) error {
	seen := map[string]bool{}
	for _, s := range r.Sources {
		if s.Decoder != "" && !seen[s.Decoder] && !isInFromModel(s.Decoder) {
			return fmt.Errorf("sources: decoder %s of %s must be the lang of an earlier source, or a language of the --from model", s.Decoder, s.Lang)
		}
		seen[s.Lang] = true
	}
	return nil
}

func (r *Recipe) validateCross() error {
	c := r.CrossLingual
	return cmp.Or(
		require(c.Steps >= 0 && c.CompressorSteps >= 0, "cross_lingual: steps and compressor_steps must not be negative"),
		require(c.LearningRate > 0, "cross_lingual: learning_rate must be above 0"),
		require(min(c.Compressor.Hidden, c.Compressor.Layers, c.Compressor.RoleWidth) > 0,
			"cross_lingual: the compressor's hidden, layers and role_width must be at least 1"),
	)
}

func (r *Recipe) validateRefresh() error {
	f := r.Refresh
	return cmp.Or(
		require(!f.FixedModel || r.Target.Text.HasFiles(), "refresh: fixed_model needs the target's text, the only input that it refreshes"),
		require(f.Margin >= 0 && f.Margin <= MaxMargin, "refresh: margin must be from 0 to 100 points of F1"),
		require(f.Dev == SourceDev || f.Dev == TargetDev, "refresh: dev must be source or target"),
		require(f.Dev != TargetDev || r.Target.Dev.HasFiles(), "refresh: dev is target, but the target has no dev files"),
		require(f.KeepDays <= maxKeepDays && f.GetRetention() > 0, "refresh: keep_days must be above 0 and at most 36500"),
	)
}

func isLanguageCode(code string) bool { return langcode.Validate(code) == nil }

// require returns message as an error unless condition is true.
func require(condition bool, message string) error {
	if condition {
		return nil
	}
	return errors.New(message)
}
