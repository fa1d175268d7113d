package encoder

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rolecast/rolecast/internal/encoder/devices"

	"github.com/rolecast/rolecast/internal/encoder/bert"
	"github.com/rolecast/rolecast/internal/encoder/encodertest"
)

func assertErrorContains(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("error = %v, expected one line with %q", err, part)
		}
	}
}

func writeEncoder(t *testing.T, dir string, c bert.Config, seed uint64) string {
	if err := encodertest.Write(dir, c, seed); err != nil {
		t.Fatal(err)
	}
	return dir
}

func mustResolve(t *testing.T, p Params) Spec { return must(Resolve(t.Context(), p, devices.CPU)) }

func TestDefaults(t *testing.T) {
	c := encodertest.TinyConfig()
	c.Layers = 6
	for architecture, expected := range map[string][]int{bert.BERT: {6}, bert.XLMR: {3, 4, 5, 6}} {
		c.Architecture = architecture
		spec := mustResolve(t, Params{Name: writeEncoder(t, t.TempDir(), c, 1)})
		if !slices.Equal(spec.Layers, expected) || spec.Width != len(expected)*c.Width || spec.Precision != Int8 {
			t.Errorf("%s: spec = %#v, expected layers %v in int8", architecture, spec, expected)
		}
		var back Spec
		if err := json.Unmarshal(must(json.Marshal(spec)), &back); err != nil || !reflect.DeepEqual(back, spec) {
			t.Errorf("through JSON, %#v became %#v, %v", spec, back, err)
		}
	}
}

func TestCompatible(t *testing.T) {
	spec := mustResolve(t, Params{Name: encodertest.WriteTiny(t)})
	if err := spec.CheckCompatible(mustResolve(t, Params{Name: encodertest.WriteTiny(t), Precision: FP32})); err != nil {
		t.Errorf("the same weights elsewhere, in fp32: %v", err)
	}
	assertErrorContains(t, spec.CheckCompatible(mustResolve(t, Params{Name: spec.Name, Layers: []int{1}})), "different layers", "[1]", "[2]")
	other := mustResolve(t, Params{Name: writeEncoder(t, t.TempDir(), encodertest.TinyConfig(), 2)})
	assertErrorContains(t, spec.CheckCompatible(other), "different weights", spec.Name, other.Name)
}

func TestOpenNoticesChangedWeights(t *testing.T) {
	useEmptyCache(t)
	c := encodertest.TinyConfig()
	c.Width, c.Vocabulary = 256, minCachedDigestBytes/256/4
	spec := mustResolve(t, Params{Name: writeEncoder(t, t.TempDir(), c, 1)})
	writeEncoder(t, spec.Name, c, 2)
	_, err := Open(t.Context(), spec, devices.CPU)
	assertErrorContains(t, err, "different weights")
}

func TestFilesReplacedAfterHashingAreNotCached(t *testing.T) {
	useEmptyCache(t)
	source := must(fetchSource(t.Context(), encodertest.WriteTiny(t), ""))
	writeEncoder(t, source.dir, encodertest.TinyConfig(), 2)
	_, err := source.loadTokenizer(t.Context())
	assertErrorContains(t, err, "changed while it was being read")
}

