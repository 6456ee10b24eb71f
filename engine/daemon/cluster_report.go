package daemon

import (
	"context"
	"time"
)

const (
	// reportDelay lets a quick repair pass without a word to the bus.
	reportDelay = 250 * time.Millisecond
	// signOffPatience fits into the time that a shutdown may take, beside the engine's own.
	signOffPatience = 500 * time.Millisecond
)

// A reporter keeps the state and faults in the node's record on the bus up to date.
type reporter chan struct{}

// wake never blocks, since the engine calls it.
func (r reporter) wake() {
	select {
	case r <- struct{}{}:
	default:
	}
}

// report runs until the daemon stops, and then says so.
func (d *daemon) report(ctx context.Context) {
	cluster := d.planner.cluster
	if !cluster.publishes() {
		return
	}
	var faults []string
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			cluster.signOff(context.WithoutCancel(ctx), signOffPatience, "stopped", faults)
			return
		case <-d.reporter:
			if due == nil {
				due = time.After(reportDelay)
			}
		case <-due:
			snapshot := d.engine.Snapshot()
			due, faults = nil, d.faults(snapshot)
			if !snapshot.Settled {
				due = time.After(time.Second) // coming to rest makes no event
			}
			cluster.report(string(d.status(snapshot).State), faults)
		}
	}
}
