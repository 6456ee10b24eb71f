package reloader

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/reload"
	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/engine/plan"
	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/lang"
)

// A worker performs tasks, and holds what one leaves for the next.
type worker struct {
	config    Config
	files     *pinned.Store
	watch     *inputWatch
	factWatch *factWatch
	keeper    *keeper
	// appliedQuietly signals that a first apply has left its inputs alone.
	appliedQuietly chan struct{}
	// factsMayDiffer asks for a gathering. The receiver closes what it gets, once that shows as due.
	factsMayDiffer chan chan<- struct{}
	// lifetime ends when the daemon stops.
	lifetime context.Context

	// Other goroutines may read these. What they point to is replaced, never changed.
	shown       atomic.Pointer[State]
	shownStore  atomic.Pointer[revision.Store]
	regathering atomic.Pointer[regathering]
	didFallBack atomic.Bool
	wasBlind    atomic.Bool

	// The rest belongs to the task that is running.

	deployed
	// settingsRead is puppet.conf as the source's settings have it.
	settingsRead origin.Inputs
	// leftInForce is the revision of a trial that ended while no daemon was running.
	leftInForce *revision.Revision
	// inForce is nil until a plan is.
	inForce *enforced
	// wasStale is how the node stood when the task began.
	wasStale   bool
	lastRevert api.Reverted
	// gathersFacts is set if the task may.
	gathersFacts bool
	// hasNewFactReads is set if it has read live facts that no Look has compared with the machine.
	hasNewFactReads bool
	// changedFacts are those that the last Look found, and changeOfFacts tells of them once they are being compiled.
	changedFacts  []string
	changeOfFacts string
}

// deployed is where revisions come from, and what the last compile found there. A trial replaces it whole.
type deployed struct {
	source *source
	// inputs are those of the last compile of what is deployed, good or bad.
	inputs origin.Inputs
	// atRest says that they were then found unchanged, with no deploy under way.
	atRest bool
	// draftInForce is that compile's, if it went well and exports may ask for another.
	draftInForce origin.Draft
	// lastView is what that compile asked of the bus.
	lastView *bus.Snapshot
	// failedFactReads are that compile's, if it failed.
	failedFactReads *lang.FactReads
	// revised is set from when the inputs are seen to change until a plan of them is in force.
	revised bool
	// ownInputs, during a trial, are those of the last compile of the node's own environment.
	ownInputs origin.Inputs
}

// enforced is the revision in force, and what its catalog was compiled against.
type enforced struct {
	revision  *revision.Revision
	source    *source
	selection plan.Selection
	// isStale reports whether a question about other nodes would now have another answer.
	isStale func(graph.Cluster) bool
	// factReads are those of its last compile, even if that failed. They are nil if it was not compiled here.
	factReads *lang.FactReads
	// paused is as for a candidate.
	paused []graph.Ref
	// view is the last that isStale was asked about. It is nil for a catalog that was not compiled here.
	view *bus.Snapshot
	// adopted is the one that it was compiled against, and so says what the node follows on the bus.
	adopted *bus.Snapshot
	// hasOldExports marks a catalog from disk, until a Look has asked for it to be compiled again.
	hasOldExports bool
}

func newWorker(config Config) (*worker, error) {
	w := &worker{
		config:         config,
		files:          pinned.Open(filepath.Join(config.Vardir, "files")),
		watch:          newInputWatch(config.Files),
		factWatch:      newFactWatch(config.Files),
		keeper:         &keeper{log: config.Log, changed: config.Reporter.StateChanged},
		appliedQuietly: make(chan struct{}, 1),
		factsMayDiffer: make(chan chan<- struct{}),
		settingsRead:   origin.File(config.SettingsFile),
	}
	w.shown.Store(&State{Noop: config.Settings.Selection.Noop})
	var err error
	if w.source, err = newSource(config.Settings); err != nil {
		return nil, err
	}
	if config.Certname.FollowsHost() {
		w.factWatch.add(lang.FactsOfNames)
		w.hasNewFactReads = true // the name may have changed since it was worked out
	}
	return w, nil
}

func (w *worker) close() {
	w.watch.follow(origin.Join())
	w.factWatch.close()
	w.keeper.stop()
	w.source.compiler.Close()
	w.source.own().compiler.Close()
	if w.inForce != nil {
		w.inForce.source.compiler.Close()
	}
}

func (w *worker) state() State { return *w.shown.Load() }

func (w *worker) show(change func(*State)) {
	state := w.state()
	change(&state)
	w.shown.Store(&state)
	w.config.Reporter.StateChanged()
}

func (w *worker) perform(ctx context.Context, task reload.Task, wasStale bool) (outcome reload.Outcome) {
	w.wasStale, w.gathersFacts = wasStale, task.GatherFacts || task.RenewFacts || task.CheckFacts
	if task.RenewFacts {
		w.renewFacts()
	}
	switch task.Kind {
	case reload.Current:
		outcome = w.compileCurrent(ctx, task)
	case reload.Kept:
		outcome = w.compileKept(ctx, task)
	case reload.Restore:
		outcome = w.restore(ctx)
	case reload.Revert:
		outcome = w.revert(ctx)
	case reload.Try:
		outcome = w.try(ctx, task)
	case reload.Return:
		outcome = w.endTrial()
	case reload.Look:
		outcome = w.look(ctx, task)
	case reload.Settings:
		if w.followSettings() != nil {
			outcome.Result = reload.Held
		}
	}
	if outcome.Result == reload.Failed && ctx.Err() != nil {
		outcome.Result = reload.Cancelled
	}
	outcome.HasNewFactReads, w.hasNewFactReads = w.hasNewFactReads, false
	return outcome
}

// A failure is a reason to be stale that is an error, and not a wait or an operator's choice.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func isFailure(reason error) bool {
	_, is := errors.AsType[failure](reason)
	return is
}

func failed(err error) reload.Outcome {
	return reload.Outcome{Result: reload.Failed, Err: failure{err}}
}

func hasChanged(inputs origin.Inputs) bool {
	if inputs == nil {
		return false
	}
	_, changed := inputs.Changed()
	return changed
}

func (w *worker) look(ctx context.Context, task reload.Task) reload.Outcome {
	outcome := reload.Outcome{
		Edited:        task.AtInputs && hasChanged(w.inputs),
		ViewMoved:     w.lastView != nil && w.lastView.Outdated(),
		ExportsDiffer: w.exportsDiffer(ctx),
	}
	if task.AtFacts {
		w.lookAtFacts(ctx, &outcome)
	}
	return outcome
}

func (w *worker) exportsDiffer(ctx context.Context) bool {
	inForce := w.inForce
	if inForce == nil || !w.config.Member.HasBus() {
		return false
	}
	if inForce.hasOldExports {
		inForce.hasOldExports = false
		return true
	}
	isResumed := func(ref graph.Ref) bool { return !w.config.Follower.MayHold(ref, inForce.source.triedFrom()) }
	if slices.ContainsFunc(inForce.paused, isResumed) {
		inForce.paused = nil
		return true
	}
	if inForce.view == nil || !inForce.view.Outdated() {
		return false
	}
	inForce.view = w.config.Member.Snapshot(ctx)
	return inForce.isStale(inForce.view) || inForce.revision.Incomplete != "" && inForce.view.Incomplete() == nil
}
