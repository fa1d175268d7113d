// Package yamlfile decodes hand-written YAML files with the YAML library's strict mode, and
// rewords its errors for the file's author.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/rolecast/rolecast/internal/corpus"
)

// MaxBytes limits the size of a file, whose node tree takes many times as much memory.
const MaxBytes = 4 << 20

// ErrEmpty reports a file that contains only comments and white space.
var ErrEmpty = errors.New("the file is empty")

// Read returns the text of a YAML file as UTF-8. It stops with an error after [MaxBytes].
func Read(r io.Reader) ([]byte, error) { return corpus.ReadLimitedText(r, "", MaxBytes) }

// Decode overlays data on the struct that target points to; errors call that struct rootName.
// An unknown key is an error, and a key without a value changes nothing. Errors are one
// line, and start with "line N: " if the position is known.
func Decode(data []byte, target any, rootName string) error {
	data, err := Read(bytes.NewReader(data))
	if err != nil {
		return err
	}
	if err := noBreakSpaceHint.findIn(data); err != nil {
		return err
	}
	var documents []yaml.Node
	if err := yaml.Load(data, &documents, yaml.WithAllDocuments()); err != nil {
		return describeSyntaxError(err, data)
	}
	if len(documents) == 0 {
		return ErrEmpty
	}
	for _, extra := range documents[1:] {
		if extra.Content[0].ShortTag() != "!!null" {
			return fmt.Errorf("line %d: a second document starts here, but %s must have only one", extra.Line, rootName)
		}
	}
	// Validate with a scratch value first, so that misspelt keys without values are errors too.
	root, targetType := documents[0].Content[0], reflect.TypeOf(target).Elem()
	if err := root.Load(reflect.New(targetType).Interface(), yaml.WithKnownFields()); err != nil {
		return describeValueError(err, root, targetType, rootName)
	}
	if err := normalizeValues(root, rootName); err != nil {
		return err
	}
	return root.Load(target)
}

// normalizeValues refuses .inf and .nan below node, which is the value of key. It removes
// keys without a value, as when all entries are commented out: the library would clear them.
func normalizeValues(node *yaml.Node, key string) error {
	var number float64
	if node.ShortTag() == "!!float" && node.Load(&number) == nil && (math.IsInf(number, 0) || math.IsNaN(number)) {
		return fmt.Errorf("line %d: %s must be %s", node.Line, key, describeType("float64"))
	}
	for i := len(node.Content) - 1; i >= 0; i-- {
		value := node.Content[i]
		if node.Kind == yaml.MappingNode {
			i--
			if key = node.Content[i].Value; value.ShortTag() == "!!null" && value.Value == "" {
				node.Content = slices.Delete(node.Content, i, i+2)
			}
		}
		if err := normalizeValues(value, key); err != nil {
			return err
		}
	}
	return nil
}
