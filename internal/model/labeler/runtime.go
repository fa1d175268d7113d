package labeler

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/gomlx/compute/dtypes"

	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/rules"
)

// A Runtime is a model's weights and rules loaded on a backend, from which it makes one [NewModel]
// per language. It is safe for concurrent use.
type Runtime struct {
	config  *ModelConfig
	backend network.Backend
	weights *network.FrozenWeights
	// rules is nil if the model has none.
	rules *rules.Set

	mu     sync.Mutex
	models map[string]*Model
}

// LoadRuntime is [Bundle.OpenRuntime] for the model in dir that config describes.
func LoadRuntime(ctx context.Context, dir string, config *ModelConfig, device devices.Device, precision encoder.Precision) (*Runtime, error) {
	bundle, err := config.loadNetwork(ctx, dir)
	if err != nil {
		return nil, err
	}
	return bundle.OpenRuntime(ctx, device, precision)
}

// OpenRuntime opens a backend for the model. With precision fp32 the weights stay float32;
// otherwise they use the backend's fastest dtype. They must not change until Close is called.
func (t *Bundle) OpenRuntime(ctx context.Context, device devices.Device, precision encoder.Precision) (*Runtime, error) {
	backend, err := network.OpenBackend(ctx, device, runtime.GOMAXPROCS(0))
	if err != nil {
		return nil, err
	}
	if precision == encoder.FP32 {
		backend.InferenceDType = dtypes.Float32
	}
	r, err := t.newRuntime(backend)
	if err != nil {
		backend.Finalize()
	}
	return r, err
}

func (t *Bundle) newRuntime(backend network.Backend) (_ *Runtime, err error) {
	r := &Runtime{
		config: &t.ModelConfig, backend: backend, models: map[string]*Model{},
		weights: &network.FrozenWeights{Weights: t.Weights, MatMulDType: backend.InferenceDType},
	}
	if t.Rules != nil {
		if r.rules, err = rules.Parse(t.Rules); err != nil {
			return nil, fmt.Errorf("parsing the model's rules: %w", err)
		}
	}
	return r, nil
}

// GetModel returns the model for lang, which is created on first use and closed with the Runtime.
func (r *Runtime) GetModel(lang string) *Model {
	r.mu.Lock()
	defer r.mu.Unlock()
	if lang = langcode.NormalizeCase(lang); r.models[lang] == nil {
		r.models[lang] = r.newModel(lang)
	}
	return r.models[lang]
}

// Close frees the models and the backend.
func (r *Runtime) Close() {
	for _, model := range r.models {
		model.Close()
	}
	r.backend.Finalize()
}

// Open loads the model in dir for one language, on a backend that [Model.Close] frees.
func Open(ctx context.Context, dir, lang string, device devices.Device) (*Model, error) {
	config, err := ReadConfig(ctx, dir)
	if err != nil {
		return nil, err
	}
	r, err := LoadRuntime(ctx, dir, config, device, encoder.Auto)
	if err != nil {
		return nil, err
	}
	model := r.newModel(lang)
	model.ownsBackend = true
	return model, nil
}

// NewModel returns the model for lang on the caller's backend. The weights must not change until it is closed.
func (t *Bundle) NewModel(lang string, backend network.Backend) (*Model, error) {
	r, err := t.newRuntime(backend)
	if err != nil {
		return nil, err
	}
	return r.newModel(lang), nil
}

// EncoderOverrides replace settings of the encoder that a model was trained with.
type EncoderOverrides struct {
	// Name is the encoder's directory, if it has moved.
	Name      string
	Precision encoder.Precision
}

// ResolveEncoder locates the encoder that a model was trained with, without loading its weights.
// It returns an error if the encoder that it finds is not compatible with trained.
func ResolveEncoder(ctx context.Context, trained encoder.Spec, overrides EncoderOverrides, device devices.Device) (encoder.Spec, error) {
	params := trained.Params()
	params.Name, params.Precision = cmp.Or(overrides.Name, params.Name), overrides.Precision
	spec, err := encoder.Resolve(ctx, params, device)
	if err != nil {
		return spec, err
	}
	return spec, trained.CheckCompatible(spec)
}

// OpenEncoder loads the encoder that [ResolveEncoder] finds.
func OpenEncoder(ctx context.Context, trained encoder.Spec, overrides EncoderOverrides, device devices.Device) (*encoder.Encoder, error) {
	spec, err := ResolveEncoder(ctx, trained, overrides, device)
	if err != nil {
		return nil, err
	}
	return encoder.Open(ctx, spec, device)
}
