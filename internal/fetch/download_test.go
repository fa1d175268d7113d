package fetch

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

const digits = "0123456789"

func TestTransientErrorsAreRetried(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable} {
		server := startMirror(t, map[string]string{"a": digits})
		server.intercept = func(w http.ResponseWriter, _ *http.Request, request int) bool {
			if request <= maxRetries {
				http.Error(w, "busy", status)
			}
			return request <= maxRetries
		}
		server.mustFetch(File{Path: "a", URL: "a", SHA256: computeSHA256(digits)})
	}
}

func TestRetriesAreLimited(t *testing.T) {
	for status, expected := range map[int]int{http.StatusServiceUnavailable: 1 + maxRetries, http.StatusNotFound: 1} {
		server := startMirror(t, nil)
		server.intercept = func(w http.ResponseWriter, _ *http.Request, _ int) bool {
			w.WriteHeader(status)
			return true
		}
		err := server.fetchFiles(File{Path: "a", URL: "a"})
		if err == nil || len(server.ranges) != expected || !strings.Contains(server.log.String(), http.StatusText(status)) {
			t.Errorf("status %d: error %v after %d requests, expected %d; log: %s", status, err, len(server.ranges), expected, &server.log)
		}
	}
}

func TestRetryAfterReplacesBackoff(t *testing.T) {
	server := startMirror(t, map[string]string{"a": digits})
	server.intercept = func(w http.ResponseWriter, _ *http.Request, request int) bool {
		if request == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return request == 1
	}
	server.mustFetch(File{Path: "a", URL: "a"})
	if !strings.Contains(server.log.String(), "retrying in 1s") {
		t.Errorf("log = %q, expected a wait of 1s", &server.log)
	}
}

func TestProgressDoesNotCountAgainstRetryLimit(t *testing.T) {
	server := startMirror(t, nil)
	server.intercept = func(w http.ResponseWriter, _ *http.Request, request int) bool {
		if request < len(digits) {
			w.Header().Set("Content-Length", "10") // one byte arrives, and then the connection closes
		}
		w.WriteHeader(http.StatusPartialContent)
		_, _ = io.WriteString(w, digits[request-1:request])
		return true
	}
	server.mustFetch(File{Path: "a", URL: "a", SHA256: computeSHA256(digits)})
	if actual := server.ranges[len(server.ranges)-1]; actual != "bytes=9-" {
		t.Errorf("the last range is %q, expected bytes=9-", actual)
	}
}

func TestStalledResponseIsResumed(t *testing.T) {
	server := startMirror(t, map[string]string{"a": digits})
	idleTimeout = 300 * time.Millisecond
	server.intercept = func(w http.ResponseWriter, r *http.Request, request int) bool {
		if request == 1 {
			sendTruncatedBody(w)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
		return request == 1
	}
	server.mustFetch(File{Path: "a", URL: "a", SHA256: computeSHA256(digits)})
}
