package encoder

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/dtypes/float16"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/rolecast/rolecast/internal/encoder/bert"
	"github.com/rolecast/rolecast/internal/safetensors"
	"github.com/rolecast/rolecast/internal/storage"
)

// A TunableEncoder is an encoder split for fine-tuning. The frozen lower layers run as in any [Encoder],
// and the layers above them are part of the trainer's graph.
type TunableEncoder struct {
	frozen *Encoder
	// frozenDepth is the highest frozen layer, with 0 for the embeddings.
	frozenDepth int
	layers      []int
}

// OpenTunable makes the layerCount highest layers that spec uses trainable.
func OpenTunable(ctx context.Context, spec Spec, layerCount int, device devices.Device) (*TunableEncoder, error) {
	t := &TunableEncoder{frozenDepth: slices.Max(spec.Layers) - layerCount, layers: spec.Layers}
	if t.frozenDepth < 0 {
		return nil, fmt.Errorf("cannot tune %d layers: the vectors come from no higher than layer %d", layerCount, slices.Max(spec.Layers))
	}
	frozenLayers := slices.DeleteFunc(slices.Clone(spec.Layers), func(layer int) bool { return layer >= t.frozenDepth })
	var err error
	t.frozen, err = openLayers(ctx, spec, append(frozenLayers, t.frozenDepth), device)
	return t, err
}

// Close frees the frozen layers.
func (t *TunableEncoder) Close() error { return t.frozen.Close() }

// CopyWeights returns the pretrained matrices of the trainable layers.
func (t *TunableEncoder) CopyWeights() map[string]*tensors.Tensor {
	return t.frozen.model.CopyLayers(t.frozenDepth+1, slices.Max(t.layers))
}

// SubwordStates holds a sentence's hidden states after the frozen layers, one per subword.
type SubwordStates []*window

// RunFrozenLayers runs the frozen layers.
func (t *TunableEncoder) RunFrozenLayers(ctx context.Context, sentences [][]string) ([]SubwordStates, error) {
	encoded, err := t.frozen.encode(ctx, sentences, true)
	states := make([]SubwordStates, len(encoded))
	for i, s := range encoded {
		states[i] = s.windows
	}
	return states, err
}

// A PlacedSentence sentence maps each of its words to a row of the output of [Top.ComputeVectors].
type PlacedSentence struct {
	SubwordStates
	Row func(word int) int
}

// Names of the graph inputs that [Top.BuildInputs] returns.
const (
	statesInput      = "subwords/states"
	windowIDsInput   = "subwords/window_ids"
	outputRowsInput  = "subwords/output_rows"
	meanWeightsInput = "subwords/mean_weights"
)

// minSequenceLength holds nearly any sentence. Attention's cost is quadratic in it.
const minSequenceLength = 128

