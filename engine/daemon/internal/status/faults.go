package status

import (
	"fmt"
	"slices"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/cluster"
)

// kindsOfFault lists the faults for the bus: each resource and the kind of its fault, but no text of an error.
func (r Reading) kindsOfFault() []string {
	var kinds []string
	for _, reason := range r.Revision.Stale {
		kinds = append(kinds, cluster.KindOfStaleness(reason))
	}
	for _, fault := range r.Revision.Faults {
		kinds = append(kinds, cluster.KindOfFault(fault))
	}
	kinds = append(kinds, r.ownFaults()...)
	for _, resource := range r.Snapshot.Resources {
		if resource.Fault {
			kinds = append(kinds, resource.Declaration.Ref.String()+": "+string(resource.State))
		}
	}
	return slices.Compact(kinds)
}

// nodeFaults are those that are not one resource's.
func (r Reading) nodeFaults() []string {
	faults := []string{}
	for _, err := range slices.Concat(r.Revision.Stale, r.Revision.Faults) {
		faults = append(faults, err.Error())
	}
	return append(faults, r.ownFaults()...)
}

// ownFaults are those of the daemon's own workings, and so quote nothing of the site's.
func (r Reading) ownFaults() []string {
	var faults []string
	for _, err := range slices.Concat(r.BusFaults, r.StateFaults) {
		faults = append(faults, err.Error())
	}
	if slices.ContainsFunc(r.Pauses, func(pause api.Pause) bool { return pause.Unsaved }) {
		faults = append(faults, "a pause cannot be stored, so a restart would end it")
	}
	if blindness := r.Snapshot.Blindness(); blindness != "" {
		faults = append(faults, blindness)
	}
	return faults
}

func stateFaults(journalDamage, journalWrite, historyWrite error) []error {
	var faults []error
	if journalDamage != nil {
		faults = append(faults, journalDamage)
	}
	if journalWrite != nil {
		faults = append(faults, fmt.Errorf("cannot write the journal: %w", journalWrite))
	}
	if historyWrite != nil {
		faults = append(faults, fmt.Errorf("cannot write the history: %w", historyWrite))
	}
	return faults
}
