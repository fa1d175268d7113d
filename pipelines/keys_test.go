package pipelines

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/encoder"
	"github.com/rolecast/rolecast/internal/encoder/devices"
)

// The expected digests are those of the first release, so a failure in this file means that
// users' stored datasets would be recomputed.
var firstReleaseVersions = codeVersions{export: 1, labeler: 1}

// The first release's binary computed the expected digest, which covers sentence IDs, chunk
// boundaries, the records' JSON and the encoder's.
func TestSentenceDatasetHasGoldenDigest(t *testing.T) {
	defer func(saved codeVersions) { currentVersions = saved }(currentVersions)
	currentVersions = firstReleaseVersions
	root := t.TempDir()
	p := newEmbedParams(t, root, nil)
	p.PlanOnly, p.Inputs = true, nil
	p.Encoder = encoder.Spec{
		Name: "any", Digest: "f034502e56705bc0ebed2834f9e8fd5aa78167338597eae58aeb7ab2d66d2fd9",
		Tokenizer: 1, Layers: []int{2}, Precision: encoder.Int8, Width: 32,
	}
	for _, bounds := range [][2]int{{0, 3000}, {3000, 3003}, {3003, 4500}} {
		var text []string
		for i := bounds[0]; i < bounds[1]; i++ {
			text = append(text, fmt.Sprintf("Satz %d ist kurz .", i), "Vielen Dank .")
		}
		p.Inputs = append(p.Inputs, writeLines(t, fmt.Sprint(root, "/", bounds[0]), text...))
	}
	const expected = "5ecf399438ec30aa9497a6b0e473be52"
	if actual := runEmbed(t, p).Digest; actual != expected {
		t.Errorf("digest = %s, expected %s", actual, expected)
	}
	if currentVersions.export++; runEmbed(t, p).Digest == expected {
		t.Error("the digest does not depend on the export version")
	}
}

func TestKeysHaveGoldenDigests(t *testing.T) {
	frames := &dataset.Manifest{Model: "m", Scoring: &dataset.Scoring{Rules: "r", EStep: "exact", W: 2, GoldPredicates: true, Projection: 0.5}}
	computeLabelKey := func(v codeVersions) string {
		settings := v.buildLabelSettings("m", LabelParams{GoldPredicates: true, Precision: encoder.FP32, Device: devices.CUDA})
		return computeChunkKey(dataset.Chunk("{}\n"), &dataset.Manifest{Kind: dataset.Arguments, Lang: "de"}, settings)
	}
	pairs := Corpus{Lang: "de", TranslationLang: "en", Format: corpus.Tokens, Translations: []string{"en.txt"}, Limit: 7, MaxRejects: new(0.05)}
	for _, test := range []struct{ name, actual, expected string }{
		{"frames", firstReleaseVersions.computeFrameKey("s", "", frames, devices.CPU), "14a85fe698eb2666edcdaebcd6392497"},
		{"projected frames", firstReleaseVersions.computeFrameKey("s", "t", frames, devices.CPU), "e22b46df66de02b5d6826deb8ed24109"},
		{"arguments", computeLabelKey(firstReleaseVersions), "1080b172e55ccd13a186c6d20330903e"},
		{"reading", pairs.computeReadingDigest("settings", "v1"), "85c53e04f2192a28d87ad510fa883cf7"},
	} {
		if test.actual != test.expected {
			t.Errorf("%s: key = %s, expected %s", test.name, test.actual, test.expected)
		}
	}
	for _, versions := range []codeVersions{{export: 2, labeler: 1}, {export: 1, labeler: 2}} {
		if computeLabelKey(versions) == computeLabelKey(firstReleaseVersions) {
			t.Errorf("the key of arguments does not change with %+v", versions)
		}
	}
}

// The stored dataset stands for one that an earlier parser made of the same file, without its
// last sentence.
func TestNewParserVersionParsesAgainAndReusesShards(t *testing.T) {
	defer func(saved codeVersions) { currentVersions = saved }(currentVersions)
	root, text := t.TempDir(), generateLines(1, 20)
	p := newEmbedParams(t, root, text)
	p.Inputs = append(p.Inputs, writeLines(t, root+"/last.txt", "Es regnet ."))
	runEmbed(t, p)
	stale := openDataset(t, p.Dir).Manifest
	stale.Shards = stale.Shards[:1]
	stale.Finalize()
	requireNoError(t, dataset.PublishVersion(t.Context(), p.Dir, stale))
	runEmbed(t, p)
	assertSentences(t, openDataset(t, p.Dir), text)

	currentVersions.parser++
	if summary := runEmbed(t, p); summary.Computed != 0 {
		t.Errorf("computed %d sentences, expected every shard to be reused", summary.Computed)
	}
	assertSentences(t, openDataset(t, p.Dir), append(text, "Es regnet ."))
}

func TestWindowVersionChangesOnlyArgumentShardsWithLongSentences(t *testing.T) {
	defer func(saved codeVersions) { currentVersions = saved }(currentVersions)
	root := t.TempDir()
	sentences, table := newEmbedParams(t, root, nil), newLabelParams(t, root, nil)
	sentences.Inputs = []string{writeLines(t, root+"/256.txt", strings.Repeat("a ", 255)+"."), writeLines(t, root+"/257.txt", strings.Repeat("a ", 256)+".")}
	table.Corpus, table.PlanOnly, sentences.PlanOnly = sentences.Corpus, true, true
	computeDigests := func() (digests [3]string) {
		digests[0] = runEmbed(t, sentences).Digest
		for i, input := range sentences.Inputs {
			table.Inputs = []string{input}
			summary, err := Label(t.Context(), table)
			requireNoError(t, err)
			digests[i+1] = summary.Digest
		}
		return digests
	}
	before := computeDigests()
	currentVersions.window++
	if after := computeDigests(); after[0] != before[0] || after[1] != before[1] || after[2] == before[2] {
		t.Errorf("digests changed from %v to %v, expected only the last to change", before, after)
	}
}
