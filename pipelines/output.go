package pipelines

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/rolecast/rolecast/internal/dataset"
)

// ErrDataLoss is returned instead of replacing a dataset with one that has less than half of
// its sentences or words, which usually means that the input is truncated.
var ErrDataLoss = errors.New("the input has shrunk")

// An output is the state of a dataset that a pipeline is updating.
type output struct {
	dir string
	// previous is nil if the stored manifest is missing or corrupt. lastPublished is then from
	// the history, and is nil only for a new dataset.
	previous, lastPublished, manifest *dataset.Manifest

	shards []*plannedShard
	// source is nil unless the corpus was parsed.
	source *dataset.SourceWriter
	// shrinkRequested is true if the caller's options, and not the input, determine the size.
	shrinkRequested bool

	// previousIDs has the previous version's sentence IDs; retainedCount of them are in this one.
	previousIDs   *bloomFilter
	retainedCount int
}

// A plannedShard has only a key and its input's counts until it is reused or computed.
type plannedShard struct {
	dataset.Shard
	reused     bool
	corruption *dataset.CorruptionError
}

// findExisting marks the shard as reused if any earlier run, even a failed one, left a valid copy.
func (p *plannedShard) findExisting(ctx context.Context, dir string) error {
	shard, err := dataset.FindShard(ctx, dir, p.Key)
	if err == nil {
		p.Shard, p.reused = shard, true
	} else if errors.Is(err, fs.ErrNotExist) || errors.As(err, &p.corruption) {
		return nil
	}
	return err
}

func (p *plannedShard) describeCorruption() string {
	return fmt.Sprintf("%s is damaged (%s)", p.corruption.File, p.corruption.Cause)
}

// readPrevious checks that the dataset may be replaced, and sets previous and lastPublished.
func (o *output) readPrevious(ctx context.Context) (err error) {
	o.previous, err = dataset.CheckOutputDir(ctx, o.dir, o.manifest.Kind)
	if o.lastPublished = o.previous; o.previous == nil && err == nil {
		o.lastPublished, err = dataset.FindLastPublished(ctx, o.dir)
	}
	return err
}

// setShards plans shards whose keys are known without parsing a corpus.
func (o *output) setShards(ctx context.Context, shards []dataset.Shard) error {
	o.shards = make([]*plannedShard, len(shards))
	for i, shard := range shards {
		o.shards[i] = &plannedShard{Shard: shard}
	}
	return o.forEachMissingShard(func(p *plannedShard) error { return p.findExisting(ctx, o.dir) })
}

// readComputedShards reads the metadata of the shards that the workers wrote.
func (o *output) readComputedShards(ctx context.Context) error {
	return o.forEachMissingShard(func(p *plannedShard) (err error) {
		p.Shard, err = dataset.FindShard(ctx, o.dir, p.Key)
		return err
	})
}

// forEachMissingShard calls visit concurrently for the shards that are not reused.
func (o *output) forEachMissingShard(visit func(*plannedShard) error) error {
	var group errgroup.Group
	group.SetLimit(dataset.MaxConcurrentShards)
	for _, shard := range o.shards {
		if !shard.reused {
			group.Go(func() error { return visit(shard) })
		}
	}
	return group.Wait()
}

// sealManifest copies the shards into the manifest, and computes its totals and digest.
func (o *output) sealManifest() {
	o.manifest.Shards = make([]dataset.Shard, len(o.shards))
	for i, shard := range o.shards {
		o.manifest.Shards[i] = shard.Shard
	}
	o.manifest.Finalize()
	if o.previous != nil && o.previous.Digest == o.manifest.Digest {
		o.manifest.Software = o.previous.Software // the versions that computed the shards
	}
}

// checkDataLoss compares the sealed manifest with the last published one: see [ErrDataLoss].
func (o *output) checkDataLoss() error {
	if o.lastPublished == nil || o.shrinkRequested {
		return nil
	}
	before, after := o.lastPublished.Counts, o.manifest.Counts
	if 2*after.Sentences >= before.Sentences && 2*after.Words >= before.Words {
		return nil
	}
	effect := "empty"
	if after.Sentences > 0 {
		effect = "remove more than half of"
	}
	return fmt.Errorf("%w from %d sentences (%d words) to %d (%d words), which would %s %s: check the input, or pass --accept",
		ErrDataLoss, before.Sentences, before.Words, after.Sentences, after.Words, effect, o.dir)
}

func (o *output) countRejects() int {
	if o.manifest.Source == nil {
		return 0
	}
	return o.manifest.Source.Rejected
}

// loadPreviousIDs prepares for [output.recordSentence]. Only the summary uses the IDs, so an
// unreadable previous version is not an error: its sentences count as removed.
func (o *output) loadPreviousIDs(ctx context.Context) {
	if previous, err := dataset.Open(ctx, o.dir); err == nil {
		o.previousIDs = new(bloomFilter)
		forEachID(ctx, previous, o.previousIDs.add)
	}
}

func forEachID(ctx context.Context, d *dataset.Dataset, visit func(id uint64)) {
	for origin, err := range d.ReadOrigins(ctx) {
		if err == nil {
			visit(parseID(origin.ID))
		}
	}
}

// recordSentence counts a sentence of the new version if the previous version has it too.
func (o *output) recordSentence(id uint64) {
	if o.previousIDs != nil && o.previousIDs.contains(id) {
		o.retainedCount++
	}
}

func (o *output) closeSource() {
	if o.source != nil {
		_ = o.source.Close() // its temporary files are no longer read
	}
}
