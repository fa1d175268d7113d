// Package network defines the two labelling models as GoMLX graphs, which training
// and prediction share.
package network

import (
	"errors"
	"fmt"
	"slices"
)

// The architectures.
const (
	// Biaffine is the labeler of Cai and Lapata (2020), plus a small predicate
	// identifier. It does not predict senses.
	Biaffine = "biaffine"
	// Unified is the model of Conia, Bacciu and Navigli (2021).
	Unified = "unified"
)

// Config is a model's architecture and sizes.
type Config struct {
	Architecture string `json:"architecture" yaml:"architecture"`
	// Projection is the output width of the layer that projects word vectors.
	Projection int `json:"projection" yaml:"projection"`
	// Hidden is the width of each direction of every BiLSTM.
	Hidden int `json:"hidden" yaml:"hidden"`
	// SentenceLayers run once per sentence. Only the unified model has any.
	SentenceLayers int `json:"sentence_layers" yaml:"sentence_layers"`
	// ArgumentLayers run once per predicate, so they cost five times as much.
	ArgumentLayers int `json:"argument_layers" yaml:"argument_layers"`
	// Head is the width of the layers that feed the role and sense scores.
	Head int `json:"head" yaml:"head"`
	// Activation is the unified model's: "swish" or "mish".
	Activation string `json:"activation" yaml:"activation"`
	// InputDropout is applied to word vectors, and Dropout after the BiLSTMs.
	InputDropout float64 `json:"input_dropout" yaml:"input_dropout"`
	Dropout      float64 `json:"dropout" yaml:"dropout"`
	// TreeWeight is the weight of the input's dependency tree relative to the network, in
	// languages that the model was not trained on: see package treeprior.
	TreeWeight float64 `json:"tree_weight,omitzero" yaml:"tree_weight"`
}

// Validate returns an error that names the recipe key with an invalid value, if there is one.
func (c Config) Validate() error {
	switch {
	case c.Architecture != Biaffine && c.Architecture != Unified:
		return fmt.Errorf("unknown architecture %q: use %s or %s", c.Architecture, Unified, Biaffine)
	case activations[c.Activation] == nil:
		return fmt.Errorf("unknown activation %q: use swish or mish", c.Activation)
	case slices.Min([]int{c.Projection, c.Hidden, c.ArgumentLayers, c.Head}) < 1 || c.SentenceLayers < 0:
		return errors.New("projection, hidden, argument_layers and head must be at least 1, and sentence_layers at least 0")
	case c.Architecture == Biaffine && c.SentenceLayers > 0:
		return errors.New("the biaffine architecture has no sentence layers: set sentence_layers to 0")
	case min(c.InputDropout, c.Dropout) < 0 || max(c.InputDropout, c.Dropout) >= 1:
		return errors.New("input_dropout and dropout must be at least 0 and below 1")
	case c.TreeWeight < 0 || c.TreeWeight > 4:
		return errors.New("tree_weight must be from 0 to 4")
	}
	return nil
}

// Sizes are the dimensions that the training data determines.
type Sizes struct {
	// Input is the width of a word vector.
	Input int
	// Decoders counts the label inventories. Roles and Senses are totals over all
	// inventories: each decoder is a range of columns in one output layer.
	Decoders, Roles, Senses int
}

// A Network is everything that determines the shapes of the weights.
type Network struct {
	Config
	Sizes
}
