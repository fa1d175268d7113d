package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rolecast/rolecast/schemas"

	"golang.org/x/sync/errgroup"

	"github.com/rolecast/rolecast/internal/storage"
)

// A Dataset reads the rows of one version. It is safe for concurrent use, and holds
// no file open.
type Dataset struct {
	Dir      string
	Manifest *Manifest

	// sentences is the dataset that a frame dataset pins.
	sentences *Dataset
	// validated marks the shards that have been checked against the manifest.
	validated []atomic.Bool
}

// A notFoundError is an [fs.ErrNotExist] with its own message.
type notFoundError string

func (e notFoundError) Error() string { return string(e) }
func (notFoundError) Unwrap() error   { return fs.ErrNotExist }

// ReadManifest returns the current version's manifest. If there is none, the error is [fs.ErrNotExist].
func ReadManifest(ctx context.Context, dir string) (*Manifest, error) {
	if info, err := storage.Stat(ctx, dir); err == nil && !info.IsDir {
		return nil, fmt.Errorf("%s is a file, expected a dataset directory", dir)
	}
	current, err := newStore(dir).ReadCurrent(ctx)
	if !errors.Is(err, fs.ErrNotExist) {
		return current.Manifest, err
	}
	if subsets, _ := ListChildDatasets(ctx, dir); len(subsets) > 0 {
		return nil, notFoundError(fmt.Sprintf("%s is not a dataset: pass one of %s", dir, strings.Join(subsets, ", ")))
	}
	return nil, notFoundError(dir + " holds no dataset: make one with `rolecast embed`")
}

// Open opens the current version of a dataset.
func Open(ctx context.Context, dir string) (*Dataset, error) {
	m, err := ReadManifest(ctx, dir)
	if err != nil {
		return nil, err
	}
	return newDataset(ctx, dir, m)
}

// OpenVersion opens the version with this digest, whether current or not.
// If it has been pruned, the error is [fs.ErrNotExist].
func OpenVersion(ctx context.Context, dir, digest string) (*Dataset, error) {
	version, err := newStore(dir).ReadVersion(ctx, digest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFoundError(fmt.Sprintf("%s has no version %s", dir, digest))
	} else if err != nil {
		return nil, err
	}
	return newDataset(ctx, dir, version.Manifest)
}

func newDataset(ctx context.Context, dir string, m *Manifest) (*Dataset, error) {
	d := &Dataset{Dir: dir, Manifest: m, validated: make([]atomic.Bool, len(m.Shards))}
	if m.Sentences == nil {
		return d, nil
	}
	var err error
	if d.sentences, err = d.openPinned(ctx, m.Sentences); err != nil {
		return nil, fmt.Errorf("opening the sentences of %s: %w: move the two datasets together, or score again", dir, err)
	}
	return d, nil
}

func (d *Dataset) openPinned(ctx context.Context, pin *Pin) (*Dataset, error) {
	dir, err := storage.Resolve(d.Dir, pin.Dir)
	if err != nil {
		return nil, err
	}
	return OpenVersion(ctx, dir, pin.Digest)
}

// OpenTranslation opens the other side of a parallel corpus, in the version that has
// the same row groups and rows as d.
func (d *Dataset) OpenTranslation(ctx context.Context) (*Dataset, error) {
	if d.sentences != nil {
		return d.sentences.OpenTranslation(ctx)
	}
	if d.Manifest.Translation == nil {
		return nil, fmt.Errorf("%s is not a side of a parallel corpus", d.Dir)
	}
	return d.openPinned(ctx, d.Manifest.Translation)
}

// A RowGroup identifies a Parquet row group, the unit of reading and of shuffling.
type RowGroup struct {
	// ShardIndex is an index into the manifest's shards, and Index into that shard's row groups.
	ShardIndex, Index int
	RowCount          int
}

// ListRowGroups lists all row groups in order. A frame dataset has those of its sentences.
func (d *Dataset) ListRowGroups() []RowGroup {
	var groups []RowGroup
	for i := range d.Manifest.Shards {
		groups = append(groups, d.ListShardRowGroups(i)...)
	}
	return groups
}

