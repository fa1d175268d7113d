package pipelines

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rolecast/rolecast/internal/corpus"
	"github.com/rolecast/rolecast/internal/dataset"
	"github.com/rolecast/rolecast/internal/progress"
	"github.com/rolecast/rolecast/internal/storage"
	"github.com/rolecast/rolecast/schemas"
	"github.com/rolecast/rolecast/srl"
	"github.com/rolecast/rolecast/transforms"
)

// Chunking is content-defined, so that an insertion moves only nearby boundaries. Sizes are in
// words, which time and memory are proportional to: the mean of about 10,000 gives a 15 MB shard
// with mBERT. Changing these constants recomputes every dataset.
const (
	minChunkWords       = 4096
	meanExtraChunkWords = 6144 // beyond the minimum
	maxChunkWords       = 32768

	// A file's end is a chunk boundary, so that adding or removing the file leaves its neighbours'
	// shards valid. But each shard has a fixed cost, so after the first unmergedFileCount files,
	// consecutive files of fewer than minChunkWords words are merged.
	unmergedFileCount = 16
)

// isChunkBoundary reports whether a chunk of chunkWords words ends after its last unit: a
// sentence or small file of unitWords words, whose last sentence has this ID.
func isChunkBoundary(chunkWords, unitWords int, id uint64) bool {
	return chunkWords >= maxChunkWords || chunkWords >= minChunkWords && id%meanExtraChunkWords < uint64(unitWords)
}

// planCorpus plans the shards of a corpus, with one output for each side, and stages the chunks
// of the missing shards. settings is part of their keys.
func (j Job) planCorpus(ctx context.Context, c Corpus, settings any, outputs []*output, onStaged func(transforms.Task)) (err error) {
	ch := &chunker{Corpus: c, paths: c.listPaths(), settings: settings, outputs: outputs, planOnly: j.PlanOnly, onStaged: onStaged}
	ch.inputs = make([]dataset.Input, len(ch.paths))
	for i, path := range ch.paths {
		if ch.inputs[i].Path, err = storage.Abs(path); err != nil {
			return err
		}
	}
	readingDigest := c.computeReadingDigest(settings, currentVersions.listReadingVersions())
	if reused, err := reusePreviousPlan(ctx, outputs, ch.inputs, readingDigest); reused || err != nil {
		return err
	}
	for _, o := range outputs {
		if o.source, err = dataset.NewSourceWriter(); err != nil {
			return err
		}
		o.shards = nil
		o.loadPreviousIDs(ctx)
	}
	if err := ch.readCorpus(ctx); err != nil {
		return err
	}
	for _, o := range outputs {
		o.manifest.Source = &dataset.Source{Inputs: ch.inputs, SettingsDigest: readingDigest, Rejected: ch.counter.Rejected}
		o.shrinkRequested = ch.hasReachedLimit()
	}
	return nil
}

// reusePreviousPlan skips parsing if every output's shards are valid and were computed from the
// same files with the same readingDigest. It reads only the paths of inputs.
func reusePreviousPlan(ctx context.Context, outputs []*output, inputs []dataset.Input, readingDigest string) (bool, error) {
	var previousInputs []dataset.Input
	for i, o := range outputs {
		if o.previous == nil || o.previous.Source == nil {
			return false, nil
		}
		source := o.previous.Source
		if source.SettingsDigest != readingDigest || i > 0 && !slices.Equal(source.Inputs, previousInputs) || source.VerifyChecksums(ctx, o.dir) != nil {
			return false, nil //nolint:nilerr // parsing rewrites a corrupt origins or rejects file
		}
		previousInputs = source.Inputs
	}
	if !slices.EqualFunc(inputs, previousInputs, func(a, b dataset.Input) bool { return a.Path == b.Path && b.SHA256 != "" }) {
		return false, nil
	}
	// Hashing is much faster than parsing and, unlike a modification time, detects every change.
	for _, input := range previousInputs {
		if checksum, err := hashInput(ctx, input.Path, nil); err != nil || checksum != input.SHA256 {
			return false, err
		}
	}
	for _, o := range outputs {
		if err := o.setShards(ctx, o.previous.Shards); err != nil || slices.ContainsFunc(o.shards, func(s *plannedShard) bool { return !s.reused }) {
			return false, err
		}
	}
	for _, o := range outputs {
		o.manifest.Source, o.retainedCount = o.previous.Source, o.previous.Counts.Sentences
	}
	return true, nil
}

