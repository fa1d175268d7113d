// Package safetensors reads and writes float32 tensors in the safetensors format.
package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/tensors"
)

// A File is a set of named tensors, with a free-form note as metadata.
type File struct {
	Tensors map[string]*tensors.Tensor
	Note    string
}

// Float32 is the dtype of all tensors that this package writes.
const Float32 = "F32"

// An Entry is one tensor of a file's header.
type Entry struct {
	DType   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
	// Data is the range of the file's data section that Offsets selects.
	Data []byte `json:"-"`
}

const metadataKey = "__metadata__"

type metadata struct {
	Note string `json:"note"`
	// CRC covers the note and the data, since the format has no checksum of its own.
	CRC uint32 `json:"crc32,string"`
}

func computeChecksum(note string, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(note)), crc32.IEEETable, data)
}

// Marshal encodes the file. The same tensors always give the same bytes.
func (f File) Marshal() ([]byte, error) {
	size := 0
	for _, t := range f.Tensors {
		size += int(t.ByteSize())
	}
	header, data := map[string]any{}, make([]byte, 0, size)
	for _, name := range slices.Sorted(maps.Keys(f.Tensors)) {
		t, start := f.Tensors[name], len(data)
		if err := t.ConstBytes(func(b []byte) { data = append(data, b...) }); err != nil {
			return nil, fmt.Errorf("tensor %s: %w", name, err)
		}
		header[name] = Entry{DType: Float32, Shape: t.Shape().Dimensions, Offsets: [2]int{start, len(data)}}
	}
	header[metadataKey] = metadata{f.Note, computeChecksum(f.Note, data)}
	text, err := json.Marshal(header)
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text, data), err
}

// ErrCorrupt means that a file's header or checksum is inconsistent with its data.
var ErrCorrupt = errors.New("the file is cut short or altered")

// splitFile separates the JSON header, whose length is the first eight bytes, from the data.
func splitFile(file []byte) (header, data []byte, err error) {
	if len(file) < 8 || binary.LittleEndian.Uint64(file) > uint64(len(file)-8) {
		return nil, nil, ErrCorrupt
	}
	headerEnd := 8 + binary.LittleEndian.Uint64(file)
	return file[8:headerEnd], file[headerEnd:], nil
}

// ParseEntries returns the tensors of any safetensors file by name, without copying their data.
func ParseEntries(file []byte) (entries map[string]Entry, err error) {
	header, data, err := splitFile(file)
	if err != nil || json.Unmarshal(header, &entries) != nil {
		return nil, ErrCorrupt
	}
	delete(entries, metadataKey)
	for name, entry := range entries {
		size := dtypes.Float32.Size()
		for _, dim := range entry.Shape {
			size *= max(dim, 0)
		}
		start, end := entry.Offsets[0], entry.Offsets[1]
		if start < 0 || end < start || end > len(data) || entry.DType == Float32 && end-start != size {
			return nil, ErrCorrupt
		}
		entry.Data = data[start:end]
		entries[name] = entry
	}
	return entries, nil
}

// Unmarshal decodes the output of Marshal, and verifies its checksum.
func Unmarshal(file []byte) (File, error) {
	entries, err := ParseEntries(file)
	if err != nil {
		return File{}, err
	}
	headerJSON, data, _ := splitFile(file) // ParseEntries has validated it
	var header struct {
		Metadata metadata `json:"__metadata__"`
	}
	if json.Unmarshal(headerJSON, &header) != nil || computeChecksum(header.Metadata.Note, data) != header.Metadata.CRC {
		return File{}, ErrCorrupt
	}
	f := File{Tensors: map[string]*tensors.Tensor{}, Note: header.Metadata.Note}
	for name, entry := range entries {
		if entry.DType != Float32 || len(entry.Data) == 0 {
			return File{}, ErrCorrupt
		}
		f.Tensors[name] = tensors.FromShape(shapes.Make(dtypes.Float32, entry.Shape...))
		if err := f.Tensors[name].MutableBytes(func(b []byte) { copy(b, entry.Data) }); err != nil {
			return File{}, err
		}
	}
	return f, nil
}