// ListShardRowGroups lists the row groups of one shard.
func (d *Dataset) ListShardRowGroups(shardIndex int) []RowGroup {
	rowCount, groupSize := d.Manifest.Kind.countRows(d.Manifest.Shards[shardIndex].Counts), RowGroupSize
	if d.Manifest.Kind == Arguments {
		groupSize = rowCount
	}
	var groups []RowGroup
	for ; rowCount > 0; rowCount -= groupSize {
		groups = append(groups, RowGroup{ShardIndex: shardIndex, Index: len(groups), RowCount: min(rowCount, groupSize)})
	}
	return groups
}

// ReadSentences reads a row group of a sentence dataset, or of the one that a frame dataset
// pins. Without vectors it reads only a small fraction of the bytes.
func (d *Dataset) ReadSentences(ctx context.Context, group RowGroup, withVectors bool) ([]schemas.SentenceRow, error) {
	if d.sentences != nil {
		return d.sentences.ReadSentences(ctx, group, withVectors)
	}
	if withVectors {
		return readRowGroups[schemas.SentenceRow](ctx, d, Sentences, group)
	}
	records, err := readRowGroups[schemas.Record](ctx, d, Sentences, group)
	rows := make([]schemas.SentenceRow, len(records))
	for i, record := range records {
		rows[i].Record = record
	}
	return rows, err
}

// ReadShardSentences reads a whole shard, with its vectors. Reading one row group at a time
// would parse the footer for each, and parquet-go's finalizers keep every copy alive for one
// more garbage collection, so the heap would grow with the dataset.
func (d *Dataset) ReadShardSentences(ctx context.Context, shardIndex int) ([]schemas.SentenceRow, error) {
	return readRowGroups[schemas.SentenceRow](ctx, d, Sentences, d.ListShardRowGroups(shardIndex)...)
}

// ReadFrames reads a row group of a frame dataset: one row for each of its sentences.
func (d *Dataset) ReadFrames(ctx context.Context, group RowGroup) ([]schemas.FrameRow, error) {
	return readRowGroups[schemas.FrameRow](ctx, d, Frames, group)
}

// ReadArguments reads a row group of an argument dataset.
func (d *Dataset) ReadArguments(ctx context.Context, group RowGroup) ([]schemas.ArgumentRow, error) {
	return readRowGroups[schemas.ArgumentRow](ctx, d, Arguments, group)
}

// checkShard validates a shard against the manifest, unless it has already passed.
func (d *Dataset) checkShard(ctx context.Context, index int) error {
	if d.validated[index].Load() {
		return nil
	}
	shard := d.Manifest.Shards[index]
	metadata, err := readShardMetadata(ctx, d.Dir, shard.Key)
	if err != nil || metadata.Shard != shard {
		metadata.Modified = time.Time{} // forces the checksum
	}
	_, err = validateShard(ctx, d.Dir, shard, metadata.Modified)
	d.validated[index].Store(err == nil)
	return err
}

// ValidateShards validates every shard against the manifest. It skips the checksum of a file whose
// size and modification time are unchanged.
func (d *Dataset) ValidateShards(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(storage.MaxConcurrentRequests)
	for i := range d.Manifest.Shards {
		group.Go(func() error { return d.checkShard(ctx, i) })
	}
	return group.Wait()
}

// VerifyChecksums checksums every shard, those of pinned sentences included, and the top-level Parquet
// file of a current version. It returns the corrupt files, and marks them for the next run to
// rebuild.
func (d *Dataset) VerifyChecksums(ctx context.Context) ([]*CorruptionError, error) {
	var corrupt []*CorruptionError
	for _, shard := range d.Manifest.Shards {
		_, err := validateShard(ctx, d.Dir, shard, time.Time{})
		if corruption, ok := errors.AsType[*CorruptionError](err); ok {
			invalidateShard(ctx, d.Dir, shard)
			corrupt = append(corrupt, corruption)
		} else if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	if current, err := ReadManifest(ctx, d.Dir); err == nil && current.Digest == d.Manifest.Digest && corrupt == nil {
		err := verifyTable(ctx, d.Dir, d.Manifest)
		if corruption, ok := errors.AsType[*CorruptionError](err); ok {
			_ = storage.Remove(ctx, storage.Join(d.Dir, fingerprintFile)) // fails for a read-only reader
			corrupt = append(corrupt, corruption)
		} else if err != nil {
			return nil, err
		}
	}
	if d.sentences == nil {
		return corrupt, nil
	}
	corruptSentences, err := d.sentences.VerifyChecksums(ctx)
	return append(corrupt, corruptSentences...), err
}
