package trainer

import (
	"fmt"
	"maps"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"golang.org/x/sync/errgroup"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/model/network"
)

// Adam's hyperparameters.
const (
	beta1   = 0.9
	beta2   = 0.999
	epsilon = 1e-8
)

// A parameter is a weight with Adam's first and second moments, all kept on the device.
type parameter struct {
	name                    string
	value, momentum, square *tensors.Tensor
}

// newParameters returns weights sorted by name. The moments come from checkpoint, or are zero if it is nil.
func newParameters(weights, checkpoint network.Tensors) (parameters []parameter) {
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		getMoment := func(prefix string) *tensors.Tensor {
			if t := checkpoint[prefix+name]; t != nil {
				return t
			}
			return tensors.FromShape(weights[name].Shape())
		}
		parameters = append(parameters, parameter{name, weights[name], getMoment(momentumPrefix), getMoment(squarePrefix)})
	}
	return parameters
}

// buildAdamUpdate is AdamW (Loshchilov and Hutter 2019) for one parameter. The moments' factors of 1-β
// and the bias corrections are folded into the scalar inputs, which saves passes over the weights.
func buildAdamUpdate(inputs network.Nodes) network.Nodes {
	gradient := inputs["gradient0"]
	for i := 1; i < microBatchesPerStep; i++ {
		gradient = Add(gradient, inputs[fmt.Sprint("gradient", i)])
	}
	momentum := Add(MulScalar(inputs["momentum"], beta1), gradient)
	square := Add(MulScalar(inputs["square"], beta2), Square(gradient))
	value := Sub(Mul(inputs["value"], inputs["decay"]), Mul(Div(momentum, Add(Sqrt(square), inputs["epsilon"])), inputs["step_size"]))
	return network.Nodes{"value": value, "momentum": momentum, "square": square}
}

// updateParameters applies the sum of the micro-batches' gradients in place.
func (e *stepExecutor) updateParameters(step int, getSchedule func(weightName string) schedule, gradients []network.Tensors) error {
	var group errgroup.Group
	group.SetLimit(microBatchesPerStep)
	for i := range e.parameters {
		p := &e.parameters[i]
		s := getSchedule(p.name)
		if step < s.firstStep {
			continue
		}
		group.Go(func() error {
			rate, updateCount := s.computeLearningRate(step), float64(step-s.firstStep+1)
			firstScale := (1 - beta1) / (1 - math.Pow(beta1, updateCount))
			secondScale := math.Sqrt((1 - beta2) / (1 - math.Pow(beta2, updateCount)))
			inputs := network.Tensors{
				"value": p.value, "momentum": p.momentum, "square": p.square,
				"step_size": tensors.FromScalar(float32(rate * firstScale / secondScale)),
				"epsilon":   tensors.FromScalar(float32(epsilon / secondScale)),
				"decay":     tensors.FromScalar(float32(1 - rate*e.settings.WeightDecay)),
			}
			for i, g := range gradients {
				inputs[fmt.Sprint("gradient", i)] = g[p.name]
			}
			outputs, err := e.adamGraph.RunInPlace(inputs)
			p.value, p.momentum, p.square = outputs["value"], outputs["momentum"], outputs["square"]
			return err
		})
	}
	return group.Wait()
}

// A schedule is one weight's learning rate over the steps [firstStep, endStep). Before those, the weight is frozen.
type schedule struct {
	config.Training
	firstStep, endStep int
}

// computeLearningRate applies linear warm-up and, with Anneal, linear decay.
func (s schedule) computeLearningRate(step int) float64 {
	elapsed, stepCount := float64(step-s.firstStep), float64(s.endStep-s.firstStep)
	warmupSteps := s.Warmup * stepCount
	factor := min((elapsed+1)/(warmupSteps+1), 1)
	if s.Anneal {
		factor = min(factor, (stepCount-elapsed)/(stepCount-warmupSteps))
	}
	return factor * s.LearningRate
}

// getSchedule returns a weight's schedule in a phase.
func (j Job) getSchedule(p phase, weightName string) schedule {
	s := schedule{Training: p.settings, endStep: p.settings.Epochs * p.epochSteps}
	switch {
	case isEncoderWeight(weightName):
		s.LearningRate = j.Encoder.LearningRate
	case network.IsCompressorWeight(weightName):
		s.LearningRate = j.Training.LearningRate
	case p.cross != nil:
		s.firstStep = p.cross.CompressorSteps
	}
	return s
}
