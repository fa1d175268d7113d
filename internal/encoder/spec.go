package encoder

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/rolecast/rolecast/internal/encoder/bert"
	"github.com/rolecast/rolecast/internal/encoder/tokenizer"
)

// Precision is the data type of an encoder's computation. Its vectors are float16 in any case.
type Precision int

// Auto is Int8 on the CPU and FP16 on CUDA. FP32 runs on both.
const (
	Auto Precision = iota
	FP32
	Int8
	FP16
)

var precisionNames = []string{Auto: "auto", FP32: "fp32", Int8: "int8", FP16: "fp16"}

func (p Precision) String() string { return precisionNames[p] }

// MarshalText implements encoding.TextMarshaler.
func (p Precision) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Precision) UnmarshalText(text []byte) error {
	i := slices.Index(precisionNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown precision %q: use auto, fp32, int8 or fp16", text)
	}
	*p = Precision(i)
	return nil
}

// resolveFor replaces Auto with the device's default, and rejects a precision that it lacks.
func (p Precision) resolveFor(device devices.Device) (Precision, error) {
	reduced := Int8
	if device == devices.CUDA {
		reduced = FP16
	}
	if p = cmp.Or(p, reduced); p != reduced && p != FP32 {
		return p, fmt.Errorf("precision %s does not run on %s: use %s or fp32", p, device, reduced)
	}
	return p, nil
}

// Params selects an encoder. The zero value is mBERT's last layer.
type Params struct {
	// Name is MBERT, XLMR or a directory with config.json, tokenizer.json and model.safetensors.
	Name string
	// Layers count from 1, and are concatenated from lowest to highest. Nothing
	// above the highest is computed. The default is BERT's last layer or XLM-R's last four.
	Layers []int
	// Precision trades fidelity for speed.
	Precision Precision
	// Tuned is a model's file of fine-tuned layers, which replace the encoder's own.
	Tuned string
}

// A Spec is everything that determines word vectors. Manifests and models record it.
type Spec struct {
	// Name is the encoder's name on Hugging Face, or its directory's absolute path.
	Name string `json:"name"`
	// Tuned is the path of the fine-tuned layers, if any.
	Tuned string `json:"tuned,omitempty"`
	// Digest covers the weights, tuned ones too, the config and the vocabulary.
	Digest string `json:"digest"`
	// Tokenizer is the version of the code that splits words into subwords.
	Tokenizer int       `json:"tokenizer"`
	Layers    []int     `json:"layers"`
	Precision Precision `json:"precision"`
	// Width is the number of values in a word's vector.
	Width int `json:"width"`
}

// Resolve identifies an encoder and fills in the defaults. It downloads and loads nothing, so
// the device may be another machine's.
func Resolve(ctx context.Context, p Params, device devices.Device) (_ Spec, err error) {
	if device == devices.Auto {
		if device, err = device.Resolve(ctx); err != nil {
			return Spec{}, err
		}
	}
	source, err := describeSource(ctx, cmp.Or(p.Name, MBERT), p.Tuned)
	if err != nil {
		return Spec{}, err
	}
	return source.buildSpec(p.Layers, p.Precision, device)
}

func (s source) buildSpec(layers []int, precision Precision, device devices.Device) (_ Spec, err error) {
	if precision, err = precision.resolveFor(device); err != nil {
		return Spec{}, err
	}
	if layers, err = chooseLayers(layers, s.config); err != nil {
		return Spec{}, fmt.Errorf("encoder %s: %w", s.name, err)
	}
	return Spec{
		Name: s.name, Tuned: s.tuned, Digest: s.digest, Tokenizer: tokenizer.Version,
		Layers: layers, Precision: precision, Width: len(layers) * s.config.Width,
	}, nil
}

func chooseLayers(requested []int, c bert.Config) ([]int, error) {
	layers := slices.Compact(slices.Sorted(slices.Values(requested)))
	if len(layers) == 0 {
		first := c.Layers
		if c.Architecture == bert.XLMR {
			first = max(1, c.Layers-3)
		}
		for layer := first; layer <= c.Layers; layer++ {
			layers = append(layers, layer)
		}
	}
	if layers[0] < 1 || layers[len(layers)-1] > c.Layers {
		return nil, fmt.Errorf("cannot take layers %v: choose from 1 to %d", requested, c.Layers)
	}
	return layers, nil
}

// Params selects the same encoder and layers, at the device's default precision.
func (s Spec) Params() Params { return Params{Name: s.Name, Layers: s.Layers, Tuned: s.Tuned} }

func (s Spec) String() string {
	return fmt.Sprintf("%s (weights %.12s, layers %v)", s.Name, s.Digest, s.Layers)
}

// CheckCompatible returns an error unless the vectors of other are interchangeable with those of s.
// Neither precision nor the weights' path matters.
func (s Spec) CheckCompatible(other Spec) error {
	var difference string
	switch {
	case s.Digest != other.Digest:
		difference = "weights"
	case !slices.Equal(s.Layers, other.Layers):
		difference = "layers"
	case s.Tokenizer != other.Tokenizer:
		difference = fmt.Sprintf("tokenizer versions (%d and %d)", s.Tokenizer, other.Tokenizer)
	default:
		return nil
	}
	return fmt.Errorf("encoders %s and %s have different %s: embed and train with the same one", s, other, difference)
}
