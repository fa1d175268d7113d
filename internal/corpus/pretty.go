package corpus

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/rolecast/rolecast/srl"
)

// noBreakSpace replaces the spaces inside a word, so that it is read back as one word.
const noBreakSpace = '\u00a0'

// writePretty draws each frame as a tree under its sentence. Words are numbered from
// 1, which distinguishes repeated words and makes the output parsable.
//
//	Mia gave Tom a kite .
//	  ● gave [2]  give.01
//	  ├─ ARG0  Mia [1]    99%
//	  ├─ ARG2  Tom [3]    87%
//	  └─ ARG1  kite [5]  100%  a kite
func writePretty(out *bytes.Buffer, s *srl.Sentence) {
	words := make([]string, len(s.Words))
	for i, word := range s.Words {
		words[i] = escapeWord(word)
	}
	fmt.Fprintln(out, strings.Join(words, " "))

	formatWord := func(word int) string { return fmt.Sprintf("%s [%d]", words[word], word+1) }
	var roleWidth, wordWidth int
	for _, f := range s.Frames {
		for _, a := range f.Arguments {
			roleWidth, wordWidth = max(roleWidth, measureWidth(escapeWord(a.Role))), max(wordWidth, measureWidth(formatWord(a.Word)))
		}
	}
	for _, f := range s.Frames {
		fmt.Fprintf(out, "  ● %s", formatWord(f.Predicate))
		if f.Sense != "" {
			fmt.Fprintf(out, "  %s", escapeWord(f.Sense))
		}
		for i, a := range f.Arguments {
			branch := "├─"
			if i == len(f.Arguments)-1 {
				branch = "└─"
			}
			fmt.Fprintf(out, "\n  %s %s  %s  %3.0f%%", branch, padRight(escapeWord(a.Role), roleWidth), padRight(formatWord(a.Word), wordWidth), 100*a.Probability)
			if phrase := ExtractPhrase(s, f, a.Word); phrase != "" && phrase != s.Words[a.Word] {
				fmt.Fprintf(out, "  %s", replaceControlCharacters(phrase))
			}
		}
		fmt.Fprintln(out)
	}
}

func padRight(text string, width int) string {
	return text + strings.Repeat(" ", width-measureWidth(text))
}

// replaceControlCharacters replaces terminal controls, line separators and bidirectional
// controls with U+FFFD.
func replaceControlCharacters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) || r == byteOrderMark {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// escapeWord returns word without control characters or spaces, or emptyCell if nothing remains.
func escapeWord(word string) string {
	return cmp.Or(strings.ReplaceAll(strings.TrimSpace(replaceControlCharacters(word)), " ", string(noBreakSpace)), emptyCell)
}

var (
	predicateLinePattern = regexp.MustCompile(`(?m)^  ● \S+ \[(\d{1,9})\](?:  (\S+))?\s*$`)
	argumentLinePattern  = regexp.MustCompile(`^  [├└]─ (\S+) +\S+ \[(\d{1,9})\] +(\d{1,3})%`)
)

func newPrettyReader(in *lineScanner) recordReader[srl.Sentence] {
	parseNumber := func(digits string) int { n, _ := strconv.Atoi(digits); return n }
	unescapeWord := func(word string) string { return strings.ReplaceAll(word, string(noBreakSpace), " ") }
	return func() (srl.Sentence, error) {
		s := srl.Sentence{Annotated: true}
		err := in.scanBlock(func(l line) error {
			text := norm.NFC.String(l.text)
			if s.Line == 0 {
				s.Line = l.number
				for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ' ' }) {
					s.Words = append(s.Words, unescapeWord(word))
				}
				return in.checkLength(s.Line, len(s.Words))
			}
			if m := predicateLinePattern.FindStringSubmatch(text); m != nil {
				s.Frames = append(s.Frames, srl.Frame{Predicate: parseNumber(m[1]) - 1, Sense: unescapeWord(m[2])})
			} else if m := argumentLinePattern.FindStringSubmatch(text); m != nil && len(s.Frames) > 0 {
				addArgument(&s.Frames[len(s.Frames)-1], parseNumber(m[2])-1, unescapeWord(m[1]), float32(parseNumber(m[3]))/100)
			} else {
				return in.errorf(l.number, "expected a predicate (●), an argument (├─) or a blank line")
			}
			return nil
		})
		if err != nil {
			return s, err
		}
		return s, in.normalizeFrames(&s)
	}
}
