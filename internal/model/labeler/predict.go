package labeler

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/model/packing"
	"github.com/rolecast/rolecast/srl"
)

// An Input is a sentence to predict frames for.
type Input struct {
	Sentence *srl.Sentence
	// Vectors is a [words, width] matrix of little-endian float16.
	Vectors []byte
	// Predicates are the indices of the words to label. If it is nil, the model identifies them.
	Predicates []int
}

// Batch sizes in tokens. A CPU is fastest on batches that fit in its cache, and a GPU on large ones.
const (
	cpuSentenceTokens = 768
	cpuFrameTokens    = 1536
	gpuTokens         = 65536
	// minFrameSequences enlarges the batch for very long sentences: on a CPU, a batch of one
	// sequence costs nearly three times as much per token as a batch of many.
	minFrameSequences = 4
)

// Predict returns each input's predictions, in the order of its predicates. A sentence's result
// does not depend on the other inputs. If the device runs out of memory, Predict halves the
// batch size, for this call and all later ones.
func (m *Model) Predict(ctx context.Context, inputs []Input) ([][]srl.Prediction, error) {
	items := make([]packing.Item, len(inputs))
	for i, input := range inputs {
		items[i].WordCount = len(input.Sentence.Words)
		if expected := 2 * items[i].WordCount * m.Encoder.Width; len(input.Vectors) != expected {
			return nil, fmt.Errorf("input %d has %d bytes of vectors, expected %d for %d words of width %d", i, len(input.Vectors), expected, items[i].WordCount, m.Encoder.Width)
		}
	}
	for {
		call := predictCall{
			Model: m, inputs: inputs, halvings: m.batchHalvings.Load(),
			states: make([][]byte, len(inputs)), predicates: make([][]int, len(inputs)), predictions: make([][]srl.Prediction, len(inputs)),
		}
		err := call.run(ctx, items)
		switch {
		case err == nil:
			m.applyTreePrior(ctx, inputs, call.predictions)
			return call.predictions, nil
		case !devices.IsOutOfMemory(err):
			return nil, err
		case gpuTokens>>call.halvings <= packing.MinSequenceLength:
			return nil, fmt.Errorf("the GPU is out of memory even for one sentence per batch: free some of its memory or use --device cpu: %w", err)
		case m.batchHalvings.CompareAndSwap(call.halvings, call.halvings+1):
			slog.InfoContext(ctx, fmt.Sprintf("the GPU is out of memory: reducing the prediction batch to %d tokens", gpuTokens>>(call.halvings+1)))
		}
	}
}

func (m *Model) applyTreePrior(ctx context.Context, inputs []Input, predictions [][]srl.Prediction) {
	if m.prior == nil {
		return
	}
	for i, input := range inputs {
		if err := m.prior.Apply(input.Sentence, predictions[i]); err != nil {
			m.treeWarning.Do(func() {
				slog.WarnContext(ctx, fmt.Sprintf("labelling the sentence %.60q without its dependency tree: %v (further such sentences are not reported)",
					fmt.Sprint(input.Sentence.Words), err))
			})
		}
	}
}

// A predictCall is one attempt at [Model.Predict], with a fixed batch size. It has two passes:
// the sentence encoder identifies the predicates, and the frame encoder labels their arguments.
type predictCall struct {
	*Model
	halvings int32
	// These are indexed by input. states are the sentence encoder's, and are used only on a CPU.
	inputs      []Input
	states      [][]byte
	predicates  [][]int
	predictions [][]srl.Prediction
}

// A frameWindow is an item of the frame pass. Nearly always, the window is the whole sentence.
type frameWindow struct {
	packing.Window
	sentence packing.Sentence
}

