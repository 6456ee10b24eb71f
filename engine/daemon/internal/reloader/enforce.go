package reloader

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/reload"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/engine/plan"
	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/plural"
	"github.com/tautcm/taut/internal/wakeup"
	"github.com/tautcm/taut/lang"
	"github.com/tautcm/taut/providers"
)

// A candidate is a revision on its way into force. Dropping one leaves no trace.
type candidate struct {
	source *source
	draft  origin.Draft
	files  *pinned.Set
	// view is nil with no bus, and for a catalog that is not compiled anew.
	view *bus.Snapshot
	// newRevision has Deferred values computed afresh.
	newRevision bool
	// announce has the swap logged even if it changes nothing.
	announce bool

	selection plan.Selection
	plan      *plan.Plan
	revision  *revision.Revision
	// paused has the resources whose new exports could not be tried, because of a pause.
	paused []graph.Ref
	// causedBy is set if an edit brought the candidate, to the inputs that it was compiled from.
	causedBy origin.Inputs
	// storeErr is why the source has no store, if it has none.
	storeErr error
}

func (w *worker) prepare(ctx context.Context, c *candidate) (err error) {
	c.selection = w.selectionFor(c.source)
	reads := c.draft.FactReads()
	readsBefore := reads.Version()
	c.plan, err = w.config.Planner.Prepare(ctx, plan.Request{
		Draft:       c.draft,
		Compiler:    c.source.compiler,
		Snapshot:    c.view,
		Files:       c.files,
		Selection:   c.selection,
		NewRevision: c.newRevision,
		IsPaused: func(environment string, ref graph.Ref) bool {
			isPaused := w.config.Follower.MayHold(ref, environment, c.source.triedFrom())
			if isPaused {
				c.paused = append(c.paused, ref)
			}
			return isPaused
		},
	})
	if reads.Version() != readsBefore {
		w.factWatch.add(reads.Subjects())
		w.hasNewFactReads = true
	}
	if err != nil {
		return err
	}
	return w.config.Member.Permit(c.plan, c.selection.Noop)
}

// enforce puts a prepared candidate in force. Nothing from here on can fail or be cancelled.
func (w *worker) enforce(c *candidate) reload.Outcome {
	earlier := w.state()
	isNoop := c.selection.Noop
	if w.gathersFacts {
		w.checkCertname(w.lifetime)
	}
	if w.inForce == nil {
		w.config.Follower.AwaitPauses(w.lifetime)
	}
	w.config.Follower.Enter(c.revision.Environment, c.source.triedFrom())
	if c.view != nil {
		c.view.Adopt()
	}
	w.config.Planner.Commit(c.plan)
	c.plan.Schedule.RevisionID = c.revision.ID
	w.factWatch.addForSchedules(c.revision.Catalog)
	changesBefore := w.config.Reporter.IntendedChanges()
	difference := w.config.Follower.Gate.Swap(c.plan.Schedule)
	swappedAt := time.Now()
	w.takePlaceOnBus(c.revision.Catalog, isNoop)
	if isNoop {
		w.config.Publisher.Retract()
	} else {
		w.config.Publisher.Offer(c.revision.Catalog, c.revision.Serial)
	}

	w.noteInForce(c)
	w.announceSwap(c, earlier, difference)
	changes := difference != sched.Difference{}
	if c.revision.Serial != earlier.Serial {
		w.startRegathering(changesBefore, c.draft.FactReads().Any())
	}
	go w.afterApplying(firstApply{swap: earlier.Swaps + 1, causedBy: c.causedBy})
	// A catalog that is only watched may lack other nodes' exports, and must never come to be enforced.
	if !isNoop {
		w.keep(c)
	}
	w.prune(c)
	faults := errors.Join(c.plan.Compiled.Faults...)
	mayMend := errors.Is(faults, providers.ErrUnreadable) || errors.Is(faults, lang.ErrFactProgram)
	return reload.Outcome{Result: reload.Done, SwappedAt: swappedAt, Changes: changes, MayMend: mayMend}
}

