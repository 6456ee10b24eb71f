package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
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
	select {
	case in.arrived <- struct{}{}:
	default:
	}
}

// take swaps the pending messages for an empty slice to reuse.
func (in *inbox) take(spare []func()) []func() {
	clear(spare)
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := in.pending
	in.pending = spare[:0]
	return taken
}

// schedule is the one goroutine that owns the machine.
func (e *Engine) schedule() {
	defer close(e.done)
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	var messages []func()
	for {
		select {
		case <-e.inbox.arrived:
		case <-alarm.C:
		case <-e.quit:
			close(e.spare)
			for _, w := range e.workers {
				w.retire()
			}
			return
		}
		messages = e.inbox.take(messages)
		e.machine.Advance(time.Now())
		for _, message := range messages {
			message()
		}
		e.carryOut(e.machine.Dispatch())
		e.waiters = slices.DeleteFunc(e.waiters, (*waiter).release)
		if next := e.machine.NextAlarm(); next.IsZero() {
			alarm.Stop()
		} else {
			alarm.Reset(time.Until(next))
		}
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

// await returns once the condition holds, as seen by the scheduler's goroutine after a dispatch.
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
