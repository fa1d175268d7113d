package pipelines

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"sort"
	"strconv"

	"github.com/rolecast/rolecast/srl"
)

// MaxSentences is the maximum size of a dataset. Beyond it, a [bloomFilter] has so many false
// positives that sentence IDs would not be stable under edits.
const MaxSentences = 20_000_000

// A bloomFilter is a set of IDs in constant memory. Its false positive rate is about 10⁻¹² with
// a million IDs, and 1/600 with [MaxSentences].
type bloomFilter [bloomBits / 64]uint64

const (
	bloomBits      = 1 << 28
	bloomHashCount = 8
)

// locateBit returns the position of an ID's i-th bit, by double hashing. An ID is already a hash.
func locateBit(id uint64, i int) (wordIndex, mask uint64) {
	position := (id + uint64(i)*(id>>32|1)) % bloomBits
	return position / 64, 1 << (position % 64)
}

func (f *bloomFilter) add(id uint64) {
	for i := range bloomHashCount {
		wordIndex, mask := locateBit(id, i)
		f[wordIndex] |= mask
	}
}

func (f *bloomFilter) contains(id uint64) bool {
	for i := range bloomHashCount {
		if wordIndex, mask := locateBit(id, i); f[wordIndex]&mask == 0 {
			return false
		}
	}
	return true
}

func formatID(id uint64) string { return fmt.Sprintf("%016x", id) }

func parseID(text string) uint64 {
	id, _ := strconv.ParseUint(text, 16, 64) // text comes from formatID
	return id
}

// An idAllocator assigns unique sentence IDs that are stable under edits. An ID is the hash of the
// sentence's words. A duplicate's ID also covers the preceding sentences and, only if those repeat
// too, a counter. With one counter for all duplicates, inserting one more "Applause." would change
// every later one's ID, and so recompute the whole corpus. The zero value is ready to use.
type idAllocator struct {
	allocated *bloomFilter
	// recentHashes has the hashes of the latest sentences, newest first.
	recentHashes [8]uint64
}

// allocateID returns the ID of the next sentence, or pair of sentences.
func (a *idAllocator) allocateID(sides []srl.Sentence) uint64 {
	if a.allocated == nil {
		a.allocated = new(bloomFilter)
	}
	text := make([]byte, 0, 1024)
	for _, s := range sides {
		text = binary.AppendUvarint(text, uint64(len(s.Words)))
		for _, word := range s.Words {
			text = append(binary.AppendUvarint(text, uint64(len(word))), word...)
		}
	}
	id := computeHash64(text)
	copy(a.recentHashes[1:], a.recentHashes[:])
	a.recentHashes[0] = id
	if a.allocated.contains(id) {
		id = a.findDuplicateID()
	}
	a.allocated.add(id)
	return id
}

// findDuplicateID finds the first unused counter by exponential search, so that a million equal
// lines do not take quadratic time.
func (a *idAllocator) findDuplicateID() uint64 {
	var prefix []byte
	for _, hash := range a.recentHashes {
		prefix = binary.BigEndian.AppendUint64(prefix, hash)
	}
	computeID := func(counter int) uint64 { return computeHash64(binary.AppendUvarint(prefix, uint64(counter))) }
	isUnused := func(counter int) bool { return !a.allocated.contains(computeID(counter)) }
	bound := 0
	for !isUnused(bound) {
		bound = 2*bound + 1
	}
	return computeID(sort.Search(bound, isUnused))
}

func computeHash64(data []byte) uint64 {
	sum := sha256.Sum256(data)
	return binary.BigEndian.Uint64(sum[:])
}
