package yamlfile

import (
	"strings"
	"testing"
)

type sample struct {
	Files []string
	Verbs map[string]struct {
		Weight float64
		Like   string
	}
}

func TestDecodeAcceptsMergeKeys(t *testing.T) {
	var actual sample
	err := Decode([]byte("\ufeffverbs:\r\n  a: &a {weight: 0.5}\r\n  b: {<<: *a, like: c}\r\n---\r\n"), &actual, "the file")
	if b := actual.Verbs["b"]; err != nil || b.Weight != 0.5 || b.Like != "c" {
		t.Errorf("Decode = %+v, %v", actual, err)
	}
}

func TestKeyWithoutValueChangesNothing(t *testing.T) {
	for text, expected := range map[string]int{"files:\n  # - b\n": 1, "verbs:\nfiles:\n": 1, "---\n": 1, "files: []": 0, "files: null": 0} {
		actual := sample{Files: []string{"a"}}
		if err := Decode([]byte(text), &actual, "the file"); err != nil || len(actual.Files) != expected {
			t.Errorf("Decode(%q) leaves the files %q (%v), expected %d", text, actual.Files, err, expected)
		}
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for text, expected := range map[string]string{
		"# nothing\n":                       "the file is empty",
		"verbs:\n\ta: {}\n":                 "line 2: indent with spaces",
		"files: [a]\nverbs:\u00a0{}\nx: 1":  "line 2: replace the no-break space",
		"verbs: {}\nfiles: [*.txt]\n":       "line 2: put quotes around a pattern",
		"files:[a]\nverbs: {}\n":            "line 1: put a space after the colon",
		"verbs:\n  a:\n    weight: 0,5\n":   "line 3: weight must be a finite number, as in 0.5",
		"verbs:\n  a:\n    weight: .nan\n":  "line 3: weight must be a finite number",
		"verbs:\n  a: {Like: b}\n":          `line 2: unknown key "Like": a has like, weight`,
		"verbs:\n  a:\n    Like: b\n":       `line 3: unknown key "Like": a has like, weight`,
		"files: [a]\nverb:\n":               `line 2: unknown key "verb": the file has files, verbs`,
		"verbs: {a: {weight: 0,5}}":         "line 1: 5 is not a key: write numbers without commas",
		"verbs:\u00a0\n  a: {}\n":           "line 1: replace the no-break space",
		"```yaml\nfiles: [a]\n```\n":        "line 1: remove the Markdown fence",
		"files: [a]\n# caf\xe9\n":           "line 2: the line is not UTF-8",
		"verbs: [a]\n":                      "line 1: verbs must be keys with values",
		"files:\n  a: b\n":                  "line 2: files must be a list",
		"files:\n  - a\n  - b: c\n":         "line 3: files must be text",
		"- a\n":                             "line 1: the file must be keys with values",
		"files: [a]\n---\nverbs: {}\n":      "line 2: a second document",
		"files: [a]\n---\nverbs: {a: {}\n ": "line ",
		"files: &a [*a]\n":                  "line 1: ",
	} {
		if err := Decode([]byte(text), new(sample), "the file"); err == nil || !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("Decode(%q) = %v, expected %q", text, err, expected)
		}
	}
}

func TestReadStopsAtTheSizeLimit(t *testing.T) {
	file := strings.NewReader(strings.Repeat("# comment\n", MaxBytes))
	if _, err := Read(file); err == nil || !strings.Contains(err.Error(), "over the limit of 4 MiB") {
		t.Errorf("Read = %v, expected the size limit", err)
	}
	if bytesRead := int(file.Size()) - file.Len(); bytesRead > 2*MaxBytes {
		t.Errorf("Read consumed %d bytes, expected at most %d", bytesRead, 2*MaxBytes)
	}
}
