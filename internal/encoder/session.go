package encoder

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/rolecast/rolecast/internal/encoder/bert"
	"github.com/rolecast/rolecast/internal/encoder/devices"
	"github.com/rolecast/rolecast/internal/encoder/onnxgraph"
	"github.com/rolecast/rolecast/internal/encoder/onnxruntime"
	"github.com/rolecast/rolecast/internal/encoder/quantize"
	"github.com/rolecast/rolecast/internal/storage"
)

// ExportVersion is part of cache keys. Increment it when a change to the ONNX graph or its
// quantization changes the vectors.
const ExportVersion = 1

// dataSuffix ends the name of an exported model's weights file.
const dataSuffix = ".data"

// openSession loads the ONNX model from the cache, exporting it first if necessary.
func (e *Encoder) openSession(ctx context.Context, s source, precision Precision, device devices.Device) error {
	variant := precision.String()
	if precision == Int8 && quantize.NeedsUnsignedWeights() {
		variant = "uint8"
	}
	layers := strings.ReplaceAll(strings.Trim(fmt.Sprint(e.layers), "[]"), " ", "_")
	path, err := s.getCachePath(fmt.Sprintf("graph-v%d-%s-%s-layers%s.onnx", ExportVersion, device, variant, layers))
	if err != nil {
		return err
	}
	provider := onnxruntime.CUDAProvider
	if device == devices.CPU {
		// The subword table is passed from the mapped file, so only the rows in use are read.
		table := e.model.Weight(bert.SubwordTable)
		provider, e.weightInputs = onnxruntime.CPUProvider, onnxruntime.Tensors{bert.SubwordTable: onnxgraph.NewTensor(table.Data, table.Dims...)}
	}
	if !fileExists(path) || !fileExists(path+dataSuffix) {
		slog.InfoContext(ctx, fmt.Sprintf("encoder: preparing %s for %s in %s, once", s.name, device, precision))
		if err := e.exportModel(ctx, s, path, precision); err != nil {
			return fmt.Errorf("export encoder %s: %w", s.name, err)
		}
		debug.FreeOSMemory() // the converted weights
	}
	if e.session, err = onnxruntime.OpenSession(path, provider); err != nil && !devices.IsOutOfMemory(err) {
		return fmt.Errorf("%w: delete %s to export it again", err, filepath.Dir(path))
	}
	return err
}

func (e *Encoder) exportModel(ctx context.Context, s source, path string, precision Precision) error {
	if err := e.loadTunedLayers(ctx, s.tuned); err != nil {
		return err
	}
	b := &bert.Builder{Model: e.model, Layers: e.layers, Packed: e.packed, Float16: precision == FP16}
	b.IsInput = func(name string) bool { return e.weightInputs[name].Data != nil }
	if precision == Int8 {
		if err := quantize.Configure(b, e.buildCalibrationBatch()); err != nil {
			return err
		}
	}
	b.Build()
	data, err := storage.Create(ctx, path+dataSuffix)
	if err != nil {
		return err
	}
	defer data.Abort()
	model, err := b.MarshalExternal(data, filepath.Base(path)+dataSuffix)
	if err != nil {
		return err
	}
	if err := data.Commit(); err != nil {
		return err
	}
	return s.writeCacheFile(ctx, path, model)
}

// buildCalibrationBatch returns seeded random subwords. The outlier channels that calibration
// looks for are the same for any text, and random subwords favour no language.
func (e *Encoder) buildCalibrationBatch() []bert.Sequence {
	// Vocabularies list their frequent subwords first.
	const rows, length, frequentCount = 8, 30, 30000
	random := rand.New(rand.NewPCG(1, 1))
	var windows []*window
	for range rows {
		w := &window{wordIDs: []int32{0}}
		for range min(length, e.model.MaxLength()-specialTokenCount) {
			w.subwords = append(w.subwords, random.Int32N(int32(min(frequentCount, e.tokenizer.Size()))))
		}
		windows = append(windows, w)
	}
	return e.buildSequences(windows, false)
}
