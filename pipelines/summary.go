package pipelines

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/storage"
)

// A Summary describes the changes that a run made to a dataset or, for a plan, would make.
type Summary struct {
	Dir    string `json:"dir"`
	Digest string `json:"digest"`
	Plan   bool   `json:"plan,omitempty"`
	// Counts covers the whole dataset. A plan has only the sentence and word counts.
	Counts dataset.Counts `json:"counts"`

	// Added and Removed count sentences, relative to the previous version.
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Computed and Reused partition the sentences by whether their shard existed. A
	// shard is computed whole, so Computed includes the neighbours of added sentences.
	Computed int `json:"computed"`
	Reused   int `json:"reused"`
	// Why lists the reasons that shards were not reused.
	Why []string `json:"why,omitempty"`
	// Rejected counts the unreadable records, which the file Rejects lists.
	Rejected int    `json:"rejected"`
	Rejects  string `json:"rejects,omitempty"`

	// Bytes is the size of all shards, and BytesWritten of the computed ones.
	Bytes        int64 `json:"bytes"`
	BytesWritten int64 `json:"bytes_written"`
	// Translation describes the other side of a parallel corpus.
	Translation *Summary `json:"translation,omitempty"`

	// These cover both sides. JobID and Counters are empty if no Beam job ran.
	Seconds  float64          `json:"seconds,omitempty"`
	JobID    string           `json:"job_id,omitempty"`
	Counters map[string]int64 `json:"counters,omitempty"`

	kind dataset.Kind
}

func summarizeOutputs(outputs []*output, isPlan bool) *Summary {
	o, m := outputs[0], outputs[0].manifest
	s := &Summary{
		Dir: o.dir, Digest: m.Digest, Plan: isPlan, Counts: m.Counts, Bytes: m.CountBytes(),
		Added: m.Counts.Sentences - o.retainedCount, Rejected: o.countRejects(), kind: m.Kind,
	}
	if o.previous != nil {
		s.Removed = max(o.previous.Counts.Sentences-o.retainedCount, 0)
	}
	if m.Source != nil && m.Source.Rejects != "" {
		s.Rejects = storage.Join(o.dir, m.Source.Rejects)
	}
	for _, shard := range o.shards {
		if shard.reused {
			s.Reused += shard.Sentences
			continue
		}
		s.Computed += shard.Sentences
		s.BytesWritten += shard.Bytes
		for _, reason := range o.listReasons(shard) {
			if !slices.Contains(s.Why, reason) {
				s.Why = append(s.Why, reason)
			}
		}
	}
	if isPlan {
		s.Counts = dataset.Counts{Sentences: m.Counts.Sentences, Words: m.Counts.Words}
		s.Bytes, s.BytesWritten = 0, 0
	}
	if len(outputs) > 1 {
		s.Translation = summarizeOutputs(outputs[1:], isPlan)
	}
	return s
}

// listReasons returns the reasons that a shard could not be reused.
func (o *output) listReasons(shard *plannedShard) []string {
	if shard.corruption != nil {
		return []string{shard.describeCorruption()}
	}
	if o.previous == nil {
		return []string{"the dataset is new"}
	}
	var reasons []string
	for _, setting := range []struct {
		name              string
		previous, current any
	}{
		{"the language", o.previous.Lang, o.manifest.Lang},
		{"the encoder", o.previous.Encoder, o.manifest.Encoder},
		{"the model", o.previous.Model, o.manifest.Model},
		{"the rules or the scoring settings", o.previous.Scoring, o.manifest.Scoring},
	} {
		if !reflect.DeepEqual(setting.previous, setting.current) {
			reasons = append(reasons, setting.name+" changed")
		}
	}
	switch previous, current := o.previous.Source, o.manifest.Source; {
	case reasons != nil:
		return reasons
	case previous != nil && current != nil && previous.SettingsDigest != current.SettingsDigest:
		return []string{"the settings changed"}
	}
	return []string{"the input changed"}
}

// String describes the run in a line or two for each dataset.
func (s *Summary) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %d sentences", s.Dir, s.Counts.Sentences)
	switch {
	case s.Computed+s.Added+s.Removed == 0:
		b.WriteString(", up to date")
	case s.Plan:
		fmt.Fprintf(&b, "; would add %d, remove %d, compute %d and reuse %d", s.Added, s.Removed, s.Computed, s.Reused)
	default:
		fmt.Fprintf(&b, "; %d added, %d removed, %d computed, %d reused", s.Added, s.Removed, s.Computed, s.Reused)
	}
	if s.Rejected > 0 {
		fmt.Fprintf(&b, "; %d rejected", s.Rejected)
	}
	if s.Rejects != "" {
		fmt.Fprintf(&b, " (see %s)", s.Rejects)
	}
	switch c := s.Counts; {
	case s.Plan && len(s.Why) > 0:
		fmt.Fprintf(&b, "\n  because %s", strings.Join(s.Why, ", and "))
	case s.Plan:
	case s.kind == dataset.Frames:
		fmt.Fprintf(&b, "\n  %d frames: %d covered by rules, %d matched, %d changed by the E-step", c.Predicates, c.Covered, c.Matched, c.Changed)
	case s.kind == dataset.Arguments:
		fmt.Fprintf(&b, "\n  %d frames with %d arguments", c.Predicates, c.Arguments)
	}
	if s.Translation != nil {
		fmt.Fprintf(&b, "\n%v", s.Translation)
	}
	return b.String()
}