// takePlaceOnBus has the node keep a record there, unless its name is in doubt.
func (w *worker) takePlaceOnBus(catalog *graph.Catalog, isNoop bool) {
	switch {
	case w.config.Certname.Fault() != nil:
	case isNoop:
		w.config.Member.Watch(catalog)
	default:
		w.config.Member.Speak()
	}
}

func (w *worker) noteInForce(c *candidate) {
	compiled, replaced := c.plan.Compiled, w.inForce
	w.inForce = &enforced{
		revision:      c.revision,
		source:        c.source,
		selection:     c.selection,
		isStale:       compiled.Stale,
		factReads:     c.draft.FactReads(),
		paused:        c.paused,
		view:          c.view,
		adopted:       c.view,
		hasOldExports: c.view == nil && c.revision.Collects,
	}
	w.leftInForce = nil
	if replaced != nil {
		w.retire(replaced.source)
	}
	faults := slices.Clone(compiled.Faults)
	if compiled.Incomplete != "" {
		faults = append(faults, errors.New(compiled.Incomplete))
	}
	w.show(func(state *State) {
		state.Catalog = &api.CatalogStatus{
			Version:     c.revision.Catalog.Version,
			Revision:    c.revision.ID,
			Environment: c.revision.Environment,
			CompiledAt:  c.revision.CompiledAt,
		}
		state.Serial, state.Noop, state.Faults = c.revision.Serial, c.selection.Noop, faults
		state.Exports, state.Collected = len(compiled.Catalog.Exports), len(compiled.Collected)
		state.Swaps++
	})
}

func (w *worker) announceSwap(c *candidate, earlier State, difference sched.Difference) {
	event := api.Event{Kind: api.EventReloaded, Revision: c.revision.ID}
	isCured := w.wasStale && c.revision == c.source.newest
	switch {
	case earlier.Swaps == 0:
		event.Message = "managing " + plural.Count(difference.Added, "resource")
	case difference != sched.Difference{} || c.revision.Serial != earlier.Serial || c.announce || isCured:
		event.Message = fmt.Sprintf("reloaded: %d added, %d changed, %d removed", difference.Added, difference.Changed, difference.Removed)
	}
	changeOfFacts := w.changeOfFacts
	w.changeOfFacts = ""
	if event.Message != "" {
		if changeOfFacts != "" {
			w.config.Log.Info(changeOfFacts)
		}
		event.Message += " (revision " + api.ShortID(c.revision.ID) + ")"
		w.config.Reporter.Announce(zap.InfoLevel, event)
	}
	for _, fault := range c.plan.Compiled.Faults {
		if !slices.ContainsFunc(earlier.Faults, func(known error) bool { return known.Error() == fault.Error() }) {
			w.config.Log.Error(fault.Error())
		}
	}
}

// A firstApply is that of a plan which has just been put in force.
type firstApply struct {
	swap     int
	causedBy origin.Inputs
}

// afterApplying follows a first apply, unless another swap overtakes it.
func (w *worker) afterApplying(apply firstApply) {
	if w.config.Engine.AwaitApplied(w.lifetime) != nil {
		return
	}
	if apply.causedBy != nil && !hasChanged(apply.causedBy) {
		wakeup.Send(w.appliedQuietly)
	}
	if apply.swap == 1 {
		// An idle process would keep what the first apply needed for minutes. The wait is for the
		// revision and the history to be written.
		time.AfterFunc(time.Second, debug.FreeOSMemory)
	}
	if w.config.Engine.Settle(w.lifetime) != nil || w.state().Swaps != apply.swap {
		return
	}
	snapshot := w.config.Engine.Snapshot()
	fallback := snapshot.Fallback()
	if didFallBack := w.didFallBack.Swap(fallback != ""); fallback != "" && !didFallBack {
		w.config.Log.Warn(fallback)
	}
	blindness := snapshot.Blindness()
	if wasBlind := w.wasBlind.Swap(blindness != ""); blindness != "" && !wasBlind {
		w.config.Log.Error(blindness)
	}
}
