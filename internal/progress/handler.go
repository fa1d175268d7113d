package progress

import (
	"context"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	// fileInterval is the minimum time before a meter's record is written to a file or pipe.
	fileInterval = 15 * time.Second
	clearLine    = "\r\x1b[K"
	modulePath   = "github.com/rolecast/rolecast"
)

// NewHandler returns a handler that writes each of rolecast's log messages to w as a plain
// line. On a terminal, a meter's records overwrite each other. Dependencies' records are
// dropped: Beam logs every bundle, and returns its failures as errors too.
func NewHandler(w io.Writer) slog.Handler {
	file, isFile := w.(*os.File)
	return &handler{writer: w, isTerminal: isFile && term.IsTerminal(int(file.Fd())), lastWrite: time.Now()}
}

type handler struct {
	writer     io.Writer
	isTerminal bool

	mu        sync.Mutex
	lastWrite time.Time
}

func (h *handler) Enabled(context.Context, slog.Level) bool { return true }
func (h *handler) WithAttrs([]slog.Attr) slog.Handler       { return h }
func (h *handler) WithGroup(string) slog.Handler            { return h }

func (h *handler) Handle(_ context.Context, record slog.Record) error {
	source := record.Source()
	if source == nil || !strings.HasPrefix(source.Function, modulePath) && !strings.HasPrefix(source.Function, "main.") {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	line := record.Message + "\n"
	switch isMeter := record.Level == LevelMeter; {
	case h.isTerminal && isMeter:
		line = clearLine + record.Message
	case h.isTerminal:
		line = clearLine + line
	case isMeter && record.Time.Sub(h.lastWrite) < fileInterval:
		return nil
	}
	h.lastWrite = record.Time
	_, err := io.WriteString(h.writer, line)
	return err
}