// A chunker splits a corpus into chunks in one pass, in bounded memory.
type chunker struct {
	Corpus
	// paths is from [Corpus.listPaths], and inputs has their absolute paths and checksums.
	paths    []string
	inputs   []dataset.Input
	settings any
	outputs  []*output
	planOnly bool
	onStaged func(transforms.Task)

	ids     idAllocator
	counter corpus.RejectCounter
	staging *errgroup.Group
	meter   *progress.Meter

	// pending is the current chunk. Its first mergedCount records are from earlier small files.
	pending               []pendingRecord
	mergedCount           int
	chunkWords, fileWords int
}

// A pendingRecord is a sentence or pair that is waiting for its chunk to end.
type pendingRecord struct {
	id         uint64
	inputIndex int
	// sentences has one element for each output.
	sentences []srl.Sentence
}

func (ch *chunker) readCorpus(ctx context.Context) error {
	ch.counter.OnReject = ch.writeReject
	ch.meter = progress.Start(ctx, "read", "sentences", 0)
	ch.staging, ctx = errgroup.WithContext(ctx)
	ch.staging.SetLimit(dataset.MaxConcurrentShards)
	ch.staging.Go(func() error {
		for i := range ch.Inputs {
			if err := ch.readInput(ctx, i); err != nil {
				return err
			}
		}
		// An empty dataset has one empty shard, from which pandas and DuckDB read the schema.
		if len(ch.pending) > 0 || ch.counter.Accepted == 0 {
			return ch.flushChunk(ctx, len(ch.pending))
		}
		return nil
	})
	if err := ch.staging.Wait(); err != nil {
		return err
	}
	return ch.counter.Check(*ch.MaxRejects)
}

func (ch *chunker) hasReachedLimit() bool { return ch.Limit > 0 && ch.counter.Accepted == ch.Limit }

// readInput parses and hashes an input together with its word or translation file, if any.
func (ch *chunker) readInput(ctx context.Context, index int) error {
	readFile := func(pathIndex int, parse func(corpus.Source) error) (err error) {
		ch.inputs[pathIndex].SHA256, err = hashInput(ctx, ch.paths[pathIndex], parse)
		return err
	}
	companionIndex := len(ch.Inputs) + index
	if ch.hasReachedLimit() {
		if err := readFile(index, nil); err != nil || companionIndex >= len(ch.paths) {
			return err
		}
		return readFile(companionIndex, nil)
	}
	return readFile(index, func(input corpus.Source) error {
		if companionIndex >= len(ch.paths) {
			return ch.parseInput(ctx, index, input, corpus.Source{})
		}
		return readFile(companionIndex, func(companion corpus.Source) error { return ch.parseInput(ctx, index, input, companion) })
	})
}

func (ch *chunker) parseInput(ctx context.Context, index int, input, companion corpus.Source) error {
	ch.fileWords, ch.mergedCount = 0, len(ch.pending)
	for sentences, err := range ch.parseRecords(input, companion) {
		accepted, err := ch.counter.Add(err, sentences...)
		if accepted {
			err = ch.addRecord(ctx, index, sentences)
		}
		if err != nil {
			return err
		}
		if ch.hasReachedLimit() {
			break
		}
	}
	count := len(ch.pending)
	if count > 0 && (index < unmergedFileCount || ch.fileWords >= minChunkWords || isChunkBoundary(ch.chunkWords, ch.fileWords, ch.pending[count-1].id)) {
		return ch.flushChunk(ctx, count)
	}
	return nil
}

