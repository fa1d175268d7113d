package transforms

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/gomlx/compute/dtypes/float16"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/internal/model/projection"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/schemas"
	"github.com/rolecast/rolecast/srl"
)

func init() {
	register.DoFn2x2[context.Context, Task, Task, error](&writeShardFn[ScoreParams]{})
}

// ScoreParams configures [Score]. Each input has the digest that is in the shard keys, and
// loading an input with another digest is an error.
type ScoreParams struct {
	// Sentences.Dir is a path that workers can access, not one relative to the output.
	Sentences          dataset.Pin
	Model, ModelDigest string
	// Rules is the path of the rules file, whose SHA-256 is Scoring.Rules.
	Rules   string
	Scoring dataset.Scoring
	Device  devices.Device
}

// Score takes a PCollection<Task> and runs the E-step. For each task it writes the frame shard
// of the sentence shard with the same index.
func Score(s beam.Scope, params ScoreParams, tasks beam.PCollection) {
	writeShards(s.Scope("rolecast.Score"), params, params.Device, tasks)
}

type frameWriter struct {
	// translation has no model unless scoring.Projection is positive.
	target, translation predictor
	matcher             *rules.Matcher
	scoring             dataset.Scoring
}

// A predictor is a sentence dataset with the model for its language.
type predictor struct {
	sentences *dataset.Dataset
	model     *labeler.Model
}

func (p ScoreParams) openWriter(ctx context.Context) (shardWriter, error) {
	w := &frameWriter{scoring: p.Scoring}
	if err := w.load(ctx, p); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// load reads the rules and opens the predictors. The caller closes w, even after an error.
func (w *frameWriter) load(ctx context.Context, p ScoreParams) (err error) {
	if w.target.sentences, err = dataset.OpenVersion(ctx, p.Sentences.Dir, p.Sentences.Digest); err != nil {
		return err
	}
	ruleSet, err := p.readRules(ctx)
	if err != nil {
		return err
	}
	if lang := w.target.sentences.Manifest.Lang; langcode.ToBase(lang) != ruleSet.Lang {
		return fmt.Errorf("%s has rules for %s, but the sentences are in %s", p.Rules, ruleSet.Lang, lang)
	}
	if err := w.target.openModel(ctx, p); err != nil {
		return err
	}
	if w.matcher = ruleSet.NewMatcher(w.target.model.Roles); p.Scoring.Projection == 0 {
		return nil
	}
	if w.translation.sentences, err = w.target.sentences.OpenTranslation(ctx); err != nil {
		return err
	}
	if err := w.translation.openModel(ctx, p); err != nil {
		return err
	}
	if !slices.Equal(w.translation.model.Roles, w.target.model.Roles) {
		return fmt.Errorf("cannot project roles from %s: the model has a different role inventory for it", w.translation.sentences.Manifest.Lang)
	}
	return nil
}

func (p *predictor) openModel(ctx context.Context, params ScoreParams) (err error) {
	p.model, err = labeler.Open(ctx, params.Model, p.sentences.Manifest.Lang, params.Device)
	if err == nil && p.model.Digest != params.ModelDigest {
		return newChangedError(params.Model)
	}
	return err
}

func (p ScoreParams) readRules(ctx context.Context) (*rules.Set, error) {
	data, err := rules.ReadFile(ctx, p.Rules)
	if err != nil {
		return nil, err
	}
	if fmt.Sprintf("%x", sha256.Sum256(data)) != p.Scoring.Rules {
		return nil, newChangedError(p.Rules)
	}
	ruleSet, err := rules.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Rules, err)
	}
	return ruleSet, nil
}

func (w *frameWriter) Close() error {
	for _, model := range []*labeler.Model{w.target.model, w.translation.model} {
		if model != nil {
			model.Close()
		}
	}
	return nil
}

// readInputs returns a sentence shard's rows as model inputs, with their IDs.
func (p *predictor) readInputs(ctx context.Context, shardIndex int, goldPredicates bool) (ids []string, inputs []labeler.Input, err error) {
	rows, err := p.sentences.ReadShardSentences(ctx, shardIndex)
	for _, row := range rows {
		input := labeler.Input{Sentence: new(row.ToSentence()), Vectors: row.Vectors}
		if goldPredicates {
			input.Predicates = input.Sentence.PredicateIndices()
		}
		ids, inputs = append(ids, row.ID), append(inputs, input)
	}
	return ids, inputs, err
}

// writeShard predicts the two sides of a parallel corpus in step, because the probabilities of a
// whole shard of long sentences would take gigabytes.
func (w *frameWriter) writeShard(ctx context.Context, task Task) (dataset.Shard, error) {
	ids, inputs, err := w.target.readInputs(ctx, task.Index, w.scoring.GoldPredicates)
	var translations []labeler.Input
	if err == nil && w.translation.model != nil {
		_, translations, err = w.translation.readInputs(ctx, task.Index, false)
	}
	if err != nil {
		return dataset.Shard{}, err
	}
	var translationErr error
	nextTranslation, stop := iter.Pull(func(yield func([]srl.Prediction) bool) {
		translationErr = w.translation.model.PredictEach(ctx, translations, func(_ int, predictions []srl.Prediction) { yield(predictions) })
	})
	defer stop()
	rows := make([]schemas.FrameRow, len(inputs))
	err = w.target.model.PredictEach(ctx, inputs, func(i int, predictions []srl.Prediction) {
		if translations != nil {
			translated, _ := nextTranslation() // nil after translationErr
			alignment := projection.AlignWords(inputs[i].Vectors, translations[i].Vectors, w.target.model.Encoder.Width)
			projection.BlendPredictions(predictions, translated, alignment, float32(w.scoring.Projection))
		}
		rows[i].ID = ids[i]
		for _, prediction := range predictions {
			rows[i].Frames = append(rows[i].Frames, w.applyRules(inputs[i].Sentence, prediction))
		}
	})
	if err := cmp.Or(err, translationErr); err != nil {
		return dataset.Shard{}, err
	}
	return dataset.WriteFrames(ctx, task.Dir, task.Key, w.target.sentences.Manifest.Shards[task.Index], rows)
}

// applyRules computes a prediction's posterior under the rules, with float16 targets.
func (w *frameWriter) applyRules(sentence *srl.Sentence, prediction srl.Prediction) schemas.ScoredFrame {
	posterior := w.matcher.ComputePosterior(sentence, prediction, rules.EStep(w.scoring.EStep), w.scoring.W)
	frame := schemas.ScoredFrame{
		Predicate: prediction.Predicate, Sense: prediction.Sense, Verb: posterior.Verb,
		Covered: posterior.Covered, Matched: posterior.Matched, Weight: posterior.Weight, Changed: posterior.Changed,
		Targets: make([]byte, 0, 2*len(posterior.Targets)),
	}
	for _, argument := range prediction.DecodeFrame(w.target.model.Roles).Arguments {
		frame.Arguments = append(frame.Arguments, schemas.Argument(argument))
	}
	for _, target := range posterior.Targets {
		frame.Targets = binary.LittleEndian.AppendUint16(frame.Targets, uint16(float16.FromFloat32(target)))
	}
	return frame
}
