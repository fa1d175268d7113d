package encoder

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rolecast/rolecast/internal/encoder/bert"
	"github.com/rolecast/rolecast/internal/encoder/tokenizer"
	"github.com/rolecast/rolecast/internal/storage"
)

var sourceFiles = []string{bert.ConfigFile, bert.TokenizerFile, bert.WeightsFile}

// A source is an encoder's files, with an optional file of fine-tuned layers.
type source struct {
	name, dir, tuned, digest string
	config                   bert.Config
}

// describeSource identifies an encoder without downloading or copying it.
func describeSource(ctx context.Context, name, tuned string) (s source, err error) {
	s = source{name: name, tuned: tuned}
	pinned, isHubModel := hubModels[name]
	if isHubModel {
		s.dir = getSnapshotDir(name)
	} else if s.dir, err = storage.Abs(name); err != nil {
		return s, err
	} else {
		s.name = s.dir
	}
	switch s.digest, err = hashFiles(ctx, listFiles(s.dir)...); {
	case isHubModel && !isDownloaded(name):
		s.digest, s.config, err = pinned.digest, bert.Config{Architecture: pinned.architecture, Layers: hubLayers, Width: hubWidth}, nil
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("encoder %s is not supported (%w): use %s, %s or a directory with %s", name, err, MBERT, XLMR, strings.Join(sourceFiles, ", "))
	case err == nil:
		s.config, err = bert.ReadConfig(ctx, s.dir)
	}
	if err != nil || tuned == "" {
		return s, err
	}
	layersDigest, err := hashFiles(ctx, tuned)
	s.digest = combineDigests(s.digest, layersDigest)
	return s, err
}

// fetchSource is describeSource, with the files downloaded to a local directory.
func fetchSource(ctx context.Context, name, tuned string) (source, error) {
	if _, isHubModel := hubModels[name]; isHubModel && !isDownloaded(name) {
		if err := downloadModel(ctx, name); err != nil {
			return source{}, err
		}
	}
	s, err := describeSource(ctx, name, tuned)
	if err != nil || !storage.IsRemote(s.dir) {
		return s, err
	}
	remoteDir := s.dir
	key, err := hashMetadata(ctx, listFiles(remoteDir)...)
	if err != nil {
		return s, err
	}
	if s.dir, err = storage.GetCachePath("encoders", "copies", key); err != nil {
		return s, err
	}
	for _, file := range sourceFiles {
		if local := filepath.Join(s.dir, file); !fileExists(local) {
			if err := storage.Copy(ctx, storage.Join(remoteDir, file), local); err != nil {
				return s, fmt.Errorf("copy encoder %s: %w", name, err)
			}
		}
	}
	return s, nil
}

// checkUnchanged returns an error if the files were replaced after their digest was computed,
// since whatever was read from them meanwhile may not match it.
func (s source) checkUnchanged(ctx context.Context) error {
	current, err := describeSource(ctx, s.dir, s.tuned)
	if err == nil && current.digest != s.digest {
		err = fmt.Errorf("encoder %s changed while it was being read: run the command again", s.name)
	}
	return err
}

// writeCacheFile stores data that was derived from the encoder's files.
func (s source) writeCacheFile(ctx context.Context, path string, data []byte) error {
	if err := s.checkUnchanged(ctx); err != nil {
		return err
	}
	return storage.WriteFile(ctx, path, data)
}

// FetchFiles returns the local paths of an encoder's files, downloading them if necessary. Any
// directory with copies of them is the same encoder.
func FetchFiles(ctx context.Context, name string) ([]string, error) {
	s, err := fetchSource(ctx, name, "")
	return listFiles(s.dir), err
}

func listFiles(dir string) (paths []string) {
	for _, file := range sourceFiles {
		paths = append(paths, storage.Join(dir, file))
	}
	return paths
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// hashMetadata hashes the files' paths, sizes and modification times.
func hashMetadata(ctx context.Context, paths ...string) (string, error) {
	h := sha256.New()
	for _, path := range paths {
		info, err := storage.Stat(ctx, path)
		if err != nil {
			return "", err
		}
		_, _ = fmt.Fprintln(h, path, info.Size, info.Modified.UnixNano())
	}
	return fmt.Sprintf("%x", h.Sum(nil)), nil
}

// minCachedDigestBytes is the size that takes about 10 ms to hash.
const minCachedDigestBytes = 16 << 20

// hashFiles returns the SHA-256 of the concatenated files. It caches the result for large ones.
func hashFiles(ctx context.Context, paths ...string) (string, error) {
	key, err := hashMetadata(ctx, paths...)
	if err != nil {
		return "", err
	}
	cachePath, err := storage.GetCachePath("encoders", "digests", key)
	if err != nil {
		return "", err
	}
	if cached, err := os.ReadFile(cachePath); err == nil {
		return string(cached), nil
	}
	h, totalBytes := sha256.New(), int64(0)
	for _, path := range paths {
		f, err := storage.Open(ctx, path)
		if err != nil {
			return "", err
		}
		n, err := io.Copy(h, f)
		if err = errors.Join(err, f.Close()); err != nil {
			return "", err
		}
		totalBytes += n
	}
	sum := fmt.Sprintf("%x", h.Sum(nil))
	if totalBytes >= minCachedDigestBytes {
		// A failed write, as under --plan, only means hashing again next time.
		_ = storage.WriteFile(ctx, cachePath, []byte(sum))
	}
	return sum, nil
}

// getCachePath returns the path of a file that is derived from this encoder.
func (s source) getCachePath(name string) (string, error) {
	return storage.GetCachePath("encoders", s.digest[:16], name)
}

// loadTokenizer reads the compiled tokenizer from the cache, or compiles tokenizer.json.
func (s source) loadTokenizer(ctx context.Context) (*tokenizer.Tokenizer, error) {
	cachePath, err := s.getCachePath(fmt.Sprintf("tokenizer-v%d.gob", tokenizer.Version))
	if err != nil {
		return nil, err
	}
	t := new(tokenizer.Tokenizer)
	if data, err := os.ReadFile(cachePath); err == nil && t.UnmarshalBinary(data) == nil {
		return t, nil
	}
	path := filepath.Join(s.dir, bert.TokenizerFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if t, err = tokenizer.Parse(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if t.Size() > s.config.Vocabulary {
		return nil, fmt.Errorf("%s has %d subwords and the weights have %d: use the encoder's own tokenizer", path, t.Size(), s.config.Vocabulary)
	}
	if data, err = t.MarshalBinary(); err != nil {
		return nil, err
	}
	return t, s.writeCacheFile(ctx, cachePath, data)
}
