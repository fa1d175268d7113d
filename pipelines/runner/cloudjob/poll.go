// Package cloudjob polls and cancels remote jobs, and executes Cloud Run jobs.
package cloudjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"
	"google.golang.org/api/googleapi"
)

const (
	requestTimeout = time.Minute
	// retryTimeout is how long a failing request is retried. The job keeps running meanwhile.
	retryTimeout = 10 * time.Minute
	// detachedTimeout bounds a request that must complete after the caller is cancelled.
	detachedTimeout = 30 * time.Second
)

var errNotDone = errors.New("the job is not done")

// retry calls operation with exponential backoff. A timeout of 0 means no limit.
func retry(ctx context.Context, timeout time.Duration, operation func() error) error {
	policy := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: 15 * time.Second}
	_, err := backoff.Retry(ctx, func() (any, error) { return nil, operation() }, backoff.WithBackOff(policy), backoff.WithMaxElapsedTime(timeout))
	return backoff.LastError(err)
}

// retryRequest retries request until it succeeds, fails permanently or exceeds retryTimeout.
func retryRequest(ctx context.Context, request func(context.Context) error) error {
	return retry(ctx, retryTimeout, func() error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		switch err := request(ctx); {
		case err == nil:
			return nil
		case IsPermanentError(err):
			return backoff.Permanent(SummarizeError(err))
		default:
			return SummarizeError(err)
		}
	})
}

// Poll repeats request with exponential backoff until it reports done. It returns an error if
// request fails permanently, or keeps failing for ten minutes.
func Poll(ctx context.Context, request func(context.Context) (done bool, err error)) error {
	return retry(ctx, 0, func() error {
		var done bool
		err := retryRequest(ctx, func(ctx context.Context) (err error) {
			done, err = request(ctx)
			return err
		})
		if err == nil && !done {
			return errNotDone
		}
		return backoff.Permanent(err)
	})
}

// DetachContext returns a context that outlives ctx's cancellation, for a request that starts
// or cancels a job. Interrupting either could leave an orphaned job.
func DetachContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), detachedTimeout)
}

// CancelJob sends a job's cancellation request, even if ctx is cancelled, and logs the result.
func CancelJob(ctx context.Context, jobName string, request func(context.Context) error) {
	ctx, cancel := DetachContext(ctx)
	defer cancel()
	if err := retryRequest(ctx, request); err != nil {
		slog.InfoContext(ctx, fmt.Sprintf("could not cancel %s (%v): it may still be running", jobName, err))
	} else {
		slog.InfoContext(ctx, "cancelled "+jobName)
	}
}

// IsPermanentError reports whether err is a 4xx response that a retry would not change.
func IsPermanentError(err error) bool {
	apiErr, ok := errors.AsType[*googleapi.Error](err)
	return ok && apiErr.Code < http.StatusInternalServerError && apiErr.Code != http.StatusTooManyRequests && apiErr.Code != http.StatusRequestTimeout
}

// SummarizeError reduces a Google API error to one line: its message and status code.
func SummarizeError(err error) error {
	text := err.Error()
	if apiErr, ok := errors.AsType[*googleapi.Error](err); ok {
		text = fmt.Sprintf("%s (HTTP %d)", cmp.Or(apiErr.Message, http.StatusText(apiErr.Code)), apiErr.Code)
	}
	return errors.New(strings.Join(strings.Fields(text), " "))
}
