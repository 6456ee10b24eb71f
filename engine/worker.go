package engine

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/providers/resource"
)

// A worker is the goroutine of one resource under the daemon. It outlives reloads: when its resource
// is replaced, it moves its watch over.
type worker struct {
	engine *Engine
	node   *sched.Node
	// tasks has room for one, and the scheduler never gives a node two.
	tasks chan task
	woken atomic.Bool
	// marking is one of the states that markBeforeCheck goes through.
	marking atomic.Int32

	// The fields below belong to whichever goroutine has a job for the node.
	generation int
	watcher    atomic.Pointer[resource.Watcher]
}

// A task is a job and, under the daemon, the worker of each of its members.
type task struct {
	ctx     context.Context
	job     *sched.Job
	workers []*worker
}

// assign gives a job to the goroutine of its first member.
func (e *Engine) assign(job *sched.Job) {
	if !e.config.Live {
		e.lend(task{ctx: e.jobContext, job: job})
		return
	}
	ctx, cancel := context.WithCancel(e.jobContext)
	e.cancels[job] = cancel
	if job.IsCancelled() {
		cancel()
	}
	workers := make([]*worker, len(job.Members))
	for i, member := range job.Members {
		if workers[i] = e.workers[member.Node]; workers[i] == nil {
			workers[i] = &worker{engine: e, node: member.Node, tasks: make(chan task, 1), generation: -1}
			e.workers[member.Node] = workers[i]
			e.goroutines.Go(workers[i].serve)
		}
	}
	workers[0].tasks <- task{ctx, job, workers}
}

// lend serves a one-off apply. With nothing to watch, a resource needs a goroutine only while it is at
// work, and one that has worked before need not grow its stack again.
func (e *Engine) lend(t task) {
	select {
	case e.spare <- t:
	default:
		e.goroutines.Go(func() {
			for more := true; more; t, more = <-e.spare {
				e.perform(t)
			}
		})
	}
}

// restAfter is how long a goroutine stays for the next phase of the same work.
const restAfter = 20 * time.Millisecond

// serve does a spell of work, and leaves the wait for the next to a new goroutine. Work grows a stack, and
// Go never shrinks one back to the size that it starts with.
func (w *worker) serve() {
	task, isLive := <-w.tasks
	if isLive && w.work(task) {
		w.engine.goroutines.Go(w.serve)
		return
	}
	_ = guard(w.unwatch)
}

// work performs tasks until they stop coming, and reports whether the worker is still needed.
func (w *worker) work(next task) (isLive bool) {
	growStack()
	for isLive = true; isLive; {
		w.engine.perform(next)
		if len(w.tasks) > 0 {
			next, isLive = <-w.tasks // setting a timer first may wake another thread
			continue
		}
		select {
		case next, isLive = <-w.tasks:
		case <-time.After(restAfter):
			return true
		}
	}
	return false
}

// growStack takes at once the room that a repair needs. Growing step by step would copy an ever deeper
// stack three times, while the drift waits.
//
//go:noinline
func growStack() {
	var room [12 << 10]byte
	runtime.KeepAlive(&room)
}

func (w *worker) retire() { close(w.tasks) }

// watch makes sure that the member's resource is being watched before it is checked.
func (w *worker) watch(member sched.Member) {
	if w.generation == member.Generation {
		return
	}
	w.unwatch()
	if watcher, ok := member.Resource.(resource.Watcher); ok {
		watcher.Watch(w.wake)
		w.watcher.Store(&watcher)
	}
	w.generation = member.Generation
}

func (w *worker) unwatch() {
	if watcher := w.watcher.Swap(nil); watcher != nil {
		(*watcher).Unwatch()
	}
}

func (w *worker) wake() {
	if w.marking.Load() == markIsMuted {
		return
	}
	w.marking.CompareAndSwap(markIsUnderWay, markHasWoken)
	if w.woken.CompareAndSwap(false, true) {
		w.engine.inbox.post(func() {
			w.woken.Store(false)
			w.engine.machine.Wake(w.node)
		})
	}
}
