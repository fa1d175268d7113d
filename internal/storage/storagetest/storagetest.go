// Package storagetest provides a fake Cloud Storage on loopback.
package storagetest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

// The process has one server, because package storage has one client.
var (
	getServer = sync.OnceValues(func() (*fakestorage.Server, error) {
		return fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1", Writer: io.Discard})
	})
	getProxy = sync.OnceValue(func() *httptest.Server { return httptest.NewServer(http.HandlerFunc(serveRequest)) })
	getKey   = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

	faultMu sync.Mutex
	fault   Fault
)

// NewBucket returns the URL of a new, empty bucket. It sets environment variables that point
// every endpoint of Google's clients at loopback, for this process and its children, so the
// test cannot be parallel.
func NewBucket(t testing.TB) string {
	t.Helper()
	fake, err := getServer()
	if err != nil {
		t.Fatal(err)
	}
	// The fake server answers metadata and token requests with 404.
	host := strings.TrimPrefix(getProxy().URL, "http://")
	t.Setenv("STORAGE_EMULATOR_HOST", host)
	t.Setenv("GCE_METADATA_HOST", host)
	t.Setenv("GOOGLE_CLOUD_UNIVERSE_DOMAIN", "googleapis.com")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", writeCredentials(t, getProxy().URL+"/token"))

	name := "test-" + strings.ToLower(rand.Text())
	fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: name})
	return "gs://" + name
}

// A Fault is HTTP middleware that decides whether and how a request reaches server.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// InjectFault sends requests through f until the test ends.
func InjectFault(t testing.TB, f Fault) {
	setFault := func(f Fault) {
		faultMu.Lock()
		defer faultMu.Unlock()
		fault = f
	}
	setFault(f)
	t.Cleanup(func() { setFault(nil) })
}

func serveRequest(w http.ResponseWriter, r *http.Request) {
	fake, _ := getServer() // the error was checked when the bucket was created
	faultMu.Lock()
	f := fault
	faultMu.Unlock()
	if f == nil {
		fake.HTTPHandler().ServeHTTP(w, r)
		return
	}
	f(w, r, fake.HTTPHandler())
}

// writeCredentials writes a fake service account key, so that clients do not search for real credentials.
func writeCredentials(t testing.TB, tokenURL string) string {
	t.Helper()
	private, err := getKey()
	if err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(map[string]string{
		"type":         "service_account",
		"project_id":   "test",
		"client_email": "test@test.invalid",
		"private_key":  string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})),
		"token_uri":    tokenURL,
	})
	if err != nil {
		t.Fatal(err)
	}
	name := filepath.Join(t.TempDir(), "key.json")
	if err := os.WriteFile(name, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}
