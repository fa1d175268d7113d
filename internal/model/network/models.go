package network

import (
	"fmt"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/layers/activation"
)

// EncodeSentences builds the layers that run once per sentence. It takes word vectors
// [sentence tokens, input], and inputs with a [SentenceStateMask]. It returns the logits that a
// word is a predicate, [sentence tokens, decoders], and the states for [Builder.EncodeFrames].
func (b *Builder) EncodeSentences(vectors *Node, inputs Nodes) (predicateLogits, states *Node) {
	if b.Architecture == Biaffine {
		return b.encodeSentencesBiaffine(vectors)
	}
	return b.encodeSentencesUnified(vectors, inputs[SentenceStateMask])
}

// EncodeFrames builds the layers that run once per predicate. It takes states [sentence tokens, ·],
// and inputs from [NewFrameInputs]. It returns the logits of roles [frame tokens, roles] and of
// senses [frames, senses]; the latter are nil for the biaffine architecture.
func (b *Builder) EncodeFrames(states *Node, inputs Nodes) (roleLogits, senseLogits *Node) {
	if b.Architecture == Biaffine {
		return b.encodeFramesBiaffine(states, inputs), nil
	}
	return b.encodeFramesUnified(states, inputs)
}

const (
	predicateFlagWidth         = 16
	biaffinePredicateHeadWidth = 128
	unifiedPredicateHeadWidth  = 32
)

func (b *Builder) encodeSentencesBiaffine(vectors *Node) (predicateLogits, states *Node) {
	x := b.dropout(vectors, b.InputDropout)
	predicateLogits = b.dense("predicate/decoder", activation.Relu(b.dense("predicate/head", x, biaffinePredicateHeadWidth)), b.Decoders)
	return predicateLogits, tanh(b.dense("projection", x, b.Projection))
}

func (b *Builder) encodeFramesBiaffine(states *Node, inputs Nodes) *Node {
	x := concatColumns(Gather(states, inputs[wordIndex]), b.denseWithInit("flag", inputs[isPredicate], predicateFlagWidth, 1))
	for layer := range b.ArgumentLayers {
		x = b.biLSTM(fmt.Sprint("argument/", layer), x, inputs[frameStateMask])
	}
	x = b.dropout(x, b.Dropout)
	word := activation.Relu(b.dense("role/word", x, b.Head))
	predicate := activation.Relu(b.dense("role/predicate", Gather(x, inputs[predicateFrameIndex]), b.Head))

	// The predicate is contracted with the biaffine tensor first, once per frame. That leaves
	// one small batched matrix multiplication, for which the words are unpacked by frame.
	scorer := Reshape(b.denseWithInit("role/biaffine", predicate, b.Roles*b.Head, 0), countRows(predicate), b.Roles, b.Head)
	scores := Reshape(Einsum("fwh,frh->fwr", UnpackFrames(word, inputs), scorer), -1, b.Roles)
	return Add(Gather(scores, inputs[repackIndex]), Gather(b.denseWithInit("role/prior", predicate, b.Roles, 0), inputs[frameIndex]))
}

func (b *Builder) encodeSentencesUnified(vectors, stateMask *Node) (predicateLogits, states *Node) {
	x := b.denseWithActivation("projection", b.dropout(layerNorm(vectors), b.InputDropout), b.Projection)
	for layer := range b.SentenceLayers {
		x = concatColumns(x, b.dropout(b.biLSTM(fmt.Sprint("sentence/", layer), layerNorm(x), stateMask), b.Dropout))
	}
	return b.dense("predicate/decoder", b.denseWithActivation("predicate/head", x, unifiedPredicateHeadWidth), b.Decoders), x
}

func (b *Builder) encodeFramesUnified(states *Node, inputs Nodes) (roleLogits, senseLogits *Node) {
	predicateStates, stateMask := Gather(states, inputs[predicateSentenceIndex]), inputs[frameStateMask]
	senseLogits = b.dense("sense/decoder", b.dropout(b.denseWithActivation("sense/head", predicateStates, b.Head), b.Dropout), b.Senses)

	word := layerNorm(b.dropout(b.denseWithActivation("argument/word", states, b.Projection), b.Dropout))
	predicate := layerNorm(b.dropout(b.denseWithActivation("argument/predicate", predicateStates, b.Projection), b.Dropout))
	// projectPair is a linear layer over the concatenation of word and predicate, factored so that
	// the word term is computed once per sentence and the predicate term once per frame. The
	// predicate's own token uses separate weights ("self"), which marks it for the LSTM.
	projectPair := func(linear func(string, *Node) *Node, name string) lazyMatrix {
		predicateTerms := Concatenate([]*Node{linear(name+"/predicate", predicate), linear(name+"/self", predicate)}, 0)
		wordTerms := linear(name+"/word", word)
		return func(selectRows func(*Node) *Node) *Node {
			return Add(Gather(wordTerms, selectRows(inputs[wordIndex])), Gather(predicateTerms, selectRows(inputs[pairIndex])))
		}
	}
	x := b.biLSTMFromGateInputs("argument/0", stateMask, func(name string) lazyMatrix { return projectPair(b.projectToGates, name) })
	x = b.dropout(x, b.Dropout)
	for layer := 1; layer < b.ArgumentLayers; layer++ {
		x = concatColumns(x, b.dropout(b.biLSTM(fmt.Sprint("argument/", layer), layerNorm(x), stateMask), b.Dropout))
	}
	projectToHead := func(name string, x *Node) *Node { return b.dense(name, x, b.Head) }
	hidden := activations[b.Activation](Add(projectToHead("role/head", x), projectPair(projectToHead, "role/head").materialize()))
	return b.dense("role/decoder", hidden, b.Roles), senseLogits
}
