package dataset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/parquet-go/parquet-go"

	"github.com/rolecast/rolecast/internal/artifact"
	"github.com/rolecast/rolecast/internal/storage"
)

// An Origin is a sentence's location in its input file. It is stored outside the shards,
// because inserting one line changes the location of every later sentence.
type Origin struct {
	ID   string `parquet:"id" json:"id"`
	File string `parquet:"file,dict" json:"file"`
	Line int    `parquet:"line" json:"line"`
	// Start is the sentence's offset in the file, in code points, for raw text.
	Start *int `parquet:"start,optional" json:"start,omitempty"`
}

func (o Origin) String() string { return fmt.Sprintf("%s:%d", o.File, o.Line) }

// A Reject is a record that could not be read.
type Reject struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	Cause string `json:"cause"`
}

// A SourceWriter buffers origins and rejects in local temporary files, since their names in
// the dataset are digests of their final contents.
type SourceWriter struct {
	originsFile, rejectsFile *os.File
	origins                  *parquet.GenericWriter[Origin]
	rejectCount              int
}

const originRowGroupSize = 1 << 15

// NewSourceWriter returns a writer, which must be closed.
func NewSourceWriter() (*SourceWriter, error) {
	originsFile, err := createUnlinkedFile()
	if err != nil {
		return nil, err
	}
	rejectsFile, err := createUnlinkedFile()
	if err != nil {
		return nil, errors.Join(err, originsFile.Close())
	}
	options := append([]parquet.WriterOption{parquet.MaxRowsPerRowGroup(originRowGroupSize)}, parquetOptions...)
	return &SourceWriter{originsFile: originsFile, rejectsFile: rejectsFile, origins: parquet.NewGenericWriter[Origin](originsFile, options...)}, nil
}

// createUnlinkedFile returns a temporary file that does not outlive even a killed process.
func createUnlinkedFile() (*os.File, error) {
	file, err := os.CreateTemp("", "rolecast-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// WriteOrigins appends the origins of the next sentences.
func (w *SourceWriter) WriteOrigins(origins []Origin) error {
	_, err := w.origins.Write(origins)
	return err
}

// WriteReject appends a rejected record.
func (w *SourceWriter) WriteReject(reject Reject) error {
	w.rejectCount++
	return json.NewEncoder(w.rejectsFile).Encode(reject)
}

// StoreFiles copies the files into the dataset directory dir, and sets their names in source.
func (w *SourceWriter) StoreFiles(ctx context.Context, dir string, source *Source) error {
	err := w.origins.Close()
	if err == nil {
		source.Origins, err = artifact.WriteBlob(ctx, dir, sourcesDir+"/origins-%s.parquet", w.originsFile)
	}
	if err == nil && w.rejectCount > 0 {
		source.Rejects, err = artifact.WriteBlob(ctx, dir, sourcesDir+"/rejects-%s.jsonl", w.rejectsFile)
	}
	return err
}

// Close releases the temporary files.
func (w *SourceWriter) Close() error {
	return errors.Join(w.originsFile.Close(), w.rejectsFile.Close())
}

// VerifyChecksums verifies the checksums of the origins and rejects files in the dataset directory dir.
func (s *Source) VerifyChecksums(ctx context.Context, dir string) error {
	err := artifact.CopyBlob(ctx, io.Discard, storage.Join(dir, s.Origins))
	if err == nil && s.Rejects != "" {
		err = artifact.CopyBlob(ctx, io.Discard, storage.Join(dir, s.Rejects))
	}
	if errors.Is(err, artifact.ErrCorrupt) {
		return fmt.Errorf("%w: %s", err, rebuildHint)
	}
	return err
}

// ReadOrigins yields the origin of each sentence, in row order.
func (d *Dataset) ReadOrigins(ctx context.Context) iter.Seq2[Origin, error] {
	if d.sentences != nil {
		return d.sentences.ReadOrigins(ctx)
	}
	return func(yield func(Origin, error) bool) {
		if err := d.scanOrigins(ctx, func(o Origin) bool { return yield(o, nil) }); err != nil {
			yield(Origin{}, err)
		}
	}
}

// FindOrigin returns the origin of the sentence with this id.
func (d *Dataset) FindOrigin(ctx context.Context, id string) (Origin, error) {
	for origin, err := range d.ReadOrigins(ctx) {
		if err != nil || origin.ID == id {
			return origin, err
		}
	}
	return Origin{}, fmt.Errorf("%s has no sentence with the id %s", d.Dir, id)
}

func (d *Dataset) scanOrigins(ctx context.Context, yield func(Origin) bool) error {
	source := d.Manifest.Source
	if source == nil {
		return fmt.Errorf("%s does not record the origins of its sentences", d.Dir)
	}
	if err := source.VerifyChecksums(ctx, d.Dir); err != nil {
		return err
	}
	file, size, err := openWithSize(ctx, storage.Join(d.Dir, source.Origins))
	if err != nil {
		return err
	}
	defer file.Close()
	table, err := parquet.OpenFile(file, size, parquet.ReadBufferSize(1<<20))
	if err != nil {
		return err
	}
	r := parquet.NewGenericReader[Origin](table)
	defer r.Close()
	for {
		batch := make([]Origin, 1024)
		n, err := r.Read(batch)
		for _, origin := range batch[:n] {
			if !yield(origin) {
				return nil
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
