package encoder

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute-onnx/support/protos"
	"google.golang.org/protobuf/proto"

	"github.com/rolecast/rolecast/internal/encoder/bert"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/encoder/encodertest"
	"github.com/rolecast/rolecast/internal/encoder/onnxgraph"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
	"github.com/rolecast/rolecast/internal/testenv"
)

// emulatePackedOperators returns b's model with its two CUDA-only operators replaced by
// equivalents that the CPU provider has.
func emulatePackedOperators(b *bert.Builder) []byte {
	var model protos.ModelProto
	parse := func() { must(0, proto.Unmarshal(must(b.Marshal()), &model)) }
	parse()
	replacements := map[string]string{}
	for _, node := range model.Graph.Node {
		x := node.Input[0]
		// sliceOffsets returns the padded index of each subword, and the padded [rows, length].
		sliceOffsets := func(tokenOffsets string) (offsets, shape string) {
			subwordCount := b.OpWithAttrs("Shape", onnxgraph.Attrs{"end": 1}, x)
			offsets = b.Op("Slice", b.Op("Reshape", tokenOffsets, b.Ints(-1)), b.Ints(0), subwordCount)
			return b.OpWithAttrs("Cast", onnxgraph.Attrs{"to": protos.TensorProto_INT64}, offsets), b.Op("Shape", tokenOffsets)
		}
		switch node.OpType {
		case "PackedAttention":
			// All subwords form one sequence, in which each attends to those of its own row.
			offsets, shape := sliceOffsets(node.Input[3])
			rows := b.Op("Div", offsets, b.Op("Gather", shape, b.Ints(1)))
			sameRow := b.Op("Equal", b.Op("Reshape", rows, b.Ints(1, -1, 1)), b.Op("Reshape", rows, b.Ints(1, 1, -1)))
			attended := b.OpWithAttrs("com.microsoft.Attention", onnxgraph.Attrs{"num_heads": b.Model.Heads},
				b.Op("Unsqueeze", x, b.Ints(0)), node.Input[1], node.Input[2], b.OpWithAttrs("Cast", onnxgraph.Attrs{"to": onnxgraph.Int32}, sameRow))
			replacements[node.Output[0]] = b.Op("Squeeze", attended, b.Ints(0))
		case "RestorePadding":
			offsets, shape := sliceOffsets(node.Input[1])
			shape = b.OpWithAttrs("Concat", onnxgraph.Attrs{"axis": 0}, shape, b.Ints(int64(b.Model.Width)))
			zeros := b.Op("Reshape", b.Op("CastLike", b.Op("ConstantOfShape", shape), x), b.Ints(-1, int64(b.Model.Width)))
			replacements[node.Output[0]] = b.Op("Reshape", b.Op("ScatterND", zeros, b.Op("Unsqueeze", offsets, b.Ints(1)), x), shape)
		}
	}
	parse()
	for i, node := range model.Graph.Node {
		if value, ok := replacements[node.Output[0]]; ok {
			model.Graph.Node[i] = &protos.NodeProto{OpType: "Identity", Input: []string{value}, Output: node.Output}
		}
	}
	return must(proto.Marshal(&model))
}

func TestPackedFloat16GraphOnTheCPU(t *testing.T) {
	sentences := generateSentences(40)
	e := openTiny(t, FP32, 1, 2)
	expected := mustEmbed(t, e, sentences...)

	b := &bert.Builder{Model: e.model, Layers: e.layers, Packed: true, Float16: true}
	b.Build()
	path := filepath.Join(t.TempDir(), "packed.onnx")
	must(0, errors.Join(os.WriteFile(path, emulatePackedOperators(b), 0o600), e.session.Close()))
	e.session, e.packed, e.weightInputs = must(onnxruntime.OpenSession(path, onnxruntime.CPUProvider)), true, nil
	assertClose(t, mustEmbed(t, e, sentences...), expected, tinyWidth, 0.9999)
}

// A limitedSession runs out of memory on a batch of over maxSubwords.
type limitedSession struct {
	session
	maxSubwords int
}

func (s limitedSession) Run(inputs, outputs onnxruntime.Tensors) error {
	if len(inputs["subwords"].Data)/4 > s.maxSubwords {
		return errors.New("Failed to allocate memory for requested buffer")
	}
	return s.session.Run(inputs, outputs)
}

func TestOutOfMemoryShrinksTheBatch(t *testing.T) {
	var sentences [][]string
	for letter := range strings.SplitSeq("abcdefghijklmnopqrstuvwxyz", "") {
		sentences = append(sentences, slices.Repeat([]string{letter}, 10))
	}
	e := openTiny(t, FP32)
	expected := mustEmbed(t, e, sentences...)
	e.session = limitedSession{e.session, 50}
	var log strings.Builder
	actual, err := e.Embed(testenv.CaptureLog(t, &log), sentences)
	if err != nil || !slices.EqualFunc(actual, expected, slices.Equal) {
		t.Errorf("Embed with little memory gave different vectors: %v", err)
	}
	if size := e.batchSize.Load(); size > 50 || !strings.Contains(log.String(), "out of memory") {
		t.Errorf("batch size = %d, expected at most 50 and a log message: %q", size, &log)
	}
	_, err = e.Embed(t.Context(), [][]string{slices.Repeat([]string{"a"}, 60)})
	assertErrorContains(t, err, "too little free memory for one sentence of 62 subwords")
}

func TestCUDAMatchesCPU(t *testing.T) {
	if _, err := devices.CUDA.Resolve(t.Context()); err != nil {
		t.Skip(err)
	}
	useEmptyCache(t)
	baseSize := encodertest.BaseConfig()
	baseSize.Layers, baseSize.Vocabulary = 2, 2000
	for _, config := range []bert.Config{encodertest.TinyConfig(), baseSize} {
		dir, sentences := writeEncoder(t, t.TempDir(), config, 1), append(generateSentences(300), edgeCaseWords)
		expected := mustEmbed(t, openEncoder(t, Params{Name: dir, Precision: FP32}, devices.CPU), sentences...)
		for _, precision := range []Precision{FP32, FP16} {
			e := openEncoder(t, Params{Name: dir, Precision: precision}, devices.CUDA)
			assertClose(t, mustEmbed(t, e, sentences...), expected, config.Width, 0.999)
		}
	}
}
