// Package projection projects predicted roles from a sentence's translation onto the sentence.
// A model is more accurate in its training language, and a multilingual encoder gives
// similarity vectors to words that translate each other.
package projection

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/gomlx/compute/dtypes/float16"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/rolecast/rolecast/srl"
)

// AlignWords returns, for each word of a sentence, the index of its word in the translation, or -1. Words
// are aligned if they are mutual nearest neighbours by cosine (Jalili Sabet et al., 2020).
// sentence and translation are [words, width] matrices of little-endian float16.
func AlignWords(sentence, translation []byte, width int) []int {
	a, b := normalizeRows(sentence, width), normalizeRows(translation, width)
	similarity := blas32.General{Rows: a.Rows, Cols: b.Rows, Stride: b.Rows, Data: make([]float32, a.Rows*b.Rows)}
	blas32.Gemm(blas.NoTrans, blas.Trans, 1, a, b, 0, similarity)

	aligned := make([]int, a.Rows)
	for word := range aligned {
		row := similarity.Data[word*b.Rows:][:b.Rows]
		nearest := slices.Index(row, slices.Max(row))
		for other := 0; other < a.Rows && nearest >= 0; other++ {
			if similarity.Data[other*b.Rows+nearest] > row[nearest] {
				nearest = -1
			}
		}
		aligned[word] = nearest
	}
	return aligned
}

// normalizeRows decodes a float16 matrix, and scales each row to unit L2 norm.
func normalizeRows(vectors []byte, width int) blas32.General {
	values := make([]float32, len(vectors)/2)
	for i := range values {
		values[i] = float16.Float16(binary.LittleEndian.Uint16(vectors[2*i:])).Float32()
	}
	for row := range slices.Chunk(values, width) {
		v := blas32.Vector{N: width, Inc: 1, Data: row}
		blas32.Scal(float32(1/math.Sqrt(float64(blas32.Dot(v, v)))), v)
	}
	return blas32.General{Rows: len(values) / width, Cols: width, Stride: width, Data: values}
}

// BlendPredictions replaces a sentence's probabilities p with (1-weight)·p + weight·translated, in place.
// It changes only aligned words of aligned predicates.
func BlendPredictions(predictions, translated []srl.Prediction, aligned []int, weight float32) {
	for _, p := range predictions {
		i := slices.IndexFunc(translated, func(t srl.Prediction) bool { return t.Predicate == aligned[p.Predicate] })
		if i < 0 {
			continue
		}
		roleCount := len(p.Probabilities) / len(aligned)
		for word, other := range aligned {
			if other < 0 || word == p.Predicate {
				continue
			}
			row := p.Probabilities[word*roleCount:][:roleCount]
			for role, probability := range translated[i].Probabilities[other*roleCount:][:roleCount] {
				row[role] += weight * (probability - row[role])
			}
		}
	}
}
