package trainer

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/gomlx/gomlx/core/autodiff"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"golang.org/x/sync/errgroup"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
)

// microBatchesPerStep is how many micro-batches a step differentiates concurrently. That uses two
// cores far better than parallelising each matrix multiplication. It is a constant so that
// results do not depend on the number of cores.
const microBatchesPerStep = 2

// Names of the gradient graph's inputs and outputs, besides the weights and the batch.
const (
	rngStateInput  = "step/rng_state"
	lossScaleInput = "step/loss_scale"
	lossOutput     = "step/loss"
	// addendPrefix marks the second operand of the graph that accumulates gradients.
	addendPrefix = "addend/"
)

// A stepExecutor runs training steps.
type stepExecutor struct {
	backend    network.Backend
	config     *labeler.ModelConfig
	settings   config.Training
	parameters []parameter
	// top is nil unless the encoder is fine-tuned, and cross is nil outside cross-lingual training.
	top   *encoder.TunableEncoder
	cross *crossLingualPhase
	// batchHalvings counts how many times running out of memory has halved the micro-batches.
	batchHalvings int

	gradientGraphs                             map[lossKind]*network.Executor
	sumGraph, clipGraph, adamGraph, estepGraph *network.Executor
}

// initialize moves the parameters to the device, and defines the graphs. Each graph is compiled
// on first use, once per batch shape, and is freed with the backend.
func (e *stepExecutor) initialize(parameters []parameter) error {
	e.parameters = parameters
	// Otherwise the first step's concurrent micro-batches would race to transfer them.
	for _, p := range parameters {
		if err := p.value.MaterializeOnDevice(e.backend.Backend, true, 0); err != nil {
			return err
		}
	}
	e.gradientGraphs = map[lossKind]*network.Executor{}
	for _, kind := range []lossKind{supervisedLoss, reconstructionLoss, consistencyLoss} {
		e.gradientGraphs[kind] = e.backend.NewExecutor(func(inputs network.Nodes) network.Nodes { return e.buildGradients(kind, inputs) })
	}
	e.gradientGraphs[ruleLoss] = e.gradientGraphs[supervisedLoss]
	e.sumGraph = e.backend.NewExecutor(func(inputs network.Nodes) network.Nodes {
		sums := network.SelectPrefix(inputs, addendPrefix)
		for name, addend := range sums {
			sums[name] = Add(inputs[name], addend)
		}
		return sums
	})
	e.clipGraph = e.backend.NewExecutor(e.buildClipping)
	e.adamGraph = e.backend.NewExecutor(buildAdamUpdate)
	e.estepGraph = e.backend.NewExecutor(func(inputs network.Nodes) network.Nodes {
		return network.Nodes{roleProbabilities: e.buildRoleProbabilities(e.bindWeights(inputs), upcastVectors(inputs))}
	})
	return nil
}

// bindWeights looks up the network's weights by name in a graph's inputs.
func (e *stepExecutor) bindWeights(inputs network.Nodes) *network.TrainableWeights {
	return &network.TrainableWeights{
		MatMulDType: e.backend.TrainingDType, RNGState: inputs[rngStateInput],
		GetWeight: func(spec network.WeightSpec) *Node { return inputs[spec.Name] },
	}
}

// buildGradients returns the loss, and each weight's gradient under the weight's name.
func (e *stepExecutor) buildGradients(kind lossKind, inputs network.Nodes) network.Nodes {
	loss := Mul(e.buildLoss(kind, inputs), inputs[lossScaleInput])
	weights := make([]*Node, len(e.parameters))
	for i, p := range e.parameters {
		weights[i] = inputs[p.name]
	}
	outputs := network.Nodes{lossOutput: loss}
	for i, gradient := range autodiff.Gradient(loss, weights...) {
		outputs[e.parameters[i].name] = gradient
	}
	return outputs
}

