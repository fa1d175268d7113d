// Package labelertest provides small untrained models, and a simulated GPU, for tests.
package labelertest

import (
	"errors"
	"testing"

	"github.com/gomlx/compute"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/srl"
)

// Roles is the inventory of the models made here.
var Roles = []string{srl.NoRole, "ARG0", "ARG1", "ARG2", "ARGM-LOC", "ARGM-TMP"}

// SmallConfig is a unified model that compiles and trains in under a second.
var SmallConfig = network.Config{
	Architecture: network.Unified, Activation: "swish",
	Projection: 32, Hidden: 16, SentenceLayers: 1, ArgumentLayers: 1, Head: 32,
}

// NewRandomModel returns a model for an encoder's vectors. Its weights are random, so it
// labels many words as predicates and as arguments.
func NewRandomModel(t testing.TB, config network.Config, spec encoder.Spec, seed uint64) *labeler.Bundle {
	t.Helper()
	model := &labeler.Bundle{
		Encoder: spec, Network: config,
		Decoders: []labeler.Decoder{
			{Langs: []string{"en"}, Roles: Roles, Senses: []string{"give.01", "see.01"}},
		}}
	var err error
	if model.Weights, err = model.BuildNetwork().InitWeights(OpenCPU(t).Backend, seed); err != nil {
		t.Fatal(err)
	}
	return model
}

// WriteRandomModel saves a [SmallConfig] random model in a new directory, which it returns.
func WriteRandomModel(t testing.TB, spec encoder.Spec, seed uint64) string {
	t.Helper()
	dir := t.TempDir()
	if err := NewRandomModel(t, SmallConfig, spec, seed).Save(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

// OpenSimulatedGPU returns a CPU backend that takes the GPU's code paths. It reports that
// it is out of memory when it runs a batch of more than maxTokens tokens.
func OpenSimulatedGPU(t testing.TB, maxTokens int) network.Backend {
	t.Helper()
	backend := OpenCPU(t)
	backend.Backend, backend.GPU = &limitedBackend{backend.Backend, maxTokens}, true
	return backend
}

// OpenCPU returns a CPU backend that is finalized when the test ends.
func OpenCPU(t testing.TB) network.Backend {
	t.Helper()
	backend, err := network.OpenBackend(t.Context(), devices.CPU, 1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(backend.Finalize)
	return backend
}

type limitedBackend struct {
	compute.Backend
	maxTokens int
}

func (b *limitedBackend) Builder(name string) compute.Builder {
	return limitedBuilder{b.Backend.Builder(name), b}
}

type limitedBuilder struct {
	compute.Builder
	backend *limitedBackend
}

func (b limitedBuilder) Compile() (compute.Executable, error) {
	executable, err := b.Builder.Compile()
	return limitedExecutable{executable, b.backend}, err
}

type limitedExecutable struct {
	compute.Executable
	backend *limitedBackend
}

func (e limitedExecutable) Execute(inputs []compute.Buffer, donate []bool, device compute.DeviceNum) ([]compute.Buffer, error) {
	_, inputShapes := e.Inputs()
	for i, shape := range inputShapes {
		// A state mask, [length, sequences, 1], has one element per token.
		if shape.Rank() == 3 && shape.Size() > e.backend.maxTokens {
			return nil, errors.New("cuMemAllocAsync: CUDA_ERROR_OUT_OF_MEMORY: out of memory")
		}
		if buffer, ok := inputs[i].(limitedBuffer); ok {
			inputs[i] = buffer.Buffer
		}
	}
	outputs, err := e.Executable.Execute(inputs, donate, device)
	for i := range outputs {
		outputs[i] = limitedBuffer{outputs[i], e.backend}
	}
	return outputs, err
}

// A limitedBuffer makes GoMLX accept one graph's output as an input on the same limitedBackend.
type limitedBuffer struct {
	compute.Buffer
	backend *limitedBackend
}

func (b limitedBuffer) Backend() compute.Backend { return b.backend }
