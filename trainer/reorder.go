package trainer

import "math/rand/v2"

// permuteWords is data augmentation: it returns e in a random word order that its dependency tree
// allows. A model trained on English alone associates roles with word positions, which fails
// in languages with other orders, such as verb-final ones.
//
// It shuffles each predicate together with its dependents' subtrees. Every subtree stays contiguous.
func (e example) permuteWords(random *rand.Rand) example {
	if e.heads == nil {
		return e
	}
	// groups[w] lists w and its children in order. The last entry lists the roots.
	groups := make([][]int, e.wordCount+1)
	for word, head := range e.heads {
		if head < 0 {
			head = e.wordCount
		}
		groups[word], groups[head] = append(groups[word], word), append(groups[head], word)
	}
	for _, f := range e.frames {
		shuffle(random, groups[f.predicate])
	}
	var order []int
	var visitSubtree func(head int)
	visitSubtree = func(head int) {
		for _, word := range groups[head] {
			if word == head {
				order = append(order, word)
			} else {
				visitSubtree(word)
			}
		}
	}
	if visitSubtree(e.wordCount); len(order) != e.wordCount {
		return e // the heads form a cycle
	}

	permuted := example{wordCount: e.wordCount, vectors: make([]byte, 0, len(e.vectors)), subwordStates: e.subwordStates, permutation: make([]int, e.wordCount)}
	rowBytes := len(e.vectors) / e.wordCount
	for index, word := range order {
		permuted.permutation[word] = index
		permuted.vectors = append(permuted.vectors, e.vectors[word*rowBytes:][:rowBytes]...)
	}
	for _, f := range e.frames {
		permuted.frames = append(permuted.frames, f.reindex(permuted.permutation[f.predicate], func(wordIndex int) int { return order[wordIndex] }))
	}
	return permuted
}
