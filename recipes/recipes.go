// Package recipes embeds the built-in recipes in the binary.
package recipes

import "embed"

// Files contains NAME.yaml for each built-in recipe, such as de.yaml and small/polyglot.yaml.
//
//go:embed *.yaml */*.yaml
var Files embed.FS
