package trainer

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rolecast/rolecast/internal/model/labeler"
	"github.com/rolecast/rolecast/schemas"
)

func TestPermuteWordsKeepsSubtreesContiguousAndMovesTargets(t *testing.T) {
	// "the cat saw mice", with a letter for each word's vector.
	frame := schemas.GoldFrame{Predicate: 2, Arguments: []schemas.GoldArgument{{Word: 1, Role: "ARG0"}, {Word: 3, Role: "ARG1"}}}
	e := example{wordCount: 4, vectors: []byte("tcsm"), heads: []int{1, 2, -1, 2}, frames: []frameTarget{
		newGoldTarget(frame, 4, labeler.Decoder{Roles: []string{"_", "ARG0", "ARG1"}}),
	}}
	random, orders := rand.New(rand.NewPCG(1, 0)), map[string]bool{}
	for range 100 {
		permuted := e.permuteWords(random)
		orders[string(permuted.vectors)] = true
		if permuted.vectors[permuted.frames[0].predicate] != 's' {
			t.Fatalf("in %s the predicate is word %d", permuted.vectors, permuted.frames[0].predicate)
		}
		for word, letter := range permuted.vectors {
			row := make([]float32, 3)
			permuted.frames[0].fillRoles(word, row)
			if expected := map[byte]int{'c': 1, 'm': 2}[letter]; row[expected] != 1 || e.vectors[slices.Index(permuted.permutation, word)] != letter {
				t.Fatalf("in %s, %c has the roles %v", permuted.vectors, letter, row)
			}
		}
	}
	if actual, expected := slices.Sorted(maps.Keys(orders)), []string{"mstc", "mtcs", "smtc", "stcm", "tcms", "tcsm"}; !slices.Equal(actual, expected) {
		t.Errorf("orders = %v, expected %v", actual, expected)
	}

	e.heads = []int{1, 0, -1, 2}
	if permuted := e.permuteWords(random); string(permuted.vectors) != "tcsm" {
		t.Errorf("with a cycle in the tree, the order became %s", permuted.vectors)
	}
}
