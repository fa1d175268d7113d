package network

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gomlx/compute"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
)

// Tensors are a graph's inputs or outputs by name.
type Tensors = map[string]*tensors.Tensor

// Nodes are [Tensors] as seen inside the graph.
type Nodes = map[string]*Node

// InsertWithPrefix copies src into dst, with prefix added to each name.
func InsertWithPrefix[T any](dst map[string]T, prefix string, src map[string]T) {
	for name, value := range src {
		dst[prefix+name] = value
	}
}

// SelectPrefix returns the entries whose names start with prefix, with the prefix removed.
func SelectPrefix[T any](values map[string]T, prefix string) map[string]T {
	selected := map[string]T{}
	for name, value := range values {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			selected[rest] = value
		}
	}
	return selected
}

// FreeTensors releases tensors immediately, since the garbage collector does not track device memory.
func FreeTensors(values Tensors) {
	for _, t := range values {
		_ = t.FinalizeAll() // a failure only delays the release until the backend is finalized
	}
}

// An Executor runs a graph with named inputs and outputs, where GoMLX's [Exec] has positional ones.
// It compiles the graph once for each set of input shapes, and is safe for concurrent use.
type Executor struct {
	exec    *Exec
	backend compute.Backend
	// The first call fixes inputNames. Both lists are sorted.
	once        sync.Once
	inputNames  []string
	outputNames atomic.Pointer[[]string]
}

// NewExecutor returns an Executor for the graph that build defines.
func (b Backend) NewExecutor(build func(inputs Nodes) (outputs Nodes)) *Executor {
	e := &Executor{backend: b.Backend}
	e.exec = MustNewExec(b.Backend, func(inputs []*Node) (nodes []*Node) {
		outputs := build(zipNames(e.inputNames, inputs))
		names := slices.Sorted(maps.Keys(outputs))
		e.outputNames.Store(&names)
		for _, name := range names {
			nodes = append(nodes, outputs[name])
		}
		return nodes
	}).SetMaxCache(-1)
	return e
}

func zipNames[T any](names []string, values []T) map[string]T {
	named := make(map[string]T, len(values))
	for i, value := range values {
		named[names[i]] = value
	}
	return named
}

// Run executes the graph on the union of shared and inputs, and then frees inputs.
// The caller must free the outputs.
func (e *Executor) Run(shared, inputs Tensors) (outputs Tensors, err error) {
	defer FreeTensors(inputs)
	all := maps.Clone(inputs)
	maps.Copy(all, shared)
	return e.call(all, func(t *tensors.Tensor) (any, error) { return t, nil })
}

// RunInPlace executes the graph with all inputs donated, so that the outputs can reuse their memory.
func (e *Executor) RunInPlace(inputs Tensors) (outputs Tensors, err error) {
	return e.call(inputs, func(t *tensors.Tensor) (any, error) { return DonateTensorBuffer(t, e.backend, 0) })
}

func (e *Executor) call(inputs Tensors, toArgument func(*tensors.Tensor) (any, error)) (_ Tensors, err error) {
	names := slices.Sorted(maps.Keys(inputs))
	if e.once.Do(func() { e.inputNames = names }); !slices.Equal(names, e.inputNames) {
		return nil, fmt.Errorf("graph inputs are %v, expected %v", names, e.inputNames)
	}
	arguments := make([]any, len(names))
	for i, name := range names {
		if arguments[i], err = toArgument(inputs[name]); err != nil {
			return nil, err
		}
	}
	outputs, err := e.exec.Call(arguments...)
	if err != nil {
		return nil, err
	}
	return zipNames(*e.outputNames.Load(), outputs), nil
}

// Close frees the compiled graphs.
func (e *Executor) Close() { e.exec.Finalize() }
