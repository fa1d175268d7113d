package onnxruntime

import (
	"errors"
	"fmt"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/rolecast/rolecast/internal/encoder/onnxgraph"
)

// A Provider is one of ONNX Runtime's execution providers.
type Provider int

// The supported execution providers.
const (
	CPUProvider Provider = iota
	CUDAProvider
)

// Tensors are a model's inputs or outputs, by name.
type Tensors map[string]onnxgraph.Tensor

// A Session runs one ONNX model. Each run uses one thread: one run per core is faster than
// intra-operator parallelism, and keeps the order of summation fixed. On CUDA, each
// concurrent run has its own stream.
type Session struct {
	session *ort.DynamicAdvancedSession
	// pinned is nil on the CPU.
	pinned *pinnedPool
}

// OpenSession loads the model at path.
func OpenSession(path string, provider Provider) (*Session, error) {
	return newSession(provider, func(options *ort.SessionOptions) (*ort.DynamicAdvancedSession, error) {
		return ort.NewDynamicAdvancedSession(path, nil, nil, options)
	})
}

// RunGraph loads a model from memory, and runs it once.
func RunGraph(g *onnxgraph.Graph, provider Provider, inputs, outputs Tensors) error {
	model, err := g.Marshal()
	if err != nil {
		return err
	}
	s, err := newSession(provider, func(options *ort.SessionOptions) (*ort.DynamicAdvancedSession, error) {
		return ort.NewDynamicAdvancedSessionWithONNXData(model, nil, nil, options)
	})
	if err != nil {
		return err
	}
	return errors.Join(s.Run(inputs, outputs), s.Close())
}

func newSession(provider Provider, load func(*ort.SessionOptions) (*ort.DynamicAdvancedSession, error)) (*Session, error) {
	if _, err := LoadLibrary(); err != nil {
		return nil, err
	}
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer func() { _ = options.Destroy() }()
	// Memory patterns are cached per input shape, and batch shapes seldom repeat. The graphs
	// are already fused where that is faster, so optimization would only delay loading.
	err = errors.Join(options.SetIntraOpNumThreads(1), options.SetMemPattern(false),
		options.SetGraphOptimizationLevel(ort.GraphOptimizationLevelDisableAll))
	if err != nil {
		return nil, err
	}
	var s Session
	if provider == CUDAProvider {
		if err := appendCUDAProvider(options); err != nil {
			return nil, err
		}
		s.pinned = new(pinnedPool)
	}
	if s.session, err = load(options); err != nil {
		return nil, fmt.Errorf("load ONNX model: %w", err)
	}
	return &s, nil
}

// Run reads inputs and fills outputs, which must have the shapes that the model computes.
// It is safe for concurrent use.
func (s *Session) Run(inputs, outputs Tensors) error {
	if s.pinned == nil {
		return s.runWithBinding(inputs, outputs)
	}
	staged := Tensors{}
	for name, t := range outputs {
		buffer, err := s.pinned.acquire(len(t.Data))
		if err != nil {
			return err
		}
		defer s.pinned.release(buffer)
		t.Data = buffer
		staged[name] = t
	}
	err := s.runWithBinding(inputs, staged)
	for name, t := range outputs {
		copy(t.Data, staged[name].Data)
	}
	return err
}

func (s *Session) runWithBinding(inputs, outputs Tensors) error {
	binding, err := s.session.CreateIoBinding()
	if err != nil {
		return err
	}
	var values []ort.Value
	defer func() {
		_ = binding.Destroy()
		for _, value := range values {
			_ = value.Destroy()
		}
	}()
	bindAll := func(tensors Tensors, bind func(string, ort.Value) error) error {
		for name, t := range tensors {
			value, err := ort.NewCustomDataTensor(t.Dims, t.Data, ort.TensorElementDataType(t.Type))
			if err == nil {
				values = append(values, value)
				err = bind(name, value)
			}
			if err != nil {
				return fmt.Errorf("bind tensor %s of shape %v: %w", name, t.Dims, err)
			}
		}
		return nil
	}
	if err := errors.Join(bindAll(inputs, binding.BindInput), bindAll(outputs, binding.BindOutput)); err != nil {
		return err
	}
	return s.session.RunWithBinding(binding)
}

// Close frees the model and its buffers.
func (s *Session) Close() error {
	if s.pinned != nil {
		s.pinned.freeAll()
	}
	return s.session.Destroy()
}
