package report

import (
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/plural"
)

const (
	// logQueueBytes bounds the text that waits to be logged. A first apply of 100,000 resources fits.
	logQueueBytes = 32 << 20
	// lineOverhead stands for what a line takes besides its text.
	lineOverhead = 200
	// syncPatience is how long Sync waits for a log that nobody reads.
	syncPatience = 200 * time.Millisecond
)

// QueueLog returns a logger that never blocks: another goroutine writes its lines, in order. While the
// queue is full, lines are dropped and counted. Its Sync waits, briefly, for the queue to empty.
func QueueLog(log *zap.Logger) *zap.Logger {
	return log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		if _, isQueued := core.(queuedCore); isQueued {
			return core
		}
		return queuedCore{Core: core, queue: &logQueue{out: core}}
	}))
}

// droppedLines counts what a logger from QueueLog has dropped. Any other drops nothing.
func droppedLines(log *zap.Logger) int {
	core, isQueued := log.Core().(queuedCore)
	if !isQueued {
		return 0
	}
	core.queue.mu.Lock()
	defer core.queue.mu.Unlock()
	return core.queue.droppedEver
}

type queuedCore struct {
	zapcore.Core
	queue *logQueue
}

func (c queuedCore) With(fields []zapcore.Field) zapcore.Core {
	return queuedCore{Core: c.Core.With(fields), queue: c.queue}
}

func (c queuedCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c queuedCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	c.queue.add(logLine{core: c.Core, entry: entry, fields: slices.Clone(fields)})
	return nil
}

func (c queuedCore) Sync() error {
	c.queue.awaitEmpty()
	return nil
}

type logLine struct {
	core   zapcore.Core
	entry  zapcore.Entry
	fields []zapcore.Field
}

func (l logLine) size() int {
	size := lineOverhead + len(l.entry.Message)
	for _, field := range l.fields {
		switch value := field.Interface.(type) {
		case api.LogEntry:
			size += len(value.Change.Diff) + len(value.Change.Output)
		case error:
			size += len(value.Error())
		}
	}
	return size
}

type logQueue struct {
	out zapcore.Core

	mu    sync.Mutex
	lines []logLine
	bytes int
	// dropped counts the lines lost since that was last said, and droppedEver all.
	dropped, droppedEver int
	// emptied is nil unless a goroutine is writing, and is closed when that ends.
	emptied chan struct{}
}

func (q *logQueue) add(line logLine) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.bytes >= logQueueBytes {
		q.dropped++
		q.droppedEver++
		return
	}
	q.lines = append(q.lines, line)
	q.bytes += line.size()
	if q.emptied == nil {
		q.emptied = make(chan struct{})
		go q.drain()
	}
}

func (q *logQueue) drain() {
	for {
		lines := q.take()
		if len(lines) == 0 {
			return
		}
		for _, line := range lines {
			_ = line.core.Write(line.entry, line.fields) // there is nowhere else to say so
		}
	}
}

// take empties the queue. If it was empty, the writing goroutine must end.
func (q *logQueue) take() []logLine {
	q.mu.Lock()
	defer q.mu.Unlock()
	lines := q.lines
	if q.dropped > 0 {
		message := "the log was not being read, and lost " + plural.Count(q.dropped, "line") + "; `taut events` has the events"
		lines = append(lines, logLine{core: q.out, entry: zapcore.Entry{Level: zapcore.WarnLevel, Time: time.Now(), Message: message}})
	}
	q.lines, q.bytes, q.dropped = nil, 0, 0
	if len(lines) == 0 {
		close(q.emptied)
		q.emptied = nil
	}
	return lines
}

func (q *logQueue) awaitEmpty() {
	q.mu.Lock()
	emptied := q.emptied
	q.mu.Unlock()
	if emptied == nil {
		return
	}
	select {
	case <-emptied:
	case <-time.After(syncPatience):
	}
}
