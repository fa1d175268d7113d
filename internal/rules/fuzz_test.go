package rules

import (
	"fmt"
	"hash/crc32"
	"testing"
)

// FuzzParse parses its input both as a rule file and as the body of one with a valid checksum.
// Every set that parses must be usable without a panic.
func FuzzParse(f *testing.F) {
	addSignature := func(body string) string {
		return fmt.Sprintf(signatureFormat+"\n%s", formatVersion, crc32.ChecksumIEEE([]byte(body)), body)
	}
	body := string(newSampleSet(f).body)
	f.Add(body)
	f.Add(addSignature(body))
	f.Add("{}\nv *\t" + `{"rules":[{"roles":["ARG0","V","ARGM-LOC"],"morpheme":"pass","weight":1}],"cues":[{"marker":"dat","role":"ARG2","weight":1}]}` + "\n")
	sentence, prediction := parsePrediction("Er/ARG0/ARG1 wird sich dem Kind/ARG1/ARG2 hilft/V mit Tee an")
	sentence.Annotated, sentence.Frames = true, append(sentence.Frames, prediction.DecodeFrame(inventory))

	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range []string{text, addSignature(text)} {
			set, err := Parse([]byte(file))
			if err != nil {
				continue
			}
			for _, phrase := range []string{"hilft", "bot an", "setzt sich", "說"} {
				if verb := set.LookupVerb(phrase); verb != nil && verb.String() == "" {
					t.Errorf("%q has rules that can't be shown", phrase)
				}
			}
			NewChecker(set).Add(sentence)
			matcher := set.NewMatcher(inventory)
			matcher.ComputePosterior(sentence, prediction, Exact, 2)
			matcher.ComputePosterior(sentence, prediction, Argmax, 2)
			matcher.Decode(sentence, prediction, 2)
		}
	})
}
