package progress

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestMeterLogsPercentageRateAndTimeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		defer slog.SetDefault(slog.Default())
		slog.SetDefault(slog.New(NewHandler(&log)))
		m := Start(t.Context(), "embed", "words", 0)
		m.Add(50) // within updateInterval, so it is not logged
		m.SetTotal(1000)
		time.Sleep(20 * time.Second)
		m.Add(150)
		m.Finish()
		// 200 words in 20 s is 10 a second, which leaves 80 s for the other 800.
		expected := "embed: 20% of 1000 words, 10/s, 1m20s left\nembed: 200 words in 20s, 10/s\n"
		if log.String() != expected {
			t.Errorf("log = %q, expected %q", log.String(), expected)
		}
	})
}
