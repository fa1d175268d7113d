package compile

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/langcode"
	"github.com/rolecast/rolecast/internal/rules"
	"github.com/rolecast/rolecast/internal/rules/lexicon"
	"github.com/rolecast/rolecast/internal/storage"
)

// The English resources, relative to the data directory.
const (
	englishTrainFile   = "up-1.0/UP_English-EWT/en_ewt-up-train.conllu.gz"
	propBankFile       = "propbank-frames-3.1/frames.tar.gz"
	englishWordnetFile = "omw-verbs/wordnet-3.0/index.verb"
	frameNetFile       = "framenet-1.7/luIndex.xml.gz"
	verbNetFile        = "verbnet-3.4/verbnet3.4.tar.gz"
)

// lexicons holds the inputs other than ValPal. Any field may be empty.
type lexicons struct {
	forms                 lexicon.Index // by form: lemmas
	frames, englishFrames lexicon.Index // by lemma
	translations          map[string][]translation
	usages                lexicon.Usages
	simplifiedChars       map[rune]rune
}

// A translation is an English verb with a weight. The weights of one lemma's translations sum to 1.
type translation struct {
	verb   string
	weight float64
}

func (l *lexicons) getFrameCount(english string) float64 {
	if usage := l.usages[english]; usage != nil {
		return usage.Frames
	}
	return 0
}

// A table is a lexicon file and its parser.
type table struct {
	name  string
	parse func(io.Reader) error
}

// newTables returns tables that read adds to index.
func newTables(index lexicon.Index, read func(io.Reader, lexicon.Index) error, names ...string) (tables []table) {
	for _, name := range names {
		tables = append(tables, table{name, func(r io.Reader) error { return read(r, index) }})
	}
	return tables
}

func (c *compiler) newFrameTables(names []string) (tables []table) {
	for _, name := range names {
		tables = append(tables, table{name, func(r io.Reader) error { return lexicon.ReadFrameTable(r, storage.Base(name), c.frames) }})
	}
	return tables
}

// ListLexiconFiles lists the files that style reads from the data directory for lang, excluding
// ValPal and the tables in [Params].
func ListLexiconFiles(style Style, lang string, extension bool) (names []string) {
	builtIn, err := loadBuiltInProfile(langcode.ToBase(lang))
	if err != nil || style == Blind || style == None {
		return nil
	}
	c := &compiler{Style: style, NoExtension: !extension, profile: builtIn}
	for _, t := range c.listFetchedTables(nil, nil) {
		names = append(names, t.name)
	}
	return names
}

// listFetchedTables lists the tables that the style reads from the data directory.
func (c *compiler) listFetchedTables(synsets, englishSynsets lexicon.Index) []table {
	profileFiles := c.profile.Files
	fetched := slices.Concat(newTables(c.forms, lexicon.ReadForms, profileFiles.Forms...),
		newTables(c.forms, lexicon.ReadPrincipalParts, profileFiles.PrincipalParts...))
	if c.Style == Linked {
		fetched = append(fetched, table{englishTrainFile, c.countEnglishUsage}, table{propBankFile, c.usages.ReadPropBank})
	}
	if c.Style == Linked || !c.NoExtension {
		fetched = slices.Concat(fetched,
			newTables(synsets, lexicon.ReadWordnet, profileFiles.Wordnets...),
			newTables(englishSynsets, lexicon.ReadEnglishWordnet, englishWordnetFile))
	}
	if !c.NoExtension {
		fetched = slices.Concat(fetched, c.newFrameTables(profileFiles.Frames),
			newTables(c.englishFrames, lexicon.ReadFrameNet, frameNetFile),
			newTables(c.englishFrames, lexicon.ReadVerbNet, verbNetFile))
	}
	return fetched
}

func (c *compiler) loadLexicons() error {
	c.lexicons = lexicons{forms: lexicon.Index{}, frames: lexicon.Index{}, englishFrames: lexicon.Index{}, usages: lexicon.Usages{}}
	synsets, englishSynsets := lexicon.Index{}, lexicon.Index{}
	fetched, err := c.locateTables(c.listFetchedTables(synsets, englishSynsets))
	if err != nil {
		return err
	}
	userTables := slices.Concat(newTables(c.forms, lexicon.ReadForms, c.Forms...), newTables(synsets, lexicon.ReadWordnet, c.Wordnets...),
		c.newFrameTables(c.Frames))
	for _, t := range slices.Concat(userTables, fetched) {
		if err := c.files.parseFile(t.name, maxTableBytes, t.parse); err != nil {
			return err
		}
	}
	if len(synsets) > 0 && len(englishSynsets) == 0 && len(c.Wordnets) > 0 {
		return fmt.Errorf("--wordnet requires %s in the data directory, and in the paper style no --no-extension", englishWordnetFile)
	}

	for _, lemma := range sortKeys(c.profile.Forms) {
		for _, form := range append(c.profile.Forms[lemma], lemma) {
			c.forms.Add(rules.NormalizeWord(form), rules.NormalizeWord(lemma))
		}
	}
	c.computeTranslations(synsets, englishSynsets)
	if c.profile.Simplify {
		c.simplifiedChars, err = lexicon.BuildSimplificationTable()
	}
	return err
}

func (c *compiler) countEnglishUsage(r io.Reader) error {
	for sentence, err := range corpus.Read(r, strings.TrimSuffix(storage.Base(englishTrainFile), ".gz"), corpus.Params{Lang: "en"}) {
		if err != nil {
			return err
		}
		c.usages.AddSentence(&sentence)
	}
	return nil
}

// computeTranslations links lemmas to English verbs through shared synsets and ValPal's meanings.
func (c *compiler) computeTranslations(synsets, englishSynsets lexicon.Index) {
	// An English verb's weight in a synset falls with the square of that sense's frequency rank.
	synonyms := map[string][]translation{}
	for _, verb := range sortKeys(englishSynsets) {
		for rank, synset := range englishSynsets[verb] {
			synonyms[synset] = append(synonyms[synset], translation{verb, 1 / float64((rank+1)*(rank+1))})
		}
	}
	weights := map[string]map[string]float64{}
	add := func(lemma string, t translation) {
		if weights[lemma] == nil {
			weights[lemma] = map[string]float64{}
		}
		weights[lemma][t.verb] += t.weight
	}
	for lemma, list := range synsets {
		for _, synset := range list {
			for _, t := range synonyms[synset] {
				add(lemma, t)
			}
		}
	}
	for lemma, entries := range c.entries {
		for _, entry := range entries {
			// Meanings are named after English verbs: "laugh-about", "sink-tr".
			if name, _, _ := strings.Cut(entry.Meaning, "-"); name != "" {
				add(lemma, translation{cmp.Or(c.profile.Meanings[entry.Meaning].Verb, name), 1})
			}
		}
	}
	if c.Lang == "en" {
		for _, verb := range slices.Concat(sortKeys(englishSynsets), sortKeys(c.englishFrames), sortKeys(c.usages)) {
			weights[verb] = map[string]float64{verb: 1}
		}
	}

	c.translations = map[string][]translation{}
	for lemma, byVerb := range weights {
		verbs := sortKeys(byVerb)
		var sum float64
		for _, verb := range verbs {
			sum += byVerb[verb]
		}
		for _, verb := range verbs {
			c.translations[lemma] = append(c.translations[lemma], translation{verb, byVerb[verb] / sum})
		}
	}
}
