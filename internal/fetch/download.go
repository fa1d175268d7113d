package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/rolecast/rolecast/internal/progress"
)

// maxRetries limits the failed attempts at one URL that receive no new bytes.
const maxRetries = 5

// These are variables so that tests can shorten them.
var (
	// idleTimeout is how long a server may send nothing.
	idleTimeout = time.Minute
	// initialBackoff doubles with each retry, unless the server sends Retry-After.
	initialBackoff = time.Second
)

// downloadFile completes the local copy of url at localPath. It retries a 429, a 5xx and a
// broken connection, and each attempt resumes at the end of the local file.
func downloadFile(ctx context.Context, url, localPath string) error {
	file, err := os.OpenFile(localPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", "identity") // so that ranges count the file's own bytes
	request.SetResponseHandler(func(response *http.Response) error { return saveResponse(ctx, response, file) })

	client, maxSize := newClient(ctx), int64(0)
	defer client.HTTPClient.CloseIdleConnections()
	client.PrepareRetry = func(request *http.Request) error {
		size, err := file.Seek(0, io.SeekEnd)
		if size > maxSize {
			maxSize = size
			client.RetryMax++ // progress does not count against the limit
		}
		if size > 0 {
			request.Header.Set("Range", fmt.Sprintf("bytes=%d-", size))
		}
		return err
	}
	if err := client.PrepareRetry(request.Request); err != nil {
		return err
	}
	response, err := client.Do(request)
	if response != nil {
		defer response.Body.Close()
		if status := response.StatusCode; status != http.StatusOK && status != http.StatusPartialContent && status != http.StatusRequestedRangeNotSatisfiable {
			return fmt.Errorf("the server responded with %s", response.Status)
		}
	}
	return errors.Join(err, file.Close())
}

func newClient(ctx context.Context) *retryablehttp.Client {
	client := retryablehttp.NewClient()
	client.HTTPClient.Transport.(*http.Transport).ResponseHeaderTimeout = idleTimeout
	client.Logger, client.ErrorHandler = nil, retryablehttp.PassthroughErrorHandler
	client.RetryMax, client.RetryWaitMin = maxRetries, initialBackoff
	client.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		// An offline machine or a full disk fails at once, instead of once per retry and file.
		_, isFileError := errors.AsType[*fs.PathError](err)
		if netErr, ok := errors.AsType[*net.OpError](err); isFileError || ok && netErr.Op == "dial" {
			return false, nil
		}
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	client.Backoff = func(minWait, maxWait time.Duration, attempt int, response *http.Response) time.Duration {
		wait := retryablehttp.DefaultBackoff(minWait, maxWait, attempt, response)
		slog.InfoContext(ctx, fmt.Sprintf("  the request failed: retrying in %s", wait))
		return wait
	}
	return client
}

// saveResponse appends the body of a 206 to file, or overwrites file with that of a 200.
// It ignores other statuses: a 416 means that file is already complete.
func saveResponse(ctx context.Context, response *http.Response, file *os.File) error {
	label := "  " + path.Base(response.Request.URL.Path)
	switch response.StatusCode {
	case http.StatusPartialContent:
		slog.InfoContext(ctx, fmt.Sprintf("%s: resuming at %s", label, response.Header.Get("Content-Range")))
	case http.StatusOK:
		if err := file.Truncate(0); err != nil {
			return err
		}
	default:
		return nil
	}
	idleTimer := time.AfterFunc(idleTimeout, func() { response.Body.Close() })
	meter := progress.Start(ctx, label, "kB", max(response.ContentLength, 0)/1000)
	for {
		n, err := io.CopyN(file, response.Body, 16_000)
		meter.Add(n / 1000)
		switch {
		case !idleTimer.Stop():
			return fmt.Errorf("the server sent nothing for %s", idleTimeout)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		idleTimer.Reset(idleTimeout)
	}
}
