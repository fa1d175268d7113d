package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A syntaxHint matches a line with a common typing error.
type syntaxHint struct {
	pattern *regexp.Regexp
	message string
}

var (
	// Text pasted from a web page can have U+00A0 for spaces, which is valid YAML with another meaning.
	noBreakSpaceHint = syntaxHint{regexp.MustCompile(`^(?:[^#"']*[ :,-])?\x{a0}`), "replace the no-break space (U+00A0) with a plain space"}

	// The library's syntax errors name none of these causes, and often a later line.
	syntaxHints = []syntaxHint{
		{regexp.MustCompile(`^ *\t\s*[^\s#]`), "indent with spaces, not tabs"},
		{regexp.MustCompile("^```"), "remove the Markdown fence"},
		{regexp.MustCompile(`^[^#"']*(?:[:-] |[,\[]) *\*[./]`), "put quotes around a pattern that starts with *"},
		{regexp.MustCompile(`^[\s-]*\w+:[^\s/]`), "put a space after the colon"},
	}

	// These match the library's messages, which name Go types.
	unknownKeyMessage = regexp.MustCompile(`^field (.*) not found in type `)
	wrongTypeMessage  = regexp.MustCompile("(?s)^cannot construct \\S+(?: `.*`)? into (.*)$")
)

// findIn returns an error for the first line of data that matches, or nil.
func (h syntaxHint) findIn(data []byte) error {
	if i := slices.IndexFunc(bytes.Split(data, []byte("\n")), h.pattern.Match); i >= 0 {
		return fmt.Errorf("line %d: %s", i+1, h.message)
	}
	return nil
}

func describeSyntaxError(err error, data []byte) error {
	for _, hint := range syntaxHints {
		if hintErr := hint.findIn(data); hintErr != nil {
			return hintErr
		}
	}
	if loadErr, ok := errors.AsType[*yaml.LoadError](err); ok && loadErr.Mark.Line > 0 {
		return fmt.Errorf("line %d: %s", loadErr.Mark.Line, loadErr.Message)
	}
	return err
}

// describeValueError rewords the first error from decoding root into rootType, so that it
// names YAML keys instead of Go types.
func describeValueError(err error, root *yaml.Node, rootType reflect.Type, rootName string) error {
	loadErr, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return err
	}
	message := loadErr.Message
	unknownKey := unknownKeyMessage.FindStringSubmatch(message)
	path := findKeyPath(root, loadErr.Mark, unknownKey != nil)
	key := append([]string{rootName}, path...)[len(path)]
	if wrongType := wrongTypeMessage.FindStringSubmatch(message); wrongType != nil {
		message = fmt.Sprintf("%s must be %s", key, describeType(wrongType[1]))
	} else if unknownKey != nil && strings.Trim(unknownKey[1], "0123456789.") == "" {
		// Inside braces, a comma in a number starts the next key.
		message = unknownKey[1] + " is not a key: write numbers without commas, as in 1024 or 0.5"
	} else if unknownKey != nil {
		message = fmt.Sprintf("unknown key %q: %s has %s", unknownKey[1], key, strings.Join(listKeys(rootType, path), ", "))
	}
	return fmt.Errorf("line %d: %s", loadErr.Mark.Line, message)
}

// findKeyPath returns the keys that lead from node to the value at mark or, if isKey, to
// the mapping that has a key at mark.
func findKeyPath(node *yaml.Node, mark yaml.Mark, isKey bool) []string {
	if !isKey && node.Line == mark.Line && node.Column == mark.Column {
		return nil
	}
	for i, child := range slices.Backward(node.Content) {
		switch {
		case cmp.Or(child.Line-mark.Line, child.Column-mark.Column) > 0:
			continue
		case node.Kind != yaml.MappingNode:
			return findKeyPath(child, mark, isKey)
		case i%2 == 1:
			return append([]string{node.Content[i-1].Value}, findKeyPath(child, mark, isKey)...)
		}
		break
	}
	return nil
}

// listKeys returns the keys of the struct that path leads to from t.
func listKeys(t reflect.Type, path []string) []string {
	switch t.Kind() {
	case reflect.Slice, reflect.Pointer:
		return listKeys(t.Elem(), path)
	case reflect.Map:
		return listKeys(t.Elem(), path[min(1, len(path)):])
	case reflect.Struct:
		fields := map[string]reflect.Type{}
		for field := range t.Fields() {
			if field.IsExported() {
				fields[cmp.Or(field.Tag.Get("yaml"), strings.ToLower(field.Name))] = field.Type
			}
		}
		if len(path) > 0 && fields[path[0]] != nil {
			return listKeys(fields[path[0]], path[1:])
		}
		return slices.Sorted(maps.Keys(fields))
	}
	return nil
}

// describeType says what a value of the named Go type looks like in YAML.
func describeType(goType string) string {
	switch {
	case strings.HasPrefix(goType, "[]"):
		return "a list, as in [a, b]"
	case goType == "int" || goType == "uint64":
		return "a whole number"
	case goType == "float64":
		return "a finite number, as in 0.5"
	case goType == "bool":
		return "true or false"
	case goType == "string" || strings.HasSuffix(goType, "(TextUnmarshaler)"):
		return "text, not a list or keys"
	}
	return "keys with values, as in {key: value}"
}
