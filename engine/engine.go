// Package engine keeps a plan's resources in sync: one goroutine schedules, and each resource has a
// goroutine of its own that watches it and does its work. It knows no resource types.
package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

const (
	// At shutdown, work in flight gets stopGrace to end by itself, and cancelGrace once it is cancelled.
	stopGrace   = 2 * time.Second
	cancelGrace = 1500 * time.Millisecond
)

// ErrStopped is returned by calls that the engine's stopping cut short.
var ErrStopped = errors.New("the engine has stopped")

// Config is fixed for the life of an Engine.
type Config struct {
	// Live makes a daemon, which watches, retries and journals its refreshes. Otherwise each resource is
	// applied once.
	Live    bool
	Journal *Journal
	// OnEvent is called while the scheduler waits, for one event at a time. It must be quick, and must not call the Engine.
	OnEvent func(sched.Event)
	// Gate, if set, is asked just before each change whether another program's work stands in its way.
	Gate  func(traits resource.Traits, changes []resource.Change) (reason string)
	Grace Grace
}

// Grace says how long drift must have been left alone before it is repaired.
type Grace = sched.Grace

// An Engine runs one plan after another. Its methods may be called from any goroutine.
type Engine struct {
	config Config
	// jobContext is the parent of every job's own.
	jobContext context.Context
	cancelJobs context.CancelFunc
	inbox      inbox
	// spare reaches the idle goroutines of a one-off apply.
	spare      chan task
	quit       chan struct{}
	done       chan struct{}
	goroutines sync.WaitGroup

	// turn guards the rest. It is the scheduler's, but for a moment in each repair; see deliver.
	turn    sync.Mutex
	alarm   *time.Timer
	machine *sched.Machine
	workers map[*sched.Node]*worker
	cancels map[*sched.Job]context.CancelFunc
	waiters []*waiter
}

// Start returns a running engine that has no plan yet.
func Start(config Config) *Engine {
	e := &Engine{
		config:  config,
		inbox:   inbox{arrived: make(chan struct{}, 1)},
		spare:   make(chan task),
		quit:    make(chan struct{}),
		done:    make(chan struct{}),
		machine: sched.New(sched.Config{Live: config.Live, Boot: bootID(), Records: config.Journal.snapshot(), Grace: config.Grace}),
		alarm:   time.NewTimer(0),
		workers: map[*sched.Node]*worker{},
		cancels: map[*sched.Job]context.CancelFunc{},
	}
	e.jobContext, e.cancelJobs = context.WithCancel(context.Background())
	go e.schedule()
	return e
}

// Swap puts a plan in force, touching only what differs from the last. The engine takes the plan over.
func (e *Engine) Swap(plan *sched.Plan) sched.Difference {
	var difference sched.Difference
	e.call(func() { difference = e.machine.Swap(plan) })
	return difference
}

// Settle waits until all that can be done for now has been done.
func (e *Engine) Settle(ctx context.Context) error {
	return e.await(ctx, e.machine.Settled)
}

// AwaitApplied waits until the first apply of the plan in force has ended, failed or not.
func (e *Engine) AwaitApplied(ctx context.Context) error {
	return e.await(ctx, e.machine.Applied)
}

// CheckAll has every resource checked, behind real events. Commands that have no guard run again, unless
// they have run since the check fell due.
func (e *Engine) CheckAll(dueSince time.Time) {
	e.call(func() { e.machine.Sweep(dueSince) })
}

// Hold stops new work, for the given reason, but for that of the resources which are spared. Spared may be nil.
func (e *Engine) Hold(reason string, spared sched.Spared) {
	e.call(func() { e.machine.Hold(reason, spared) })
}

// Release ends a hold, and has everything checked.
func (e *Engine) Release() { e.call(e.machine.Release) }

// Pause replaces the rule for which resources only report their drift.
func (e *Engine) Pause(pauses sched.Pauses) {
	e.call(func() { e.machine.Pause(pauses) })
}

// SetRealPaths says where the resources' paths lead, so that a purge knows what lies beside a paused file.
func (e *Engine) SetRealPaths(realPaths map[string]string) {
	e.call(func() { e.machine.SetRealPaths(realPaths) })
}

// AwaitPaused returns once no paused resource is still being changed.
func (e *Engine) AwaitPaused(ctx context.Context) error {
	return e.await(ctx, e.machine.PausedAreStill)
}

// Retry has the chosen resources tried again now, and returns how many of them were in trouble.
func (e *Engine) Retry(chosen sched.Selector) int {
	troubled := 0
	e.call(func() { troubled = e.machine.Retry(chosen) })
	return troubled
}

// Check has the chosen resources checked and repaired now, with no grace, and waits until that has ended.
// It returns them with their subscribers.
func (e *Engine) Check(ctx context.Context, chosen sched.Selector) (affected []graph.Ref, err error) {
	var atRest func() bool
	e.call(func() { affected, atRest = e.machine.Check(chosen) })
	return affected, e.await(ctx, atRest)
}

// Cancel ends the work that is under way on the chosen resources, as a failure. It returns that work, which
// includes the rest of a batch, and waits until it has ended.
func (e *Engine) Cancel(ctx context.Context, chosen sched.Selector) (cancelled []sched.Work, err error) {
	var jobs []*sched.Job
	e.call(func() {
		jobs, cancelled = e.machine.Cancel(chosen)
		for _, job := range jobs {
			if cancel := e.cancels[job]; cancel != nil {
				cancel()
			}
		}
	})
	isUnderWay := func(job *sched.Job) bool { return e.cancels[job] != nil }
	return cancelled, e.await(ctx, func() bool { return !slices.ContainsFunc(jobs, isUnderWay) })
}

// Stop ends the engine within four seconds, abandoning any resource that ignores its context.
func (e *Engine) Stop() {
	e.call(e.machine.Stop)
	still := func() bool { return e.machine.Running() == 0 }
	grace, endGrace := context.WithTimeout(context.Background(), stopGrace)
	defer endGrace()
	_ = e.await(grace, still)
	e.cancelJobs()

	deadline, endDeadline := context.WithTimeout(context.Background(), cancelGrace)
	defer endDeadline()
	_ = e.await(deadline, still)
	close(e.quit)
	<-e.done
	go func() {
		e.goroutines.Wait()
		endDeadline()
	}()
	<-deadline.Done()
}
