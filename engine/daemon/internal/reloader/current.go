package reloader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tautcm/taut/engine/daemon/internal/reload"
	"github.com/tautcm/taut/engine/origin"
)

var errAwaitsSignal = errors.New("code or data has changed since the catalog was compiled; SIGHUP reloads it, as does `taut reload`")

// compileCurrent compiles what is deployed and, if that is a whole deploy, enforces it.
func (w *worker) compileCurrent(ctx context.Context, task reload.Task) reload.Outcome {
	noticesBefore := w.watch.notices.Load()
	if task.Anyway {
		w.failedFactReads = nil
	}
	if outcome, goOn := w.beforeCompiling(task); !goOn {
		return outcome
	}
	if task.CheckFacts {
		w.source.compiler.RenewFactsIfOutdated()
	}
	storeErr := w.openStore(ctx, w.source)
	c := &candidate{
		source:      w.source,
		draft:       w.draftFor(task),
		files:       w.files.NewSet(),
		newRevision: w.revised || task.Asked,
		announce:    task.Asked,
	}
	others := origin.Join(w.settingsRead, origin.File(w.config.FileserverConfig), origin.File(origin.DeployMarker(w.config.Vardir)))
	readSoFar := func() origin.Inputs { return origin.Join(c.draft.Inputs(), c.files, others) }

	compiling, endSupervision := w.supervise(ctx, task, readSoFar)
	start := time.Now()
	c.view = w.config.Member.Snapshot(compiling)
	err := w.prepare(compiling, c)
	ending := endSupervision()
	switch {
	case ending == reload.Yielded: // first, since it has used up the news of the exports
		return reload.Outcome{Result: reload.Yielded}
	case ctx.Err() != nil:
		return reload.Outcome{Result: reload.Cancelled}
	}
	wasCutShort := ending == reload.Overtaken
	if !wasCutShort {
		w.config.Reporter.Metrics().CountCompile(start, err)
	}
	w.lastView = c.view
	read := readSoFar()
	if outcome, isWhole := w.vet(task, read, wasCutShort, noticesBefore); !isWhole {
		return outcome
	}
	if err != nil {
		w.failedFactReads = c.draft.FactReads()
		return failed(err)
	}
	w.failedFactReads = nil
	return w.enforceCurrent(ctx, task, c, read, storeErr)
}

// draftFor serves a compile that only other nodes' exports ask for with the draft of the plan in force. That has
// the files in memory, and so is quick and cannot read half a deploy. Anything else looks at the disk afresh.
func (w *worker) draftFor(task reload.Task) origin.Draft {
	draft := w.draftInForce
	w.draftInForce = nil // until this compile has gone well too
	if draft == nil || task.Settled || task.GatherFacts || !w.atRest {
		return w.source.origin.Current(task.GatherFacts)
	}
	return draft
}

// beforeCompiling spares a compile that is needless, or that would read half a deploy.
func (w *worker) beforeCompiling(task reload.Task) (outcome reload.Outcome, goOn bool) {
	// An event for what polling finds now would have put off the periodic compile.
	if task.GatherFacts && !task.Settled && w.watch.mark() {
		return reload.Outcome{Result: reload.Overtaken, Witnessed: true}, false
	}
	// A compile for another node's export must be quick, and vet sees to it that it reads no edit.
	if !task.Settled || w.inputs == nil {
		return outcome, true
	}
	if wait := w.followSettings(); wait != nil {
		return reload.Outcome{Result: reload.Held, Err: wait}, false
	}
	changed := hasChanged(w.inputs)
	w.revised = w.revised || changed
	switch {
	case changed && task.Frozen:
		return reload.Outcome{Result: reload.AwaitsSignal, Err: errAwaitsSignal}, false
	case !changed && w.atRest:
		return reload.Outcome{Result: reload.Unchanged}, task.Anyway
	case changed && !task.Asked && w.watch.isStillChanging():
		return reload.Outcome{Result: reload.Overtaken, Witnessed: true}, false
	}
	return w.unlessUnfinished(task, w.inputs)
}

