package trainer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/rolecast/rolecast/internal/dataset"

	"github.com/rolecast/rolecast/internal/config"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/progress"
	"github.com/rolecast/rolecast/internal/storage"
)

// checkpointInterval bounds the training time that is lost if the process is killed.
const checkpointInterval = time.Minute

// A phase is one training run: on the sources, for one round of EM, or cross-lingual.
type phase struct {
	// name, dir and cacheKey are those of the resulting model.
	name, dir string
	cacheKey  string
	settings  config.Training
	// model holds the initial weights, or no weights for random initialisation.
	model      *labeler.Bundle
	epochSteps int

	sources []*dataLoader
	// target is nil while training on the sources, and dev is nil if no source has a dev set.
	target *dataLoader
	dev    *dataset.Dataset
	// top is nil unless the encoder is fine-tuned.
	top *encoder.TunableEncoder
	// cross is nil outside cross-lingual training.
	cross *crossLingualPhase
}

func (p *phase) listLoaders() []*dataLoader {
	if p.target == nil {
		return p.sources
	}
	return append(slices.Clone(p.sources), p.target)
}

// planStep returns the data and the loss of each of a step's micro-batches.
func (p *phase) planStep(step int) [microBatchesPerStep]batchRequest {
	switch {
	case p.cross != nil:
		return p.cross.planStep(step)
	case p.target != nil:
		return [...]batchRequest{{selectLoader(p.sources, step), supervisedLoss}, {p.target, supervisedLoss}}
	}
	return [...]batchRequest{{selectLoader(p.sources, 2*step), supervisedLoss}, {selectLoader(p.sources, 2*step+1), supervisedLoss}}
}

// findBestEpoch returns the index of the epoch whose weights are kept.
func (p *phase) findBestEpoch(epochs []Epoch) int {
	if p.dev == nil || p.settings.Patience == 0 {
		return len(epochs) - 1
	}
	return slices.Index(epochs, slices.MaxFunc(epochs, func(a, b Epoch) int { return cmp.Compare(a.computeSelectionMetric(), b.computeSelectionMetric()) }))
}

// isFinished reports whether the epoch limit or the early-stopping criterion has been reached.
func (p *phase) isFinished(epochs []Epoch) bool {
	count := len(epochs)
	return count == p.settings.Epochs || count > 0 && count-1-p.findBestEpoch(epochs) >= max(p.settings.Patience, 1)
}

// A trainingLoop is a phase in progress.
type trainingLoop struct {
	phase
	trainingState
	executor       *stepExecutor
	getSchedule    func(weightName string) schedule
	bestWeights    network.Tensors
	checkpointPath string
}

// fit runs a phase, from its checkpoint if there is one.
func (j Job) fit(ctx context.Context, p phase) (*labeler.Bundle, error) {
	backend, err := network.OpenBackend(ctx, j.Device, microBatchesPerStep)
	if err != nil {
		return nil, err
	}
	defer backend.Finalize()
	l := trainingLoop{
		phase: p, checkpointPath: j.Work.CheckpointFile(),
		getSchedule: func(weightName string) schedule { return j.getSchedule(p, weightName) },
		executor:    &stepExecutor{backend: backend, config: &p.model.ModelConfig, settings: p.settings, top: p.top, cross: p.cross},
	}
	if err := l.restoreOrInitialize(ctx); err != nil {
		return nil, err
	}
	if err := l.runEpochs(ctx); err != nil {
		return nil, err
	}
	curve, err := json.MarshalIndent(l.Epochs, "", "\t")
	if err != nil {
		return nil, err
	}
	if err := storage.WriteFile(ctx, getCurvePath(p.dir), curve); err != nil {
		return nil, err
	}
	return newBundle(p.model.ModelConfig, l.bestWeights, p.model.TunedLayers)
}

