package network

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/autodiff"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/rolecast/rolecast/internal/model/packing"
)

var tinyNetworks = map[string]Network{
	Biaffine: {Config{Architecture: Biaffine, Projection: 4, Hidden: 3, ArgumentLayers: 2, Head: 4, InputDropout: 0.2, Dropout: 0.2}, Sizes{5, 1, 3, 2}},
	Unified: {Config{
		Architecture: Unified, Activation: "mish", Projection: 4, Hidden: 3, SentenceLayers: 1, ArgumentLayers: 2, Head: 4, Dropout: 0.2,
	}, Sizes{5, 2, 3, 2}},
}

func openCPU(t *testing.T) Backend {
	t.Helper()
	backend, err := OpenBackend(t.Context(), devices.CPU, 1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(backend.Finalize)
	return backend
}

func sampleNormal[T float32 | float64](random *rand.Rand, n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(random.NormFloat64() / 2)
	}
	return values
}

// buildLogits builds the whole network on a batch.
func buildLogits(b *Builder, batch packing.Batch, vectors *Node) []*Node {
	g := vectors.Graph()
	inputs := Nodes{SentenceStateMask: Const(g, NewSentenceStateMask(batch))}
	for name, t := range NewFrameInputs(batch) {
		inputs[name] = Const(g, t)
	}
	inputs[isPredicate] = ConvertDType(inputs[isPredicate], vectors.DType())
	predicates, states := b.EncodeSentences(vectors, inputs)
	roles, senses := b.EncodeFrames(states, inputs)
	if senses == nil {
		return []*Node{predicates, roles}
	}
	return []*Node{predicates, roles, senses}
}

// newPackedBatch has several sentences in each sequence, so the LSTM state must be reset between them.
func newPackedBatch() packing.Batch {
	return packing.Pack([]packing.Item{
		{WordCount: 9, Predicates: []int{0, 8}}, {WordCount: 1, Predicates: []int{0}}, {WordCount: 50, Predicates: []int{7}}, {WordCount: 20},
	}, 128)[0]
}

func TestExecutorMatchesInputsByName(t *testing.T) {
	executor := openCPU(t).NewExecutor(func(inputs Nodes) Nodes {
		return Nodes{"difference": Sub(inputs["z"], inputs["a"]), "a": inputs["a"]}
	})
	outputs, err := executor.Run(Tensors{"z": tensors.FromScalar(5.0)}, Tensors{"a": tensors.FromScalar(3.0)})
	if err != nil || tensors.ToScalar[float64](outputs["difference"]) != 2 {
		t.Errorf("Run = %v, %v, expected a difference of 2", outputs, err)
	}
	if _, err := executor.Run(nil, Tensors{"a": tensors.FromScalar(3.0), "y": tensors.FromScalar(5.0)}); err == nil {
		t.Error("Run accepted an input with a different name")
	}
}

// The LSTM and the dense layers have custom gradients. For each weight, the directional
// derivative along a random direction must equal the central finite difference.
func TestGradientsMatchFiniteDifferences(t *testing.T) {
	backend, batch := openCPU(t), newPackedBatch()
	for name, n := range tinyNetworks {
		t.Run(name, func(t *testing.T) {
			initial, err := n.InitWeights(backend.Backend, 1)
			if err != nil {
				t.Fatal(err)
			}
			names := slices.Sorted(maps.Keys(initial))
			tokenCount := batch.Shape.SentenceTokens()
			exec := MustNewExec(backend.Backend, func(in []*Node) []*Node {
				g, weights := in[0].Graph(), in[1:]
				b := Builder{Network: n, Trainable: &TrainableWeights{
					MatMulDType: dtypes.Float64, RNGState: RNGStateFromSeedForGraph(g, RandomAlgorithm, 1),
					GetWeight: func(w WeightSpec) *Node { return weights[slices.Index(names, w.Name)] },
				}}
				loss := Scalar(g, dtypes.Float64, 0)
				for _, out := range buildLogits(&b, batch, in[0]) {
					loss = Add(loss, ReduceAllSum(Square(AddScalar(out, 1))))
				}
				return append(autodiff.Gradient(loss, weights...), loss)
			})

			for seed := range uint64(3) {
				random := rand.New(rand.NewPCG(seed, 0))
				in := []*tensors.Tensor{tensors.FromFlatDataAndDimensions(sampleNormal[float64](random, tokenCount*n.Input), tokenCount, n.Input)}
				for _, name := range names {
					in = append(in, tensors.FromFlatDataAndDimensions(sampleNormal[float64](random, initial[name].Size()), initial[name].Shape().Dimensions...))
				}
				gradients := exec.MustCall(in)
				for i, name := range names {
					direction := sampleNormal[float64](random, in[i+1].Size())
					lossAt := func(distance float64) float64 {
						perturbed, values := slices.Clone(in), tensors.MustCopyFlatData[float64](in[i+1])
						for j := range values {
							values[j] += distance * direction[j]
						}
						perturbed[i+1] = tensors.FromFlatDataAndDimensions(values, in[i+1].Shape().Dimensions...)
						return tensors.ToScalar[float64](exec.MustCall(perturbed)[len(names)])
					}
					var actual float64
					for j, g := range tensors.MustCopyFlatData[float64](gradients[i]) {
						actual += g * direction[j]
					}
					const h = 1e-6
					if expected := (lossAt(h) - lossAt(-h)) / (2 * h); expected == 0 || math.Abs(actual-expected) > 1e-4*(1+math.Abs(expected)) {
						t.Errorf("seed %d, %s: derivative = %g, expected %g", seed, name, actual, expected)
					}
				}
			}
		})
	}
}

func TestFrozenWeightsMatchTrainableWeights(t *testing.T) {
	backend, batch := openCPU(t), newPackedBatch()
	tokenCount := batch.Shape.SentenceTokens()
	for name, n := range tinyNetworks {
		n.InputDropout, n.Dropout = 0, 0
		weights, err := n.InitWeights(backend.Backend, 1)
		if err != nil {
			t.Fatal(err)
		}
		random := rand.New(rand.NewPCG(1, 0))
		for _, name := range slices.Sorted(maps.Keys(weights)) { // biases start at zero, which would hide a bug in bias handling
			weights[name] = tensors.FromFlatDataAndDimensions(sampleNormal[float32](random, weights[name].Size()), weights[name].Shape().Dimensions...)
		}
		vectors := tensors.FromFlatDataAndDimensions(sampleNormal[float32](random, tokenCount*n.Input), tokenCount, n.Input)
		run := func(builder func(*Graph) Builder) []*tensors.Tensor {
			return MustNewExec(backend.Backend, func(vectors *Node) []*Node {
				b := builder(vectors.Graph())
				return buildLogits(&b, batch, vectors)
			}).MustCall(vectors)
		}
		expected := run(func(g *Graph) Builder {
			return Builder{Network: n, Trainable: &TrainableWeights{MatMulDType: dtypes.Float32, GetWeight: func(w WeightSpec) *Node { return Const(g, weights[w.Name]) }}}
		})
		for dtype, delta := range map[dtypes.DType]float64{dtypes.Float32: 1e-4, dtypes.Int8: 0.2} {
			actual := run(func(*Graph) Builder {
				return Builder{Network: n, Frozen: &FrozenWeights{Weights: weights, MatMulDType: dtype}}
			})
			for i := range expected {
				if !actual[i].InDelta(expected[i], delta) {
					t.Errorf("%s in %s: output %d differs from the training graph's by more than %g", name, dtype, i, delta)
				}
			}
		}
	}
}
