package network

import (
	"hash/fnv"
	"math/rand/v2"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/support/exceptions"

	"github.com/rolecast/rolecast/internal/model/packing"
)

// A WeightSpec describes a weight matrix, which has one row per input feature.
type WeightSpec struct {
	Name          string
	Rows, Columns int

	// Initial values are uniform in ±initScale. With hasBias, the last row is the bias and starts at 0.
	initScale float64
	hasBias   bool
}

// InitWeights returns the network's randomly initialised weights.
func (n Network) InitWeights(backend compute.Backend, seed uint64) (Tensors, error) {
	n.InputDropout, n.Dropout = 0, 0
	return traceWeights(backend, seed, n.Input, func(weights *TrainableWeights, inputs Nodes) {
		b := Builder{Network: n, Trainable: weights}
		_, states := b.EncodeSentences(inputs[WordVectors], inputs)
		b.EncodeFrames(states, inputs)
	})
}

// traceWeights calls build on a minimal batch, and initialises every weight that it requests.
func traceWeights(backend compute.Backend, seed uint64, inputWidth int, build func(*TrainableWeights, Nodes)) (Tensors, error) {
	weights := Tensors{}
	err := exceptions.TryCatch[error](func() {
		g := NewGraph(backend, "weights")
		defer g.Finalize()
		batch := packing.Batch{Shape: packing.Shape{Length: 1, SentenceSequences: 1, FrameSequences: packing.WordsPerFrame}}
		inputs := Nodes{
			WordVectors:       Zeros(g, shapes.Make(dtypes.Float32, 1, inputWidth)),
			SentenceStateMask: Const(g, NewSentenceStateMask(batch)),
			WordMask:          Const(g, NewWordMask(batch)),
		}
		for name, t := range NewFrameInputs(batch) {
			inputs[name] = Const(g, t)
		}
		build(&TrainableWeights{MatMulDType: dtypes.Float32, GetWeight: func(spec WeightSpec) *Node {
			weights[spec.Name] = spec.initialize(seed)
			return Parameter(g, spec.Name, shapes.Make(dtypes.Float32, spec.Rows, spec.Columns))
		}}, inputs)
	})
	return weights, err
}

// initialize returns initial values that depend only on seed and the spec.
func (w WeightSpec) initialize(seed uint64) *tensors.Tensor {
	nameHash := fnv.New64a()
	nameHash.Write([]byte(w.Name))
	random := rand.New(rand.NewPCG(seed, nameHash.Sum64()))
	values := make([]float32, w.Rows*w.Columns)
	for i := range w.countInputs() * w.Columns {
		values[i] = float32(w.initScale) * (2*random.Float32() - 1)
	}
	return tensors.FromFlatDataAndDimensions(values, w.Rows, w.Columns)
}

// countInputs returns the number of rows without the bias.
func (w WeightSpec) countInputs() int {
	if w.hasBias {
		return w.Rows - 1
	}
	return w.Rows
}
