package fetch

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rolecast/rolecast/internal/testenv"
)

// A mirrorServer serves files on loopback, as a mirror of https://example.org.
type mirrorServer struct {
	Job
	t   *testing.T
	log strings.Builder

	mu sync.Mutex
	// ranges has the Range header of each request. intercept, if set, may handle a request first.
	ranges    []string
	intercept func(w http.ResponseWriter, r *http.Request, request int) (done bool)
}

func startMirror(t *testing.T, files map[string]string) *mirrorServer {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	server := &mirrorServer{t: t}
	httpServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server.mu.Lock()
		defer server.mu.Unlock()
		server.ranges = append(server.ranges, r.Header.Get("Range"))
		if server.intercept != nil && server.intercept(w, r, len(server.ranges)) {
			return
		}
		if text, ok := files[strings.TrimPrefix(r.URL.Path, "/example.org/")]; ok {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(httpServer.Close)
	defaultBackoff, defaultTimeout := initialBackoff, idleTimeout
	t.Cleanup(func() { initialBackoff, idleTimeout = defaultBackoff, defaultTimeout })
	initialBackoff = time.Microsecond
	server.Job = Job{DataDir: t.TempDir(), Mirror: httpServer.URL}
	return server
}

func (server *mirrorServer) fetchFiles(files ...File) error {
	for i := range files {
		files[i].URL = "https://example.org/" + files[i].URL
	}
	return server.Fetch(testenv.CaptureLog(server.t, &server.log), []Collection{{Name: "c", Licence: "CC0", Files: files}})
}

func (server *mirrorServer) mustFetch(files ...File) {
	server.t.Helper()
	if err := server.fetchFiles(files...); err != nil {
		server.t.Fatalf("%v\n%s", err, &server.log)
	}
}

// readStored returns a fetched file's content, or "absent".
func (server *mirrorServer) readStored(name string) string {
	data, err := os.ReadFile(filepath.Join(server.DataDir, "c", name))
	if err != nil {
		return "absent"
	}
	if strings.HasSuffix(name, ".gz") {
		return gunzip(data)
	}
	return string(data)
}

func computeSHA256(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// buildTgz packs files in reverse order of name, which no derivation should depend on.
func buildTgz(files map[string]string) string {
	var out strings.Builder
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name]))})
		_, _ = io.WriteString(archive, files[name])
	}
	_, _ = archive.Close(), compressed.Close()
	return out.String()
}

func buildZip(name, text string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	member, _ := archive.Create(name)
	_, _ = io.WriteString(member, text)
	_ = archive.Close()
	return out.String()
}

func TestDerivations(t *testing.T) {
	for _, c := range []struct {
		file                File
		published, expected string
	}{
		{File{URL: "a"}, "as it is", "as it is"},
		{File{URL: "a", Derive: "crlf"}, "a,b\nc,d\r\n", "a,b\r\nc,d\r\n"},
		{
			File{URL: "a.zip", Members: "wn/de.tab", Derive: "verb-lemmas"},
			buildZip("wn/de.tab", "# title\n1-n\tdeu:lemma\tHaus\n2-v\tdeu:lemma\tatmen\n2-v\tdeu:def\t0\tLuft holen\n"),
			"# title\n2-v\tdeu:lemma\tatmen\n",
		},
		{File{URL: "a", Derive: "comtrans-1"}, "sch\xf6n \r\nnice\r\n0-0\r\nja\r\nyes\r\n0-0\r\n", "schön\nja\n"},
		{File{URL: "a", Derive: "comtrans-2"}, "sch\xf6n \r\nnice\r\n0-0\r\nja\r\nyes\r\n0-0\r\n", "nice\nyes\n"},
		{
			File{URL: "a.tgz", Members: "big.it", Derive: "sample", MemberLines: 2 * sampleLineCount},
			buildTgz(map[string]string{"big.it": strings.Repeat("sì\n\n", sampleLineCount), "big.en": "yes\n"}),
			strings.Repeat("sì\n\n", sampleLineCount/2),
		},
		{
			File{URL: "a", Members: "*/*.json", Derive: "conjugation"},
			buildTgz(map[string]string{"r/fare.json": `{"word": "fare", "conjugations": [{"group": "auxiliaryverb", "value": "avere"},
				{"value": "fai, fa', non fare"}, {"value": ""}, {"value": "fa"}, {"value": "fai"}]}`}),
			"fare\tfa\nfare\tfai\n",
		},
		{
			File{URL: "a", Derive: "cfn-targets"},
			strings.ReplaceAll("1 我 我 _ r _ _ _ 2:S-x _\n2 说 说 _ v _ _ _ 0:10 _\n\n1 说 说 _ v _ _ _ 0:10 _\n\n1 跑 跑 _ v _ _ _ 0:9 _\n", " ", "\t"),
			"frame_number\tword\tpos\tcount\n9\t跑\tv\t1\n10\t说\tv\t2\n",
		},
	} {
		server := startMirror(t, map[string]string{c.file.URL: c.published})
		c.file.Path = "out.gz"
		server.mustFetch(c.file)
		if actual := server.readStored("out.gz"); actual != c.expected {
			t.Errorf("derivation %q gives %.80q, expected %.80q", c.file.Derive, actual, c.expected)
		}
	}
}

func TestTarMembersAreSorted(t *testing.T) {
	server := startMirror(t, map[string]string{"repo": buildTgz(map[string]string{"r-1/frames/a.xml": "A", "r-1/frames/b.xml": "B", "r-1/README": "no"})})
	server.mustFetch(File{Path: "frames.tar.gz", URL: "repo", Members: "*/frames/*", Derive: "tar", SHA256: computeSHA256("AB")})
	if header, err := tar.NewReader(strings.NewReader(server.readStored("frames.tar.gz"))).Next(); err != nil || header.Name != "frames/a.xml" {
		t.Errorf("the first member is %v (%v), expected frames/a.xml", header, err)
	}
}

