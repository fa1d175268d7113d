// Package onnxgraph builds ONNX models.
package onnxgraph

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/gomlx/compute-onnx/support/protos"
	"github.com/gomlx/compute/dtypes/float16"
	"google.golang.org/protobuf/proto"
)

// A Type is the element type of a tensor.
type Type = protos.TensorProto_DataType

// The element types that rolecast's models use.
const (
	Float32 = protos.TensorProto_FLOAT
	Float16 = protos.TensorProto_FLOAT16
	Int32   = protos.TensorProto_INT32
)

// An Element is a Go type that a tensor can hold.
type Element interface {
	float32 | float16.Float16 | int8 | uint8 | int32 | int64
}

// A Tensor is a typed view of a Go slice, in row-major order.
type Tensor struct {
	Type Type
	Dims []int64
	Data []byte
}

// NewTensor returns a tensor that shares data. With no dims it is a scalar.
func NewTensor[T Element](data []T, dims ...int) Tensor {
	var element T
	t := Tensor{Data: unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*int(unsafe.Sizeof(element)))}
	switch any(element).(type) {
	case float32:
		t.Type = Float32
	case float16.Float16:
		t.Type = Float16
	case int8:
		t.Type = protos.TensorProto_INT8
	case uint8:
		t.Type = protos.TensorProto_UINT8
	case int32:
		t.Type = Int32
	case int64:
		t.Type = protos.TensorProto_INT64
	}
	for _, dim := range dims {
		t.Dims = append(t.Dims, int64(dim))
	}
	return t
}

// Attrs are an operator's attributes. Each is an int, Type, float32 or []int64.
type Attrs map[string]any

// A Graph is a model under construction. Values are identified by name, and "" stands for
// an omitted optional input. The zero value is an empty graph.
type Graph struct {
	proto     protos.GraphProto
	nameCount int
	err       error
}

func (g *Graph) generateName(prefix string) string {
	g.nameCount++
	return fmt.Sprintf("%s.%d", prefix, g.nameCount)
}

// AddInput declares an input of any shape, and returns its name.
func (g *Graph) AddInput(name string, t Type) string {
	g.proto.Input = append(g.proto.Input, newValueInfo(name, t))
	return name
}

// AddOutput renames value, which no operator may read, and declares it an output.
func (g *Graph) AddOutput(name, value string, t Type) {
	for _, node := range g.proto.Node {
		if node.Output[0] == value {
			node.Output[0] = name
		}
	}
	g.proto.Output = append(g.proto.Output, newValueInfo(name, t))
}

func newValueInfo(name string, t Type) *protos.ValueInfoProto {
	tensorType := &protos.TypeProto_TensorType{TensorType: &protos.TypeProto_Tensor{ElemType: int32(t)}}
	return &protos.ValueInfoProto{Name: name, Type: &protos.TypeProto{Value: tensorType}}
}

// Constant adds a constant tensor, or a scalar if dims is empty. The graph retains data.
func Constant[T Element](g *Graph, data []T, dims ...int) string {
	t, name := NewTensor(data, dims...), g.generateName("constant")
	g.proto.Initializer = append(g.proto.Initializer, &protos.TensorProto{Name: name, DataType: int32(t.Type), Dims: t.Dims, RawData: t.Data})
	return name
}

// Ints adds a constant int64 vector, the form in which operators take shapes and axes.
func (g *Graph) Ints(values ...int64) string { return Constant(g, values, len(values)) }

// Op adds an operator without attributes, and returns its output.
func (g *Graph) Op(op string, inputs ...string) string { return g.OpWithAttrs(op, nil, inputs...) }

// OpWithAttrs adds an operator and returns its output. ONNX Runtime's contrib operators are
// prefixed with their domain, as in "com.microsoft.BiasGelu".
func (g *Graph) OpWithAttrs(op string, attrs Attrs, inputs ...string) string {
	node := &protos.NodeProto{OpType: op, Input: inputs, Output: []string{g.generateName(op)}}
	if name, ok := strings.CutPrefix(op, contribDomain+"."); ok {
		node.Domain, node.OpType = contribDomain, name
	}
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		a := &protos.AttributeProto{Name: name}
		switch value := attrs[name].(type) {
		case int:
			a.Type, a.I = protos.AttributeProto_INT, int64(value)
		case Type:
			a.Type, a.I = protos.AttributeProto_INT, int64(value)
		case float32:
			a.Type, a.F = protos.AttributeProto_FLOAT, value
		case []int64:
			a.Type, a.Ints = protos.AttributeProto_INTS, value
		default:
			g.err = fmt.Errorf("build ONNX graph: attribute %s has unsupported type %T", name, value)
		}
		node.Attribute = append(node.Attribute, a)
	}
	g.proto.Node = append(g.proto.Node, node)
	return node.Output[0]
}

const (
	contribDomain = "com.microsoft"
	opsetVersion  = 21
	irVersion     = 10
	// pageSize aligns constants in an external data file. Smaller ones stay in the model.
	pageSize = 4096
)

// Marshal returns the contents of the model's .onnx file.
func (g *Graph) Marshal() ([]byte, error) {
	if g.err != nil {
		return nil, g.err
	}
	g.proto.Name = "rolecast"
	return proto.Marshal(&protos.ModelProto{
		IrVersion:    irVersion,
		ProducerName: "rolecast",
		OpsetImport:  []*protos.OperatorSetIdProto{{Version: opsetVersion}, {Domain: contribDomain, Version: 1}},
		Graph:        &g.proto,
	})
}

// MarshalExternal is Marshal with the large constants written to data, which must be stored
// beside the model as dataFile. ONNX Runtime memory-maps that file instead of parsing it.
func (g *Graph) MarshalExternal(data io.Writer, dataFile string) ([]byte, error) {
	offset := 0
	for _, t := range g.proto.Initializer {
		if len(t.RawData) < pageSize {
			continue
		}
		padding := make([]byte, -len(t.RawData)&(pageSize-1))
		for _, part := range [][]byte{t.RawData, padding} {
			if _, err := data.Write(part); err != nil {
				return nil, err
			}
		}
		t.DataLocation, t.ExternalData = protos.TensorProto_EXTERNAL, []*protos.StringStringEntryProto{
			{Key: "location", Value: dataFile},
			{Key: "offset", Value: strconv.Itoa(offset)},
			{Key: "length", Value: strconv.Itoa(len(t.RawData))},
		}
		offset += len(t.RawData) + len(padding)
		t.RawData = nil
	}
	return g.Marshal()
}
