package bert

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/rolecast/rolecast/internal/safetensors"
)

// A Model is an encoder's weights, memory-mapped so that only the pages in use are read.
type Model struct {
	Config
	file    mmap.MMap
	weights map[string]Weight
	// tuned holds fine-tuned weights, in the layout that Weight returns.
	tuned map[string]Weight
}

// A Weight is a tensor in row-major order. Data is read-only and is valid until Close.
type Weight struct {
	Data []float32
	Dims []int
}

// Open maps the weights in dir, and fails unless they match config.
func Open(dir string, config Config) (*Model, error) {
	f, err := os.Open(filepath.Join(dir, WeightsFile))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	m := &Model{Config: config, weights: map[string]Weight{}}
	if m.file, err = mmap.Map(f, mmap.RDONLY, 0); err != nil {
		return nil, fmt.Errorf("read %s: %w", f.Name(), err)
	}
	if err := m.indexWeights(); err != nil {
		_ = m.Close()
		return nil, fmt.Errorf("%s: %w", f.Name(), err)
	}
	return m, nil
}

// Close unmaps the weights.
func (m *Model) Close() error { return m.file.Unmap() }

// nameNormalizer removes the differences between checkpoints: the base model's prefix inside
// a task head, and TensorFlow's names for LayerNorm's weights.
var nameNormalizer = strings.NewReplacer("roberta.", "", "bert.", "", ".gamma", ".weight", ".beta", ".bias")

func (m *Model) indexWeights() error {
	stored, err := safetensors.ParseEntries(m.file)
	if err != nil {
		return fmt.Errorf("%w: download or copy it again", err)
	}
	entries := map[string]safetensors.Entry{}
	for name, entry := range stored {
		entries[nameNormalizer.Replace(name)] = entry
	}
	shapes := m.WeightShapes(m.Layers)
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		switch entry, ok := entries[name]; {
		case !ok:
			return fmt.Errorf("no weight %s, which %s requires", name, ConfigFile)
		case !slices.Equal(entry.Shape, shapes[name]):
			return fmt.Errorf("%s has shape %v, and %s requires %v", name, entry.Shape, ConfigFile, shapes[name])
		case entry.DType != safetensors.Float32:
			return fmt.Errorf("%s is %s: save the encoder in float32", name, entry.DType)
		default:
			m.weights[name] = Weight{unsafe.Slice((*float32)(unsafe.Pointer(&entry.Data[0])), len(entry.Data)/4), entry.Shape}
		}
	}
	return nil
}

// Weight returns one of the weights that WeightShapes names, in the graph's layout: a dense
// layer's matrix is [inputs, outputs], the transpose of what is stored.
func (m *Model) Weight(name string) Weight {
	if w, ok := m.tuned[name]; ok {
		return w
	}
	w := m.weights[name]
	if len(w.Dims) != 2 || !strings.HasPrefix(name, "encoder.") {
		return w
	}
	rows, columns := w.Dims[0], w.Dims[1]
	transposed := make([]float32, len(w.Data))
	const blockRows = 16 // rows at a time, so that each write fills a cache line
	for firstRow := 0; firstRow < rows; firstRow += blockRows {
		for j := range columns {
			for i := firstRow; i < min(firstRow+blockRows, rows); i++ {
				transposed[j*rows+i] = w.Data[i*columns+j]
			}
		}
	}
	return Weight{transposed, []int{columns, rows}}
}

// Row returns one row of a matrix.
func (w Weight) Row(index int) []float32 { return w.Data[index*w.Dims[1]:][:w.Dims[1]] }