// BuildInputs packs the sentences' windows into sequences of equal length, by first-fit decreasing.
func (t *TunableEncoder) BuildInputs(sentences []PlacedSentence) map[string]*tensors.Tensor {
	type packedWindow struct {
		*window
		outputRow        func(word int) int
		sequence, offset int
	}
	var windows []packedWindow
	subwordCounts := map[int]float32{}
	for _, s := range sentences {
		for _, w := range s.SubwordStates {
			windows = append(windows, packedWindow{window: w, outputRow: s.Row})
			for _, word := range w.wordIDs {
				subwordCounts[s.Row(int(word))]++
			}
		}
	}
	slices.SortStableFunc(windows, func(a, b packedWindow) int { return b.length() - a.length() })
	length := minSequenceLength
	for length < windows[0].length() {
		length *= 2
	}
	var used []int
	for i := range windows {
		w := &windows[i]
		if w.sequence = slices.IndexFunc(used, func(n int) bool { return n+w.length() <= length }); w.sequence < 0 {
			w.sequence, used = len(used), append(used, 0)
		}
		w.offset = used[w.sequence]
		used[w.sequence] += w.length()
	}

	slotCount, width := len(used)*length, t.frozen.vectorWidth()
	states, windowIDs := make([]float16.Float16, slotCount*width), make([]int32, slotCount)
	outputRows, meanWeights := make([]int32, slotCount), make([]float32, slotCount)
	for i, w := range windows {
		start := w.sequence*length + w.offset
		copy(states[start*width:], w.vectors)
		for position := range w.length() {
			windowIDs[start+position] = int32(i + 1)
		}
		for position, word := range w.wordIDs {
			slot, row := start+1+w.coreStart+position, w.outputRow(int(word))
			outputRows[slot], meanWeights[slot] = int32(row), 1/subwordCounts[row]
		}
	}
	return map[string]*tensors.Tensor{
		statesInput:      tensors.FromFlatDataAndDimensions(states, slotCount, width),
		windowIDsInput:   tensors.FromFlatDataAndDimensions(windowIDs, len(used), length),
		outputRowsInput:  tensors.FromFlatDataAndDimensions(outputRows, slotCount, 1),
		meanWeightsInput: tensors.FromFlatDataAndDimensions(meanWeights, slotCount, 1),
	}
}

// ComputeVectors runs the trainable layers on inputs from [Top.BuildInputs], and returns word vectors
// [rows, width]. See [bert.TrainableWeights] for matrix and dense.
func (t *TunableEncoder) ComputeVectors(inputs map[string]*Node, rows int, matrix func(name string) *Node, dense func(x, w *Node) *Node) *Node {
	states, windowIDs, outputRows, meanWeights := ConvertDType(inputs[statesInput], dtypes.Float32), inputs[windowIDsInput], inputs[outputRowsInput], inputs[meanWeightsInput]
	sequenceCount, length := windowIDs.Shape().Dim(0), windowIDs.Shape().Dim(1)
	// A subword attends only to its own window.
	const maskedLogit = -1e4
	otherWindow := ConvertDType(NotEqual(InsertAxes(windowIDs, 2), InsertAxes(windowIDs, 1)), dtypes.Float32)
	mask := Reshape(MulScalar(otherWindow, maskedLogit), sequenceCount, 1, length, length)

	outputs := Split(states, 1, len(t.frozen.layers))
	x := Reshape(outputs[len(outputs)-1], sequenceCount, length, -1)
	if !slices.Contains(t.layers, t.frozenDepth) {
		outputs = outputs[:len(outputs)-1]
	}
	for layer := t.frozenDepth + 1; layer <= slices.Max(t.layers); layer++ {
		x = t.frozen.model.ApplyLayer(bert.TrainableWeights{Matrix: matrix, Dense: dense}, layer, x, mask)
		if slices.Contains(t.layers, layer) {
			outputs = append(outputs, Reshape(x, sequenceCount*length, -1))
		}
	}
	// Summing the weighted subwords into their words' rows gives each word's mean.
	weighted := Mul(Concatenate(outputs, 1), meanWeights)
	return ScatterSum(Zeros(x.Graph(), shapes.Make(dtypes.Float32, rows, weighted.Shape().Dim(1))), outputRows, weighted, false, false)
}

// WithTuned describes s with some layers replaced by those of a file of [Top.CopyWeights]
// after tuning. The caller must set Tuned to where it stores the file.
func (s Spec) WithTuned(file []byte) Spec {
	s.Digest = combineDigests(s.Digest, fmt.Sprintf("%x", sha256.Sum256(file)))
	return s
}

func combineDigests(base, file string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(base+file)))
}

// loadTunedLayers replaces the model's layers with those stored at path, unless it is empty.
func (e *Encoder) loadTunedLayers(ctx context.Context, path string) error {
	if path == "" {
		return nil
	}
	data, err := storage.ReadFile(ctx, path)
	if err != nil {
		return err
	}
	file, err := safetensors.Unmarshal(data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return e.model.ReplaceLayers(file.Tensors)
}
