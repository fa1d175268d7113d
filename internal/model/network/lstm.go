package network

import (
	"math"
	"slices"

	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
)

// A lazyMatrix builds only the requested rows of a matrix [tokens, ·]; selectRows slices those rows
// from any tensor with one row per token. An LSTM input that is gathered from smaller matrices
// can thus be built one time step at a time, which stays in the CPU cache.
type lazyMatrix func(selectRows func(*Node) *Node) *Node

func newLazyMatrix(x *Node) lazyMatrix {
	return func(selectRows func(*Node) *Node) *Node { return selectRows(x) }
}

func (m lazyMatrix) materialize() *Node { return m(func(x *Node) *Node { return x }) }

// biLSTM maps x [tokens, in] to [tokens, 2·hidden]. See [SentenceStateMask] for stateMask.
func (b *Builder) biLSTM(name string, x, stateMask *Node) *Node {
	return b.biLSTMFromGateInputs(name, stateMask, func(name string) lazyMatrix { return newLazyMatrix(b.projectToGates(name+"/input", x)) })
}

// projectToGates returns the input term [n, 4·hidden] of an LSTM's four gates, for x [n, in].
func (b *Builder) projectToGates(name string, x *Node) *Node {
	return b.denseWithInit(name, x, 4*b.Hidden, b.lstmInitScale())
}

func (b *Builder) lstmInitScale() float64 { return 1 / math.Sqrt(float64(b.Hidden)) }

// biLSTMFromGateInputs is a BiLSTM for which buildGateInputs computes each direction's input term.
func (b *Builder) biLSTMFromGateInputs(name string, stateMask *Node, buildGateInputs func(name string) lazyMatrix) *Node {
	var outputs [2]*Node
	for i, direction := range []string{"/forward", "/backward"} {
		gateInputs, layer := buildGateInputs(name+direction), lstm{stateMask: stateMask, reverse: i == 1}
		spec := WeightSpec{Name: name + direction + "/state", Rows: b.Hidden, Columns: 4 * b.Hidden, initScale: b.lstmInitScale()}
		if b.Trainable != nil {
			outputs[i] = layer.forwardWithGradient(gateInputs.materialize(), b.Trainable.GetWeight(spec), b.Trainable)
		} else {
			outputs[i] = layer.forward(gateInputs, b.Hidden, b.Frozen.buildLayer(stateMask.Graph(), spec))
		}
	}
	return concatColumns(outputs[:]...)
}

// An lstm is one direction of an LSTM (Hochreiter and Schmidhuber 1997), unrolled over packed sequences.
type lstm struct {
	stateMask *Node
	reverse   bool
	// steps holds the activations that forward saves for the backward pass, by time index.
	steps []lstmStep
}

// An lstmStep holds the activations of one time step, each [sequences, hidden].
type lstmStep struct {
	// hIn and cIn are the previous step's states multiplied by mask [sequences, 1].
	mask, hIn, cIn *Node
	// i, f, g and o are the gates, and tanhC is tanh of the new cell state.
	i, f, g, o, tanhC *Node
}

// toTimeIndex returns the time index of the step that is computed nth.
func (l *lstm) toTimeIndex(n int) int {
	if l.reverse {
		return len(l.steps) - 1 - n
	}
	return n
}

// sliceStep returns the rows of x [tokens, ·] at the time index t.
func (l *lstm) sliceStep(x *Node, t int) *Node {
	sequenceCount := l.stateMask.Shape().Dim(1)
	return Slice(x, AxisRange(t*sequenceCount, (t+1)*sequenceCount))
}

// forward takes the gates' input term [tokens, 4·hidden] and the layer that computes their
// recurrent term. It returns the hidden states [tokens, hidden].
func (l *lstm) forward(gateInputs lazyMatrix, hidden int, projectState func(h *Node) *Node) *Node {
	inputAt := func(t int) *Node { return gateInputs(func(x *Node) *Node { return l.sliceStep(x, t) }) }
	dtype, length, sequenceCount := inputAt(0).DType(), l.stateMask.Shape().Dim(0), l.stateMask.Shape().Dim(1)
	mask := Reshape(ConvertDType(l.stateMask, dtype), -1, 1)
	states := make([]*Node, length)
	l.steps = make([]lstmStep, length)
	h := Zeros(mask.Graph(), shapes.Make(dtype, sequenceCount, hidden))
	c := h
	for n := range length {
		t := l.toTimeIndex(n)
		s := &l.steps[t]
		s.mask = l.sliceStep(mask, 0) // all zeros: the first step has no previous state
		if n > 0 {
			s.mask = l.sliceStep(mask, max(t, l.toTimeIndex(n-1)))
		}
		s.hIn, s.cIn = Mul(h, s.mask), Mul(c, s.mask)
		gates := Split(Add(projectState(s.hIn), inputAt(t)), 1, 4)
		s.i, s.f, s.g, s.o = sigmoid(gates[0]), sigmoid(gates[1]), tanh(gates[2]), sigmoid(gates[3])
		c = Add(Mul(s.f, s.cIn), Mul(s.i, s.g))
		s.tanhC = tanh(c)
		h = Mul(s.o, s.tanhC)
		states[t] = h
	}
	return Concatenate(states, 0)
}

// forwardWithGradient is forward with the trainable recurrent weight u [hidden, 4·hidden]. It has a custom
// backward pass, so that u's gradient is one large matrix multiplication instead of one per time step.
func (l *lstm) forwardWithGradient(gateInputs, u *Node, weights *TrainableWeights) *Node {
	dtype, uOperand := gateInputs.DType(), weights.castOperand(u)
	uTransposed := transposeMatrix(uOperand)
	states := l.forward(newLazyMatrix(gateInputs), countRows(u), func(h *Node) *Node {
		return matMulTransposed(weights.castOperand(h), uTransposed, dtype)
	})
	return withCustomGradient(states, []*Node{gateInputs, u}, func(dStates *Node) []*Node {
		dGates, hIns := make([]*Node, len(l.steps)), make([]*Node, len(l.steps))
		dh := ZerosLike(l.steps[0].cIn)
		dc := dh
		for n := range slices.Backward(l.steps) {
			t := l.toTimeIndex(n)
			s := l.steps[t]
			dho := Mul(Add(dh, l.sliceStep(dStates, t)), s.o)
			dc = Add(dc, Mul(dho, OneMinus(Square(s.tanhC))))
			dci, dcf := Mul(dc, s.i), Mul(dc, s.f)
			dGates[t] = weights.castOperand(concatColumns(
				Mul(Mul(dci, s.g), OneMinus(s.i)),
				Mul(Mul(dcf, s.cIn), OneMinus(s.f)),
				Mul(dci, OneMinus(Square(s.g))),
				Mul(Mul(dho, s.tanhC), OneMinus(s.o)),
			))
			hIns[t] = weights.castOperand(s.hIn)
			dh, dc = Mul(matMulTransposed(dGates[t], uOperand, dtype), s.mask), Mul(dcf, s.mask)
		}
		dGateInputs := Concatenate(dGates, 0)
		return []*Node{weights.upcastGradient(dGateInputs, dtype), matMul(transposeMatrix(Concatenate(hIns, 0)), dGateInputs, dtype)}
	})
}
