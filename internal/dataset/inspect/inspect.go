// Package inspect summarizes a dataset for `rolecast inspect`.
package inspect

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/rolecast/rolecast/internal/dataset"

	"github.com/dustin/go-humanize"

	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/schemas"
)

// A Description is a dataset's manifest with its history and its first rows.
type Description struct {
	Dir string `json:"dir"`
	*dataset.Manifest
	Rows  int   `json:"rows"`
	Bytes int64 `json:"bytes"`
	// Earlier lists the other versions in the history, oldest first.
	Earlier []Version `json:"earlier"`
	// Sample has the first rows, without vectors and targets.
	Sample []any `json:"sample"`

	// lines has each row of Sample as text.
	lines []string
}

// A Version is an earlier manifest.
type Version struct {
	Digest    string    `json:"digest"`
	Sentences int       `json:"sentences"`
	Replaced  time.Time `json:"replaced"`
}

// Describe reads a dataset's history, and its first maxRows rows.
func Describe(ctx context.Context, d *dataset.Dataset, maxRows int) (*Description, error) {
	m := d.Manifest
	description := &Description{Dir: d.Dir, Manifest: m, Rows: m.CountRows(), Bytes: m.CountBytes(), Earlier: []Version{}, Sample: []any{}}
	history, err := dataset.ListVersions(ctx, d.Dir)
	if err != nil {
		return nil, err
	}
	for _, v := range history {
		if v.Digest != m.Digest {
			description.Earlier = append(description.Earlier, Version{v.Digest, v.Counts.Sentences, v.Modified})
		}
	}
	for _, group := range d.ListRowGroups() {
		rowCount := min(maxRows-len(description.Sample), group.RowCount)
		if rowCount <= 0 {
			break
		}
		if err := description.appendSample(ctx, d, group, rowCount); err != nil {
			return nil, err
		}
	}
	return description, nil
}

// appendSample appends the first rowCount rows of a row group to the sample.
func (description *Description) appendSample(ctx context.Context, d *dataset.Dataset, group dataset.RowGroup, rowCount int) error {
	appendRow := func(row any, line string) {
		description.Sample, description.lines = append(description.Sample, row), append(description.lines, line)
	}
	if description.Kind == dataset.Arguments {
		rows, err := d.ReadArguments(ctx, group)
		if err != nil {
			return err
		}
		for _, row := range rows[:rowCount] {
			appendRow(row, fmt.Sprintf("%s  %s%s=%s (%.2f)", row.ID, formatPredicate(row.Predicate, row.Sense), row.Role, row.Word, row.Probability))
		}
		return nil
	}
	sentences, err := d.ReadSentences(ctx, group, false)
	if err != nil {
		return err
	}
	if description.Kind == dataset.Sentences {
		for _, row := range sentences[:rowCount] {
			appendRow(row, formatSentence(row)+formatGoldFrames(row))
		}
		return nil
	}
	frames, err := d.ReadFrames(ctx, group)
	if err != nil {
		return err
	}
	for i, row := range frames[:rowCount] {
		appendRow(row, formatSentence(sentences[i])+formatScoredFrames(sentences[i].Words, row))
	}
	return nil
}

func formatSentence(row schemas.SentenceRow) string {
	return row.ID + "  " + strings.Join(row.Words, " ")
}

func formatPredicate(predicate, sense string) string {
	return strings.TrimSpace(predicate+" "+sense) + ": "
}

func formatGoldFrames(row schemas.SentenceRow) string {
	var b strings.Builder
	for _, f := range row.Frames {
		var arguments []string
		for _, a := range f.Arguments {
			arguments = append(arguments, a.Role+"="+row.Words[a.Word])
		}
		fmt.Fprintf(&b, "\n    %s%s", formatPredicate(row.Words[f.Predicate], f.Sense), strings.Join(arguments, " "))
	}
	return b.String()
}

func formatScoredFrames(words []string, row schemas.FrameRow) string {
	var b strings.Builder
	for _, f := range row.Frames {
		fmt.Fprintf(&b, "\n    %s", formatPredicate(words[f.Predicate], f.Sense))
		for _, a := range f.Arguments {
			fmt.Fprintf(&b, "%s=%s (%.2f) ", a.Role, words[a.Word], a.Probability)
		}
		ruleStatus := "no rules"
		if len(f.Matched) > 0 {
			ruleStatus = "matches " + strings.Join(f.Matched, ", ")
		} else if f.Covered {
			ruleStatus = "matches no rule of " + f.Verb
		}
		if f.Changed {
			ruleStatus += "; changed"
		}
		fmt.Fprintf(&b, "[%s]", ruleStatus)
	}
	return b.String()
}

func (description *Description) String() string {
	var b strings.Builder
	writeField := func(name, format string, args ...any) {
		fmt.Fprintf(&b, "\n  %-12s %s", name, fmt.Sprintf(format, args...))
	}
	c := description.Counts
	fmt.Fprintf(&b, "%s: %s in %s", description.Dir, description.Kind, description.Lang)
	writeField("version", "%s (format %d)", description.Digest, description.Format)
	writeField("size", "%d rows, %d shards, %s", description.Rows, len(description.Shards), humanize.Bytes(uint64(description.Bytes)))
	writeField("text", "%d sentences, %d words", c.Sentences, c.Words)
	if description.Kind != dataset.Sentences {
		writeField("predicted", "%d predicates, %d arguments", c.Predicates, c.Arguments)
		writeField("model", "%s, with %d roles", description.Model, len(description.Roles))
	} else if c.Annotated > 0 {
		writeField("gold", "%d predicates, %d arguments, in %d annotated sentences", c.Predicates, c.Arguments, c.Annotated)
	}
	writeField("encoder", "%v", description.Encoder)
	if s := description.Scoring; s != nil {
		writeField("E-step", "%s, w = %v: %d frames covered by rules, %d matched, %d changed", s.EStep, s.W, c.Covered, c.Matched, c.Changed)
	}
	if pin := description.Sentences; pin != nil {
		writeField("sentences", "%s, version %s", pin.Dir, pin.Digest)
	}
	if pin := description.Translation; pin != nil {
		writeField("translation", "%s, version %s", pin.Dir, pin.Digest)
	}
	if source := description.Source; source != nil {
		for _, input := range source.Inputs {
			writeField("input", "%s", input.Path)
		}
		if source.Rejected > 0 {
			writeField("rejected", "%d, listed in %s", source.Rejected, storage.Join(description.Dir, source.Rejects))
		}
	}
	for _, v := range description.Earlier {
		writeField("earlier", "%s, %d sentences, replaced %s", v.Digest, v.Sentences, v.Replaced.Format(time.DateTime))
	}
	if len(description.lines) > 0 {
		b.WriteString("\n\n" + strings.Join(description.lines, "\n"))
	}
	return strings.Map(replaceControlRune, b.String())
}

// replaceControlRune replaces a control character, so that corpus text cannot send escape
// sequences to the terminal.
func replaceControlRune(r rune) rune {
	if r != '\n' && unicode.IsControl(r) {
		return unicode.ReplacementChar
	}
	return r
}
