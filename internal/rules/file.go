package rules

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rolecast/rolecast/internal/storage"
)

// A rule file is text: a signature line with the format version and a checksum, the [Header]
// as one line of JSON, then sorted "key TAB value" lines. Lookups use binary search on those
// lines, so loading parses none of them.
const (
	formatVersion   = 1
	signatureFormat = "rolecast-rules %d %x"
	maxFileBytes    = 1 << 30
)

var newline = []byte("\n")

// Key prefixes, each with its key and value.
const (
	verbPrefix = "v " // lemma: Verb as JSON
	formPrefix = "f " // inflected form: its lemmas, tab-separated, most probable first
	stemPrefix = "s " // stem: its lemmas, tab-separated
	charPrefix = "l " // traditional Chinese character: the simplified one
)

// AnyVerb is the lemma whose rules apply to every verb that has no entry.
const AnyVerb = "*"

// A Header is the language-wide settings of a [Set].
type Header struct {
	Lang    string  `json:"lang"`
	Style   string  `json:"style"`
	Grammar Grammar `json:"grammar"`
	// AgentPenalty is the penalty, as a fraction of w, for ARG0 on a word whose marker is not
	// the subject's or, in a passive clause, the agent's.
	AgentPenalty float64 `json:"odd_agent,omitempty"`
}

// Contents is the input of [New]. All words must be normalized with [NormalizeWord].
type Contents struct {
	Header
	Verbs map[string]*Verb
	// Forms maps an inflected form to its lemmas, most probable first.
	Forms map[string][]string
	// SimplifiedChars maps traditional Chinese characters to the lexicon's simplified ones.
	SimplifiedChars map[rune]rune
}

// A Set is the rules of one language, with the tables that find its verbs in text. It is
// safe for concurrent use.
type Set struct {
	Header
	body        []byte          // the file without its signature line
	getLines    func() [][]byte // splits the key-value lines on first use
	markerWords map[string]markerWord
	verbCache   sync.Map // lemma: *Verb
}

// New builds a set. Equal contents give byte-identical files.
func New(c Contents) (*Set, error) {
	header, err := json.Marshal(c.Header)
	if err != nil {
		return nil, err
	}
	var lines []string
	stems := map[string][]string{}
	for _, lemma := range slices.Sorted(maps.Keys(c.Verbs)) {
		verb, err := json.Marshal(c.Verbs[lemma])
		if err != nil {
			return nil, fmt.Errorf("rules of %s: %w", lemma, err)
		}
		lines = append(lines, verbPrefix+lemma+"\t"+string(verb)+"\n")
		if stem := c.Grammar.stemWord(lemma); stem != "" && !strings.Contains(lemma, " ") {
			stems[stem] = append(stems[stem], lemma)
		}
	}
	for prefix, index := range map[string]map[string][]string{formPrefix: c.Forms, stemPrefix: stems} {
		for word, lemmas := range index {
			lines = append(lines, prefix+word+"\t"+strings.Join(lemmas, "\t")+"\n")
		}
	}
	for traditional, simplified := range c.SimplifiedChars {
		lines = append(lines, charPrefix+string(traditional)+"\t"+string(simplified)+"\n")
	}
	slices.Sort(lines)
	return parseBody(fmt.Appendf(header, "\n%s", strings.Join(lines, "")))
}

func parseBody(body []byte) (*Set, error) {
	header, table, _ := bytes.Cut(body, newline)
	s := &Set{body: body, getLines: sync.OnceValue(func() [][]byte { return slices.Collect(bytes.Lines(table)) })}
	if err := json.Unmarshal(header, &s.Header); err != nil {
		return nil, fmt.Errorf("rule file's header: %w", err)
	}
	if _, known := stemmers[s.Grammar.Stemmer]; !known && s.Grammar.Stemmer != "" {
		return nil, fmt.Errorf("unknown stemmer %q: use one of %s", s.Grammar.Stemmer,
			strings.Join(slices.Sorted(maps.Keys(stemmers)), ", "))
	}
	s.markerWords = s.Grammar.indexMarkerWords()
	return s, nil
}

