package daemon

import (
	"context"
	"sync/atomic"
	"time"
)

// gitPoll is how often a reload that waits for git looks at its lock again.
const gitPoll = 250 * time.Millisecond

// The reloader decides when to compile. Its one goroutine does all compiling and swapping, while the
// engine goes on repairing.
type reloader struct {
	*daemon
	watch *inputWatch
	// published is what other goroutines may read; it is replaced, never changed.
	published atomic.Pointer[catalogState]
	wasBlind  atomic.Bool
	// asks carries requests to be told once the current inputs have been compiled.
	asks chan chan<- struct{}

	timer   *time.Timer
	due     dueReload
	waiting []chan<- struct{}
	// inputs are those of the last compile, good or bad.
	inputs inputs
	// settled is the same, if they were then found to be at rest, with no deploy under way.
	settled withFile
	// compileError is that of the last compile.
	compileError error
	// retry is nil unless that compile failed or set an export aside, perhaps for a cause that passes with no edit.
	retry   <-chan time.Time
	backoff time.Duration
	// discards counts compiles in a row that were thrown away although no watcher saw an edit.
	discards int
	follower clusterFollower
	// unkept is the catalog in force while it is not on disk.
	unkept    *loaded
	keepAgain <-chan time.Time
}

// dueReload is what the next compile is for. The zero value means that none is due.
type dueReload struct {
	// edit compiles only if an input turns out to differ.
	edit bool
	// anyway compiles even if none does, and signalled even if they have not settled.
	anyway, signalled bool
	gatherFacts       bool
	// fullCheck is when the periodic check fell due, if it has.
	fullCheck time.Time
}

// catalogState describes the catalog in force.
type catalogState struct {
	version, environment string
	// compiledAt is zero until there is a catalog.
	compiledAt time.Time
	// stale is why the catalog in force is not that of the current inputs, if that is so.
	stale error
	// keepError is why it is not on disk, if it is not.
	keepError error
	// flaws are the faults of a compile that succeeded.
	flaws []error
	// incomplete is why the catalog may lack collected resources, if it may.
	incomplete string
	// reloading is set from when an edit is seen until its catalog is in force or has failed.
	reloading bool
	// exports and collected count the resources that go to other nodes and come from them.
	exports, collected int
	// swaps counts the plans that have been put in force.
	swaps int
}

func (s catalogState) faults() []string {
	var faults []string
	if s.stale != nil {
		faults = append(faults, s.stale.Error())
	}
	if s.keepError != nil {
		faults = append(faults, s.keepError.Error())
	}
	for _, flaw := range s.flaws {
		faults = append(faults, flaw.Error())
	}
	return faults
}

func newReloader(d *daemon) *reloader {
	r := &reloader{
		daemon: d,
		watch:  newInputWatch(d.planner.files),
		asks:   make(chan chan<- struct{}),
		timer:  time.NewTimer(0),
		due:    dueReload{anyway: true, gatherFacts: true},
	}
	if client := d.planner.cluster.client; client != nil {
		r.follower.changed = client.Changed()
	}
	r.published.Store(&catalogState{reloading: true})
	return r
}

func (r *reloader) state() catalogState { return *r.published.Load() }

func (r *reloader) update(change func(*catalogState)) {
	state := r.state()
	change(&state)
	r.published.Store(&state)
	r.reporter.wake()
}

func (r *reloader) run(ctx context.Context) {
	defer r.watch.follow(fileVersion{})
	var periodic <-chan time.Time
	if r.config.RunInterval > 0 {
		periodic = time.Tick(r.config.RunInterval)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.watch.edited:
			r.discards = 0
			r.afterEdit()
		case <-r.config.Reload:
			r.due.anyway, r.due.signalled, r.due.gatherFacts = true, true, true
			r.planner.revised = true
			r.attempt(ctx)
		case <-periodic:
			r.due.gatherFacts, r.due.fullCheck = true, time.Now()
			r.planner.plans.NewRound()
			r.recompile(ctx)
		case <-r.retry:
			r.retry = nil
			r.recompile(ctx)
		case <-r.keepAgain:
			r.keep(r.unkept)
		case <-r.timer.C:
			r.attempt(ctx)
		case <-r.follower.changed:
			r.followCluster(ctx)
		case <-r.follower.paced:
			r.recompileForCluster(ctx)
		case answer := <-r.asks:
			r.waiting = append(r.waiting, answer)
			if r.due == (dueReload{}) && r.inputsChanged() {
				r.afterEdit() // the watcher's word may still be on its way
			}
		}
		r.answerIfDone()
	}
}

// afterEdit puts off compiling until the inputs have been quiet for a while.
func (r *reloader) afterEdit() {
	r.due.edit = true
	r.timer.Reset(r.config.Settle)
	r.update(func(s *catalogState) { s.reloading = true })
}

// recompile compiles for a reason other than an edit: at once, unless an edit has yet to settle.
func (r *reloader) recompile(ctx context.Context) {
	r.due.anyway = true
	if !r.due.edit {
		r.attempt(ctx)
	}
}

func (r *reloader) inputsChanged() bool {
	if r.inputs == nil {
		return false
	}
	_, changed := r.inputs.Changed()
	return changed
}

func (r *reloader) answerIfDone() {
	if r.due != (dueReload{}) || r.clusterBusy() {
		return
	}
	if r.state().reloading {
		r.update(func(s *catalogState) { s.reloading = false })
	}
	for _, answer := range r.waiting {
		close(answer)
	}
	r.waiting = nil
}

// current returns once no compile is due or under way.
func (r *reloader) current(ctx context.Context) error {
	answer := make(chan struct{})
	select {
	case r.asks <- answer:
	case <-ctx.Done():
	}
	select {
	case <-answer:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
