package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/api"
)

const (
	historyVersion = 1
	// The history is two files, the newer of which replaces the older when it reaches this size.
	historyFileSize = 4 << 20
	// historyDelay gathers a burst of events into one write, away from the repairs that made them.
	historyDelay = 50 * time.Millisecond
	// maxUnwritten is how many of the newest events wait in memory while the disk is slow or refuses them.
	// It is about what the two files hold.
	maxUnwritten = 40_000
	// diskRetry spaces out attempts to write while the vardir is full or read-only.
	diskRetry = 5 * time.Second
)

// A history keeps recent events on disk, one to a line. Each line has its version, so one that is
// damaged or from a newer taut costs only itself.
type history struct {
	path string
	log  *zap.Logger

	mu      sync.Mutex
	pending []api.Event
	failure error       // of the last write
	timer   *time.Timer // flushes

	disk sync.Mutex // taken before mu
}

type historyLine struct {
	Version int `json:"version"`
	api.Event
}

func newHistory(vardir string, log *zap.Logger) *history {
	h := &history{path: historyPath(vardir), log: log}
	h.timer = time.AfterFunc(math.MaxInt64, h.flush)
	return h
}

func (h *history) add(event api.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.pending) == 0 {
		h.timer.Reset(historyDelay)
	}
	h.pending = newest(append(h.pending, event))
}

func newest(events []api.Event) []api.Event { return events[max(0, len(events)-maxUnwritten):] }

func (h *history) flush() {
	h.disk.Lock()
	defer h.disk.Unlock()
	h.mu.Lock()
	events := h.pending
	h.pending = nil
	h.mu.Unlock()
	const eventsPerWrite = 500 // keeps a file close to its size
	var err error
	for len(events) > 0 && err == nil {
		chunk := events[:min(len(events), eventsPerWrite)]
		if err = h.append(chunk); err == nil {
			events = events[len(chunk):]
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil && h.failure == nil {
		h.log.Warn("cannot write the history", zap.Error(err))
	}
	if h.failure = err; err != nil {
		h.pending = newest(append(events, h.pending...))
		h.timer.Reset(diskRetry)
	}
}

// fault returns the error of the last write, if it failed.
func (h *history) fault() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failure
}

func (h *history) append(events []api.Event) error {
	if info, err := os.Stat(h.path); err == nil && info.Size() >= historyFileSize {
		if err := os.Rename(h.path, h.path+olderSuffix); err != nil {
			return err
		}
	}
	// The newline ends any line that a crash or a full disk cut short.
	data := bytes.NewBufferString("\n")
	encoder := json.NewEncoder(data)
	for _, event := range events {
		if err := encoder.Encode(historyLine{historyVersion, event}); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	end, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		if _, err = data.WriteTo(file); err != nil {
			_ = file.Truncate(end) // or the next attempt would repeat the lines that fitted
		}
	}
	return errors.Join(err, file.Close())
}

// last returns the most recent events that match, oldest first.
func (h *history) last(most int, matches func(api.Event) bool) []api.Event {
	h.flush()
	h.disk.Lock()
	defer h.disk.Unlock()
	// What the disk has refused is still history.
	h.mu.Lock()
	unwritten := slices.DeleteFunc(slices.Clone(h.pending), func(event api.Event) bool { return !matches(event) })
	h.mu.Unlock()
	unwritten = unwritten[len(unwritten)-min(len(unwritten), max(most, 0)):]
	written, err := readLast(h.path, most-len(unwritten), matches)
	if err != nil {
		h.log.Warn("cannot read the history", zap.Error(err))
	}
	return append(written, unwritten...)
}
