package tokenizer

import "github.com/cespare/xxhash/v2"

// A vocabulary finds a subword's id. It is a hash table of plain slices because filling
// a Go map with 250,000 subwords would take longer than labelling a sentence.
type vocabulary struct {
	// Subword i is Text[Offsets[i]:Offsets[i+1]].
	Text    []byte
	Offsets []int32
	// Slots holds each id plus one, placed by linear probing. 0 is free.
	Slots []int32
	// Longest is the length of the longest subword, in bytes.
	Longest int
}

func newVocabulary(subwords []string) vocabulary {
	v := vocabulary{Offsets: []int32{0}, Slots: make([]int32, 2*len(subwords)+1)}
	for id, subword := range subwords {
		v.Text = append(v.Text, subword...)
		v.Offsets = append(v.Offsets, int32(len(v.Text)))
		v.Longest = max(v.Longest, len(subword))
		*v.findSlot([]byte(subword)) = int32(id) + 1
	}
	return v
}

func (v *vocabulary) size() int { return len(v.Offsets) - 1 }

// findSlot returns where subword is, or would go.
func (v *vocabulary) findSlot(subword []byte) *int32 {
	for i := xxhash.Sum64(subword); ; i++ {
		slot := &v.Slots[i%uint64(len(v.Slots))]
		if *slot == 0 || string(v.Text[v.Offsets[*slot-1]:v.Offsets[*slot]]) == string(subword) {
			return slot
		}
	}
}

func (v *vocabulary) find(subword []byte) (id int32, ok bool) {
	id = *v.findSlot(subword) - 1
	return id, id >= 0
}
