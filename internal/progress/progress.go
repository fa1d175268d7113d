// Package progress logs the progress of long stages through log/slog, and formats log
// records for a terminal.
package progress

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// LevelMeter is the level of a [Meter]'s intermediate records, each of which supersedes
// the one before.
const LevelMeter = slog.LevelDebug

// updateInterval is the minimum time between a meter's records.
const updateInterval = 200 * time.Millisecond

// A Meter logs a stage's percentage, rate and remaining time. It is safe for concurrent use.
type Meter struct {
	ctx         context.Context
	stage, unit string
	startTime   time.Time

	mu          sync.Mutex
	done, total int64
	lastUpdate  time.Time
}

// Start returns a meter for a stage that will process total units, such as "words".
// A total of 0 means unknown.
func Start(ctx context.Context, stage, unit string, total int64) *Meter {
	now := time.Now()
	return &Meter{ctx: ctx, stage: stage, unit: unit, total: total, startTime: now, lastUpdate: now}
}

// SetTotal sets a total that was unknown when the stage started.
func (m *Meter) SetTotal(total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total = total
}

// Add records n more units of work.
func (m *Meter) Add(n int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done += n
	if now := time.Now(); now.Sub(m.lastUpdate) >= updateInterval {
		m.lastUpdate = now
		slog.Log(m.ctx, LevelMeter, m.formatStatus(now.Sub(m.startTime)))
	}
}

func (m *Meter) formatStatus(elapsed time.Duration) string {
	rate := float64(m.done) / elapsed.Seconds()
	if m.total == 0 || m.done == 0 {
		return fmt.Sprintf("%s: %d %s, %.0f/s", m.stage, m.done, m.unit, rate)
	}
	remaining := time.Duration(float64(max(m.total-m.done, 0))/rate) * time.Second
	return fmt.Sprintf("%s: %d%% of %d %s, %.0f/s, %s left", m.stage, 100*m.done/m.total, m.total, m.unit, rate, remaining)
}

// Finish logs the stage's total and mean rate.
func (m *Meter) Finish() {
	m.mu.Lock()
	defer m.mu.Unlock()
	elapsed := time.Since(m.startTime)
	slog.InfoContext(m.ctx, fmt.Sprintf("%s: %d %s in %s, %.0f/s", m.stage, m.done, m.unit,
		elapsed.Round(100*time.Millisecond), float64(m.done)/elapsed.Seconds()))
}
