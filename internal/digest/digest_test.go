package digest_test

import (
	"math"
	"testing"

	"github.com/rolecast/rolecast/internal/digest"
)

type rate float32

// Commit 581606d computed the expected digests. Stored cache keys depend on them.
func TestGoldenDigests(t *testing.T) {
	type fields struct {
		Untagged float64
		Tagged   *int `json:"tagged,omitempty"`
	}
	for expected, values := range map[string][]any{
		"38e0b9de817f645c4bec37c0d4a3e58b": nil,
		"e0d6e8968f8f48b508a4abead0a94463": {1, "a<b>&\u2028\xff", 0.1, 1e21, 1e-7, rate(0.3), true, nil},
		"f3c867a0378ffc1049fcc28e5de000c9": {[]string(nil), []string{}, []byte("ab"), map[string]int{"b": 1, "a": 2}},
		"651e0933e5a5a9697ea3dd70fd1f4e00": {fields{Untagged: 2}},
	} {
		if actual := digest.Compute(values...); actual != expected {
			t.Errorf("Compute(%#v) = %s, expected %s", values, actual, expected)
		}
	}
}

func TestNonFiniteFloatsHaveDistinctDigests(t *testing.T) {
	nan := math.NaN()
	seen := map[string]any{}
	for _, value := range []any{
		nan, math.Inf(1), math.Inf(-1), []any{nan, 1}, []any{nan, 2}, []float32{1, float32(nan)},
		struct{ A rate }{rate(nan)}, struct{ B *float64 }{&nan}, map[string]float64{"c": nan},
	} {
		actual := digest.Compute(value)
		if other, exists := seen[actual]; exists {
			t.Errorf("%v and %v have the same digest", value, other)
		}
		seen[actual] = value
	}
}

func TestUnencodableTypeHasNoDigest(t *testing.T) {
	defer func() { _ = recover() }()
	t.Errorf("Compute(channel) = %s, expected a panic", digest.Compute(make(chan int)))
}
