package reloader

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/engine/daemon/internal/reload"
	"github.com/tautcm/taut/lang"
)

// lookAtFacts compares the machine with what was read by the last compile of the revision in force, and by
// a compile of what is deployed that failed, since another value may mend that.
func (w *worker) lookAtFacts(ctx context.Context, outcome *reload.Outcome) {
	w.checkCertname(ctx)
	all := []*lang.FactReads{w.failedFactReads}
	if w.inForce != nil {
		all = append(all, w.inForce.factReads)
	}
	var lost []string
	w.changedFacts = nil
	for _, reads := range all {
		change := reads.Compare(ctx)
		if len(change.Facts) == 0 {
			continue
		}
		outcome.FactsDigest += change.Digest
		w.changedFacts = append(w.changedFacts, change.Facts...)
		lost = append(lost, change.Outage...)
	}
	if len(lost) > 0 {
		outcome.Outage = fmt.Errorf("%s has lost its lease or its link; the catalog keeps the old address for up to 5 minutes, or until `taut reload`",
			strings.Join(slices.Compact(slices.Sorted(slices.Values(lost))), ", "))
	}
}

// renewFacts has the next compile gather facts, whichever source that is for.
func (w *worker) renewFacts() {
	w.source.compiler.RenewFacts()
	if w.inForce != nil {
		w.inForce.source.compiler.RenewFacts()
	}
	if len(w.changedFacts) == 0 {
		return
	}
	const mostNamed = 5
	names := slices.Compact(slices.Sorted(slices.Values(w.changedFacts)))
	if len(names) > mostNamed {
		names = append(names[:mostNamed], "...")
	}
	w.changeOfFacts, w.changedFacts = "facts have changed: "+strings.Join(names, ", "), nil
}

// checkCertname follows a change in whether the host's name still gives the node's certname.
func (w *worker) checkCertname(ctx context.Context) {
	if !w.config.Certname.Check(ctx) {
		return
	}
	defer w.config.Reporter.StateChanged()
	if fault := w.config.Certname.Fault(); fault != nil {
		w.config.Log.Error(fault.Error())
		return
	}
	w.config.Log.Info("the host's name gives this node's certname again")
	if w.inForce != nil {
		w.takePlaceOnBus(w.inForce.revision.Catalog, w.inForce.selection.Noop)
	}
	w.config.Publisher.Reconsider()
}
