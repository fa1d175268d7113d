package cloudjob

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestPollRetriesUntilRetryTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		err := Poll(t.Context(), func(context.Context) (bool, error) {
			// Unavailable for nine minutes of every ten, and permanently after the first hour.
			if elapsed := time.Since(start); elapsed > time.Hour || elapsed%(10*time.Minute) < 9*time.Minute {
				return false, errors.New("connection reset")
			}
			return false, nil
		})
		if actual := time.Since(start).Round(time.Minute); err == nil || actual != time.Hour+retryTimeout {
			t.Errorf("Poll = %v after %v, expected an error after 70 minutes", err, actual)
		}
	})
}
