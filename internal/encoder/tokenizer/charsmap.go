package tokenizer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// A charsmap is SentencePiece's precompiled normalizer, roughly NFKC.
type charsmap struct {
	// Trie is a double array in the layout of darts-clone, four bytes a unit. Its
	// values are offsets of NUL-terminated strings in Replacements.
	Trie, Replacements []byte
}

func parseCharsmap(data []byte) (charsmap, error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return charsmap{}, errors.New("the precompiled normalizer is truncated")
	}
	end := 4 + binary.LittleEndian.Uint32(data)
	return charsmap{Trie: data[4:end], Replacements: data[end:]}, nil
}

// The tokenizers library looks up a cluster whole only if it is shorter than this.
const maxClusterBytes = 6

// normalize follows the tokenizers library rather than SentencePiece, quirk included:
// a short cluster is replaced whole when any prefix of it has a replacement.
func (c *charsmap) normalize(word string) []byte {
	text := make([]byte, 0, len(word))
	for clusters := graphemes.FromString(strings.ToValidUTF8(word, "\uFFFD")); clusters.Next(); {
		cluster := clusters.Value()
		if replacement, ok := c.findShortestMatch(cluster); ok && len(cluster) < maxClusterBytes {
			text = append(text, replacement...)
			continue
		}
		for char := range strings.SplitSeq(cluster, "") {
			if replacement, ok := c.findShortestMatch(char); ok {
				text = append(text, replacement...)
			} else {
				text = append(text, char...)
			}
		}
	}
	return text
}

func (c *charsmap) findShortestMatch(key string) (replacement []byte, ok bool) {
	const leafBit, valueBit = 1 << 8, 1 << 31
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & (1 << 9) >> 6) }
	node := offset(c.getUnit(0))
	for _, b := range []byte(key) {
		node ^= uint32(b)
		unit := c.getUnit(node)
		if b == 0 || unit&(valueBit|0xFF) != uint32(b) {
			break
		}
		node ^= offset(unit)
		if unit&leafBit != 0 {
			start := min(int(c.getUnit(node)&^valueBit), len(c.Replacements))
			replacement, _, ok = bytes.Cut(c.Replacements[start:], []byte{0})
			break
		}
	}
	return replacement, ok
}

// getUnit returns 0, which matches nothing, past the end of the trie.
func (c *charsmap) getUnit(i uint32) uint32 {
	if int(i) >= len(c.Trie)/4 {
		return 0
	}
	return binary.LittleEndian.Uint32(c.Trie[4*i:])
}
