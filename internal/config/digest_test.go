package config

import (
	"testing"

	"github.com/rolecast/rolecast/internal/digest"
)

// These structs are part of the cache keys in stored work directories, so their JSON names
// and field order are fixed. The expected digests were computed by commit 581606d.
func TestDigestsMatchRelease(t *testing.T) {
	recipe := newDefaultRecipe()
	training := recipe.Training
	training.SourceWords, training.WeightDecay, training.Clip, training.Reorder = 1000, 0.01, 5, 0.5
	for _, test := range []struct {
		value    any
		expected string
	}{
		{recipe.Training, "7a1a2e9d317b670ce45ace926569ade2"},
		{training, "1618bac49d266a716ff720d83ad14935"},
		{Encoder{TunedLayers: 2, LearningRate: 5e-5}, "ce7e35e0c46c6d1a45747426b8e98943"},
		{recipe.CrossLingual, "2adab177e4ecda808b40ae6be82e9656"},
		{recipe.Model, "646688be24e38f4f9b2ae70a16eea096"},
		{recipe.EM, "3b9392db0f86b6b9db9c4138df29fbc4"},
	} {
		if actual := digest.Compute(test.value); actual != test.expected {
			t.Errorf("digest.Compute(%#v) = %s, expected %s", test.value, actual, test.expected)
		}
	}
}
