package entries

import (
	"fmt"
	"slices"
	"time"

	"github.com/tautcm/taut/providers/resource"
)

// patience is how long an apply gives a program that is writing the file just now.
const patience = 2 * time.Second

// errUnforeseen is for what the daemon would have waited for, had the check seen it. Unlike any other
// ErrOvertaken it goes straight back to the engine.
var errUnforeseen = fmt.Errorf("%w", resource.ErrOvertaken)

// label tells the daemon which of a check's changes are to a file that is missing, or being written.
func (s *Session[D]) label(results []resource.Result) {
	for _, o := range s.edited {
		isOpen := o.snapshot.isBeingWritten()
		for _, member := range slices.Compact(slices.Clone(o.editors)) {
			for i := range results[member].Changes {
				change := &results[member].Changes[i]
				change.Open = change.Open || isOpen
				if o.Missing {
					change.Kind = resource.Missing
				}
			}
		}
	}
}

// objection says why an edited document is not to be written now, given what each member's check found
// and how long the apply has waited.
func (o *Opened[D]) objection(planned [][]resource.Change, waited time.Duration) error {
	checked := planned[o.editors[0]]
	wasChecked := o.session.kind.Settings.Daemon && len(checked) > 0
	switch {
	case wasChecked && o.Missing && checked[0].Kind != resource.Missing:
		return fmt.Errorf("%s: %w", o.store, errUnforeseen)
	case !o.snapshot.isBeingWritten():
		return nil
	case wasChecked && !checked[0].Open:
		return fmt.Errorf("%s: %w", o.store, errUnforeseen)
	case max(waited, o.snapshot.age()) < patience:
		return fmt.Errorf("%s: %w", o.store, resource.ErrOvertaken)
	}
	return nil
}