// buildClipping scales the outputs of buildGradients so that the gradients' global L2 norm is at most settings.Clip.
func (e *stepExecutor) buildClipping(gradients network.Nodes) network.Nodes {
	squaredNorm := ZerosLike(gradients[lossOutput])
	for _, p := range e.parameters {
		squaredNorm = Add(squaredNorm, ReduceAllSum(Square(gradients[p.name])))
	}
	scale := MinScalar(MulScalar(Rsqrt(squaredNorm), e.settings.Clip), 1)
	for _, p := range e.parameters {
		gradients[p.name] = Mul(gradients[p.name], scale)
	}
	return gradients
}

// runStep updates the weights from some micro-batches, and returns their mean loss. Steps count from 0.
// If the device runs out of memory, it halves the micro-batches and accumulates their gradients.
func (e *stepExecutor) runStep(ctx context.Context, step int, getSchedule func(weightName string) schedule, batches []microBatch) (float64, error) {
	gradients := make([]network.Tensors, len(batches))
	defer func() {
		for _, g := range gradients {
			network.FreeTensors(g)
		}
	}()
	for {
		var group errgroup.Group
		group.SetLimit(max(microBatchesPerStep>>e.batchHalvings, 1))
		for i, batch := range batches {
			network.FreeTensors(gradients[i])
			group.Go(func() (err error) {
				gradients[i], err = e.computeGradients(batch, int64(e.settings.Seed)<<32+int64(step*len(batches)+i))
				return err
			})
		}
		err := group.Wait()
		if err == nil {
			break
		} else if !devices.IsOutOfMemory(err) {
			return 0, err
		}
		canSplit := func(b microBatch) bool {
			return max(b.Shape.SentenceSequences, b.Shape.FrameSequences) > 1<<e.batchHalvings
		}
		if e.batchHalvings > 0 && !slices.ContainsFunc(batches, canSplit) {
			return 0, fmt.Errorf("the GPU is out of memory even for one sentence per batch: free some of its memory, reduce the model's size or use --device cpu: %w", err)
		}
		e.batchHalvings++
		slog.InfoContext(ctx, fmt.Sprintf("the GPU is out of memory: accumulating gradients over micro-batches of 1/%d the size", 1<<e.batchHalvings))
	}
	var totalLoss float64
	for _, g := range gradients {
		totalLoss += float64(tensors.ToScalar[float32](g[lossOutput]))
	}
	return totalLoss / float64(len(batches)), e.updateParameters(step, getSchedule, gradients)
}

// computeGradients returns the clipped outputs of buildGradients for a micro-batch. Splitting the
// batch changes only the dropout masks and the order of summation.
func (e *stepExecutor) computeGradients(batch microBatch, seed int64) (total network.Tensors, err error) {
	for i, part := range batch.Split(1 << e.batchHalvings) {
		inputs, err := e.newLossInputs(microBatch{batch.batchRequest, part, batch.examples})
		if err != nil {
			return total, err
		}
		// Every loss is divided by its own batch's capacity, which this replaces with the whole batch's.
		inputs[lossScaleInput] = tensors.FromScalar(float32(part.Shape.MaxFrames()) / float32(batch.Shape.MaxFrames()))
		if inputs[rngStateInput], err = RNGStateFromSeed(network.RandomAlgorithm, seed+int64(i)<<48); err != nil {
			return total, err
		}
		gradients, err := e.gradientGraphs[batch.loss].Run(e.getWeights(), inputs)
		if err == nil && total != nil {
			network.InsertWithPrefix(total, addendPrefix, gradients)
			gradients, err = e.sumGraph.RunInPlace(total)
		}
		if err != nil {
			return total, err
		}
		total = gradients
	}
	if e.settings.Clip > 0 {
		return e.clipGraph.RunInPlace(total)
	}
	return total, nil
}

// getWeights returns the current weights, which the next step overwrites.
func (e *stepExecutor) getWeights() network.Tensors {
	weights := network.Tensors{}
	for _, p := range e.parameters {
		weights[p.name] = p.value
	}
	return weights
}

// cloneWeights copies weights to host memory.
func cloneWeights(weights network.Tensors) (clones network.Tensors, err error) {
	clones = network.Tensors{}
	for name, t := range weights {
		if clones[name], err = t.LocalClone(); err != nil {
			return nil, err
		}
	}
	return clones, nil
}
