// Package config reads and validates recipes, the YAML files that describe a whole job.
package config

import (
	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/rules/compile"
)

// A Recipe specifies the training data, the hyperparameters and the target language.
// docs/recipes.md describes each key.
//
// The json tags of its sections fix their field names in cache keys: do not change them.
type Recipe struct {
	Encoder Encoder  `yaml:"encoder"`
	Sources []Source `yaml:"sources"`
	Target  Target   `yaml:"target"`
	Rules   Rules    `yaml:"rules"`

	// From is a model to start from, instead of training Model on the sources.
	From         string         `yaml:"from"`
	Model        network.Config `yaml:"model"`
	Training     Training       `yaml:"training"`
	EM           EM             `yaml:"em"`
	CrossLingual CrossLingual   `yaml:"cross_lingual"`
	Refresh      Refresh        `yaml:"refresh"`

	// text is the file's content as UTF-8.
	text []byte
}

// Text returns the contents of the recipe's file.
func (r *Recipe) Text() []byte { return r.text }

// Encoder configures the pretrained transformer that computes word vectors.
type Encoder struct {
	Name      string            `yaml:"name" json:"Name"`
	Layers    []int             `yaml:"layers" json:"Layers"`
	Precision encoder.Precision `yaml:"precision" json:"Precision"`
	// TunedLayers is the number of top layers that are fine-tuned on the sources, at
	// LearningRate.
	TunedLayers  int     `yaml:"tuned_layers" json:"TunedLayers"`
	LearningRate float64 `yaml:"learning_rate" json:"LearningRate"`
}

// ToParams returns the parameters that open the encoder without fine-tuned layers.
func (e Encoder) ToParams() encoder.Params {
	return encoder.Params{Name: e.Name, Layers: e.Layers, Precision: e.Precision}
}

// A Corpus lists files or glob patterns, relative to the data directory.
type Corpus struct {
	Files []string `yaml:"files"`
	// Words is the Universal Dependencies file that stand-off annotation refers to.
	Words string `yaml:"words"`
	// Format is detected from the content if empty.
	Format corpus.Format `yaml:"format"`
	// Sentences, if not 0, limits the corpus to its first sentences.
	Sentences int `yaml:"sentences"`
	// MaxRejects, if set, is the maximum rejected fraction of records and of text.
	MaxRejects *float64 `yaml:"max_rejects"`
}

// HasFiles reports whether the corpus has any files.
func (c Corpus) HasFiles() bool { return len(c.Files) > 0 }

// A Source is a language with gold frames to train on.
type Source struct {
	Lang  string `yaml:"lang"`
	Train Corpus `yaml:"train"`
	Dev   Corpus `yaml:"dev"`
	// Fraction is the fraction of Train that is used, and Weight scales its loss.
	Fraction float64 `yaml:"share"`
	Weight   float64 `yaml:"weight"`
	// Decoder is the language whose output layer and labels this source uses; by default its own.
	Decoder string `yaml:"decoder"`
}

// Target is the language to label.
type Target struct {
	Lang string `yaml:"lang"`
	// Text is unlabelled, for EM. Dev is evaluated but never trained on.
	Text Corpus `yaml:"text"`
	Dev  Corpus `yaml:"dev"`
	// Translation makes Text one side of a parallel corpus.
	Translation Translation `yaml:"translation"`
}

// A Translation is the other side of the target's text.
type Translation struct {
	Lang string `yaml:"lang"`
	// Files has an aligned file for each of the text's.
	Files []string `yaml:"files"`
}

// Rules configures the compilation of the target's rules.
type Rules struct {
	Style     compile.Style `yaml:"style"`
	ValPal    string        `yaml:"valpal"`
	Extension bool          `yaml:"extension"`
	Forms     []string      `yaml:"forms"`
	Wordnets  []string      `yaml:"wordnets"`
	Frames    []string      `yaml:"frames"`
	Overrides string        `yaml:"overrides"`
	// DecodingWeight is the weight of the rules when the final model decodes; 0 disables them.
	DecodingWeight float64 `yaml:"decoding_weight"`
}

// Training holds the settings of training on the sources. EM inherits those that it
// does not define.
type Training struct {
	Seed   uint64 `yaml:"seed" json:"Seed"`
	Epochs int    `yaml:"epochs" json:"Epochs"`
	// Patience is the number of epochs without a better dev score that stops training.
	// With 0, all epochs run and the last is kept, so no dev set selects the model.
	Patience int `yaml:"patience" json:"Patience"`
	// SourceWords, if not 0, limits the total word count of all sources.
	SourceWords int `yaml:"source_words" json:"SourceWords,omitzero"`
	// BatchWords is the batch size in words, counting each sentence once per predicate.
	BatchWords   int     `yaml:"batch_words" json:"BatchWords"`
	LearningRate float64 `yaml:"learning_rate" json:"LearningRate"`
	// Warmup is the fraction of the steps over which the learning rate rises. With Anneal it
	// then decays to 0 at the last step.
	Warmup      float64 `yaml:"warmup" json:"Warmup"`
	Anneal      bool    `yaml:"anneal" json:"Anneal"`
	WeightDecay float64 `yaml:"weight_decay" json:"WeightDecay"`
	// Clip, if not 0, limits the norm of a batch's gradient.
	Clip float64 `yaml:"clip" json:"Clip"`
	// Reorder is the fraction of source sentences whose phrases are shuffled around their
	// predicates. It requires dependency trees.
	Reorder float64 `yaml:"reorder" json:"Reorder"`
}

// EM holds the settings of fine-tuning on the target's text.
type EM struct {
	Rounds int `yaml:"rounds" json:"Rounds"`
	// Steps is the number of optimizer steps per round. Half of each batch is source data.
	Steps int         `yaml:"steps" json:"Steps"`
	EStep rules.EStep `yaml:"estep" json:"EStep"`
	W     float64     `yaml:"w" json:"W"`
	// Projection is the weight, from 0 to 1, of the translation's roles in the E-step.
	Projection   float64 `yaml:"projection" json:"Projection"`
	LearningRate float64 `yaml:"learning_rate" json:"LearningRate"`
}

func newDefaultRecipe() Recipe {
	return Recipe{
		Encoder: Encoder{LearningRate: 5e-5},
		Rules:   Rules{Style: compile.Linked, ValPal: "valpal", Extension: true},
		Model: network.Config{
			Architecture: network.Unified, Activation: "swish",
			Projection: 256, Hidden: 256, SentenceLayers: 1, ArgumentLayers: 1, Head: 256,
			InputDropout: 0.2, Dropout: 0.2,
		},
		Training:     Training{Seed: 1, Epochs: 8, Patience: 3, BatchWords: 3072, LearningRate: 2e-3, Warmup: 0.05, Anneal: true},
		EM:           EM{Steps: 200, EStep: rules.Exact, W: 2, LearningRate: 5e-4},
		CrossLingual: defaultCross,
		Refresh:      defaultRefresh,
	}
}

// NeedsRules reports whether any stage uses the target's rules.
func (r *Recipe) NeedsRules() bool {
	return r.EM.Rounds > 0 || r.HasCrossLingualPhase() && r.CrossLingual.Rules || r.Rules.DecodingWeight > 0
}

// FineTunesEncoder reports whether training fine-tunes the encoder.
func (r *Recipe) FineTunesEncoder() bool { return r.Encoder.TunedLayers > 0 && r.From == "" }
