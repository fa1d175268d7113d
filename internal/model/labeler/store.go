package labeler

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"time"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/safetensors"
	"github.com/rolecast/rolecast/internal/storage"
)

// Format is the version of a model directory.
const Format = 1

// ConfigFile is the pointer of a model directory: replacing it commits a model.
const ConfigFile = "model.json"

// BlobPattern matches the content-addressed files of a model directory.
var BlobPattern = regexp.MustCompile(`^(weights|tuned|rules)-[0-9a-f]{32}(\.safetensors)?$`)

// replacedRetention is how long the files of a replaced model stay, so that a reader that has
// already read its model.json can finish loading it.
const replacedRetention = time.Hour

// ErrCorrupt marks a model whose files are not what was saved.
var ErrCorrupt = artifact.ErrCorrupt

func newStore(dir string) artifact.Store[*ModelConfig] {
	return artifact.Store[*ModelConfig]{
		Dir: dir, Pointer: ConfigFile, HistoryDir: ".history",
		Owned: map[string]*regexp.Regexp{".": BlobPattern}, Decode: decodeConfig,
	}
}

// VersionID implements [artifact.Manifest].
func (c *ModelConfig) VersionID() string { return c.Digest }

// ListFiles implements [artifact.Manifest].
func (c *ModelConfig) ListFiles() []string {
	return slices.DeleteFunc([]string{c.WeightsFile, c.TunedFile, c.RulesFile}, func(name string) bool { return name == "" })
}

// computeDigest hashes an encoded model.json with its digest left blank. Hashing the stored
// bytes keeps the digest valid when a later release adds fields.
func computeDigest(data []byte, storedDigest string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(bytes.Replace(data, []byte(storedDigest), nil, 1)))
}

func decodeConfig(name string, data []byte) (*ModelConfig, error) {
	var c ModelConfig
	err := json.Unmarshal(data, &c)
	if c.Format > Format {
		return nil, fmt.Errorf("%s has model format %d and this rolecast reads up to %d: upgrade rolecast", name, c.Format, Format)
	}
	if err != nil || c.Digest != computeDigest(data, c.Digest) {
		return nil, fmt.Errorf("%s %w: train the model again", name, ErrCorrupt)
	}
	return &c, nil
}

// Save writes the model to dir and makes it the current one. It sets the digest and the file names.
func (t *Bundle) Save(ctx context.Context, dir string) error {
	weights, err := safetensors.File{Tensors: t.Weights}.Marshal()
	if err != nil {
		return err
	}
	for _, blob := range []struct {
		name       *string
		nameFormat string
		data       []byte
	}{
		{&t.WeightsFile, "weights-%s.safetensors", weights},
		{&t.TunedFile, "tuned-%s.safetensors", t.TunedLayers},
		{&t.RulesFile, "rules-%s", t.Rules},
	} {
		if *blob.name = ""; blob.data != nil {
			if *blob.name, err = artifact.WriteBlob(ctx, dir, blob.nameFormat, bytes.NewReader(blob.data)); err != nil {
				return err
			}
		}
	}
	t.Format, t.Digest = Format, ""
	stored := t.ModelConfig
	stored.Encoder.Tuned = "" // an absolute path would keep the directory from being moved
	data, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	t.Digest = computeDigest(data, "")
	return Commit(ctx, dir, bytes.Replace(data, []byte(`"digest":""`), []byte(`"digest":"`+t.Digest+`"`), 1))
}

// Commit makes an encoded model.json the current one of dir, which must hold the files that it names.
func Commit(ctx context.Context, dir string, encodedConfig []byte) error {
	if err := newStore(dir).Commit(ctx, encodedConfig); err != nil {
		return err
	}
	if err := newBackupStore(dir).Commit(ctx, encodedConfig); err != nil {
		return err
	}
	return Prune(ctx, dir)
}

// Prune deletes temporary files, and the models in dir that were replaced over an hour ago.
func Prune(ctx context.Context, dir string) error {
	return newStore(dir).Prune(ctx, replacedRetention)
}

// ReadConfig reads the model.json in dir. If there is none, the error is [fs.ErrNotExist].
func ReadConfig(ctx context.Context, dir string) (*ModelConfig, error) {
	version, err := newStore(dir).ReadCurrent(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a model directory (pass WORK/model of `rolecast run`): %w", dir, err)
	} else if err != nil {
		return nil, err
	}
	c := version.Manifest
	if c.TunedFile != "" {
		c.Encoder.Tuned, err = storage.Abs(storage.Join(dir, c.TunedFile))
	}
	return c, err
}

// ListModelFiles returns the paths of the files of the current model in dir, with model.json last.
func ListModelFiles(ctx context.Context, dir string) ([]string, error) {
	c, err := ReadConfig(ctx, dir)
	if err != nil {
		return nil, err
	}
	paths := append(c.ListFiles(), ConfigFile)
	for i, name := range paths {
		paths[i] = storage.Join(dir, name)
	}
	return paths, nil
}

// Load reads and verifies the whole current model in dir.
func Load(ctx context.Context, dir string) (*Bundle, error) {
	c, err := ReadConfig(ctx, dir)
	if err != nil {
		return nil, err
	}
	t, err := c.loadNetwork(ctx, dir)
	if err == nil && t.TunedFile != "" {
		t.TunedLayers, err = artifact.ReadBlob(ctx, storage.Join(dir, t.TunedFile))
	}
	return t, err
}

// loadNetwork reads the weights and rules that c names, even if c has since been replaced in dir.
func (c *ModelConfig) loadNetwork(ctx context.Context, dir string) (*Bundle, error) {
	weightsPath := storage.Join(dir, c.WeightsFile)
	data, err := artifact.ReadBlob(ctx, weightsPath)
	if err != nil {
		return nil, err
	}
	weights, err := safetensors.Unmarshal(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w: %w", weightsPath, ErrCorrupt, err)
	}
	t := &Bundle{ModelConfig: *c, Weights: weights.Tensors}
	if c.RulesFile != "" {
		t.Rules, err = artifact.ReadBlob(ctx, storage.Join(dir, c.RulesFile))
	}
	return t, err
}
