// Package bert defines the transformer of BERT and XLM-R, as an ONNX graph for inference and a
// GoMLX graph for fine-tuning, and reads its weights from a Hugging Face model directory.
package bert

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rolecast/rolecast/internal/storage"
)

// The files of an encoder's directory.
const (
	ConfigFile    = "config.json"
	TokenizerFile = "tokenizer.json"
	WeightsFile   = "model.safetensors"
)

// The architectures, by the names that config.json gives them. XLM-R is BERT with the
// first rows of its position table unused.
const (
	BERT = "bert"
	XLMR = "xlm-roberta"
)

// Config holds the fields that rolecast reads from config.json.
type Config struct {
	Architecture string  `json:"model_type"`
	Layers       int     `json:"num_hidden_layers"`
	Width        int     `json:"hidden_size"`
	Heads        int     `json:"num_attention_heads"`
	Inner        int     `json:"intermediate_size"`
	Vocabulary   int     `json:"vocab_size"`
	Positions    int     `json:"max_position_embeddings"`
	Types        int     `json:"type_vocab_size"`
	Padding      int     `json:"pad_token_id"`
	Epsilon      float64 `json:"layer_norm_eps"`
	Activation   string  `json:"hidden_act"`
	PositionKind string  `json:"position_embedding_type,omitempty"`
}

// ReadConfig reads config.json in dir, which may be on Cloud Storage, and rejects unsupported models.
func ReadConfig(ctx context.Context, dir string) (Config, error) {
	path := storage.Join(dir, ConfigFile)
	data, err := storage.ReadFile(ctx, path)
	if err != nil {
		return Config{}, err
	}
	// These are transformers' defaults for omitted keys.
	c := Config{Types: 2, Padding: 1, Epsilon: 1e-12, Activation: "gelu", PositionKind: "absolute"}
	if err = json.Unmarshal(data, &c); err == nil {
		err = c.validate()
	}
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c Config) validate() error {
	switch {
	case c.Architecture != BERT && c.Architecture != XLMR:
		return fmt.Errorf("architecture %q is not supported: use a %s or %s encoder", c.Architecture, BERT, XLMR)
	case c.Activation != "gelu":
		return fmt.Errorf("activation %q is not supported: use an encoder with gelu", c.Activation)
	case c.PositionKind != "absolute":
		return fmt.Errorf("%q positions are not supported: use an encoder with absolute ones", c.PositionKind)
	case min(c.Layers, c.Width, c.Heads, c.Inner, c.Vocabulary, c.Types) < 1 || c.Width%c.Heads != 0 || c.MaxLength() < 3:
		return fmt.Errorf("invalid transformer dimensions: %+v", c)
	}
	return nil
}

// FirstPosition is the row of the position table that a sequence's first subword uses.
func (c Config) FirstPosition() int {
	if c.Architecture == XLMR {
		return c.Padding + 1
	}
	return 0
}

// MaxLength is the maximum number of subwords in a sequence, including the start and end tokens.
func (c Config) MaxLength() int { return c.Positions - c.FirstPosition() }

// The embedding tables. SubwordTable is most of an encoder's bytes.
const (
	SubwordTable  = "embeddings.word_embeddings.weight"
	positionTable = "embeddings.position_embeddings.weight"
	typeTable     = "embeddings.token_type_embeddings.weight"
)

// The parts of a layer. Each has a ".weight" and a ".bias".
const (
	queryDense     = "attention.self.query"
	keyDense       = "attention.self.key"
	valueDense     = "attention.self.value"
	attentionDense = "attention.output.dense"
	attentionNorm  = "attention.output.LayerNorm"
	innerDense     = "intermediate.dense"
	outputDense    = "output.dense"
	outputNorm     = "output.LayerNorm"
)

// FollowsGELU reports whether the input of the named dense layer is a GELU's output.
func FollowsGELU(name string) bool {
	return strings.HasSuffix(name, outputDense) && !strings.HasSuffix(name, attentionDense)
}

// layerPrefix starts the names of a layer's weights. Layers count from 1.
func layerPrefix(layer int) string { return fmt.Sprintf("encoder.layer.%d.", layer-1) }

// WeightShapes returns, by name, the shape in model.safetensors of every weight that the first
// depth layers need.
func (c Config) WeightShapes(depth int) map[string][]int {
	shapes := map[string][]int{
		SubwordTable:  {c.Vocabulary, c.Width},
		positionTable: {c.Positions, c.Width},
		typeTable:     {c.Types, c.Width},
	}
	add := func(name string, dims ...int) { shapes[name+".weight"], shapes[name+".bias"] = dims, dims[:1] }
	add("embeddings.LayerNorm", c.Width)
	for layer := 1; layer <= depth; layer++ {
		prefix := layerPrefix(layer)
		for _, name := range []string{queryDense, keyDense, valueDense, attentionDense} {
			add(prefix+name, c.Width, c.Width)
		}
		add(prefix+attentionNorm, c.Width)
		add(prefix+innerDense, c.Inner, c.Width)
		add(prefix+outputDense, c.Width, c.Inner)
		add(prefix+outputNorm, c.Width)
	}
	return shapes
}
