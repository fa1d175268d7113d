package evaluation

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

const resampleCount = 2000

// A Difference is one system's arguments F1 minus another's, in points.
type Difference struct {
	F1 float64 `json:"f1"`
	// Low and High bound the 95% confidence interval.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// P is the two-sided p-value for "the systems are equally good".
	P float64 `json:"p"`
}

// BootstrapDifference compares system with baseline by paired bootstrap resampling of
// sentences. Each holds the results of [Tally.Add], for the same sentences in the
// same order.
func BootstrapDifference(baseline, system []Counts, seed uint64) (Difference, error) {
	if len(baseline) != len(system) {
		return Difference{}, fmt.Errorf("cannot compare systems scored on %d and %d sentences", len(baseline), len(system))
	}
	computeGain := func(sampleIndex func(int) int) float64 {
		var before, after Counts
		for i := range baseline {
			sentence := sampleIndex(i)
			before, after = before.Add(baseline[sentence]), after.Add(system[sentence])
		}
		return after.ComputeScore().F1 - before.ComputeScore().F1
	}
	random := rand.New(rand.NewPCG(seed, 0))
	gains := make([]float64, resampleCount)
	var noBetter, noWorse int
	for i := range gains {
		gains[i] = computeGain(func(int) int { return random.IntN(len(baseline)) })
		if gains[i] <= 0 {
			noBetter++
		}
		if gains[i] >= 0 {
			noWorse++
		}
	}
	slices.Sort(gains)
	const tailCount = resampleCount / 40
	return Difference{
		F1:   computeGain(func(i int) int { return i }),
		Low:  gains[tailCount],
		High: gains[resampleCount-1-tailCount],
		// Counting the observed sample too prevents p = 0 from a finite number of resamples.
		P: min(1, 2*float64(min(noBetter, noWorse)+1)/(resampleCount+1)),
	}, nil
}
