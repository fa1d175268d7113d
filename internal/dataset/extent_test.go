package dataset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestExtentsAreStableDisjointAndReused(t *testing.T) {
	const shardCount, maxShardSize = 10, 5 * blockSize
	random, now := rand.New(rand.NewPCG(1, 0)), time.Unix(1e9, 0)
	var previous, current []extent
	shards := make([]Shard, shardCount)
	for refresh := range 2000 {
		for i := range shards {
			if refresh == 0 || random.IntN(3) == 0 {
				shards[i] = Shard{SHA256: fmt.Sprint(refresh, "-", i), Bytes: 1 + random.Int64N(maxShardSize)}
			}
		}
		now = now.Add(time.Duration(random.Float64() * float64(2*maxGracePeriod)))
		previous, current = current, allocateExtents(current, shards, blockSize, now, maxGracePeriod)

		end, offsets := int64(len(parquetMagic)), map[string]int64{}
		for _, e := range current {
			isCurrent := slices.ContainsFunc(shards, func(shard Shard) bool { return shard.SHA256 == e.SHA256 })
			if e.Offset < end || e.Offset%blockSize != 0 || isCurrent != (e.ReplacedAt == 0) {
				t.Fatalf("refresh %d: invalid extent %v in %v", refresh, e, current)
			}
			end, offsets[e.SHA256] = e.Offset+e.Size, e.Offset
		}
		for _, shard := range shards {
			if offsets[shard.SHA256] == 0 {
				t.Fatalf("refresh %d: shard %s has no extent", refresh, shard.SHA256)
			}
		}
		for _, e := range previous {
			expected := e.Offset
			if e.ReplacedAt != 0 && now.Sub(time.Unix(e.ReplacedAt, 0)) > maxGracePeriod {
				expected = 0
			}
			if offsets[e.SHA256] != expected {
				t.Fatalf("refresh %d: extent %v is at offset %d, expected %d", refresh, e, offsets[e.SHA256], expected)
			}
		}
		// If gaps were not reused, the file would grow by a third of the shards on each refresh.
		if end > 4*shardCount*maxShardSize {
			t.Fatalf("refresh %d: the table has grown to %d bytes", refresh, end)
		}
	}
}

// Each refresh replaces every shard, and all refreshes are within the grace period.
func TestReplacedBytesAreBoundedAndOldestAreDroppedFirst(t *testing.T) {
	const shardSize = 100 << 20
	var extents []extent
	now := time.Unix(1e9, 0)
	// The last version is published twice, and is smaller than the one before it.
	for refresh, version := range []struct{ id, shardCount, expectedCount int }{
		{0, 2, 2}, {1, 2, 4}, {2, 2, 4}, {3, 4, 8}, {4, 4, 8}, {5, 1, 5}, {5, 1, 5},
	} {
		shards := make([]Shard, version.shardCount)
		for i := range shards {
			shards[i] = Shard{SHA256: fmt.Sprint(version.id, "-", i), Bytes: shardSize}
		}
		now = now.Add(time.Minute)
		extents = allocateExtents(extents, shards, blockSize, now, maxGracePeriod)
		hasPreviousVersion := slices.ContainsFunc(extents, func(e extent) bool { return e.SHA256 == fmt.Sprint(version.id-1, "-0") })
		if len(extents) != version.expectedCount || refresh > 0 && !hasPreviousVersion {
			t.Fatalf("refresh %d: extents = %v, expected %d with the previous version", refresh, extents, version.expectedCount)
		}
	}
}
