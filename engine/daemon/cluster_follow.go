package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/tautcm/taut/bus"
)

// collectPace is the least time between two compiles that other nodes cause.
const collectPace = time.Second

// A clusterFollower is the part of the reloader that recompiles when a query's result changes.
type clusterFollower struct {
	// changed is nil with no bus, and paced is nil unless a compile is waiting for its turn.
	changed <-chan struct{}
	paced   <-chan time.Time
	// compiled is from the last compile, good or bad, and checked is the last snapshot found to match it.
	compiled collected
	failed   bool
	checked  *bus.Snapshot
	// owed is set from when a query is found to have changed until the next compile.
	owed         bool
	lastCompiled time.Time
	logged       []string
}

func (f *clusterFollower) noteCompile(result *loaded, err error) {
	f.compiled, f.failed, f.checked = result.collected, err != nil, result.snapshot
	f.owed, f.paced = false, nil
}

// followCluster looks at what has changed on the bus.
func (r *reloader) followCluster(ctx context.Context) {
	client, f := r.planner.cluster.client, &r.follower
	if client == nil {
		return
	}
	r.logClusterFaults()
	r.pauses.followBus(r.state().environment)
	if f.owed || f.checked == nil || !f.checked.Outdated() {
		return
	}
	next := client.Snapshot(ctx)
	// A compile that failed may not have asked all its questions, so any change may mend it.
	if !f.failed && !f.compiled.stale(next) && (f.compiled.incomplete == "" || next.Incomplete() != nil) {
		f.checked = next
		return
	}
	f.owed = true
	if wait := time.Until(f.lastCompiled.Add(collectPace)); wait > 0 {
		f.paced = time.After(wait)
		r.update(func(s *catalogState) { s.reloading = true })
		return
	}
	r.recompileForCluster(ctx)
}

func (r *reloader) recompileForCluster(ctx context.Context) {
	r.follower.paced = nil
	swaps := r.state().swaps
	r.recompile(ctx)
	// Keeping the catalog takes long on a busy disk, and is no part of the compile.
	if now := r.state(); now.swaps > swaps {
		r.follower.lastCompiled = now.compiledAt
	} else {
		r.follower.lastCompiled = time.Now()
	}
}

// clusterBusy reports whether the bus is about to bring something, or has yet to take something.
func (r *reloader) clusterBusy() bool {
	client, f := r.planner.cluster.client, &r.follower
	return client != nil && (f.paced != nil || client.Health().Busy || !f.owed && f.checked != nil && f.checked.Outdated())
}

func (r *reloader) logClusterFaults() {
	faults := errorTexts(r.planner.cluster.client.Health().Faults)
	for _, fault := range faults {
		if !slices.Contains(r.follower.logged, fault) {
			r.log.Error(fault)
		}
	}
	if !slices.Equal(faults, r.follower.logged) {
		r.reporter.wake()
	}
	r.follower.logged = faults
}

// clusterFaults may be called from any goroutine.
func (d *daemon) clusterFaults() []string {
	var faults []string
	if why := d.reloader.state().incomplete; why != "" {
		faults = append(faults, why)
	}
	if client := d.planner.cluster.client; client != nil {
		faults = append(faults, errorTexts(client.Health().Faults)...)
	}
	return faults
}
