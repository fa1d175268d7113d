// Package apitest mocks a Google API on loopback, and validates both the requests and the
// mock's responses against the API's discovery document.
package apitest

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/googleapi"
)

// A Handler responds to a request with a value of the method's response type, or with a
// [*googleapi.Error].
type Handler func(r *http.Request, body []byte) any

type resource struct {
	Resources map[string]resource
	Methods   map[string]method
}

type method struct {
	ID, HTTPMethod, FlatPath string
	Parameters               map[string]schema
	Request, Response        *schema
}

type schema struct {
	Ref                         string `json:"$ref"`
	Type                        string
	Enum                        []string
	ReadOnly                    bool
	Properties                  map[string]schema
	Items, AdditionalProperties *schema
}

type document struct {
	resource
	Parameters, Schemas map[string]schema
}

// Serve returns the endpoint of an API that has only these methods, which are named by
// their ids. The discovery document is a path in google.golang.org/api.
func Serve(t *testing.T, discovery string, handlers map[string]Handler) string {
	t.Helper()
	doc, err := readDocument(discovery)
	if err != nil {
		t.Fatal(err)
	}
	methods := doc.collectMethods()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for id, handler := range handlers {
			if methods[id].matchesRequest(r) {
				for _, violation := range doc.serveMethod(w, r, methods[id], handler) {
					t.Errorf("%s: %s", id, violation)
				}
				return
			}
		}
		t.Errorf("unexpected request %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/"
}

func readDocument(discovery string) (*document, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/api").Output()
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), discovery))
	if err != nil {
		return nil, err
	}
	doc := new(document)
	return doc, json.Unmarshal(data, doc)
}

func (r resource) collectMethods() map[string]method {
	all := map[string]method{}
	for _, m := range r.Methods {
		all[m.ID] = m
	}
	for _, sub := range r.Resources {
		maps.Copy(all, sub.collectMethods())
	}
	return all
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

func (m method) matchesRequest(r *http.Request) bool {
	path := regexp.MustCompile("^/" + placeholder.ReplaceAllString(m.FlatPath, "[^/:]+") + "$")
	return r.Method == m.HTTPMethod && path.MatchString(r.URL.Path)
}

// serveMethod calls handler, and returns the schema violations in the request and the response.
func (d *document) serveMethod(w http.ResponseWriter, r *http.Request, m method, handler Handler) (violations []string) {
	parameters := maps.Clone(d.Parameters)
	maps.Copy(parameters, m.Parameters)
	for name, values := range r.URL.Query() {
		if p, ok := parameters[name]; !ok || p.Enum != nil && !slices.Contains(p.Enum, values[0]) {
			violations = append(violations, fmt.Sprintf("unknown parameter %s=%s", name, values[0]))
		}
	}
	body, _ := io.ReadAll(r.Body) // a truncated body fails validation
	if m.Request != nil {
		violations = append(violations, d.validateJSON("request", body, *m.Request)...)
	}
	response := handler(r, body)
	if apiErr, ok := response.(*googleapi.Error); ok {
		w.WriteHeader(apiErr.Code)
		_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]any{"code": apiErr.Code, "message": apiErr.Message}})
		return violations
	}
	data, _ := json.Marshal(response) // an unencodable value fails validation
	_, _ = w.Write(data)
	return append(violations, d.validateJSON("response", data, *m.Response)...)
}

func (d *document) validateJSON(path string, data []byte, s schema) []string {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return []string{fmt.Sprintf("%s: %v", path, err)}
	}
	return d.validateValue(path, value, s)
}

func (d *document) validateValue(path string, value any, s schema) (violations []string) {
	if s.ReadOnly && strings.HasPrefix(path, "request") {
		return []string{path + " is output only"}
	}
	if s.Ref != "" {
		s = d.Schemas[s.Ref]
	}
	ok := false
	switch v := value.(type) {
	case string:
		ok = s.Type == "string" && (s.Enum == nil || slices.Contains(s.Enum, v))
	case float64:
		ok = s.Type == "integer" || s.Type == "number"
	case bool:
		ok = s.Type == "boolean"
	case []any:
		if ok = s.Type == "array"; ok {
			for i, item := range v {
				violations = append(violations, d.validateValue(fmt.Sprintf("%s[%d]", path, i), item, *s.Items)...)
			}
		}
	case map[string]any:
		if ok = s.Type == "object"; ok {
			for name, field := range v {
				property, known := s.Properties[name]
				if !known && s.AdditionalProperties != nil {
					property = *s.AdditionalProperties
				}
				violations = append(violations, d.validateValue(path+"."+name, field, property)...)
			}
		}
	}
	if !ok && s.Type != "any" {
		violations = append(violations, fmt.Sprintf("%s cannot be %v", path, value))
	}
	return violations
}
