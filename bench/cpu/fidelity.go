package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/rolecast/rolecast/internal/digest"
)

// An engine is a runtime and precision for the baseline's encoder.
type engine struct{ name, description string }

// The first engine is the default settings of transformers.
var engines = []engine{
	{"fp32", "transformers fp32"},
	{"bf16", "transformers bf16"},
	{"int8", "ONNX Runtime dynamic int8"},
	{"int8-unbatched", "ONNX Runtime dynamic int8, unbatched"},
}

// A fidelity holds mean cosine similarities of word vectors: to fp32, and between two batch compositions.
type fidelity struct{ ToFP32, AcrossBatches float64 }

// isAcceptable applies rolecast's own thresholds. AcrossBatches allows only for summation order.
func (f fidelity) isAcceptable() bool { return f.ToFP32 >= 0.99 && f.AcrossBatches >= 0.9995 }

func (s *suite) describeEngine(e engine) string {
	switch {
	case e == engines[0]:
		return "default settings: " + e.description
	case s.fidelities[e.name].isAcceptable():
		return "tuned: " + e.description
	}
	return "below the fidelity threshold: " + e.description
}

// onnxPath is where the baseline's int8 encoder is exported.
func (s *suite) onnxPath() string {
	return s.workPath(fmt.Sprintf("int8-%.8s.onnx", digest.Compute(s.modelConfig.Encoder.Digest, s.modelConfig.Encoder.Layers)))
}

// measureFidelity also exports the baseline's encoder, and loads all weights into the page cache.
func (s *suite) measureFidelity(ctx context.Context) error {
	if s.fidelities != nil {
		return nil
	}
	log.Print("measuring fidelity")
	const sampleSize = 32
	_, smallDir, err := s.embedSample(ctx, europarl, min(sampleSize, s.scaleCount(embedSentences)))
	if err != nil {
		return err
	}
	_, largeDir, err := s.embedSample(ctx, europarl, s.scaleCount(scoreSentences))
	if err != nil {
		return err
	}
	return s.queryScript(&s.fidelities, "fidelity.py", s.modelDir(), s.onnxPath(), largeDir, smallDir)
}

func (s *suite) reportFidelity() error {
	fmt.Print("\n| | mean cosine to fp32 | mean cosine across two batchings |\n|---|--:|--:|\n")
	for _, e := range append([]engine{{"rolecast", "rolecast"}}, engines...) {
		f := s.fidelities[e.name]
		fmt.Printf("| %s | %.4f | %.6f |\n", e.description, f.ToFP32, f.AcrossBatches)
	}
	if !s.fidelities["rolecast"].isAcceptable() {
		return errors.New("rolecast's own vectors are below the fidelity threshold")
	}
	return nil
}

// minAgreementF1 allows for near ties that reduced precision decides differently. A wrong layer scores near 0.
const minAgreementF1 = 90

// checkAgreement scores the baselines' frames against rolecast's. That shows that they did the
// same work, and tests internal/model/network against PyTorch.
func (s *suite) checkAgreement(results []result, checkArguments bool) (err error) {
	var outputs []string
	for _, r := range results {
		outputs = append(outputs, r.output)
	}
	var scores []struct{ Predicates, Arguments float64 }
	if err := s.queryScript(&scores, "agreement.py", outputs...); err != nil {
		return err
	}
	fmt.Print("\nThe baselines use rolecast's weights, and apply no rules. Their F1 against rolecast's output:\n\n")
	for i, f1 := range scores {
		name := results[i+1].name
		fmt.Printf("- %s: predicates %.1f, arguments %.1f\n", name, f1.Predicates, f1.Arguments)
		if f1.Predicates < minAgreementF1 || checkArguments && f1.Arguments < minAgreementF1 {
			err = errors.Join(err, fmt.Errorf("%s disagrees with rolecast", name))
		}
	}
	return err
}