func TestEachURLIsDownloadedOnce(t *testing.T) {
	server := startMirror(t, map[string]string{"pair.tgz": buildTgz(map[string]string{"de": "ja", "en": "yes"})})
	for range 2 {
		server.mustFetch(File{Path: "de", URL: "pair.tgz", Members: "de", SHA256: computeSHA256("ja")}, File{Path: "en", URL: "pair.tgz", Members: "en"})
	}
	if len(server.ranges) != 1 || server.readStored("de") != "ja" || server.readStored("en") != "yes" {
		t.Errorf("%d requests stored %q and %q, expected 1, ja and yes", len(server.ranges), server.readStored("de"), server.readStored("en"))
	}
	if !strings.Contains(server.log.String(), "licence: CC0") || !strings.Contains(server.readStored("SOURCE.md"), "CC0") {
		t.Errorf("the licence is not both shown and stored: %q, %q", &server.log, server.readStored("SOURCE.md"))
	}
	if left, _ := filepath.Glob(os.Getenv("XDG_CACHE_HOME") + "/rolecast/downloads/*pair*"); left != nil {
		t.Errorf("the cache still has %v", left)
	}
}

// sendTruncatedBody sends the first four bytes of ten.
func sendTruncatedBody(w http.ResponseWriter) {
	w.Header().Set("Content-Length", "10")
	_, _ = io.WriteString(w, "0123")
}

func TestInterruptedDownloadResumesInNextRun(t *testing.T) {
	for _, serverHasRanges := range []bool{true, false} {
		server := startMirror(t, map[string]string{"a": "0123456789"})
		server.intercept = func(w http.ResponseWriter, r *http.Request, request int) bool {
			switch {
			case request == 1:
				sendTruncatedBody(w)
			case request == 2:
				w.WriteHeader(http.StatusForbidden)
			case !serverHasRanges:
				r.Header.Del("Range")
			}
			return request <= 2
		}
		file := File{Path: "a", URL: "a", SHA256: computeSHA256("0123456789")}
		if err := server.fetchFiles(file); err == nil || server.readStored("a") != "absent" || !strings.Contains(server.log.String(), "403") {
			t.Fatalf("a broken fetch gave %v, stored %q and logged %q", err, server.readStored("a"), &server.log)
		}
		server.mustFetch(file)
		if expected := []string{"", "bytes=4-", "bytes=4-"}; !slices.Equal(server.ranges, expected) || server.readStored("a") != "0123456789" {
			t.Errorf("ranges %q stored %q, expected %q and all ten digits", server.ranges, server.readStored("a"), expected)
		}
	}
}

func TestFailedFileIsNotStoredAndOthersContinue(t *testing.T) {
	whole := buildTgz(map[string]string{"x": "text"})
	for cause, file := range map[string]File{
		"404 Not Found":     {URL: "gone"},
		"its checksum is":   {URL: "a", SHA256: computeSHA256("another")},
		"x has 0 lines":     {URL: "whole", Members: "x", MemberLines: 2},
		"archive has no y":  {URL: "whole", Members: "y"},
		"unexpected EOF":    {URL: "cut", Members: "x"},
		"not a valid zip f": {URL: "a.zip", Members: "x"},
	} {
		server := startMirror(t, map[string]string{"a": "text", "a.zip": "<html>", "whole": whole, "cut": whole[:len(whole)-4], "good": "fine"})
		file.Path = "bad"
		err := server.fetchFiles(file, File{Path: "good", URL: "good"})
		if err == nil || !strings.Contains(server.log.String(), cause) || server.readStored("bad") != "absent" || server.readStored("good") != "fine" {
			t.Errorf("expected %q: actual %v, log %q, files %q and %q", cause, err, &server.log, server.readStored("bad"), server.readStored("good"))
		}
	}
}

func TestExistingFileIsNeverOverwritten(t *testing.T) {
	server := startMirror(t, map[string]string{"a": "mine"})
	server.mustFetch(File{Path: "a", URL: "a"})
	// A gzipped copy would be read twice by a pattern such as a*.
	server.mustFetch(File{Path: "a.gz", URL: "a", SHA256: computeSHA256("mine")})
	err := server.fetchFiles(File{Path: "a", URL: "a", SHA256: computeSHA256("theirs")})
	if err == nil || !strings.Contains(server.log.String(), "was kept") || server.readStored("a") != "mine" || server.readStored("a.gz") != "absent" {
		t.Errorf("actual %v, log %q, files %q and %q", err, &server.log, server.readStored("a"), server.readStored("a.gz"))
	}
}

func TestFetchTatoebaChinese(t *testing.T) {
	collections, err := SelectCollections([]string{"tatoeba/zh"})
	if err != nil {
		t.Fatal(err)
	}
	compressed, err := os.ReadFile(testenv.RequireData(t, "tatoeba/cmn.txt.gz"))
	if err != nil {
		t.Fatal(err)
	}
	server := startMirror(t, map[string]string{
		"/raw.githubusercontent.com/LS-NotInUse/DataScience_FinalProject/d4316b24d57e/lagi/cmn-eng/cmn 拷貝.txt": gunzip(compressed),
	})
	if err := server.Fetch(testenv.CaptureLog(t, &server.log), collections); err != nil {
		t.Errorf("%v\n%s", err, &server.log)
	}
}

func gunzip(data []byte) string {
	if content, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(content)
	}
	return string(data)
}
