package reloader

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/engine/daemon/internal/reload"
	"github.com/tautcm/taut/internal/wakeup"
	"github.com/tautcm/taut/lang"
	"github.com/tautcm/taut/watchers"
)

// A factWatch watches all that the live facts are made from. It does so whatever the compile read, since a
// notice costs next to nothing, and the next revision may read more.
type factWatch struct {
	// stirred signals that any of it may have changed, and zoneChanged that local time may have.
	stirred, zoneChanged chan struct{}

	zone *watchers.ZoneSubscription
	// The rest is empty if the facts come from a file.
	kernel []*watchers.KernelSubscription
	names  []*watchers.Subscription
	mounts *watchers.MountSubscription
}

func newFactWatch(files *watchers.Files, gathersFacts bool) *factWatch {
	w := &factWatch{
		stirred:     make(chan struct{}, 1),
		zoneChanged: make(chan struct{}, 1),
	}
	stir := func() { wakeup.Send(w.stirred) }
	w.zone = watchers.SubscribeZone(files, func() {
		wakeup.Send(w.zoneChanged)
		if gathersFacts {
			stir()
		}
	})
	if !gathersFacts {
		return w
	}
	w.kernel = append(w.kernel, watchers.SubscribeNetwork(files.Poller(), stir), watchers.SubscribeHostname(files.Poller(), stir))
	for _, path := range lang.HostNameFiles() {
		w.names = append(w.names, files.Subscribe(path, watchers.Itself, func(string) { stir() }))
	}
	w.mounts = watchers.SubscribeAllMounts(func([]string) { stir() })
	return w
}

func (w *factWatch) close() {
	w.zone.Close()
	for _, subscription := range w.kernel {
		subscription.Close()
	}
	for _, subscription := range w.names {
		subscription.Close()
	}
	if w.mounts != nil {
		w.mounts.Close()
	}
}

// blind returns why a watcher of the kernel has fallen back to polling, or nil. Files reports on those of
// files itself. Any goroutine may ask.
func (w *factWatch) blind() error {
	for _, subscription := range w.kernel {
		if err := subscription.Sight().Blind; err != nil {
			return err
		}
	}
	if w.mounts == nil {
		return nil
	}
	return w.mounts.Blind()
}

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
