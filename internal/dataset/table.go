package dataset

// The table is the one Parquet file at the top level of a dataset directory. It holds a copy
// of the current shards, and is replaced atomically. Several files cannot be: even if their
// directory is swapped, a reader may list them before the swap and open them after it.
//
//	"PAR1" | shard files at their offsets | extents as JSON, CRC-32, length | footer, length, "PAR1"
//
// The shards are not re-encoded: the footer points at the row groups inside the copies.
//
// DuckDB reads the footer and then opens the file again by name to read the pages. So on a
// local disk a shard never moves, and a replaced shard stays at its offset for a grace period:
// a reader that has the previous footer still finds the previous rows in the new file.

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/digest"
	"github.com/rolecast/rolecast/internal/storage"
)

const (
	parquetMagic = "PAR1"
	// maxGracePeriod bounds the duration of a query that overlaps several refreshes.
	maxGracePeriod = time.Hour
	// minReplacedBytesLimit is the limit on replaced shards for a table smaller than this, whose
	// refreshes are so fast that one query can overlap many.
	minReplacedBytesLimit = 64 << 20
	// blockSize aligns local shards, so that XFS and Btrfs can share blocks instead of copying.
	blockSize = 4096
)

// An extent is the byte range of one shard file in the table.
type extent struct {
	SHA256 string `json:"sha256"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
	// ReplacedAt is the Unix time at which the shard left the current version, or 0.
	ReplacedAt int64 `json:"replaced_at,omitempty"`
}

// updateTable rewrites the table unless it is unmodified and has the rows of m.
func updateTable(ctx context.Context, dir string, m *Manifest, gracePeriod time.Duration) error {
	name := storage.Join(dir, tableFile)
	var previous []extent
	alignment := int64(1) // Cloud Storage can only concatenate whole objects
	if !storage.IsRemote(dir) {
		var err error
		if previous, err = readExtents(ctx, name); err != nil && !artifact.IsMissingOrCorrupt(err) {
			return err
		}
		alignment = blockSize
	}
	if err := removeTableTempFiles(ctx, dir); err != nil {
		return err
	}
	extents := allocateExtents(previous, m.Shards, alignment, time.Now(), gracePeriod)
	fingerprint, err := computeFingerprint(ctx, dir, m, extents)
	if err != nil {
		return err
	}
	if stored, err := storage.ReadFile(ctx, storage.Join(dir, fingerprintFile)); err == nil && string(stored) == fingerprint {
		return nil
	}

	segments, err := buildSegments(ctx, dir, m, extents)
	if err != nil {
		return err
	}
	err = storage.Assemble(ctx, name, storage.Join(dir, stagingDir), segments, func() error { return removeShardLinks(ctx, dir) })
	if err != nil {
		return err
	}
	if fingerprint, err = computeFingerprint(ctx, dir, m, extents); err != nil {
		return err
	}
	return storage.WriteFile(ctx, storage.Join(dir, fingerprintFile), []byte(fingerprint))
}

// allocateExtents returns the next table's extents, sorted by offset. Those in previous keep
// their offsets until gracePeriod ends or [dropOldestReplaced] drops them, and new shards fill
// the gaps between them.
func allocateExtents(previous []extent, shards []Shard, alignment int64, now time.Time, gracePeriod time.Duration) []extent {
	unallocated, currentBytes := map[string]bool{}, int64(0)
	for _, shard := range shards {
		unallocated[shard.SHA256] = true
		currentBytes += shard.Bytes
	}
	var extents []extent
	for _, e := range previous {
		if unallocated[e.SHA256] {
			e.ReplacedAt = 0
			delete(unallocated, e.SHA256)
		} else if e.ReplacedAt = cmp.Or(e.ReplacedAt, now.Unix()); now.Sub(time.Unix(e.ReplacedAt, 0)) > gracePeriod {
			continue
		}
		extents = append(extents, e)
	}
	extents = dropOldestReplaced(extents, max(currentBytes, minReplacedBytesLimit))
	align := func(offset int64) int64 { return (offset + alignment - 1) / alignment * alignment }
	offset, occupied := align(int64(len(parquetMagic))), extents
	for _, shard := range shards {
		if !unallocated[shard.SHA256] {
			continue
		}
		delete(unallocated, shard.SHA256)
		for ; len(occupied) > 0 && offset+shard.Bytes > occupied[0].Offset; occupied = occupied[1:] {
			offset = align(occupied[0].Offset + occupied[0].Size)
		}
		extents = append(extents, extent{SHA256: shard.SHA256, Offset: offset, Size: shard.Bytes})
		offset = align(offset + shard.Bytes)
	}
	slices.SortFunc(extents, func(a, b extent) int { return cmp.Compare(a.Offset, b.Offset) })
	return extents
}

// dropOldestReplaced removes replaced extents, oldest first, until the rest total at most maxBytes.
// It keeps the most recently replaced ones whatever their size, so that a query always survives
// one refresh. Extents that were replaced together are removed together.
func dropOldestReplaced(extents []extent, maxBytes int64) []extent {
	bytesByTime := map[int64]int64{}
	for _, e := range extents {
		if e.ReplacedAt != 0 {
			bytesByTime[e.ReplacedAt] += e.Size
		}
	}
	var totalBytes int64
	times := slices.Sorted(maps.Keys(bytesByTime))
	for i, replacedAt := range slices.Backward(times) {
		if totalBytes += bytesByTime[replacedAt]; totalBytes > maxBytes && i < len(times)-1 {
			return slices.DeleteFunc(extents, func(e extent) bool { return e.ReplacedAt != 0 && e.ReplacedAt <= replacedAt })
		}
	}
	return extents
}

// buildSegments returns the contents of the table with these extents and the rows of m.
func buildSegments(ctx context.Context, dir string, m *Manifest, extents []extent) ([]storage.Segment, error) {
	shardPaths := map[string]string{}
	for _, shard := range m.Shards {
		shardPaths[shard.SHA256] = shardPath(dir, shard.Key)
	}
	end, offsets := int64(len(parquetMagic)), map[string]int64{}
	segments := []storage.Segment{{Size: end, Data: []byte(parquetMagic)}}
	for _, e := range extents {
		segment := storage.Segment{Offset: e.Offset, Size: e.Size, Source: shardPaths[e.SHA256]}
		if segment.Source == "" {
			// A replaced shard's own file may have been pruned.
			segment.Source, segment.SourceOffset = storage.Join(dir, tableFile), e.Offset
		}
		segments, offsets[e.SHA256], end = append(segments, segment), e.Offset, e.Offset+e.Size
	}
	footer, err := mergeFooters(ctx, dir, m, offsets)
	if err != nil {
		return nil, err
	}
	index, err := json.Marshal(extents)
	index = binary.LittleEndian.AppendUint32(index, crc32.ChecksumIEEE(index))
	trailer := slices.Concat(appendLength(index), appendLength(footer), []byte(parquetMagic))
	return append(segments, storage.Segment{Offset: end, Size: int64(len(trailer)), Data: trailer}), err
}

func appendLength(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, uint32(len(data)))
}

// readExtents returns the extents that the table name records, without parsing its footer.
func readExtents(ctx context.Context, name string) ([]extent, error) {
	file, size, err := openWithSize(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	errInvalid := &CorruptionError{name, "invalid trailer"}
	// The trailer is read backwards: the footer, then the index, each followed by its length.
	start, length := size-int64(len(parquetMagic)), int64(0)
	for range 2 {
		var encoded [4]byte
		if start < 4 {
			return nil, errInvalid
		} else if _, err := file.ReadAt(encoded[:], start-4); err != nil {
			return nil, err
		}
		length = int64(binary.LittleEndian.Uint32(encoded[:]))
		start -= 4 + length
	}
	if start < 0 || length < crc32.Size {
		return nil, errInvalid
	}
	index := make([]byte, length)
	if _, err := file.ReadAt(index, start); err != nil {
		return nil, err
	}
	index, checksum := index[:length-crc32.Size], binary.LittleEndian.Uint32(index[length-crc32.Size:])
	var extents []extent
	if crc32.ChecksumIEEE(index) != checksum || json.Unmarshal(index, &extents) != nil {
		return nil, errInvalid
	}
	return extents, nil
}

// computeFingerprint digests all that the table is built from, and the sizes and modification
// times of the files involved. It changes if the table is altered or a shard is rebuilt.
func computeFingerprint(ctx context.Context, dir string, m *Manifest, extents []extent) (string, error) {
	names := map[string]bool{tableFile: true}
	for _, shard := range m.Shards {
		names[storage.Base(shardPath(dir, shard.Key))] = true
	}
	var fileStats []any
	for _, subdir := range []string{"", shardsDir} {
		entries, err := storage.List(ctx, storage.Join(dir, subdir))
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			if names[entry.Name] || isShardLink(entry) {
				fileStats = append(fileStats, entry.Size, entry.Modified.UnixNano())
			}
		}
	}
	return digest.Compute(m.Shards, extents, fileStats), nil
}

func removeTableTempFiles(ctx context.Context, dir string) error {
	err := storage.RemoveMatching(ctx, dir, func(entry storage.Info) bool {
		_, isTemp := storage.ParseTempName(entry.Name)
		return isTemp && OwnsFile(dir, storage.Join(dir, entry.Name))
	})
	return cmp.Or(err, storage.RemoveTempFiles(ctx, storage.Join(dir, fingerprintFile)))
}

func isShardLink(entry storage.Info) bool { return shardLinkPattern.MatchString(entry.Name) }

// removeShardLinks deletes the top-level files of an earlier release. That is not atomic, so
// it first writes an invalid table, which makes readers fail instead of returning some rows.
func removeShardLinks(ctx context.Context, dir string) error {
	entries, err := storage.List(ctx, dir)
	if !slices.ContainsFunc(entries, isShardLink) {
		return err
	}
	if err := storage.WriteFile(ctx, storage.Join(dir, tableFile), []byte("The dataset is being upgraded.\n")); err != nil {
		return err
	}
	return storage.RemoveMatching(ctx, dir, isShardLink)
}

// verifyTable compares the table's header, current shards and trailer with what m implies.
func verifyTable(ctx context.Context, dir string, m *Manifest) error {
	name := storage.Join(dir, tableFile)
	extents, err := readExtents(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		if entries, err := storage.List(ctx, dir); err != nil || slices.ContainsFunc(entries, isShardLink) {
			return err // an earlier release wrote the dataset
		}
		return &CorruptionError{name, "it is missing"}
	} else if err != nil {
		return err
	}
	segments, err := buildSegments(ctx, dir, m, extents)
	if err != nil {
		return err
	}
	r, err := storage.Open(ctx, name)
	if err != nil {
		return err
	}
	defer r.Close()
	var position int64
	for i, segment := range segments {
		checksum := sha256.New()
		if _, err := io.CopyN(io.Discard, r, segment.Offset-position); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if _, err := io.CopyN(checksum, r, segment.Size); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		position = segment.Offset + segment.Size
		expected := fmt.Sprintf("%x", sha256.Sum256(segment.Data))
		if segment.Source != "" {
			expected = extents[i-1].SHA256
		}
		if segment.Source != name && hex.EncodeToString(checksum.Sum(nil)) != expected {
			return &CorruptionError{name, "wrong checksum"}
		}
	}
	return nil
}
