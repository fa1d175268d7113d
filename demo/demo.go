// Package demo embeds the demo's recipe and sample data in the binary.
package demo

import "embed"

// Files contains recipe.yaml and the data that it reads.
//
//go:embed recipe.yaml *.conllu *.tsv *.txt valpal
var Files embed.FS
