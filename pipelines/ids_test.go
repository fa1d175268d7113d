package pipelines

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rolecast/rolecast/srl"
)

func allocateIDs(lines []string) []uint64 {
	var allocator idAllocator
	ids := make([]uint64, len(lines))
	for i, line := range lines {
		ids[i] = allocator.allocateID([]srl.Sentence{{Words: []string{line}}})
	}
	return ids
}

func TestEqualSentencesGetDifferentIDs(t *testing.T) {
	lines := slices.Concat(slices.Repeat([]string{"a"}, 20000), slices.Repeat([]string{"a", "b", "c"}, 1000))
	if ids := slices.Compact(slices.Sorted(slices.Values(allocateIDs(lines)))); len(ids) != len(lines) {
		t.Errorf("%d ids for %d sentences", len(ids), len(lines))
	}
}

// Parliamentary text repeats sequences of sentences, and inserted text repeats them too.
func TestInsertionChangesOnlyTheIDsOfFollowingDuplicates(t *testing.T) {
	generateDay := func(n int) []string {
		lines := []string{fmt.Sprint("Item ", n), "The debate is closed.", "The vote is tomorrow.", "Applause."}
		for i := range 10 {
			lines = append(lines, fmt.Sprint("Speech ", n, i))
		}
		return lines
	}
	var before []string
	for n := range 100 {
		before = append(before, generateDay(n)...)
	}
	insertIndex := len(before) / 2
	after := allocateIDs(slices.Concat(before[:insertIndex], generateDay(100), before[insertIndex:]))
	for i, id := range allocateIDs(before) {
		if !slices.Contains(after, id) && (i < insertIndex || i >= insertIndex+len(idAllocator{}.recentHashes)) {
			t.Errorf("sentence %d, %q, lost its id to an insertion at %d", i, before[i], insertIndex)
		}
	}
}