func TestRefusals(t *testing.T) {
	useEmptyCache(t)
	edited := func(file, old, replacement string) Params {
		path := filepath.Join(encodertest.WriteTiny(t), file)
		if err := os.WriteFile(path, bytes.Replace(must(os.ReadFile(path)), []byte(old), []byte(replacement), 1), 0o600); err != nil {
			t.Fatal(err)
		}
		return Params{Name: filepath.Dir(path)}
	}
	cut := encodertest.WriteTiny(t)
	if err := os.Truncate(filepath.Join(cut, bert.WeightsFile), 100_000); err != nil {
		t.Fatal(err)
	}
	for expected, p := range map[string]Params{
		"openai-community/gpt2 is not supported": {Name: "openai-community/gpt2"},
		"choose from 1 to 2":                     {Name: encodertest.WriteTiny(t), Layers: []int{3}},
		"fp16 does not run on cpu":               {Name: encodertest.WriteTiny(t), Precision: FP16},
		"download or copy it again":              {Name: cut},
		`architecture "gpt2" is not supported`:   edited(bert.ConfigFile, `"bert"`, `"gpt2"`),
		`activation "relu" is not supported`:     edited(bert.ConfigFile, `"gelu"`, `"relu"`),
		"no weight encoder.layer.2.":             edited(bert.ConfigFile, `layers":2`, `layers":3`),
		"config.json requires [65]":              edited(bert.ConfigFile, `size":64`, `size":65`),
		"has 2000 subwords":                      edited(bert.ConfigFile, `size":2000`, `size":1000`),
		"is F16: save the encoder in float32":    edited(bert.WeightsFile, "F32", "F16"),
		"uncased tokenizers are not supported":   edited(bert.TokenizerFile, `"lowercase":false`, `"lowercase":true`),
	} {
		spec, err := Resolve(t.Context(), p, devices.CPU)
		if err == nil {
			_, err = Open(t.Context(), spec, devices.CPU)
		}
		assertErrorContains(t, err, expected)
	}
}

func TestResolveDownloadsNothingAndOpenDownloadsOnce(t *testing.T) {
	useEmptyCache(t)
	dir := encodertest.WriteTiny(t)
	var requests atomic.Int64
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("ETag", fmt.Sprintf("%q", path.Base(r.URL.Path)))
		http.ServeFile(w, r, filepath.Join(dir, path.Base(r.URL.Path)))
	}))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HUB_CACHE", t.TempDir())

	pinned := mustResolve(t, Params{Layers: []int{1}})
	if requests.Load() != 0 {
		t.Errorf("Resolve made %d requests", requests.Load())
	}
	// This hub serves other weights than the pinned ones.
	_, err := Open(t.Context(), pinned, devices.CPU)
	assertErrorContains(t, err, "different weights")

	requests.Store(0)
	openEncoder(t, Params{}, devices.CPU)
	if err := mustResolve(t, Params{}).CheckCompatible(mustResolve(t, Params{Name: dir})); err != nil || requests.Load() != 0 {
		t.Errorf("the cached encoder made %d requests: %v", requests.Load(), err)
	}
	hub.Close()
	_, err = FetchFiles(t.Context(), XLMR)
	assertErrorContains(t, err, XLMR, "check the connection")
}

func TestPinnedSpecsMatchTheDownloads(t *testing.T) {
	for name := range hubModels {
		t.Run(path.Base(name), func(t *testing.T) {
			must(FetchFiles(t.Context(), name))
			expected := mustResolve(t, Params{Name: name})
			t.Setenv("HF_HUB_CACHE", t.TempDir())
			if actual := mustResolve(t, Params{Name: name}); !reflect.DeepEqual(actual, expected) {
				t.Errorf("pinned spec = %#v, expected %#v", actual, expected)
			}
		})
	}
}

func TestHubCacheDirExpandsTilde(t *testing.T) {
	t.Setenv("HOME", "/home/ada")
	for _, test := range []struct{ hfHome, hubCache, expected string }{
		{"~/hf", "", "/home/ada/hf/hub"},
		{"~", "", "/home/ada/hub"},
		{"$HOME/hf", "", "/home/ada/hf/hub"},
		{"/data/~", "", "/data/~/hub"},
		{"/data", "~/models", "/home/ada/models"},
	} {
		t.Setenv("HF_HOME", test.hfHome)
		t.Setenv("HF_HUB_CACHE", test.hubCache)
		if actual := getHubCacheDir(); actual != test.expected {
			t.Errorf("getHubCacheDir(%+v) = %s", test, actual)
		}
	}
}
