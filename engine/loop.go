package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/internal/wakeup"
)

// The inbox carries everything to the scheduler's goroutine. Posting never blocks.
type inbox struct {
	mu      sync.Mutex
	pending []func()
	arrived chan struct{}
}

func (in *inbox) post(message func()) {
	in.mu.Lock()
	in.pending = append(in.pending, message)
	in.mu.Unlock()
	wakeup.Send(in.arrived)
}

func (in *inbox) isEmpty() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.pending) == 0
}

// take swaps the pending messages for an empty slice to reuse.
func (in *inbox) take(spare []func()) []func() {
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := in.pending
	in.pending = spare[:0]
	return taken
}

// schedule feeds the machine with what arrives in the inbox, and with its alarms.
func (e *Engine) schedule() {
	defer close(e.done)
	var messages []func()
	for {
		select {
		case <-e.inbox.arrived:
		case <-e.alarm.C:
		case <-e.quit:
			e.shutDown()
			return
		}
		e.turn.Lock()
		messages = e.inbox.take(messages)
		e.step(messages...)
		e.turn.Unlock()
		clear(messages) // One may hold a whole Snapshot, and the next may be long in coming.
	}
}

func (e *Engine) shutDown() {
	e.turn.Lock() // for good, so that no worker takes a turn again
	e.alarm.Stop()
	close(e.spare)
	for _, w := range e.workers {
		w.retire()
	}
}

// deliver is post for a message on which a repair waits. If the scheduler is idle, the caller takes its
// turn for it, since waking one goroutine and then another costs more than all the rest of a check.
func (e *Engine) deliver(message func()) {
	if !e.turn.TryLock() {
		e.inbox.post(message)
		return
	}
	defer e.turn.Unlock()
	if e.inbox.isEmpty() {
		e.step(message)
	} else {
		e.inbox.post(message)
	}
}

// step needs the turn.
func (e *Engine) step(messages ...func()) {
	e.machine.Advance(time.Now())
	for _, message := range messages {
		message()
	}
	e.carryOut(e.machine.Dispatch())
	e.waiters = slices.DeleteFunc(e.waiters, (*waiter).release)
	if next := e.machine.NextAlarm(); next.IsZero() {
		e.alarm.Stop()
	} else {
		e.alarm.Reset(time.Until(next))
	}
}

func (e *Engine) carryOut(effects sched.Effects) {
	e.config.Journal.update(effects.Records)
	for _, job := range effects.Jobs {
		e.assign(job)
	}
	for _, node := range effects.Retired {
		if w := e.workers[node]; w != nil {
			w.retire()
			delete(e.workers, node)
		}
	}
	for _, event := range effects.Events {
		e.config.OnEvent(event)
	}
}

// call runs f on the scheduler's goroutine and waits for it. After Stop it does nothing.
func (e *Engine) call(f func()) {
	finished := make(chan struct{})
	e.inbox.post(func() {
		f()
		close(finished)
	})
	select {
	case <-finished:
	case <-e.done:
	}
}

type waiter struct {
	holds     func() bool
	abandoned <-chan struct{}
	released  chan struct{}
}

func (w *waiter) release() bool {
	select {
	case <-w.abandoned:
		return true
	default:
	}
	if !w.holds() {
		return false
	}
	close(w.released)
	return true
}

// await returns once the condition holds, as seen after a dispatch.
func (e *Engine) await(ctx context.Context, holds func() bool) error {
	w := &waiter{holds, ctx.Done(), make(chan struct{})}
	e.inbox.post(func() { e.waiters = append(e.waiters, w) })
	select {
	case <-w.released:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-e.done:
		return ErrStopped
	}
}
