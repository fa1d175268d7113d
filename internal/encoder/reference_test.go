package encoder

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/clipperhouse/uax29/v2/words"

	"github.com/rolecast/rolecast/internal/testenv"
)

const allLanguages = "src.eng,ref.deu,ref.ita,ref.zho-CN,ref.fas"

// These size the tests of real encoders' vectors. With only a few sentences, one odd word
// decides a language's mean cosine.
var (
	sentenceCount = flag.Int("sentences", 25, "sentences per language")
	languageList  = flag.String("languages", allLanguages, "the ntrex files to take them from")
)

var (
	realEncoders = map[string]string{"mBERT": MBERT, "XLM-R": XLMR}
	realLayers   = []int{4, 8, 11, 12}
)

func readNTREX(t *testing.T, language string) []string {
	text := must(os.ReadFile(testenv.RequireData(t, "ntrex/newstest2019-"+language+".txt")))
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

// sampleNTREX spreads its sentences over the corpus. It leaves out words that are only
// spaces or format characters, for which transformers has no vector.
func sampleNTREX(t *testing.T, language string) (sentences [][]string) {
	lines := readNTREX(t, language)
	for i := range *sentenceCount {
		var sentence []string
		for segments := words.FromString(lines[i*len(lines) / *sentenceCount]); segments.Next(); {
			if strings.ContainsFunc(segments.Value(), func(r rune) bool { return r != ' ' && unicode.IsPrint(r) }) {
				sentence = append(sentence, segments.Value())
			}
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}

func runReference(t *testing.T, what, name string, sentences [][]string, layers ...int) []byte {
	t.Helper()
	python := testenv.RequirePython(t)
	args := []string{"testdata/reference.py", what, must(fetchSource(t.Context(), name, "")).dir}
	for _, layer := range layers {
		args = append(args, strconv.Itoa(layer))
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), python, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(must(json.Marshal(sentences))), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("reference.py: %v\n%s", err, &stderr)
	}
	return out
}

var edgeCaseWords = []string{
	"\u200b", "\u00ad", "\ufeff", "\ufffd", "\ue000", "\x00", "", " ", "a\tb", "10 000", "Zu\u00adcker", "a\u00a0b\u2028c\u0085d",
	"schön", "scho\u0308n", "è", "バ", "ﾊﾞ", "ﬁn", "½", "①", "Ｗｉｄｅ", "می\u200cروم", "▁", "a▁▁b", "##", "x##y", "$5+€6", "…",
	"👩\u200d👩\u200d👧", "🫨🫨a🫨", "𠀀㐀", "한국어", "\u1112\u1161\u11ab", "ª\u0301", "a\r\nb",
	strings.Repeat("ü", 100), strings.Repeat("ü", 101), strings.Repeat("na-", 400),
}

func TestSubwordsMatchPython(t *testing.T) {
	sentences := [][]string{edgeCaseWords}
	for language := range strings.SplitSeq(allLanguages+",ref.zho-TW", ",") {
		for _, line := range readNTREX(t, language) {
			sentences = append(sentences, strings.Fields(line))
		}
	}
	for short, name := range realEncoders {
		t.Run(short, func(t *testing.T) {
			t.Parallel()
			var expected [][][]int32
			if err := json.Unmarshal(runReference(t, "subwords", name, sentences), &expected); err != nil {
				t.Fatal(err)
			}
			tokenizer := must(must(fetchSource(t.Context(), name, "")).loadTokenizer(t.Context()))
			unknown := tokenizer.Append(nil, "")
			for i, sentence := range sentences {
				for j, word := range sentence {
					if len(expected[i][j]) == 0 {
						expected[i][j] = unknown
					}
					if actual := tokenizer.Append(nil, word); !slices.Equal(actual, expected[i][j]) {
						t.Errorf("subwords of %+q = %v, expected %v", word, actual, expected[i][j])
					}
				}
			}
			t.Logf("%d sentences", len(sentences))
		})
	}
}

// Float32 must match transformers on every word. Int8 must stay close to it on average.
func TestVectorsMatchTransformers(t *testing.T) {
	languages := strings.Split(*languageList, ",")
	var sentences [][]string
	for _, language := range languages {
		sentences = append(sentences, sampleNTREX(t, language)...)
	}
	for short, name := range realEncoders {
		t.Run(short, func(t *testing.T) {
			t.Parallel()
			raw := runReference(t, "vectors", name, sentences, realLayers...)
			expected := make([]float32, len(raw)/4)
			must(binary.Decode(raw, binary.LittleEndian, expected))
			exact := mustEmbed(t, openEncoder(t, Params{Name: name, Layers: realLayers, Precision: FP32}, devices.CPU), sentences...)
			reduced := mustEmbed(t, openEncoder(t, Params{Name: name, Layers: realLayers, Precision: Int8}, devices.CPU), sentences...)
			for l, language := range languages {
				from, to := l**sentenceCount, (l+1)**sentenceCount
				exact, reduced := decodeFloat16(exact[from:to]...), decodeFloat16(reduced[from:to]...)
				worst := slices.Min(computeCosines(exact, expected[:len(exact)], 768))
				if expected = expected[len(exact):]; !(worst >= 0.9999) {
					t.Errorf("%s: minimum fp32 cosine = %f, expected at least 0.9999", language, worst)
				}
				all, means := computeCosines(reduced, exact, 768), make([]float64, len(realLayers))
				for i, cosine := range all {
					means[i%len(means)] += cosine * float64(len(means)) / float64(len(all))
				}
				if !(slices.Min(means) >= 0.99) {
					t.Errorf("%s: mean int8 computeCosines = %.4f, expected at least 0.99", language, means)
				}
				t.Logf("%s: minimum fp32 cosine %.7f; mean int8 cosine at layers %v %.4f", language, worst, realLayers, means)
			}
		})
	}
}

func TestRealVectorsDoNotDependOnTheBatch(t *testing.T) {
	// The three of one length share a batch.
	sentences := append(sampleNTREX(t, "ref.deu"), []string{"Wir", "gehen"}, []string{"Sie", "kommen"}, []string{"Es", "geht"})
	for _, precision := range []Precision{FP32, Int8} {
		assertBatchInvariant(t, openEncoder(t, Params{Name: MBERT, Layers: realLayers, Precision: precision}, devices.CPU), sentences)
	}
}
