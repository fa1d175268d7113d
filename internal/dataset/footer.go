package dataset

import (
	"bytes"
	"context"
	"errors"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/rolecast/rolecast/internal/storage"
)

// footerHead is the fields of Parquet's FileMetaData that precede the row groups.
type footerHead struct {
	Version  int32                  `thrift:"1,required"`
	Schema   []format.SchemaElement `thrift:"2,required"`
	RowCount int64                  `thrift:"3,required"`
}

// footerRowGroup is the required fields of Parquet's RowGroup. It omits the 16-bit ordinal,
// which a large table would overflow.
type footerRowGroup struct {
	Columns       []footerColumn `thrift:"1,required"`
	TotalByteSize int64          `thrift:"2,required"`
	RowCount      int64          `thrift:"3,required"`
}

// footerColumn is the required fields of Parquet's ColumnChunk and ColumnMetaData. Statistics
// would be most of a large table's footer. parquet-go's struct cannot omit them: it encodes
// empty ones as a null count of 0, which makes DuckDB skip rows for IS NULL.
type footerColumn struct {
	FileOffset int64                `thrift:"2,required"` // deprecated, and always 0
	Metadata   footerColumnMetadata `thrift:"3,required"`
}

type footerColumnMetadata struct {
	Type             format.Type                   `thrift:"1,required"`
	Encodings        thrift.Slice[format.Encoding] `thrift:"2,required"`
	Path             []string                      `thrift:"3,required"`
	Codec            format.CompressionCodec       `thrift:"4,required"`
	ValueCount       int64                         `thrift:"5,required"`
	UncompressedSize int64                         `thrift:"6,required"`
	CompressedSize   int64                         `thrift:"7,required"`
	DataPageOffset   int64                         `thrift:"9,required"`
}

// mergeFooters returns the Thrift-encoded FileMetaData of a Parquet file that contains each
// shard file of m at the offset that offsets has for its SHA-256. The row groups are encoded
// shard by shard, because they take ten times the memory when decoded.
func mergeFooters(ctx context.Context, dir string, m *Manifest, offsets map[string]int64) ([]byte, error) {
	rowGroups, rowGroupCounts := make([][]byte, len(m.Shards)), make([]int, len(m.Shards))
	var group errgroup.Group
	group.SetLimit(storage.MaxConcurrentRequests)
	for i, shard := range m.Shards {
		group.Go(func() error {
			return withShardFile(ctx, dir, shard, func(_ *rangeCache, file *parquet.File) (err error) {
				rowGroupCounts[i] = len(file.Metadata().RowGroups)
				rowGroups[i], err = encodeRowGroups(file.Metadata().RowGroups, offsets[shard.SHA256])
				return err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	empty, err := buildEmptyMetadata(m.Kind)
	if err != nil {
		return nil, err
	}
	protocol := new(thrift.CompactProtocol)
	head, err := thrift.Marshal(protocol, &footerHead{empty.Version, empty.Schema, int64(m.CountRows())})
	if err != nil {
		return nil, err
	}
	list := thrift.List{Type: thrift.STRUCT}
	for _, count := range rowGroupCounts {
		list.Size += int32(count)
	}
	const rowGroupsField, createdByField = 4, 6
	footer := bytes.NewBuffer(head[:len(head)-1]) // without the STOP that ends the struct
	w := protocol.NewWriter(footer)
	err = errors.Join(w.WriteField(thrift.Field{ID: rowGroupsField, Type: thrift.LIST}), w.WriteList(list))
	for _, encoded := range rowGroups {
		footer.Write(encoded)
	}
	err = errors.Join(err, w.WriteField(thrift.Field{ID: createdByField, Type: thrift.BINARY}), w.WriteString(empty.CreatedBy))
	err = errors.Join(err, w.WriteField(thrift.Field{Type: thrift.STOP}))
	return footer.Bytes(), err
}

// encodeRowGroups encodes the row groups of a shard file that starts at offset. Shards have no
// dictionary pages, so each column has only one offset to shift.
func encodeRowGroups(rowGroups []format.RowGroup, offset int64) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&encoded))
	for _, rowGroup := range rowGroups {
		moved := footerRowGroup{TotalByteSize: rowGroup.TotalByteSize, RowCount: rowGroup.NumRows}
		for _, column := range rowGroup.Columns {
			m := column.MetaData
			moved.Columns = append(moved.Columns, footerColumn{Metadata: footerColumnMetadata{
				m.Type, m.Encoding, m.PathInSchema, m.Codec, m.NumValues, m.TotalUncompressedSize, m.TotalCompressedSize, m.DataPageOffset + offset,
			}})
		}
		if err := encoder.Encode(&moved); err != nil {
			return nil, err
		}
	}
	return encoded.Bytes(), nil
}

// buildEmptyMetadata returns the footer of a shard of this kind without rows.
func buildEmptyMetadata(kind Kind) (*format.FileMetaData, error) {
	var data bytes.Buffer
	if err := parquet.NewWriter(&data, parquet.SchemaOf(rowTypes[kind])).Close(); err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(bytes.NewReader(data.Bytes()), int64(data.Len()))
	if err != nil {
		return nil, err
	}
	return file.Metadata(), nil
}
