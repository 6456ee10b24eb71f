package daemon

import (
	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/internal/plural"
)

// faults lists everything that keeps the machine from being as the current inputs declare.
func (d *daemon) faults(snapshot engine.Snapshot) []string {
	faults := d.nodeFaults(snapshot)
	for _, status := range snapshot.Resources {
		if status.Fault {
			faults = append(faults, status.Declaration.Ref.String()+": "+string(status.State)+": "+status.Reason)
		}
	}
	return faults
}

// nodeFaults are those that are not one resource's.
func (d *daemon) nodeFaults(snapshot engine.Snapshot) []string {
	faults := append(d.reloader.state().faults(), d.clusterFaults()...)
	if err := d.journal.Fault(); err != nil {
		faults = append(faults, "cannot write the journal: "+err.Error())
	}
	if err := d.feed.history.fault(); err != nil {
		faults = append(faults, "cannot write the history: "+err.Error())
	}
	if fault := blindness(snapshot); fault != "" {
		faults = append(faults, fault)
	}
	return faults
}

// blindness says in one line which watchers cannot see, or is empty.
func blindness(snapshot engine.Snapshot) string {
	count, first := 0, ""
	for _, status := range snapshot.Resources {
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