// ReadFile returns the bytes of a rule file, for [Parse]. It refuses a file that is over the
// size limit, or has no valid signature line, without reading the rest.
func ReadFile(ctx context.Context, name string) ([]byte, error) {
	file, err := storage.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	head, err := reader.Peek(reader.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if _, _, err := cutSignature(head); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if info, err := storage.Stat(ctx, name); err != nil {
		return nil, err
	} else if info.Size > maxFileBytes {
		return nil, fmt.Errorf("%s: the rule file is over the limit of %d MiB", name, maxFileBytes>>20)
	}
	return io.ReadAll(reader)
}

// cutSignature parses a rule file's first line, and returns its checksum and the rest of the
// file. It accepts a byte-order mark and CRLF line ends, which editors and Git may add.
func cutSignature(file []byte) (checksum uint32, body []byte, err error) {
	signature, body, _ := bytes.Cut(bytes.TrimLeft(file, "\ufeff\r\n"), newline)
	var version int
	_, err = fmt.Fscanf(bytes.NewReader(signature), signatureFormat, &version, &checksum)
	switch {
	case version > formatVersion:
		return 0, nil, fmt.Errorf("rule file has format version %d and this rolecast reads %d: upgrade rolecast", version, formatVersion)
	case err != nil:
		return 0, nil, errors.New("not a rule file: create one with `rolecast rules compile`")
	case bytes.HasSuffix(signature, []byte("\r")):
		body = bytes.ReplaceAll(body, []byte("\r\n"), newline)
	}
	return checksum, body, nil
}

// Parse loads a rule file from memory. The set references file and does not copy it.
func Parse(file []byte) (*Set, error) {
	checksum, body, err := cutSignature(file)
	if err != nil {
		return nil, err
	}
	// Editors also add or remove trailing newlines.
	if trimmed := bytes.TrimRight(body, "\n"); len(trimmed)+1 != len(body) {
		body = slices.Concat(trimmed, newline)
	}
	if checksum != crc32.ChecksumIEEE(body) {
		return nil, errors.New("rule file is damaged or was edited: compile it again, with any changes in --overrides")
	}
	return parseBody(body)
}

// Write writes the set as a rule file.
func (s *Set) Write(w io.Writer) error {
	_, err := fmt.Fprintf(w, signatureFormat+"\n%s", formatVersion, crc32.ChecksumIEEE(s.body), s.body)
	return err
}

// CountVerbs returns the number of lemmas that have an entry.
func (s *Set) CountVerbs() int { return bytes.Count(s.body, []byte("\n"+verbPrefix)) }

// findValue returns the value of the key prefix+word, or "".
func (s *Set) findValue(prefix, word string) string {
	key, lines := []byte(prefix+word+"\t"), s.getLines()
	if i, _ := slices.BinarySearchFunc(lines, key, bytes.Compare); i < len(lines) {
		if value, ok := bytes.CutPrefix(lines[i], key); ok {
			return string(value[:len(value)-1])
		}
	}
	return ""
}

// getVerb returns a lemma's entry, or nil. It decodes the entry on first use.
func (s *Set) getVerb(lemma string) *Verb {
	if verb, ok := s.verbCache.Load(lemma); ok {
		return verb.(*Verb)
	}
	entry := s.findValue(verbPrefix, lemma)
	if entry == "" {
		return nil
	}
	verb := &Verb{Lemma: strings.Clone(lemma)}
	if json.Unmarshal([]byte(entry), verb) != nil || slices.ContainsFunc(verb.Cues, func(c Cue) bool { return !IsCoreRole(c.Role) }) {
		return nil // reachable only if the file was edited and its checksum recomputed
	}
	cached, _ := s.verbCache.LoadOrStore(verb.Lemma, verb)
	return cached.(*Verb)
}
