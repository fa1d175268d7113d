// Package quantize builds an encoder's dense layers as 8-bit integer products.
//
// Weights have a scale per output channel, and activations a scale per subword, so that a
// sentence's vectors don't depend on its batch. A few activation channels are many times
// larger than the rest and would use up the 8 bits, so part of each channel's magnitude is
// moved into the weights (SmoothQuant: Xiao et al., 2023).
package quantize

import (
	"math"
	"slices"

	"github.com/gomlx/compute/dtypes/float16"
	"golang.org/x/sys/cpu"

	"github.com/rolecast/rolecast/internal/encoder/bert"
	"github.com/rolecast/rolecast/internal/encoder/onnxgraph"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
)

// NeedsUnsignedWeights reports whether this processor accumulates uint8 × int8 products in 16
// bits, where they saturate. Unsigned weights are slower there, and give the same integers.
func NeedsUnsignedWeights() bool {
	return cpu.X86.HasSSE2 && !cpu.X86.HasAVX512VNNI && !cpu.X86.HasAVXVNNI
}

const (
	// GELU is never below geluMinimum, so its zero point can be low, which gains a bit.
	geluMinimum   = -0.17
	geluZeroPoint = 16
	// epsilon keeps scales above zero.
	epsilon = 1e-6
)

// channelStats are the mean and the maximum magnitude of each channel of an activation.
type channelStats struct{ mean, peak []float32 }

type quantizer struct {
	*bert.Builder
	// stats describe each dense layer's input, by the layer's name.
	stats map[string]channelStats
	// zeroPoints caches the graph values that repeat a zero point once per subword.
	zeroPoints map[uint8]string
}

// Configure makes b quantize its dense layers, calibrated on one float32 run of sample.
func Configure(b *bert.Builder, sample []bert.Sequence) error {
	stats, err := calibrate(b.Model, b.Layers, sample)
	b.Dense = quantizer{b, stats, map[uint8]string{}}.addDense
	return err
}

func calibrate(model *bert.Model, layers []int, sample []bert.Sequence) (map[string]channelStats, error) {
	inputs, wordCount := model.BuildInputs(sample, false)
	width := len(layers) * model.Width
	outputs := onnxruntime.Tensors{bert.VectorsOutput: onnxgraph.NewTensor(make([]float16.Float16, wordCount*width), wordCount, width)}
	b := &bert.Builder{Model: model, Layers: layers}
	b.IsInput = func(name string) bool {
		w := model.Weight(name)
		inputs[name] = onnxgraph.NewTensor(w.Data, w.Dims...)
		return true
	}
	stats := map[string]channelStats{}
	b.Dense = func(x string, names ...string) []string {
		results := b.AddDense(x, names...)
		channelCount := int(inputs[names[0]+".weight"].Dims[0])
		addStatistic := func(reduction, value string) []float32 {
			name, result := names[0]+reduction, make([]float32, channelCount)
			b.AddOutput(name, b.OpWithAttrs(reduction, onnxgraph.Attrs{"keepdims": 0}, value, b.Ints(0, 1)), onnxgraph.Float32)
			outputs[name] = onnxgraph.NewTensor(result, channelCount)
			return result
		}
		stats[names[0]] = channelStats{addStatistic("ReduceMean", x), addStatistic("ReduceMax", b.Op("Abs", x))}
		return results
	}
	b.Build()
	return stats, onnxruntime.RunGraph(&b.Graph, onnxruntime.CPUProvider, inputs, outputs)
}

// addDense quantizes x [rows, length, channels] once, and applies each named layer to it.
func (q quantizer) addDense(x string, names ...string) (outputs []string) {
	g, stats := &q.Graph, q.stats[names[0]]
	addScalar := func(value float32) string { return onnxgraph.Constant(g, []float32{value}) }
	matrices := make([]bert.Weight, len(names))
	for i, name := range names {
		matrices[i] = q.Model.Weight(name + ".weight")
	}
	channelCount := len(stats.peak)
	smoothing := slices.Repeat([]float32{1}, channelCount)
	zeroPoint, magnitude, minScale := uint8(geluZeroPoint), x, float32(-geluMinimum/geluZeroPoint)
	if !bert.FollowsGELU(names[0]) {
		reciprocals := make([]float32, channelCount)
		for i := range channelCount {
			// After smoothing, the channel and its weights have the same peak.
			var weightPeak float32
			for _, matrix := range matrices {
				for _, w := range matrix.Row(i) {
					weightPeak = max(weightPeak, w, -w)
				}
			}
			smoothing[i] = float32(math.Sqrt(float64((stats.peak[i] + epsilon) / (weightPeak + epsilon))))
			reciprocals[i] = 1 / smoothing[i]
		}
		x = g.Op("Mul", x, onnxgraph.Constant(g, reciprocals, channelCount))
		zeroPoint, magnitude, minScale = 128, g.Op("Abs", x), epsilon
	}
	scale := g.Op("Mul", g.Op("ReduceMax", magnitude, g.Ints(-1)), addScalar(1/float32(math.MaxUint8-zeroPoint)))
	scale, zero := g.Op("Max", scale, addScalar(minScale)), onnxgraph.Constant(g, []uint8{zeroPoint})
	if q.zeroPoints[zeroPoint] == "" {
		q.zeroPoints[zeroPoint] = g.Op("Expand", zero, g.Op("Shape", scale))
	}
	// One block spans all channels, which gives each subword its own scale.
	x = g.OpWithAttrs("QuantizeLinear", onnxgraph.Attrs{"axis": 2, "block_size": channelCount}, x, scale, q.zeroPoints[zeroPoint])

	for i, name := range names {
		bias := slices.Clone(q.Model.Weight(name + ".bias").Data)
		codes, weightScales := quantizeMatrix(matrices[i], bias, smoothing, stats.mean)
		matrix, weightZero := addMatrix(g, codes, matrices[i].Dims)
		// This operator takes a bias too, but would add it before the subwords' scales.
		product := g.Op("com.microsoft.MatMulIntegerToFloat", x, matrix, scale, onnxgraph.Constant(g, weightScales, len(bias)), zero, weightZero)
		outputs = append(outputs, g.Op("Add", product, onnxgraph.Constant(g, bias, len(bias))))
	}
	return outputs
}

// quantizeMatrix rounds the smoothed matrix, with a scale per column. It corrects bias in place
// for the rounding error at the mean input.
func quantizeMatrix(matrix bert.Weight, bias, smoothing, meanInput []float32) (codes []int8, scales []float32) {
	scales = slices.Repeat([]float32{epsilon}, len(bias))
	for i, s := range smoothing {
		for j, w := range matrix.Row(i) {
			scales[j] = max(scales[j], max(w, -w)*s/math.MaxInt8)
		}
	}
	codes = make([]int8, 0, len(matrix.Data))
	for i, s := range smoothing {
		for j, w := range matrix.Row(i) {
			rounded := float32(math.RoundToEven(float64(w * s / scales[j])))
			codes = append(codes, int8(rounded))
			bias[j] += meanInput[i] * (w - rounded*scales[j]/s)
		}
	}
	return codes, scales
}

func addMatrix(g *onnxgraph.Graph, codes []int8, dims []int) (matrix, zeroPoint string) {
	if !NeedsUnsignedWeights() {
		return onnxgraph.Constant(g, codes, dims...), ""
	}
	unsigned := make([]uint8, len(codes))
	for i, code := range codes {
		unsigned[i] = uint8(code) + 128
	}
	return onnxgraph.Constant(g, unsigned, dims...), onnxgraph.Constant(g, []uint8{128})
}
