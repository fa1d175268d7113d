package encoder

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/gomlx/compute/dtypes/float16"
	"golang.org/x/sys/cpu"

	"github.com/rolecast/rolecast/internal/encoder/encodertest"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
	"github.com/rolecast/rolecast/internal/encoder/quantize"
)

const tinyWidth = 32

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// useEmptyCache makes a test export its encoders again.
func useEmptyCache(t testing.TB) {
	must(onnxruntime.LoadLibrary()) // which may be in the real cache
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
}

func openEncoder(t testing.TB, p Params, device devices.Device) *Encoder {
	t.Helper()
	e := must(Open(t.Context(), must(Resolve(t.Context(), p, device)), device))
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

func openTiny(t *testing.T, precision Precision, layers ...int) *Encoder {
	useEmptyCache(t)
	return openEncoder(t, Params{Name: encodertest.WriteTiny(t), Layers: layers, Precision: precision}, devices.CPU)
}

func mustEmbed(t testing.TB, e *Encoder, sentences ...[]string) [][]byte {
	return must(e.Embed(t.Context(), sentences))
}

func decodeFloat16(vectors ...[]byte) (v []float32) {
	for pair := range slices.Chunk(bytes.Join(vectors, nil), 2) {
		v = append(v, float16.FromBits(binary.LittleEndian.Uint16(pair)).Float32())
	}
	return v
}

// computeCosines compares a and b row by row.
func computeCosines(a, b []float32, width int) (c []float64) {
	for start := 0; start < max(len(a), len(b)); start += width {
		var ab, aa, bb float64
		for i := start; i < start+width; i++ {
			ab, aa, bb = ab+float64(a[i]*b[i]), aa+float64(a[i]*a[i]), bb+float64(b[i]*b[i])
		}
		c = append(c, ab/math.Sqrt(aa*bb))
	}
	return c
}

func assertClose(t *testing.T, actual, expected [][]byte, width int, minimum float64) {
	t.Helper()
	if worst := slices.Min(computeCosines(decodeFloat16(actual...), decodeFloat16(expected...), width)); !(worst >= minimum) {
		t.Errorf("minimum cosine = %f, expected at least %v", worst, minimum)
	}
}

func assertBatchInvariant(t *testing.T, e *Encoder, sentences [][]string) {
	t.Helper()
	var wg sync.WaitGroup
	for i, together := range mustEmbed(t, e, sentences...) {
		wg.Go(func() {
			if !bytes.Equal(mustEmbed(t, e, sentences[i])[0], together) {
				t.Errorf("%q has other vectors alone than in a batch", sentences[i])
			}
		})
	}
	wg.Wait()
}

// generateSentences have 1 to 40 words of 1 to 8 letters.
func generateSentences(n int) [][]string {
	random := rand.New(rand.NewPCG(1, 2))
	sentences := make([][]string, n)
	for i := range sentences {
		for range 1 + random.IntN(40) {
			word := make([]byte, 1+random.IntN(8))
			for j := range word {
				word[j] = 'a' + byte(random.IntN(26))
			}
			sentences[i] = append(sentences[i], string(word))
		}
	}
	return sentences
}

func TestVectorsDoNotDependOnTheBatch(t *testing.T) {
	for _, precision := range []Precision{FP32, Int8} {
		assertBatchInvariant(t, openTiny(t, precision), generateSentences(300))
	}
}

func TestInt8IsCloseToFloat32(t *testing.T) {
	sentences := generateSentences(20)
	exact, reduced := mustEmbed(t, openTiny(t, FP32), sentences...), mustEmbed(t, openTiny(t, Auto), sentences...)
	assertClose(t, reduced, exact, tinyWidth, 0.9999)
	if bytes.Equal(reduced[0], exact[0]) {
		t.Error("int8 gave float32's vectors, so nothing was quantized")
	}
}

func TestInt8IsTheSameWithoutVNNI(t *testing.T) {
	if !cpu.X86.HasSSE2 || quantize.NeedsUnsignedWeights() {
		t.Skip("needs a processor with VNNI to compare with")
	}
	sentences := generateSentences(20)
	with := mustEmbed(t, openTiny(t, Int8), sentences...)
	features := cpu.X86
	defer func() { cpu.X86 = features }()
	cpu.X86.HasAVX512VNNI, cpu.X86.HasAVXVNNI = false, false
	if without := mustEmbed(t, openTiny(t, Int8), sentences...); !slices.EqualFunc(with, without, bytes.Equal) {
		t.Error("unsigned weights give other vectors than signed ones")
	}
}

func TestLayersAreConcatenated(t *testing.T) {
	word := []string{"hello"}
	first, second := mustEmbed(t, openTiny(t, FP32, 1), word)[0], mustEmbed(t, openTiny(t, FP32, 2), word)[0]
	if both := mustEmbed(t, openTiny(t, FP32, 2, 1), word)[0]; !bytes.Equal(both, slices.Concat(first, second)) || bytes.Equal(first, second) {
		t.Errorf("layers 1 and 2 = %v, expected %v then %v", decodeFloat16(both), decodeFloat16(first), decodeFloat16(second))
	}
}

func TestEveryWordGetsAFiniteVector(t *testing.T) {
	sentences := [][]string{
		nil, {""}, {"a", "\u200b", "\xff", "b"}, {"ab", "c"}, {"a", "bc"}, {"ab", "c"},
		{"a", strings.Repeat("x-", 700), "b"}, slices.Repeat([]string{"word"}, 600),
	}
	e := openTiny(t, Auto)
	for i, vectors := range mustEmbed(t, e, sentences...) {
		v := decodeFloat16(vectors)
		if len(v) != len(sentences[i])*tinyWidth || slices.ContainsFunc(v, func(x float32) bool { return !(max(x, -x) < 100) }) {
			t.Errorf("sentence %d, of %d words, has %d values: %.2f", i, len(sentences[i]), len(v), v)
		}
	}
	if actual := mustEmbed(t, e); len(actual) != 0 {
		t.Errorf("no sentences gave %d results", len(actual))
	}
}

// Each letter is one subword, and a window holds 510. So 600 letters have windows 0-510 and
// 90-600, whose cores meet at 510 - 64 = 446.
func TestLongSentenceUsesOverlappingWindows(t *testing.T) {
	e := openTiny(t, FP32)
	letters := strings.Split(strings.Repeat("abcde", 120), "")
	actual := mustEmbed(t, e, letters, letters[:510], letters[90:])
	const row = 2 * tinyWidth
	if !bytes.Equal(actual[0], slices.Concat(actual[1][:446*row], actual[2][(446-90)*row:])) {
		t.Error("the sentence's vectors are not those of its two windows")
	}
}

// Each mark is one subword, whether or not it is a word by itself.
func TestWordIsTheMeanOfItsSubwords(t *testing.T) {
	e := openTiny(t, FP32)
	for _, word := range []string{"?!.", strings.Repeat("?!.", 400)} {
		actual := mustEmbed(t, e, []string{word}, strings.Split(word, ""))
		expected := make([]float32, tinyWidth)
		for i, x := range decodeFloat16(actual[1]) {
			expected[i%tinyWidth] += x / float32(len(word))
		}
		if !slices.EqualFunc(decodeFloat16(actual[0]), expected, func(a, b float32) bool { return max(a-b, b-a) < 0.003 }) {
			t.Errorf("a word of %d subwords = %.3f, expected %.3f", len(word), decodeFloat16(actual[0]), expected)
		}
	}
}

func TestEmbedStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := openTiny(t, Auto).Embed(ctx, generateSentences(3)); !errors.Is(err, context.Canceled) {
		t.Errorf("Embed: error = %v, expected context.Canceled", err)
	}
}
