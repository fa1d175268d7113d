// Package labeler stores trained models and predicts frames with them.
package labeler

import (
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/model/network"
)

// A ModelConfig is the contents of model.json: all of a model except its weights and rules,
// whose files it names by checksum.
type ModelConfig struct {
	Format int `json:"format"`
	// Digest identifies the model, weights and rules included.
	Digest string `json:"digest"`
	// CacheKey is the cache key: a digest of the settings and data that the model was trained from.
	CacheKey string `json:"origin"`
	// Sources has, for each source language, a digest of the corpus that the model was last
	// trained on. Unlike Origin, it is independent of the encoder and the training settings.
	Sources map[string]string `json:"sources,omitempty"`
	Encoder encoder.Spec      `json:"encoder"`
	Network network.Config    `json:"network"`

	WeightsFile string `json:"weights"`
	// TunedFile, if not empty, holds fine-tuned layers of the encoder.
	TunedFile string `json:"tuned,omitempty"`
	// RulesFile, if not empty, guides decoding with the reward RulesWeight.
	RulesFile   string  `json:"rules,omitempty"`
	RulesWeight float64 `json:"rules_weight,omitempty"`

	Inventory
}

// BuildNetwork returns the network that c describes.
func (c *ModelConfig) BuildNetwork() network.Network {
	return network.Network{Config: c.Network, Sizes: c.ComputeSizes(c.Encoder.Width)}
}

// A Bundle is a whole model in memory.
type Bundle struct {
	ModelConfig
	// Weights are float32 matrices, by their names in the network.
	Weights map[string]*tensors.Tensor
	// TunedLayers and Rules are the contents of TunedFile and RulesFile, or nil.
	TunedLayers, Rules []byte
}
