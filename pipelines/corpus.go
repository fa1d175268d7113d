package pipelines

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/srl"
)

// A Corpus specifies the text that a pipeline reads.
type Corpus struct {
	// Inputs are paths or glob patterns, read in order.
	Inputs []string
	Lang   string
	// Format is detected from the content by default.
	Format corpus.Format

	// Words has a Universal Dependencies file for each input, which is then a UP 2.0
	// stand-off file.
	Words []string
	// TranslationLang makes the corpus parallel. Translations has a line-aligned file for each
	// input. Without it, each input has both sides, as tab-separated columns with Lang first or
	// as JSON lines.
	TranslationLang string
	Translations    []string

	// Limit is the maximum number of sentences or pairs to read; 0 means no limit.
	Limit int
	// MaxRejects is the maximum fraction of the records, and of the text, that may be unreadable.
	// Nil means [corpus.DefaultMaxRejects].
	MaxRejects *float64
}

// listLangs returns the language of each side.
func (c Corpus) listLangs() []string {
	if c.TranslationLang == "" {
		return []string{c.Lang}
	}
	return []string{c.Lang, c.TranslationLang}
}

// listPaths returns the inputs, followed by the files that are read in step with them.
func (c Corpus) listPaths() []string { return slices.Concat(c.Inputs, c.Words, c.Translations) }

// resolve validates the corpus, fills in its defaults and expands its patterns.
func (c *Corpus) resolve(ctx context.Context, outputDir string) (err error) {
	c.MaxRejects = cmp.Or(c.MaxRejects, new(corpus.DefaultMaxRejects))
	for _, lang := range c.listLangs() {
		if err := langcode.Validate(lang); err != nil {
			return err
		}
	}
	c.Lang, c.TranslationLang = langcode.NormalizeCase(c.Lang), langcode.NormalizeCase(c.TranslationLang)
	switch {
	case len(c.Inputs) == 0:
		return errors.New("no input: specify at least one file")
	case c.Limit < 0:
		return fmt.Errorf("the sentence limit must not be negative, got %d: use 0 for no limit", c.Limit)
	case c.Lang == c.TranslationLang:
		return fmt.Errorf("both sides are in %s: a parallel corpus needs two languages", c.Lang)
	case len(c.Translations) > 0 && c.TranslationLang == "":
		return errors.New("the translations need a language")
	case len(c.Words) > 0 && c.TranslationLang != "":
		return errors.New("stand-off annotation cannot be read as a parallel corpus")
	}
	for _, patterns := range []*[]string{&c.Inputs, &c.Words, &c.Translations} {
		if *patterns, err = ExpandInputs(ctx, outputDir, *patterns); err != nil {
			return err
		}
	}
	if count := len(c.Words) + len(c.Translations); count > 0 && count != len(c.Inputs) {
		return fmt.Errorf("%d inputs but %d word or translation files: specify one for each input", len(c.Inputs), count)
	}
	return corpus.ValidateMaxRejects(*c.MaxRejects)
}

// ExpandInputs is [storage.Glob] without the files of the dataset in outputDir, which would
// otherwise become its own input. An empty outputDir excludes nothing.
func ExpandInputs(ctx context.Context, outputDir string, patterns []string) ([]string, error) {
	isOutput := func(path string) bool {
		for ; outputDir != "" && path != storage.Dir(path); path = storage.Dir(path) {
			if dataset.OwnsFile(outputDir, path) {
				return true
			}
		}
		return false
	}
	// A shell's expansion includes the dataset's internal directory, which Glob would refuse.
	paths, err := storage.Glob(ctx, slices.DeleteFunc(slices.Clone(patterns), isOutput)...)
	if paths = slices.DeleteFunc(paths, isOutput); err == nil && len(paths) == 0 && len(patterns) > 0 {
		err = fmt.Errorf("%s matches only files of the output dataset %s: specify a corpus", patterns[0], outputDir)
	}
	return paths, err
}

// parseRecords yields the records of one input, each with a sentence for each side. companion is
// the input's word or translation file, if it has one.
func (c Corpus) parseRecords(input, companion corpus.Source) iter.Seq2[[]srl.Sentence, error] {
	input.Params = corpus.Params{Lang: c.Lang, Format: c.Format}
	companion.Params = corpus.Params{Lang: cmp.Or(c.TranslationLang, c.Lang), Format: c.Format}
	return func(yield func([]srl.Sentence, error) bool) {
		yieldSentence := func(s srl.Sentence, err error) bool { return yield([]srl.Sentence{s}, err) }
		yieldPair := func(p corpus.Pair, err error) bool { return yield(p[:], err) }
		switch {
		case len(c.Words) > 0:
			corpus.ReadStandoff(input, companion)(yieldSentence)
		case len(c.Translations) > 0:
			corpus.ReadPairs(input, companion)(yieldPair)
		case c.TranslationLang != "":
			corpus.ReadPairFile(input.Reader, input.Name, [2]corpus.Params{input.Params, companion.Params})(yieldPair)
		default:
			corpus.Read(input.Reader, input.Name, input.Params)(yieldSentence)
		}
	}
}

// hashInput reads a file once, through parse unless that is nil, and returns the SHA-256 of the
// bytes read. It fails if the file is modified meanwhile. A pipe has no checksum.
func hashInput(ctx context.Context, path string, parse func(corpus.Source) error) (string, error) {
	before, err := storage.Stat(ctx, path)
	if err != nil || before.Stream && parse == nil {
		return "", err
	}
	file, err := storage.Open(ctx, path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	reader := io.TeeReader(file, hash)
	if parse != nil {
		if err := parse(corpus.Source{Reader: reader, Name: path}); err != nil || before.Stream {
			return "", err
		}
	}
	if _, err := io.Copy(io.Discard, reader); err != nil { // parse stops early at Corpus.Limit
		return "", err
	}
	after, err := storage.Stat(ctx, path)
	if err == nil && (after.Size != before.Size || !after.Modified.Equal(before.Modified)) {
		err = fmt.Errorf("%s changed while it was being read: rerun when it is complete", path)
	}
	return hex.EncodeToString(hash.Sum(nil)), err
}
