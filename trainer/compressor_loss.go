package trainer

import (
	"maps"

	. "github.com/gomlx/gomlx/core/graph"

	"github.com/rolecast/rolecast/internal/model/network"
)

// A compressorLoss builds the compressor's losses (Cai and Lapata 2020). In its comments, L is
// the labeler, C the compressor and D the decompressor. Each [network.Nodes] argument is one
// language's inputs from newCompressorInputs, with float32 word vectors.
type compressorLoss struct {
	*stepExecutor
	trainable *network.TrainableWeights
}

const (
	// logitNoise and vectorNoise are the standard deviations of the Gaussian noise that is added to
	// the source's logits and to the target's word vectors before reconstruction.
	logitNoise  = 2
	vectorNoise = 0.1
	// minProbability keeps logarithms finite.
	minProbability = 1e-30
)

// buildReconstructionLoss trains C and D to reconstruct L's output on a source batch. Without noise
// on L's logits, C would learn to label the words itself and ignore L, and the consistency
// loss would then pass no gradient through C to L.
func (c compressorLoss) buildReconstructionLoss(source network.Nodes) *Node {
	logits := Log(MaxScalar(c.buildRoleProbabilities(c.trainable, source), minProbability))
	loss, _ := c.reconstructRoles(source, Softmax(c.addNoise(logits, logitNoise)), c.cross.Compressor.BuildDecompressor(c.trainable, source))
	return loss
}

// buildConsistencyLoss trains L so that the target's and the source's role embeddings select the
// same words, in both sentences. It includes the reconstruction loss of both.
func (c compressorLoss) buildConsistencyLoss(source, target network.Nodes) *Node {
	compressor := c.cross.Compressor
	decodeSource, decodeTarget := compressor.BuildDecompressor(c.trainable, source), compressor.BuildDecompressor(c.trainable, target)
	loss, sourceRoles := c.reconstructRoles(source, c.buildRoleProbabilities(c.trainable, source), decodeSource)

	probabilities := c.buildRoleProbabilities(c.trainable, target)
	targetRoles := compressor.Compress(c.trainable, target, probabilities)
	loss = Add(loss, klDivergence(source, Softmax(decodeSource(sourceRoles)), decodeSource(targetRoles)))
	loss = Add(loss, klDivergence(target, Softmax(decodeTarget(sourceRoles)), decodeTarget(targetRoles)))

	noisyTarget := maps.Clone(target)
	noisyTarget[network.WordVectors] = c.addNoise(target[network.WordVectors], vectorNoise)
	targetLoss, _ := c.reconstructRoles(noisyTarget, probabilities, compressor.BuildDecompressor(c.trainable, noisyTarget))
	return Add(loss, targetLoss)
}

// reconstructRoles returns KL(L(X) ‖ D(C(X, L(X)), X)), with no gradient to L, and C's role embeddings.
func (c compressorLoss) reconstructRoles(inputs network.Nodes, probabilities *Node, decompress func(*Node) *Node) (loss, roleEmbeddings *Node) {
	probabilities = StopGradient(probabilities)
	roleEmbeddings = c.cross.Compressor.Compress(c.trainable, inputs, probabilities)
	return klDivergence(inputs, network.UnpackFrames(probabilities, inputs), decompress(roleEmbeddings)), roleEmbeddings
}

func (c compressorLoss) addNoise(x *Node, standardDeviation float64) *Node {
	var noise *Node
	c.trainable.RNGState, noise = RandomNormal(network.RandomAlgorithm, c.trainable.RNGState, x.Shape())
	return Add(x, MulScalar(noise, standardDeviation))
}

// klDivergence is KL(teacher ‖ student) for teacher probabilities and student logits, both [frames,
// length, roles]. It is normalised like the supervised loss, and teacher gets no gradient.
func klDivergence(inputs network.Nodes, teacher, student *Node) *Node {
	teacher, mask := StopGradient(teacher), inputs[network.WordMask]
	terms := Mul(Mul(teacher, mask), Sub(Log(MaxScalar(teacher, minProbability)), LogSoftmax(student)))
	return DivScalar(ReduceAllSum(terms), mask.Shape().Dim(0))
}
