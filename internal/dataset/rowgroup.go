package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"

	"github.com/rolecast/rolecast/internal/storage"
)

// footerPrefetchSize is how many bytes to read from a shard's end, enough for a typical footer.
const footerPrefetchSize = 32 << 10

// readRowGroups reads row groups of one shard. Row may have only the leading columns.
func readRowGroups[Row any](ctx context.Context, d *Dataset, kind Kind, groups ...RowGroup) (rows []Row, err error) {
	if d.Manifest.Kind != kind {
		return nil, fmt.Errorf("%s holds %s, not %s", d.Dir, d.Manifest.Kind, kind)
	}
	if len(groups) == 0 {
		return nil, nil
	}
	if err := d.checkShard(ctx, groups[0].ShardIndex); err != nil {
		return nil, err
	}
	err = withShardFile(ctx, d.Dir, d.Manifest.Shards[groups[0].ShardIndex], func(cache *rangeCache, file *parquet.File) error {
		for _, group := range groups {
			groupRows, err := decodeRowGroup[Row](cache, file, group)
			if err != nil {
				return err
			}
			rows = append(rows, groupRows...)
		}
		return nil
	})
	return rows, err
}

// withShardFile opens a shard and calls decode. A failure that is not an I/O error is
// reported as a [*CorruptionError], and makes the next run verify the shard's checksum.
func withShardFile(ctx context.Context, dir string, shard Shard, decode func(*rangeCache, *parquet.File) error) (err error) {
	name := shardPath(dir, shard.Key)
	source, err := storage.OpenAt(ctx, name)
	if err != nil {
		return err
	}
	defer source.Close()
	cache := rangeCaches.Get().(*rangeCache)
	defer rangeCaches.Put(cache)
	*cache = rangeCache{file: source, data: cache.data[:0]}

	defer func() {
		// Pages have checksums, but the footer has none, and parquet-go can panic on a corrupt one.
		if recovered := recover(); recovered != nil {
			err = fmt.Errorf("%v", recovered)
		}
		if cache.ioErr != nil {
			err = cache.ioErr
		} else if err != nil {
			invalidateShard(ctx, dir, shard)
			err = &CorruptionError{name, err.Error()}
		}
	}()
	if err := cache.loadRange(max(shard.Bytes-footerPrefetchSize, 0), shard.Bytes); err != nil {
		return err
	}
	file, err := parquet.OpenFile(cache, shard.Bytes, parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	return decode(cache, file)
}

func decodeRowGroup[Row any](cache *rangeCache, file *parquet.File, group RowGroup) ([]Row, error) {
	start, end := file.Size(), int64(0)
	columnCount := len(parquet.SchemaOf(new(Row)).Columns())
	for _, column := range file.Metadata().RowGroups[group.Index].Columns[:columnCount] {
		start = min(start, column.MetaData.DataPageOffset)
		end = max(end, column.MetaData.DataPageOffset+column.MetaData.TotalCompressedSize)
	}
	if err := cache.loadRange(max(start, 0), min(end, file.Size())); err != nil {
		return nil, err
	}
	r := parquet.NewGenericRowGroupReader[Row](file.RowGroups()[group.Index])
	defer r.Close()
	rows := make([]Row, group.RowCount)
	if rowCount, err := r.Read(rows); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if rowCount != group.RowCount {
		return nil, fmt.Errorf("row group %d has %d rows, expected %d", group.Index, rowCount, group.RowCount)
	}
	return rows, nil
}

// A rangeCache holds one byte range of a file in memory. It coalesces parquet-go's many small
// reads into one, which on Cloud Storage is one request.
type rangeCache struct {
	file  io.ReaderAt
	start int64
	data  []byte
	// ioErr distinguishes a storage failure from a corrupt file.
	ioErr error
}

var rangeCaches = sync.Pool{New: func() any { return new(rangeCache) }}

func (c *rangeCache) loadRange(start, end int64) error {
	c.start, c.data = start, slices.Grow(c.data[:0], int(end-start))[:end-start]
	if n, err := c.readUncached(c.data, start); n < len(c.data) {
		return err
	}
	return nil
}

func (c *rangeCache) ReadAt(p []byte, offset int64) (int, error) {
	if index := offset - c.start; index >= 0 && index+int64(len(p)) <= int64(len(c.data)) {
		return copy(p, c.data[index:]), nil
	}
	if offset < 0 {
		return 0, errors.New("negative offset")
	}
	return c.readUncached(p, offset)
}

func (c *rangeCache) readUncached(p []byte, offset int64) (int, error) {
	n, err := c.file.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		c.ioErr = err
	}
	return n, err
}

// openWithSize opens a file for random access, and returns its size.
func openWithSize(ctx context.Context, name string) (storage.File, int64, error) {
	info, err := storage.Stat(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	file, err := storage.OpenAt(ctx, name)
	return file, info.Size, err
}
