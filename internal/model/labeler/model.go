package labeler

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"

	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/model/network"
	"github.com/rolecast/rolecast/internal/model/treeprior"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/srl"
)

// Version is part of the cache key of every shard that holds predictions. Increment it when
// stored predictions for the same model, rules and input must be recomputed.
const Version = 1

// Info is the metadata needed to interpret a model's predictions in one language.
type Info struct {
	Digest  string
	Encoder encoder.Spec
	// Roles names the columns of a prediction's probabilities.
	Roles []string
}

// ReadInfo describes the model in dir without loading its weights.
func ReadInfo(ctx context.Context, dir, lang string) (Info, error) {
	config, err := ReadConfig(ctx, dir)
	if err != nil {
		return Info{}, err
	}
	decoder, _ := config.GetDecoder(lang)
	return Info{config.Digest, config.Encoder, decoder.Roles}, nil
}

// A Model predicts frames in one language from word vectors. It is safe for concurrent use.
type Model struct {
	Info
	senses  []string
	lexicon Lexicon
	// prior is nil if dependency trees are not used. treeWarning reports the first unusable tree.
	prior       *treeprior.Prior
	treeWarning sync.Once
	// matcher is nil if the model has no rules for the language.
	matcher     *rules.Matcher
	rulesWeight float64

	backend                       network.Backend
	ownsBackend                   bool
	sentenceEncoder, frameEncoder *network.Executor
	// batchHalvings counts how many times running out of memory has halved the batch size.
	batchHalvings atomic.Int32
}

// Names of the inference graphs' inputs and outputs, besides those of package network.
const (
	predicateLogits   = "predicate_logits"   // [sentence tokens, 1]
	sentenceStates    = "sentence_states"    // [sentence tokens, ·]
	stateIndex        = "state_index"        // optional: the rows of sentenceStates that a frame batch uses
	roleProbabilities = "role_probabilities" // [frame tokens, roles]
	senseLogits       = "sense_logits"       // [frames, senses]; absent for the biaffine architecture
)

func (r *Runtime) newModel(lang string) *Model {
	config := r.config
	decoder, offsets := config.GetDecoder(lang)
	m := &Model{
		Info:   Info{config.Digest, config.Encoder, decoder.Roles},
		senses: decoder.Senses, lexicon: config.getLexicon(lang), rulesWeight: config.RulesWeight, backend: r.backend,
	}
	// In a training language, the network has already learned what the tree prior would add.
	if config.Network.TreeWeight > 0 && !config.IsTrainedOn(lang) {
		m.prior = decoder.Paths.BuildPrior(decoder.Roles, config.Network.TreeWeight)
	}
	if r.rules != nil && r.rules.Lang == langcode.ToBase(lang) {
		m.matcher = r.rules.NewMatcher(decoder.Roles)
	}
	b := network.Builder{Network: config.BuildNetwork(), Frozen: r.weights}
	m.sentenceEncoder = r.backend.NewExecutor(func(inputs network.Nodes) network.Nodes {
		logits, states := b.EncodeSentences(ConvertDType(inputs[network.WordVectors], dtypes.Float32), inputs)
		return network.Nodes{predicateLogits: network.SliceColumns(logits, offsets.Predicate, 1), sentenceStates: states}
	})
	m.frameEncoder = r.backend.NewExecutor(func(inputs network.Nodes) network.Nodes {
		states := inputs[sentenceStates]
		if index := inputs[stateIndex]; index != nil {
			states = Gather(states, index)
		}
		roles, senses := b.EncodeFrames(states, inputs)
		outputs := network.Nodes{roleProbabilities: Softmax(network.SliceColumns(roles, offsets.Role, len(decoder.Roles)))}
		if senses != nil {
			outputs[senseLogits] = network.SliceColumns(senses, offsets.Sense, len(decoder.Senses))
		}
		return outputs
	})
	return m
}

// Close frees the model's compiled graphs, and its backend if it came from [Open].
func (m *Model) Close() {
	m.sentenceEncoder.Close()
	m.frameEncoder.Close()
	if m.ownsBackend {
		m.backend.Finalize()
	}
}

// maxWordPairs bounds the sum of the squared sentence lengths that PredictEach predicts at once.
const maxWordPairs = 2 << 20

// PredictEach is [Model.Predict] in bounded memory: it calls visit for each input in order, and retains
// no predictions. A sentence's probabilities can grow with the square of its length.
func (m *Model) PredictEach(ctx context.Context, inputs []Input, visit func(inputIndex int, predictions []srl.Prediction)) error {
	for start, end := 0, 0; start < len(inputs); start = end {
		for pairCount := 0; end < len(inputs) && pairCount < maxWordPairs; end++ {
			pairCount += len(inputs[end].Sentence.Words) * len(inputs[end].Sentence.Words)
		}
		chunk, err := m.Predict(ctx, inputs[start:end])
		if err != nil {
			return err
		}
		for i, predictions := range chunk {
			visit(start+i, predictions)
		}
	}
	return nil
}

// Annotate replaces each sentence's frames with the model's, given its word vectors. With
// keepPredicates it labels the predicates of the existing frames instead of identifying its own.
func (m *Model) Annotate(ctx context.Context, sentences []srl.Sentence, vectors [][]byte, keepPredicates bool) error {
	inputs := make([]Input, len(sentences))
	for i := range sentences {
		inputs[i] = Input{Sentence: &sentences[i], Vectors: vectors[i]}
		if keepPredicates {
			inputs[i].Predicates = sentences[i].PredicateIndices()
		}
	}
	return m.PredictEach(ctx, inputs, func(i int, predictions []srl.Prediction) {
		s := &sentences[i]
		s.Frames, s.Annotated = make([]srl.Frame, len(predictions)), true
		for j, prediction := range predictions {
			if m.matcher != nil {
				s.Frames[j] = m.matcher.Decode(s, prediction, m.rulesWeight)
			} else {
				s.Frames[j] = prediction.DecodeFrame(m.Roles)
			}
		}
	})
}

// FindLemma returns a predicate's lemma: the input's, or else the one that the rules or the
// training data have for its form, or else "".
func (m *Model) FindLemma(s *srl.Sentence, predicate int) string {
	if s.Lemmas != nil && s.Lemmas[predicate] != "" {
		return s.Lemmas[predicate]
	}
	if m.matcher != nil {
		return m.matcher.FindLemma(s, predicate)
	}
	return m.lexicon.Forms[strings.ToLower(s.Words[predicate])]
}
