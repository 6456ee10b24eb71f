// Package report takes what the daemon does to those who want to know: the log, the history, followers,
// the metrics and the bus.
//
// The scheduler waits while it reports, so reporting never blocks. Each sink that can be slow has a bounded
// queue of its own, and loses its own events when that is full; no other sink does.
package report

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/internal/wakeup"
)

const longestMessage = 2 << 10

// A Reporter passes each event to every sink. Its methods may be called from any goroutine.
type Reporter struct {
	log       *zap.Logger
	history   *history
	followers followers
	metrics   *Metrics
	// intended counts the changes and refreshes of first applies.
	intended atomic.Int64
	// intendedMoved wakes AwaitIntendedChange.
	intendedMoved chan struct{}
	// news wakes TellBus.
	news chan struct{}
}

// New returns a reporter that keeps its history in the vardir. The log must not block; see QueueLog.
func New(vardir string, log *zap.Logger) *Reporter {
	return &Reporter{
		log:           log,
		history:       newHistory(vardir, log),
		metrics:       newMetrics(log),
		intendedMoved: make(chan struct{}, 1),
		news:          make(chan struct{}, 1),
	}
}

// Close writes what the history still holds in memory.
func (r *Reporter) Close() { r.history.flush() }

// Resource reports something that happened to a resource.
func (r *Reporter) Resource(event sched.Event) {
	for _, change := range changesOf(event) {
		shown := documented(event, change)
		logChange(r.log, event, api.LogEntry{Event: shown, Change: change})
		r.record(shown)
	}
	if (event.Kind == sched.Changed || event.Kind == sched.Refreshed) && !event.Corrective {
		r.intended.Add(1)
		wakeup.Send(r.intendedMoved)
	}
	r.metrics.countEvent(event)
	r.StateChanged()
}

// Announce reports something that concerns the node as a whole.
func (r *Reporter) Announce(level zapcore.Level, event api.Event) {
	r.log.Log(level, event.Message)
	r.record(event)
	r.StateChanged()
}

func (r *Reporter) record(event api.Event) {
	event.Time = time.Now()
	if len(event.Message) > longestMessage {
		event.Message = event.Message[:longestMessage] + "..."
	}
	r.history.add(event)
	r.followers.send(event)
}

// StateChanged says that the node's state or faults may have changed, though there is no event for it.
func (r *Reporter) StateChanged() {
	wakeup.Send(r.news)
}

// IntendedChanges counts the changes and refreshes that first applies have made so far.
func (r *Reporter) IntendedChanges() int64 { return r.intended.Load() }

// AwaitIntendedChange returns once IntendedChanges has passed the count. It serves one caller at a time, besides
// any whose context has ended.
func (r *Reporter) AwaitIntendedChange(ctx context.Context, count int64) error {
	for r.intended.Load() == count && ctx.Err() == nil {
		select {
		case <-r.intendedMoved:
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		wakeup.Send(r.intendedMoved) // in case this took what was meant for the next caller
	}
	return ctx.Err()
}

// Metrics returns what is counted.
func (r *Reporter) Metrics() *Metrics { return r.metrics }

// Fault returns why the history cannot be written, if it cannot.
func (r *Reporter) Fault() error { return r.history.fault() }

// Last returns the most recent events that match, oldest first.
func (r *Reporter) Last(most int, matches func(api.Event) bool) []api.Event {
	return r.history.last(most, matches)
}

// Follow returns the last few events, and those to come until the context ends.
func (r *Reporter) Follow(ctx context.Context, last int) (past []api.Event, future <-chan api.Event) {
	future = r.followers.add(ctx)
	since := time.Now()
	past = r.history.last(last, func(api.Event) bool { return true })
	isQueued := func(event api.Event) bool { return event.Time.After(since) && len(future) > 0 }
	return slices.DeleteFunc(past, isQueued), future
}