func (w *worker) unlessUnfinished(task reload.Task, read origin.Inputs) (outcome reload.Outcome, goOn bool) {
	if task.Forced {
		return outcome, true
	}
	wait := origin.Unfinished(read, w.config.Vardir, w.source.newest)
	if wait == nil {
		return outcome, true
	}
	conjunction := "while"
	if wait.Lasting {
		conjunction = "because"
	}
	reason := fmt.Errorf("not compiling %s %s (`taut reload --now` compiles anyway)", conjunction, wait.Reason)
	if task.Kind == reload.Try {
		reason = fmt.Errorf("%s (add --now to try it anyway)", wait.Reason)
	}
	return reload.Outcome{Result: reload.Held, Err: reason, Alarming: wait.Stale, Lasting: wait.Lasting}, false
}

// vet watches what a compile read, and reports whether that was one whole deploy.
func (w *worker) vet(task reload.Task, read origin.Inputs, wasCutShort bool, noticesBefore int64) (outcome reload.Outcome, isWhole bool) {
	// A compile for another node's export mostly reads just what the last one did, which was whole.
	if w.atRest && !wasCutShort && origin.Same(read, w.inputs) {
		return outcome, true
	}
	if (task.Frozen || !task.Settled) && hasChanged(w.inputs) { // an edit came just in time to be read
		if task.Frozen {
			return reload.Outcome{Result: reload.AwaitsSignal, Err: errAwaitsSignal}, false
		}
		return reload.Outcome{Result: reload.Overtaken, Witnessed: true}, false
	}
	w.inputs, w.atRest = read, false
	// With the inputs watched first, no edit can be missed. With Changed asked last, no deploy can end unseen.
	w.watch.follow(read)
	if outcome, goOn := w.unlessUnfinished(task, read); !goOn {
		return outcome, false
	}
	w.watch.mark()
	sawAnything := w.watch.notices.Load() > noticesBefore
	hasEarlier := w.inForce != nil || w.source.newest != nil
	switch {
	case wasCutShort || (sawAnything || !task.Trusting) && hasChanged(read):
		w.revised = true
		return reload.Outcome{Result: reload.Overtaken, Witnessed: sawAnything}, false
	case hasEarlier && !task.Asked && !task.Trusting && writtenWithin(read, w.config.Settle):
		return reload.Outcome{Result: reload.Overtaken}, false
	}
	w.atRest = true
	return outcome, true
}

// enforceCurrent puts a whole deploy in force, unless it is the one that an operator has reverted.
func (w *worker) enforceCurrent(ctx context.Context, task reload.Task, c *candidate, read origin.Inputs, storeErr error) reload.Outcome {
	s := c.source
	serial := 1
	if s.store != nil {
		serial = s.store.NextSerial()
	}
	if w.inForce != nil {
		serial = max(serial, w.inForce.revision.Serial+1) // under noop, revisions are not stored
	}
	c.revision = c.draft.Revision(c.plan.Compiled, c.files.Manifest(), s.newest, serial)
	revert, isReverted := s.reverted()
	if isReverted && !task.Forced && c.revision.ID == revert.From {
		return w.passOver(ctx, revert)
	}
	if task.Kind == reload.Try {
		if err := w.beginTrial(c, *task.Wish); err != nil {
			return failed(err)
		}
	}
	if last := cmp.Or(w.leftInForce, s.newest); w.inForce == nil && last != nil && last.Serial != c.revision.Serial {
		c.plan.MarkRevisedSince(last.Catalog)
	}
	if c.plan.Compiled.Collects && w.config.Member.HasBus() {
		w.draftInForce = c.draft
	}
	s.newest, w.revised = c.revision, false
	if isReverted {
		s.store.EndRevert()
	}
	c.storeErr = storeErr
	if task.Settled {
		c.causedBy = read
	}
	return w.enforce(c)
}
