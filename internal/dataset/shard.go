package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/rolecast/rolecast/schemas"

	"github.com/parquet-go/parquet-go"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/storage"
)

// RowGroupSize is the number of sentences in a row group, except a shard's last. It is
// small so that the trainer can shuffle by row group.
const RowGroupSize = 64

// A Shard describes one Parquet file.
type Shard struct {
	// Key is a digest of the shard's input and of all settings that affect its rows.
	Key    string `json:"key"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
	Counts
}

// shardMetadata is the JSON file written after a shard. It reports a worker's result to the
// launcher, and lets a later run reuse the shard.
type shardMetadata struct {
	Shard
	// Modified is the file's modification time when its checksum was last verified. While
	// that is unchanged, the checksum is not recomputed.
	Modified time.Time `json:"modified"`
}

const rebuildHint = "repeat the command that made the dataset to rebuild it"

// A CorruptionError reports a dataset file whose contents are not what was written.
type CorruptionError struct{ File, Cause string }

func (e *CorruptionError) Error() string {
	return fmt.Sprintf("%s is damaged (%s): %s", e.File, e.Cause, rebuildHint)
}

func (*CorruptionError) Unwrap() error { return artifact.ErrCorrupt }

// WriteSentences writes a sentence shard.
func WriteSentences(ctx context.Context, dir, key string, rows []schemas.SentenceRow) (Shard, error) {
	counts := Counts{Sentences: len(rows)}
	for _, row := range rows {
		counts.Words += len(row.Words)
		counts.Annotated += boolToInt(row.Annotated)
		counts.Predicates += len(row.Frames)
		for _, frame := range row.Frames {
			counts.Arguments += len(frame.Arguments)
		}
	}
	return writeShard(ctx, dir, Shard{Key: key, Counts: counts}, rows, RowGroupSize)
}

// WriteFrames writes the frame shard for a sentence shard.
func WriteFrames(ctx context.Context, dir, key string, sentences Shard, rows []schemas.FrameRow) (Shard, error) {
	counts := Counts{Sentences: len(rows), Words: sentences.Words}
	for _, row := range rows {
		counts.Predicates += len(row.Frames)
		for _, frame := range row.Frames {
			counts.Arguments += len(frame.Arguments)
			counts.Covered += boolToInt(frame.Covered)
			counts.Matched += boolToInt(len(frame.Matched) > 0)
			counts.Changed += boolToInt(frame.Changed)
		}
	}
	return writeShard(ctx, dir, Shard{Key: key, Counts: counts}, rows, RowGroupSize)
}

// WriteArguments writes an argument shard, as one row group. The caller supplies counts, since
// sentences and predicates without arguments have no rows.
func WriteArguments(ctx context.Context, dir, key string, counts Counts, rows []schemas.ArgumentRow) (Shard, error) {
	return writeShard(ctx, dir, Shard{Key: key, Counts: counts}, rows, max(len(rows), 1))
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

// parquetOptions select encodings that every Parquet reader supports. Statistics on the
// binary columns would copy megabytes into the footer.
var parquetOptions = []parquet.WriterOption{
	parquet.Compression(&parquet.Snappy),
	parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain),
	parquet.SkipPageBounds("vectors"),
	parquet.SkipPageStatistics("vectors"),
	parquet.SkipPageBounds("frames", "list", "element", "targets"),
	parquet.SkipPageStatistics("frames", "list", "element", "targets"),
}

func writeShard[Row any](ctx context.Context, dir string, shard Shard, rows []Row, rowGroupSize int) (Shard, error) {
	name := shardPath(dir, shard.Key)
	file, err := storage.Create(ctx, name)
	if err != nil {
		return Shard{}, err
	}
	defer file.Abort()
	checksum := sha256.New()
	if err := writeRowGroups(io.MultiWriter(file, checksum), rows, rowGroupSize); err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause // omit parquet-go's column path from an I/O error
		}
		return Shard{}, err
	}
	if err := file.Commit(); err != nil {
		return Shard{}, err
	}
	info, err := storage.Stat(ctx, name)
	if err != nil {
		return Shard{}, err
	}
	shard.Bytes, shard.SHA256 = info.Size, hex.EncodeToString(checksum.Sum(nil))
	return shard, writeShardMetadata(ctx, dir, shard, info.Modified)
}

func writeRowGroups[Row any](file io.Writer, rows []Row, rowGroupSize int) error {
	w := parquet.NewGenericWriter[Row](file, parquetOptions...)
	for group := range slices.Chunk(rows, rowGroupSize) {
		if _, err := w.Write(group); err != nil {
			return err
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
	return w.Close()
}

func writeShardMetadata(ctx context.Context, dir string, shard Shard, verified time.Time) error {
	return storage.WriteJSON(ctx, shardMetadataPath(dir, shard.Key), shardMetadata{shard, verified})
}

// readShardMetadata returns [fs.ErrNotExist] for invalid metadata too.
func readShardMetadata(ctx context.Context, dir, key string) (shardMetadata, error) {
	var metadata shardMetadata
	data, err := storage.ReadFile(ctx, shardMetadataPath(dir, key))
	if err == nil && (json.Unmarshal(data, &metadata) != nil || metadata.Key != key) {
		return shardMetadata{}, fs.ErrNotExist
	}
	return metadata, err
}

// ListWrittenShards returns the keys of the shards that have been written. It validates none, so one
// directory listing gives a job's progress.
func ListWrittenShards(ctx context.Context, dir string) (map[string]bool, error) {
	entries, err := storage.List(ctx, storage.Join(dir, shardsDir))
	keys := map[string]bool{}
	for _, entry := range entries {
		if key, isMetadata := strings.CutSuffix(entry.Name, ".json"); isMetadata {
			keys[key] = true
		}
	}
	return keys, err
}

// FindShard returns the shard with this key if it is valid. Otherwise the error is
// [fs.ErrNotExist] for a shard that was never finished, or a [*CorruptionError].
func FindShard(ctx context.Context, dir, key string) (Shard, error) {
	metadata, err := readShardMetadata(ctx, dir, key)
	if err != nil {
		return Shard{}, err
	}
	modified, err := validateShard(ctx, dir, metadata.Shard, metadata.Modified)
	if err == nil && !modified.Equal(metadata.Modified) {
		// The directory was copied. If this write fails, the next run recomputes the checksum.
		_ = writeShardMetadata(ctx, dir, metadata.Shard, modified)
	}
	return metadata.Shard, err
}

// validateShard checks the size of a shard's file and, unless its modification time equals
// verified, its checksum. It returns the modification time.
func validateShard(ctx context.Context, dir string, shard Shard, verified time.Time) (time.Time, error) {
	name := shardPath(dir, shard.Key)
	info, err := storage.Stat(ctx, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return time.Time{}, &CorruptionError{name, "it is missing"}
	case err != nil:
		return time.Time{}, err
	case info.Size != shard.Bytes:
		return time.Time{}, &CorruptionError{name, fmt.Sprintf("%d bytes instead of %d", info.Size, shard.Bytes)}
	case info.Modified.Equal(verified):
		return info.Modified, nil
	}
	checksum, err := ComputeChecksum(ctx, name)
	if err == nil && checksum != shard.SHA256 {
		err = &CorruptionError{name, "wrong checksum"}
	}
	return info.Modified, err
}

// invalidateShard makes the next run verify the checksum of a shard that is corrupt although
// its size and modification time are unchanged. The write fails for a read-only reader.
func invalidateShard(ctx context.Context, dir string, shard Shard) {
	_ = writeShardMetadata(ctx, dir, shard, time.Time{})
}

// ComputeChecksum returns a file's SHA-256 in hexadecimal.
func ComputeChecksum(ctx context.Context, name string) (string, error) {
	r, err := storage.Open(ctx, name)
	if err != nil {
		return "", err
	}
	defer r.Close()
	checksum := sha256.New()
	if _, err := io.Copy(checksum, r); err != nil {
		return "", err
	}
	return hex.EncodeToString(checksum.Sum(nil)), nil
}