func (ch *chunker) writeReject(record *corpus.RecordError) error {
	for _, o := range ch.outputs {
		if err := o.source.WriteReject(dataset.Reject{File: record.File, Line: record.Line, Cause: record.Cause}); err != nil {
			return err
		}
	}
	return nil
}

func (ch *chunker) addRecord(ctx context.Context, inputIndex int, sentences []srl.Sentence) error {
	if ch.counter.Accepted > MaxSentences {
		return fmt.Errorf("%s:%d: a dataset holds at most %d sentences: split the corpus", ch.paths[inputIndex], sentences[0].Line, MaxSentences)
	}
	id, wordCount := ch.ids.allocateID(sentences), 0
	for side, o := range ch.outputs {
		o.recordSentence(id)
		wordCount = max(wordCount, len(sentences[side].Words))
	}
	ch.pending = append(ch.pending, pendingRecord{id, inputIndex, sentences})
	ch.chunkWords += wordCount
	ch.fileWords += wordCount
	if ch.mergedCount > 0 && ch.fileWords >= minChunkWords {
		// This file is too large to merge, so it starts a new chunk.
		if err := ch.flushChunk(ctx, ch.mergedCount); err != nil {
			return err
		}
		ch.chunkWords = ch.fileWords
	}
	if ch.mergedCount == 0 && isChunkBoundary(ch.chunkWords, wordCount, id) {
		return ch.flushChunk(ctx, len(ch.pending))
	}
	return nil
}

// flushChunk makes a chunk of the first count pending records. It is encoded, hashed and staged
// concurrently with parsing.
func (ch *chunker) flushChunk(ctx context.Context, count int) error {
	records := ch.pending[:count]
	ch.pending, ch.mergedCount, ch.chunkWords = ch.pending[count:], 0, 0
	ch.meter.Add(int64(count))
	for side, o := range ch.outputs {
		origins := make([]dataset.Origin, count)
		for i, record := range records {
			origins[i] = ch.buildOrigin(record, side)
		}
		if err := o.source.WriteOrigins(origins); err != nil {
			return err
		}
		shard := new(plannedShard)
		o.shards = append(o.shards, shard)
		ch.staging.Go(func() error { return ch.stageChunk(ctx, side, shard, records) })
	}
	return context.Cause(ctx)
}

// buildOrigin locates one side of a record in the file that has its words.
func (ch *chunker) buildOrigin(record pendingRecord, side int) dataset.Origin {
	pathIndex, sentence := record.inputIndex, &record.sentences[side]
	if len(ch.Words) > 0 || len(ch.Translations) > 0 && side == 1 {
		pathIndex += len(ch.Inputs)
	}
	origin := dataset.Origin{ID: formatID(record.id), File: ch.inputs[pathIndex].Path, Line: sentence.Line}
	if len(sentence.Spans) > 0 {
		origin.Start = &sentence.Spans[0].Start
	}
	return origin
}

// stageChunk sets the shard's key and counts, and stages its chunk unless the shard exists.
func (ch *chunker) stageChunk(ctx context.Context, side int, shard *plannedShard, pending []pendingRecord) error {
	o, records := ch.outputs[side], make([]schemas.Record, len(pending))
	for i, record := range pending {
		records[i] = schemas.NewRecord(formatID(record.id), o.manifest.Lang, &record.sentences[side])
		shard.Words += len(records[i].Words)
		if records[i].Annotated {
			shard.Annotated++
		}
	}
	chunk, settings := dataset.NewChunk(records), currentVersions.addWindowVersion(ch.settings, o.manifest.Kind, records)
	shard.Key, shard.Sentences = computeChunkKey(chunk, o.manifest, settings), len(records)
	if err := shard.findExisting(ctx, o.dir); err != nil || shard.reused || ch.planOnly {
		return err
	}
	if err := chunk.Stage(ctx, o.dir, shard.Key); err != nil {
		return err
	}
	ch.onStaged(transforms.Task{Dir: o.dir, Key: shard.Key})
	return nil
}
