package engine

import (
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// A Snapshot is the state of every resource at one moment.
type Snapshot struct {
	DAG *graph.DAG
	// Resources are in the order of application.
	Resources []Status
	// Settled is true if all that can be done for now has been done.
	Settled bool
	// Hold is why no work is being started, if that is so.
	Hold string
	// Work is what is under way, even for a resource that has left the catalog.
	Work []sched.Work
}

// Status describes one resource.
type Status struct {
	sched.Standing
	Watching   Watching
	hasWatcher bool
}

// Snapshot describes every resource. After Stop it is empty.
func (e *Engine) Snapshot() Snapshot {
	snapshot := Snapshot{DAG: &graph.DAG{}}
	var watchers []*resource.Watcher
	e.call(func() {
		snapshot = Snapshot{DAG: e.machine.Plan().DAG, Settled: e.machine.Settled(), Hold: e.machine.Held(), Work: e.machine.Work()}
		for node, standing := range e.machine.Standings {
			var watcher *resource.Watcher
			if w := e.workers[node]; w != nil {
				watcher = w.watcher.Load()
			}
			snapshot.Resources = append(snapshot.Resources, Status{Standing: standing, hasWatcher: watcher != nil})
			watchers = append(watchers, watcher)
		}
	})
	// The watchers are asked here, so that the scheduler waits for none of them.
	for i, watcher := range watchers {
		if watcher != nil {
			snapshot.Resources[i].Watching = (*watcher).Watching()
		}
	}
	return snapshot
}

// DAG returns the graph in force, which has no Index until there is a plan.
func (e *Engine) DAG() *graph.DAG {
	dag := &graph.DAG{}
	e.call(func() { dag = e.machine.Plan().DAG })
	return dag
}

// Progress counts the resources whose first apply is over, and all of them.
func (e *Engine) Progress() (done, total int) {
	e.call(func() { done, total = e.machine.Progress() })
	return done, total
}
