package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/schemas"

	"github.com/rolecast/rolecast/internal/storage"
)

// A Chunk is the input of one shard: one [schemas.Record] per line, as JSON.
type Chunk []byte

// NewChunk encodes records.
func NewChunk(records []schemas.Record) Chunk {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for i := range records {
		_ = encoder.Encode(&records[i]) // strings, integers and booleans cannot fail to encode
	}
	return lines.Bytes()
}

// ComputeKey returns the key of the shard that is computed from the chunk with these settings.
func (c Chunk) ComputeKey(settings any) string {
	checksum := sha256.Sum256(c)
	return digest.Compute(schemas.Format, hex.EncodeToString(checksum[:]), settings)
}

// Stage stores the chunk in dir, for the worker that computes the shard with this key.
func (c Chunk) Stage(ctx context.Context, dir, key string) error {
	return storage.WriteFile(ctx, chunkPath(dir, key), c)
}

// ReadChunk returns the records that were staged for the shard with this key.
func ReadChunk(ctx context.Context, dir, key string) ([]schemas.Record, error) {
	data, err := storage.ReadFile(ctx, chunkPath(dir, key))
	if err != nil {
		return nil, err
	}
	var records []schemas.Record
	for line := range bytes.Lines(data) {
		var record schemas.Record
		if err := json.Unmarshal(line, &record); err != nil {
			return nil, fmt.Errorf("%s: %w", chunkPath(dir, key), err)
		}
		records = append(records, record)
	}
	return records, nil
}
