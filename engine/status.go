package engine

import (
	"cmp"
	"strings"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/plural"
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
	watcher resource.Watcher
}

// Watching says what is watched for the resource, which is nothing if only the periodic check covers
// it. The error says why a watcher is blind.
func (s Status) Watching() (what string, blind error) {
	if s.watcher == nil {
		return "", nil
	}
	var names []string
	for _, sight := range s.watcher.Watching() {
		names, blind = append(names, sight.What), cmp.Or(blind, sight.Blind)
	}
	return strings.Join(names, ", "), blind
}

// IsPolled reports whether drift would go unnoticed until the periodic check.
func (s Status) IsPolled() bool {
	if s.watcher == nil {
		// One that has not had its turn yet starts to watch when it does.
		return s.NeedsWatch && !s.Watchable
	}
	what, blind := s.Watching()
	return s.NeedsWatch && (what == "" || blind != nil)
}

// Blindness says in one line which watchers cannot see, or is empty.
func (s Snapshot) Blindness() string {
	count, first := 0, ""
	for _, status := range s.Resources {
		if _, blind := status.Watching(); blind != nil {
			if count++; count == 1 {
				first = status.Declaration.Ref.String() + ": " + blind.Error()
			}
		}
	}
	if count == 0 {
		return ""
	}
	return plural.Count(count, "resource") + " not watched, and left to the periodic check; the first is " + first
}

// Snapshot describes every resource. After Stop it is empty.
func (e *Engine) Snapshot() Snapshot {
	snapshot := Snapshot{DAG: &graph.DAG{}}
	e.call(func() {
		snapshot = Snapshot{DAG: e.machine.Plan().DAG, Settled: e.machine.Settled(), Hold: e.machine.Held(), Work: e.machine.Work()}
		for node, standing := range e.machine.Standings {
			status := Status{Standing: standing}
			if w := e.workers[node]; w != nil {
				if watcher := w.watcher.Load(); watcher != nil {
					status.watcher = *watcher
				}
			}
			snapshot.Resources = append(snapshot.Resources, status)
		}
	})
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
