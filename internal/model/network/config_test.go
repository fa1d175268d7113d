package network

import (
	"testing"

	"github.com/rolecast/rolecast/internal/digest"
)

// These structs are hashed into cache keys. The expected digests are those of format 1.
func TestConfigDigestsAreStable(t *testing.T) {
	for expected, value := range map[string]any{
		"e3849f59ea5b3865bfbc7e797efd6587": Config{
			Architecture: Unified, Projection: 1, Hidden: 2, SentenceLayers: 3, ArgumentLayers: 4, Head: 5,
			Activation: "swish", InputDropout: 0.25, Dropout: 0.5, TreeWeight: 1,
		},
		"760851b00e6f910de64a414ce1d859bd": Compressor{Hidden: 256, Layers: 2, RoleWidth: 30},
	} {
		if actual := digest.Compute(value); actual != expected {
			t.Errorf("digest.Compute(%+v) = %s, expected %s", value, actual, expected)
		}
	}
}
