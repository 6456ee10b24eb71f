package reloader

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/daemon/internal/report"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
)

// A regathering has facts gathered once more when a revision's first apply has changed the machine. A module
// may read the version of a package that it installs, and a new node should need no second run.
//
// A resource that failed, or was paused or held, has its first apply later, and earns one more gathering then.
// Each does so only once, so facts that differ at every gathering cannot keep this going.
type regathering struct {
	engine   *engine.Engine
	reporter *report.Reporter
	stop     context.CancelFunc
	// counted is the reporter's count of intended changes, as far as they have been dealt with.
	counted atomic.Int64
	isOver  atomic.Bool
}

// startRegathering follows a revision that has just been swapped in, when the count was changesBefore. It takes
// over what is pending of the revision before.
func (w *worker) startRegathering(changesBefore int64, readsFacts bool) {
	if earlier := w.regathering.Load(); earlier != nil {
		if earlier.isPending() {
			changesBefore = earlier.counted.Load()
		}
		defer earlier.stop()
	}
	if !readsFacts {
		w.regathering.Store(nil)
		return
	}
	ctx, stop := context.WithCancel(w.lifetime)
	g := &regathering{engine: w.config.Engine, reporter: w.config.Reporter, stop: stop}
	g.counted.Store(changesBefore)
	w.regathering.Store(g)
	go func() {
		g.follow(ctx, w.factsMayDiffer)
		g.isOver.Store(true)
		g.reporter.StateChanged()
	}()
}

// isPending reports whether a gathering may be about to be asked for. A nil regathering has none.
func (g *regathering) isPending() bool {
	return g != nil && !g.isOver.Load() && g.counted.Load() != g.reporter.IntendedChanges()
}

func (g *regathering) follow(ctx context.Context, factsMayDiffer chan<- chan<- struct{}) {
	// unfinished is nil until the first apply has ended.
	var unfinished map[graph.Ref]bool
	for g.engine.AwaitApplied(ctx) == nil {
		// Whatever waited for the resource that has just been changed is part of that first apply.
		if unfinished != nil && g.engine.Settle(ctx) != nil {
			return
		}
		changes := g.reporter.IntendedChanges()
		left := g.unfinishedAmong(unfinished)
		hasProgressed := unfinished == nil || len(left) < len(unfinished)
		if hasProgressed && changes != g.counted.Load() && !handOver(ctx, factsMayDiffer) {
			return
		}
		g.counted.Store(changes)
		g.reporter.StateChanged()
		if unfinished = left; len(left) == 0 || g.reporter.AwaitIntendedChange(ctx, changes) != nil {
			return
		}
	}
}

var heldUp = []sched.State{sched.StateFailed, sched.StateBlocked, sched.StatePaused, sched.StateWaiting, sched.StateSkipped}

// unfinishedAmong gives the resources that cannot be applied for now, of the given ones, or of all if that is nil.
func (g *regathering) unfinishedAmong(among map[graph.Ref]bool) map[graph.Ref]bool {
	left := map[graph.Ref]bool{}
	for _, r := range g.engine.Snapshot().Resources {
		if ref := r.Declaration.Ref; slices.Contains(heldUp, r.State) && (among == nil || among[ref]) {
			left[ref] = true
		}
	}
	return left
}

// handOver returns once the receiver has acted, or false if the context ends first.
func handOver(ctx context.Context, to chan<- chan<- struct{}) bool {
	acted := make(chan struct{})
	select {
	case to <- acted:
		<-acted
		return true
	case <-ctx.Done():
		return false
	}
}
