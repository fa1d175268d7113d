package onnxgraph_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/encoder/onnxgraph"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
)

func TestBuiltModelRuns(t *testing.T) {
	var g onnxgraph.Graph
	product := g.Op("MatMul", g.AddInput("x", onnxgraph.Float32), onnxgraph.Constant(&g, []float32{1, 2, 3, 4}, 2, 2))
	g.AddOutput("y", g.OpWithAttrs("ReduceSum", onnxgraph.Attrs{"keepdims": 0}, product, g.Ints(1)), onnxgraph.Float32)
	y := make([]float32, 3)
	err := onnxruntime.RunGraph(&g, onnxruntime.CPUProvider,
		onnxruntime.Tensors{"x": onnxgraph.NewTensor([]float32{1, 0, 0, 1, 2, 1}, 3, 2)},
		onnxruntime.Tensors{"y": onnxgraph.NewTensor(y, 3)})
	// The matrix's rows sum to 3 and 7.
	if expected := []float32{3, 7, 13}; err != nil || !slices.Equal(y, expected) {
		t.Errorf("RunGraph = %v, %v, expected %v", y, err, expected)
	}
}

func TestMarshalReportsUnsupportedAttributeType(t *testing.T) {
	var g onnxgraph.Graph
	g.OpWithAttrs("LeakyRelu", onnxgraph.Attrs{"alpha": 0.1}, "x")
	if _, err := g.Marshal(); err == nil || !strings.Contains(err.Error(), "alpha has unsupported type float64") {
		t.Errorf("Marshal: error = %v, expected one that names alpha", err)
	}
}