func (l *trainingLoop) restoreOrInitialize(ctx context.Context) (err error) {
	var saved network.Tensors
	if l.trainingState, saved, err = loadCheckpoint(ctx, l.checkpointPath, l.cacheKey); err != nil {
		return err
	}
	weights := l.model.Weights
	switch {
	case saved != nil:
		slog.InfoContext(ctx, fmt.Sprintf("resuming from step %d", l.Step))
		weights, l.bestWeights = network.SelectPrefix(saved, valuePrefix), network.SelectPrefix(saved, bestPrefix)
		for i, loader := range l.listLoaders() {
			loader.position = l.Positions[i]
		}
	case weights == nil:
		if weights, err = l.model.BuildNetwork().InitWeights(l.executor.backend.Backend, l.settings.Seed); err != nil {
			return err
		}
		if l.top != nil {
			maps.Copy(weights, l.top.CopyWeights())
		}
	case l.cross != nil:
		decoder, _ := l.model.GetDecoder(l.target.lang)
		if weights, err = l.cross.Compressor.InitWeights(l.executor.backend.Backend, l.settings.Seed, l.model.Encoder.Width, len(decoder.Roles)); err != nil {
			return err
		}
		maps.Copy(weights, l.model.Weights)
	}
	return l.executor.initialize(newParameters(weights, saved))
}

func (l *trainingLoop) runEpochs(ctx context.Context) error {
	name := "train " + l.name
	meter := progress.Start(ctx, name, "steps", int64(l.settings.Epochs*l.epochSteps-l.Step))
	lastCheckpoint := time.Now()
	// Cancellation takes effect only between steps, where the state can be checkpointed.
	stepCtx := context.WithoutCancel(ctx)
	for !l.isFinished(l.Epochs) {
		if ctx.Err() != nil || time.Since(lastCheckpoint) > checkpointInterval {
			if err := l.writeCheckpoint(ctx); err != nil {
				return err
			}
			if lastCheckpoint = time.Now(); ctx.Err() != nil {
				return fmt.Errorf("%s stopped at step %d, from which the same command resumes: %w", name, l.Step, context.Cause(ctx))
			}
		}
		if err := l.trainStep(stepCtx); err != nil {
			return fmt.Errorf("%s, step %d: %w", name, l.Step, err)
		}
		meter.Add(1)
		if l.Step%l.epochSteps == 0 {
			if err := l.endEpoch(stepCtx, name); err != nil {
				return err
			}
		}
	}
	meter.Finish()
	return nil
}

func (l *trainingLoop) trainStep(ctx context.Context) error {
	var batches []microBatch
	for _, request := range l.planStep(l.Step) {
		batch, err := request.sampleBatch(ctx)
		if err != nil {
			return err
		}
		batches = append(batches, batch)
	}
	loss, err := l.executor.runStep(ctx, l.Step, l.getSchedule, batches)
	if err != nil {
		return err
	}
	if math.IsNaN(loss) || math.IsInf(loss, 0) {
		return errors.New("the loss is no longer finite: lower learning_rate")
	}
	l.Loss += loss
	l.Step++
	return nil
}

func (l *trainingLoop) endEpoch(ctx context.Context, name string) error {
	weights, err := cloneWeights(l.executor.getWeights())
	if err != nil {
		return err
	}
	epoch := Epoch{Step: l.Step, Loss: l.Loss / float64(l.epochSteps)}
	line := fmt.Sprintf("%s: epoch %d, loss %.3f", name, len(l.Epochs)+1, epoch.Loss)
	if l.dev != nil {
		var embed embedder
		if l.top != nil {
			embed = l.executor.embedWithTunedLayers
		}
		given, endToEnd, err := evaluate(ctx, &labeler.Bundle{ModelConfig: l.model.ModelConfig, Weights: weights}, l.executor.backend, l.dev, embed)
		if err != nil {
			return err
		}
		epoch.DevF1, epoch.EndToEndF1 = given.Arguments.F1, endToEnd.Arguments.F1
		line += fmt.Sprintf(", %s dev F1 %.1f, end-to-end %.1f", l.dev.Manifest.Lang, epoch.DevF1, epoch.EndToEndF1)
	}
	slog.InfoContext(ctx, line)
	l.Epochs, l.Loss = append(l.Epochs, epoch), 0
	if l.findBestEpoch(l.Epochs) == len(l.Epochs)-1 {
		l.bestWeights = weights
	}
	return nil
}

func (l *trainingLoop) writeCheckpoint(ctx context.Context) error {
	l.Positions = nil
	for _, loader := range l.listLoaders() {
		l.Positions = append(l.Positions, loader.position)
	}
	return saveCheckpoint(ctx, l.checkpointPath, l.trainingState, l.executor.parameters, l.bestWeights)
}
