// Package dataset reads and writes datasets, the only interface between the pipelines and
// the trainer.
//
// A dataset is a manifest that lists immutable Parquet shards, each named by a digest of its
// input and settings. Package artifact versions the manifests, so a reader that has opened
// one keeps reading the same rows while newer versions are published.
package dataset

import (
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/schemas"

	"github.com/rolecast/rolecast/internal/encoder"
)

// A Kind is the row type of a dataset.
type Kind string

// The kinds of dataset, with their row types.
const (
	Sentences Kind = "sentences" // schemas.SentenceRow
	Frames    Kind = "frames"    // schemas.FrameRow
	Arguments Kind = "arguments" // schemas.ArgumentRow
)

var rowTypes = map[Kind]any{Sentences: schemas.SentenceRow{}, Frames: schemas.FrameRow{}, Arguments: schemas.ArgumentRow{}}

// A Manifest describes one version of a dataset.
type Manifest struct {
	Format int  `json:"format"`
	Kind   Kind `json:"kind"`
	// Digest identifies the rows. It does not depend on when or where they were computed.
	Digest  string       `json:"digest"`
	Lang    string       `json:"lang"`
	Encoder encoder.Spec `json:"encoder"`
	Counts  Counts       `json:"counts"`

	// Model is the digest of the model that predicted frames or arguments, and
	// Roles is its role inventory.
	Model string   `json:"model,omitempty"`
	Roles []string `json:"roles,omitempty"`
	// Scoring and Sentences are the settings and the input of a frame dataset.
	Scoring   *Scoring `json:"scoring,omitempty"`
	Sentences *Pin     `json:"sentences,omitempty"`
	// Translation is the other side of a parallel corpus.
	Translation *Pin `json:"translation,omitempty"`
	// Source describes the input files. It is nil if the input is the dataset Sentences.
	Source *Source `json:"source,omitempty"`

	// Software has the versions of rolecast and of the libraries that affect the shards.
	Software map[string]string `json:"software"`
	Shards   []Shard           `json:"shards"`
}

// Counts are the totals of a shard or a dataset.
type Counts struct {
	Sentences int `json:"sentences"`
	Words     int `json:"words"`
	// Annotated counts the sentences whose gold frames are known.
	Annotated int `json:"annotated,omitempty"`
	// Predicates and Arguments are gold in a sentence dataset, and predicted in others.
	Predicates int `json:"predicates"`
	Arguments  int `json:"arguments"`
	// Of the predicates, Covered have rules, Matched satisfy one, and Changed were
	// changed by the E-step.
	Covered int `json:"covered,omitempty"`
	Matched int `json:"matched,omitempty"`
	Changed int `json:"changed,omitempty"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Sentences += other.Sentences
	c.Words += other.Words
	c.Annotated += other.Annotated
	c.Predicates += other.Predicates
	c.Arguments += other.Arguments
	c.Covered += other.Covered
	c.Matched += other.Matched
	c.Changed += other.Changed
}

// Scoring holds the settings of an E-step.
type Scoring struct {
	// Rules is the SHA-256 of the rules file.
	Rules          string  `json:"rules"`
	EStep          string  `json:"estep"`
	W              float64 `json:"w"`
	GoldPredicates bool    `json:"gold_predicates"`
	// Projection is the weight of the translation's roles in a prediction, from 0 to 1.
	Projection float64 `json:"projection,omitempty"`
}

// A Pin names one version of another dataset.
type Pin struct {
	// Dir is relative to the pinning dataset, so that the two can move together.
	Dir    string `json:"dir"`
	Digest string `json:"digest"`
}

// A Source describes the input files of a dataset.
type Source struct {
	Inputs []Input `json:"inputs"`
	// SettingsDigest is a digest of the settings that the inputs were read and computed with.
	SettingsDigest string `json:"reading"`
	Rejected       int    `json:"rejected"`
	// Origins names the table of each sentence's [Origin], and Rejects the JSON
	// lines of each [Reject]. Both are relative to the dataset directory.
	Origins string `json:"origins"`
	Rejects string `json:"rejects,omitempty"`
}

// An Input is a file that was read. A pipe has no checksum.
type Input struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256,omitempty"`
}

// Finalize computes Format, Digest, Counts and Software.
func (m *Manifest) Finalize() {
	m.Format, m.Counts, m.Software = schemas.Format, Counts{}, readSoftwareVersions()
	keys := make([]string, len(m.Shards))
	for i, shard := range m.Shards {
		keys[i] = shard.Key
		m.Counts.Add(shard.Counts)
	}
	m.Digest = digest.Compute(m.Kind, keys)
}

// VersionID returns the digest.
func (m *Manifest) VersionID() string { return m.Digest }

// ListFiles returns the files of this version, relative to the dataset directory.
func (m *Manifest) ListFiles() []string {
	var names []string
	for _, shard := range m.Shards {
		names = append(names, shardPath("", shard.Key), shardMetadataPath("", shard.Key))
	}
	if m.Source != nil {
		names = append(names, m.Source.Origins, m.Source.Rejects)
	}
	return names
}

// CountRows returns the number of rows in all shards.
func (m *Manifest) CountRows() int { return m.Kind.countRows(m.Counts) }

func (k Kind) countRows(c Counts) int {
	if k == Arguments {
		return c.Arguments
	}
	return c.Sentences
}

// CountBytes returns the size of all shards.
func (m *Manifest) CountBytes() int64 {
	var total int64
	for _, shard := range m.Shards {
		total += shard.Bytes
	}
	return total
}

// GetBuildVersion returns the version of this build of rolecast.
func GetBuildVersion() string { return readSoftwareVersions()["rolecast"] }

func readSoftwareVersions() map[string]string {
	libraries := []string{
		"github.com/apache/beam/sdks/v2", "github.com/parquet-go/parquet-go", "github.com/yalue/onnxruntime_go",
	}
	versions := map[string]string{}
	if build, ok := debug.ReadBuildInfo(); ok {
		versions["rolecast"] = build.Main.Version
		for _, module := range build.Deps {
			if slices.Contains(libraries, module.Path) {
				versions[module.Path] = module.Version
			}
		}
	}
	return versions
}

func decodeManifest(name string, data []byte) (*Manifest, error) {
	var m Manifest
	err := json.Unmarshal(data, &m)
	// A newer format may not fit this struct, so it takes precedence over a decoding error.
	if m.Format > schemas.Format {
		return nil, fmt.Errorf("%s has dataset format %d and this rolecast reads up to %d: upgrade rolecast", name, m.Format, schemas.Format)
	}
	if err != nil {
		return nil, &CorruptionError{name, err.Error()}
	}
	if _, isKnown := rowTypes[m.Kind]; !isKnown {
		return nil, &CorruptionError{name, fmt.Sprintf("unknown kind %q", m.Kind)}
	}
	recomputed := m
	if recomputed.Finalize(); recomputed.Digest != m.Digest || recomputed.Counts != m.Counts {
		return nil, &CorruptionError{name, "its digest or counts don't match its shards"}
	}
	return &m, nil
}

func (m *Manifest) encodeJSON() ([]byte, error) {
	data, err := json.MarshalIndent(m, "", "\t")
	return append(data, '\n'), err
}
