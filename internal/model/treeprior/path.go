// Package treeprior rescales role probabilities by each word's path from the predicate in the
// dependency tree. Universal Dependencies relations are the same in every language, so path
// statistics transfer from a source language more reliably than word vectors do.
package treeprior

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rolecast/rolecast/srl"
)

// A Path goes from a predicate up to one of its ancestors, and then down at most one edge to a
// word. Nearly all arguments are on such a path; every other word's path is Far.
type Path struct {
	// Verbal is true if the predicate is tagged as a verb, or has no tag.
	Verbal bool `json:"verbal,omitempty"`
	Far    bool `json:"far,omitempty"`
	// Up is the number of upward edges, capped at maxUpEdges. First is the relation of the first
	// upward edge, and Down is that of the downward edge.
	Up    int    `json:"up,omitempty"`
	First string `json:"first,omitempty"`
	Down  string `json:"down,omitempty"`
}

const (
	maxUpEdges = 3
	// unknownRelation replaces a relation that is not in Universal Dependencies. Paths with it are never counted.
	unknownRelation = "?"
)

// A Tree is a sentence with its relations mapped to canonical Universal Dependencies names.
type Tree struct {
	*srl.Sentence
	relations []string
}

// ReadTree returns a sentence's tree, and whether it has a usable one.
func ReadTree(s *srl.Sentence) (Tree, bool) {
	tree, _ := parseTree(s)
	return tree, tree.Sentence != nil
}

// functionHeadRelations occur only in schemes that make prepositions or auxiliaries heads, such as
// CoNLL-2009's and Stanford's. Arguments have other paths there, so no part of such a tree is usable.
var functionHeadRelations = []string{"prep", "pobj", "pcomp", "pmod", "vc", "sbj"}

// parseTree returns the zero Tree if s has no usable tree, with an error if s has an unusable one.
func parseTree(s *srl.Sentence) (Tree, error) {
	// A file from a tool without a parser may mark every word as a root.
	if !slices.ContainsFunc(s.Heads, func(head int) bool { return head >= 0 }) {
		return Tree{}, nil
	}
	if s.Relations == nil {
		return Tree{}, errors.New("it has heads but no relations")
	}
	tree := Tree{s, make([]string, len(s.Relations))}
	var unknown []string
	isOtherScheme := false
	for i, relation := range s.Relations {
		relation = strings.ToLower(relation)
		base, _, _ := strings.Cut(relation, ":")
		if tree.relations[i] = cmp.Or(canonicalRelations[relation], canonicalRelations[base], unknownRelation); tree.relations[i] == unknownRelation {
			unknown = append(unknown, s.Relations[i])
			isOtherScheme = isOtherScheme || slices.Contains(functionHeadRelations, base)
		}
	}
	if isOtherScheme || 2*len(unknown) >= len(s.Relations) {
		return Tree{}, fmt.Errorf("its relations, such as %q, are not Universal Dependencies", unknown[0])
	}
	return tree, nil
}

// ComputePaths returns the path from predicate to each word.
func (t Tree) ComputePaths(predicate int) []Path {
	// level is 1 + the number of edges up to an ancestor, and 0 for other words. It also detects a cycle.
	level := make([]int, len(t.Words))
	for word, n := predicate, 1; word >= 0 && level[word] == 0; word, n = t.Heads[word], n+1 {
		level[word] = n
	}
	verbal := t.Tags == nil || slices.Contains([]string{"", "VERB", "AUX"}, t.Tags[predicate])
	paths := make([]Path, len(t.Words))
	for word, head := range t.Heads {
		path := Path{Verbal: verbal}
		switch {
		case level[word] > 0:
			path.Up = min(level[word]-1, maxUpEdges)
		case head >= 0 && level[head] > 0:
			path.Up, path.Down = min(level[head]-1, maxUpEdges), t.relations[word]
		default:
			path.Far = true
		}
		if path.Up > 0 {
			path.First = t.relations[predicate]
		}
		paths[word] = path
	}
	return paths
}

// canonicalRelations maps the relations of Universal Dependencies versions 1 and 2 to common
// names. Version 1 does not distinguish obl from nmod, and version 2 has no neg.
var canonicalRelations = func() map[string]string {
	names := map[string]string{
		"dobj": "obj", "obl": "nmod", "obl:tmod": "nmod:tmod", "neg": "advmod", "name": "flat", "foreign": "flat", "mwe": "fixed",
		"remnant": "orphan", "nsubjpass": "nsubj:pass", "csubjpass": "csubj:pass", "auxpass": "aux:pass",
	}
	for name := range strings.FieldsSeq(`acl advcl advmod amod appos aux aux:pass case cc ccomp clf compound conj cop csubj csubj:pass
		dep det discourse dislocated expl fixed flat goeswith iobj list mark nmod nmod:tmod nsubj nsubj:pass nummod obj orphan
		parataxis punct reparandum root vocative xcomp`) {
		names[name] = name
	}
	return names
}()