func (c *predictCall) run(ctx context.Context, items []packing.Item) error {
	if !c.backend.GPU {
		return c.runOnHost(ctx, packing.Pack(items, cpuSentenceTokens))
	}
	for _, batch := range packing.Pack(items, gpuTokens>>c.halvings) {
		if err := c.runOnDevice(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// runOnHost copies the states out of all sentence batches before it packs the frames, because
// the frames of a single small batch would leave too much padding.
func (c *predictCall) runOnHost(ctx context.Context, batches []packing.Batch) error {
	err := packing.ProcessBatches(ctx, batches, runtime.GOMAXPROCS(0), func(batch packing.Batch) error {
		return c.encodeSentences(batch, func(states *tensors.Tensor) error {
			rowBytes := states.Shape().Dim(1) * dtypes.Float32.Size()
			return states.ConstBytes(func(packed []byte) {
				for _, s := range batch.Sentences {
					if len(c.predicates[s.ItemIndex]) > 0 {
						c.states[s.ItemIndex] = make([]byte, s.WordCount*rowBytes)
						packing.CopyRows(c.states[s.ItemIndex], packed, rowBytes, s.Span)
					}
				}
			})
		})
	})
	if err != nil {
		return err
	}
	windows, frameBatches := c.packFrames(cpuFrameTokens, batches...)
	return packing.ProcessBatches(ctx, frameBatches, runtime.GOMAXPROCS(0), func(batch packing.Batch) error {
		first := windows[0].sentence
		rowBytes := len(c.states[first.ItemIndex]) / first.WordCount
		states, err := c.backend.PackRows(batch, dtypes.Float32, rowBytes/dtypes.Float32.Size(), func(i int) []byte {
			return c.states[windows[i].sentence.ItemIndex][windows[i].Start*rowBytes:]
		})
		if err != nil {
			return err
		}
		inputs := network.NewFrameInputs(batch)
		inputs[sentenceStates] = states
		return c.encodeFrames(batch, windows, nil, inputs)
	})
}

// runOnDevice runs both passes for one sentence batch, whose states stay on the device.
func (c *predictCall) runOnDevice(ctx context.Context, sentenceBatch packing.Batch) error {
	concurrency := max(runtime.GOMAXPROCS(0)>>c.halvings, 1)
	return c.encodeSentences(sentenceBatch, func(states *tensors.Tensor) error {
		windows, frameBatches := c.packFrames(gpuTokens, sentenceBatch)
		return packing.ProcessBatches(ctx, frameBatches, concurrency, func(batch packing.Batch) error {
			indices := make([]int32, batch.Shape.SentenceTokens())
			for _, s := range batch.Sentences {
				window := windows[s.ItemIndex]
				for w := range s.WordCount {
					indices[s.TokenIndex(w)] = int32(window.sentence.TokenIndex(window.Start + w))
				}
			}
			inputs := network.NewFrameInputs(batch)
			inputs[stateIndex] = tensors.FromFlatDataAndDimensions(indices, len(indices), 1)
			return c.encodeFrames(batch, windows, network.Tensors{sentenceStates: states}, inputs)
		})
	})
}

// encodeSentences runs the first pass on a batch. It sets the sentences' predicates, and then
// calls useStates with their states [sentence tokens, ·], which are freed afterwards.
func (c *predictCall) encodeSentences(batch packing.Batch, useStates func(*tensors.Tensor) error) error {
	vectors, err := c.backend.PackRows(batch, dtypes.Float16, c.Encoder.Width, func(i int) []byte { return c.inputs[i].Vectors })
	if err != nil {
		return err
	}
	outputs, err := c.sentenceEncoder.Run(nil, network.Tensors{network.WordVectors: vectors, network.SentenceStateMask: network.NewSentenceStateMask(batch)})
	if err != nil {
		return err
	}
	defer network.FreeTensors(outputs)
	logits, err := tensors.CopyFlatData[float32](outputs[predicateLogits])
	if err != nil {
		return err
	}
	for _, s := range batch.Sentences {
		predicates := c.inputs[s.ItemIndex].Predicates
		if predicates == nil {
			for w := range s.WordCount {
				if logits[s.TokenIndex(w)] > 0 {
					predicates = append(predicates, w)
				}
			}
		}
		c.predicates[s.ItemIndex], c.predictions[s.ItemIndex] = predicates, make([]srl.Prediction, len(predicates))
	}
	return useStates(outputs[sentenceStates])
}

// packFrames batches the frames of the sentences in sentenceBatches. Item indices refer to windows.
func (c *predictCall) packFrames(maxTokens int, sentenceBatches ...packing.Batch) (windows []frameWindow, batches []packing.Batch) {
	var items []packing.Item
	for _, batch := range sentenceBatches {
		for _, s := range batch.Sentences {
			for _, window := range (packing.Item{WordCount: s.WordCount, Predicates: c.predicates[s.ItemIndex]}).SplitIntoWindows() {
				windows, items = append(windows, frameWindow{window, s}), append(items, window.Item)
				maxTokens = max(maxTokens, minFrameSequences*window.WordCount)
			}
		}
	}
	return windows, packing.Pack(items, maxTokens>>c.halvings)
}

// encodeFrames runs the second pass on a batch, and sets its frames' predictions.
func (c *predictCall) encodeFrames(batch packing.Batch, windows []frameWindow, shared, inputs network.Tensors) error {
	outputs, err := c.frameEncoder.Run(shared, inputs)
	if err != nil {
		return err
	}
	defer network.FreeTensors(outputs)
	predictions := make([]*srl.Prediction, len(batch.Frames))
	err = tensors.ConstFlatData(outputs[roleProbabilities], func(packed []float32) {
		for i, f := range batch.Frames {
			window := windows[f.Sentence.ItemIndex]
			predictions[i] = &c.predictions[window.sentence.ItemIndex][window.FirstFrame+f.Index]
			*predictions[i] = UnpackPrediction(packed, len(c.Roles), f, window.Start, window.sentence.WordCount)
		}
	})
	if err != nil || outputs[senseLogits] == nil {
		return err
	}
	return tensors.ConstFlatData(outputs[senseLogits], func(logits []float32) {
		for i, f := range batch.Frames {
			sentence := c.inputs[windows[f.Sentence.ItemIndex].sentence.ItemIndex].Sentence
			predictions[i].Sense = c.lexicon.selectSense(sentence, predictions[i].Predicate, c.senses, logits[i*len(c.senses):][:len(c.senses)])
		}
	})
}

// UnpackPrediction reads one frame from a batch's probabilities [frame tokens, roleCount]. The frame
// covers the words from windowStart of a sentence of wordCount words. The words outside it, and
// the predicate itself, get [srl.NoRole] with probability 1.
func UnpackPrediction(packed []float32, roleCount int, f packing.Frame, windowStart, wordCount int) srl.Prediction {
	p := srl.Prediction{Predicate: windowStart + f.Predicate, Probabilities: make([]float32, wordCount*roleCount)}
	for w := range wordCount {
		p.Probabilities[w*roleCount] = 1
	}
	packing.CopyRows(p.Probabilities[windowStart*roleCount:], packed, roleCount, f.Span)
	predicateRow := p.Probabilities[p.Predicate*roleCount:][:roleCount]
	clear(predicateRow)
	predicateRow[0] = 1
	return p
}
