package fetch

import (
	"archive/tar"
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// A derivation converts the members of a download into a file of the data directory.
type derivation func(io.Writer, memberWalker) error

var derivations = map[string]derivation{
	"":            copyMembers,
	"tar":         packTar,
	"crlf":        mapLines(func(_ int, line string) string { return line + "\r\n" }),
	"verb-lemmas": mapLines(keepVerbLemmas),
	"sample":      mapLines(keepFirstLines),
	"comtrans-1":  mapLines(selectComtransSide(0)),
	"comtrans-2":  mapLines(selectComtransSide(1)),
	"conjugation": listConjugatedForms,
	"cfn-targets": countFrameTargets,
}

func copyMembers(w io.Writer, walk memberWalker) error {
	return walk(func(_ string, content io.Reader) error {
		_, err := io.Copy(w, content)
		return err
	})
}

// packTar writes a tar of a repository's files, sorted by name and without their top directory.
func packTar(w io.Writer, walk memberWalker) error {
	files := map[string][]byte{}
	err := walk(func(name string, content io.Reader) (err error) {
		_, name, _ = strings.Cut(name, "/")
		files[name], err = io.ReadAll(content)
		return err
	})
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name])), Mode: 0o644}); err != nil {
			return err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return err
		}
	}
	return archive.Close()
}

// walkLines visits the lines of each member, without line endings.
func walkLines(walk memberWalker, visit func(lineIndex int, line string)) error {
	return walk(func(_ string, content io.Reader) error {
		lines := bufio.NewScanner(content)
		lines.Buffer(nil, 1<<20)
		for lineIndex := 0; lines.Scan(); lineIndex++ {
			visit(lineIndex, lines.Text())
		}
		return lines.Err()
	})
}

// mapLines returns a derivation that writes the result of rewrite for each line.
func mapLines(rewrite func(lineIndex int, line string) string) derivation {
	return func(w io.Writer, walk memberWalker) error {
		out := bufio.NewWriter(w)
		err := walkLines(walk, func(lineIndex int, line string) { _, _ = out.WriteString(rewrite(lineIndex, line)) })
		return cmp.Or(err, out.Flush())
	}
}

// keepVerbLemmas keeps a wordnet's header line and the lemmas of its verbs.
func keepVerbLemmas(lineIndex int, line string) string {
	if fields := strings.Split(line, "\t"); lineIndex == 0 || len(fields) > 2 && strings.HasSuffix(fields[0], "-v") && strings.HasSuffix(fields[1], "lemma") {
		return line + "\n"
	}
	return ""
}

// sampleLineCount is the length of the sample of a large corpus that the recipes train on.
const sampleLineCount = 12_000

func keepFirstLines(lineIndex int, line string) string {
	if lineIndex < sampleLineCount {
		return line + "\n"
	}
	return ""
}

// selectComtransSide extracts side 0 or 1 from records of three lines in Latin-1: a sentence, its
// translation and their word alignment.
func selectComtransSide(side int) func(int, string) string {
	return func(lineIndex int, line string) string {
		if lineIndex%3 != side {
			return ""
		}
		text, _ := charmap.ISO8859_1.NewDecoder().String(line) // every byte is a character
		return strings.TrimSpace(text) + "\n"
	}
}

var isWord = regexp.MustCompile(`^\pL+$`).MatchString

// listConjugatedForms lists the one-word forms in verb-data's JSON files as "lemma TAB form".
func listConjugatedForms(w io.Writer, walk memberWalker) error {
	var lines []string
	err := walk(func(name string, content io.Reader) error {
		var verb struct {
			Word         string
			Conjugations []struct{ Group, Value string }
		}
		if err := json.NewDecoder(content).Decode(&verb); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for _, c := range verb.Conjugations {
			for form := range strings.SplitSeq(c.Value, ",") {
				if form = strings.TrimSpace(form); isWord(verb.Word) && isWord(form) && c.Group != "auxiliaryverb" {
					lines = append(lines, verb.Word+"\t"+form+"\n")
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(lines)
	_, err = io.WriteString(w, strings.Join(slices.Compact(lines), ""))
	return err
}

// countFrameTargets counts the words that evoke each frame, in a CoNLL-U file whose root arcs
// are labelled with the frames' numbers.
func countFrameTargets(w io.Writer, walk memberWalker) error {
	type target struct {
		frame     int
		word, tag string
	}
	counts := map[target]int{}
	err := walkLines(walk, func(_ int, line string) {
		if cells := strings.Split(line, "\t"); len(cells) == 10 {
			for arc := range strings.SplitSeq(cells[8], "|") {
				if frame, err := strconv.Atoi(strings.TrimPrefix(arc, "0:")); err == nil {
					counts[target{frame, cells[1], cells[4]}]++
				}
			}
		}
	})
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "frame_number\tword\tpos\tcount")
	for _, t := range slices.SortedFunc(maps.Keys(counts), func(a, b target) int {
		return cmp.Or(a.frame-b.frame, cmp.Compare(a.word, b.word), cmp.Compare(a.tag, b.tag))
	}) {
		fmt.Fprintf(out, "%d\t%s\t%s\t%d\n", t.frame, t.word, t.tag, counts[t])
	}
	return cmp.Or(err, out.Flush())
}
