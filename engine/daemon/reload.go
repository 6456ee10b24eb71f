package daemon

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/internal/plural"
	"github.com/tautcm/taut/providers"
)

// volatileAfter is how many compiles in a row may be thrown away for a change that no watcher saw.
// After that the input is taken to be one that never reads the same twice, like a file in /proc.
const volatileAfter = 2

var errAwaitsSignal = errors.New("code or data has changed since the catalog was compiled; SIGHUP reloads it")

// attempt makes the compile that is due, unless it has to be put off or turns out to be needless.
func (r *reloader) attempt(ctx context.Context) {
	r.timer.Stop()
	if r.due.signalled || r.inputs == nil || r.shouldCompile() {
		r.update(func(s *catalogState) { s.reloading = true })
		r.compile(ctx)
	}
}

func (r *reloader) shouldCompile() bool {
	leftToSignal := r.leftToSignal()
	changed := (r.due.edit || leftToSignal) && r.inputsChanged()
	switch {
	case changed && leftToSignal:
		r.markStale(errAwaitsSignal)
	case !changed && !r.due.anyway && !r.follower.owed:
		r.clearPassingStaleness()
	case (changed || r.settled.inputs == nil) && r.waitsForGit():
		return false
	default:
		return true
	}
	r.finish()
	return false
}

// leftToSignal reports whether edited code must wait for SIGHUP.
func (r *reloader) leftToSignal() bool {
	return r.config.ReloadOnSignal && !r.due.signalled && r.state().swaps > 0
}

// clearPassingStaleness follows an edit that was undone before it was compiled.
func (r *reloader) clearPassingStaleness() {
	r.update(func(s *catalogState) { s.stale = r.compileError })
}

// waitsForGit puts off a compile while a checkout that holds its inputs is being changed.
func (r *reloader) waitsForGit() bool {
	lock := heldGitLock(r.inputs.Paths())
	if lock == "" {
		return false
	}
	r.markStale(fmt.Errorf("not compiling while git holds %s; if no git is running, remove that file", lock))
	r.due.edit = true
	r.timer.Reset(gitPoll)
	r.checkAllIfDue()
	return true
}

func (r *reloader) markStale(why error) {
	if was := r.state().stale; was == nil || was.Error() != why.Error() {
		r.log.Warn(why.Error())
		r.feed.publish(Event{Kind: EventStale, Message: why.Error()})
	}
	r.update(func(s *catalogState) { s.stale = why })
}

func (r *reloader) compile(ctx context.Context) {
	start, mounts := time.Now(), versionOf(r.config.FileserverConfig)
	result, loadErr := r.planner.load(ctx, r.due.gatherFacts)
	r.metrics.countCompile(start, loadErr)
	if r.leftToSignal() && r.inputsChanged() { // an edit came just in time to be read
		r.markStale(errAwaitsSignal)
		r.finish()
		return
	}
	if !r.vet(ctx, withFile{result.inputs, mounts}) {
		return
	}
	err := loadErr
	if err == nil {
		err = r.enforce(ctx, result)
	}
	if errors.Is(err, errEdited) {
		r.discard()
		return
	}
	if ctx.Err() != nil {
		return
	}
	r.follower.noteCompile(result, err)
	if err != nil {
		r.keepLastGood(ctx, err)
	}
	r.noteOutcome(err)
	r.update(func(s *catalogState) { s.stale = err })
	r.finish()
}

// vet watches what a compile read, and reports whether that is at rest. If not, it arranges another attempt.
func (r *reloader) vet(ctx context.Context, read withFile) bool {
	// A compile for another node's export mostly reads just what the last one did. That is being watched,
	// and cannot be half a deploy.
	if read.equal(r.settled) {
		return true
	}
	if r.inputsChanged() {
		r.planner.revised = true
	}
	r.inputs, r.settled = read, withFile{}
	r.watch.follow(read)
	// Asking only now that the inputs are watched leaves no moment at which an edit could be missed.
	if r.wasEdited() {
		r.discard()
		return false
	}
	if !r.due.signalled && r.waitsForGit() {
		r.due.anyway = true
		r.enforceLastGood(ctx)
		return false
	}
	r.settled = read
	return true
}

func (r *reloader) wasEdited() bool { return r.discards < volatileAfter && r.inputsChanged() }

// discard throws away a compile whose inputs changed while it ran.
func (r *reloader) discard() {
	r.discards++
	r.due.anyway = true
	r.afterEdit()
}

func (r *reloader) noteOutcome(err error) {
	const firstBackoff, longestBackoff = 5 * time.Second, 5 * time.Minute
	awaitsSource := errors.Is(errors.Join(r.state().flaws...), providers.ErrUnreadable)
	if r.compileError, r.discards = err, 0; err == nil && !awaitsSource {
		r.retry, r.backoff = nil, 0
		return
	}
	r.retry, r.backoff = nil, min(max(2*r.backoff, firstBackoff), longestBackoff)
}

// finish ends a reload, whatever came of it.
func (r *reloader) finish() {
	r.checkAllIfDue()
	r.due = dueReload{}
	if r.retry == nil && r.backoff > 0 {
		r.retry = time.After(r.backoff)
	}
}

func (r *reloader) checkAllIfDue() {
	if !r.due.fullCheck.IsZero() {
		r.engine.CheckAll(r.due.fullCheck)
		r.due.fullCheck = time.Time{}
	}
}

func (r *reloader) enforce(ctx context.Context, result *loaded) error {
	if err := r.swap(ctx, result, time.Now()); err != nil {
		return err
	}
	// Syncing the catalog would slow the changes that it has just brought, so they get a head start.
	headStart, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	_ = r.engine.Settle(headStart)
	r.keep(result)
	return nil
}

// keep puts the catalog in force on disk, or arranges to try again: a restart must not go back to an older one.
func (r *reloader) keep(result *loaded) {
	r.planner.cluster.remember(result)
	r.unkept, r.keepAgain = nil, nil
	// A catalog that is only watched may lack other nodes' exports, and must never come to be enforced.
	if r.config.Selection.Noop {
		return
	}
	err := saveLastGood(r.config.Vardir, r.planner.source.key(), result)
	if err != nil {
		err = fmt.Errorf("cannot keep the catalog on disk: %w", err)
		r.unkept, r.keepAgain = result, time.After(diskRetry)
		if r.state().keepError == nil {
			r.log.Warn(err.Error())
		}
	}
	r.update(func(s *catalogState) { s.keepError = err })
}

func (r *reloader) swap(ctx context.Context, result *loaded, compiledAt time.Time) error {
	plan, err := r.planner.planSparingGood(ctx, result, r.wasEdited)
	if err != nil {
		return err
	}
	was := r.state()
	if was.swaps == 0 {
		r.pauses.awaitBus(ctx)
	}
	r.pauses.followBus(result.environment)
	r.planner.cluster.adopt(result)
	difference := r.engine.Swap(plan)
	r.update(func(s *catalogState) {
		s.version, s.environment, s.compiledAt = result.catalog.Version, result.environment, compiledAt
		s.flaws, s.incomplete = result.faults, result.incomplete
		s.exports, s.collected = len(result.catalog.Exports), len(result.accepted)
		s.swaps++
	})
	r.logSwap(was, difference)
	go r.afterSettling(ctx, was.swaps+1)
	return nil
}

func (r *reloader) logSwap(was catalogState, difference sched.Difference) {
	switch {
	case was.swaps == 0:
		r.announce(Event{Kind: EventReloaded, Message: "managing " + plural.Count(difference.Added, "resource")})
	case difference != sched.Difference{} || was.stale != nil || r.due.signalled:
		counts := fmt.Sprintf("%d added, %d changed, %d removed", difference.Added, difference.Changed, difference.Removed)
		r.announce(Event{Kind: EventReloaded, Message: "reloaded: " + counts})
	}
	known := map[string]bool{}
	for _, flaw := range was.flaws {
		known[flaw.Error()] = true
	}
	for _, flaw := range r.state().flaws {
		if !known[flaw.Error()] {
			r.log.Error(flaw.Error())
		}
	}
}

// afterSettling follows the given swap, unless another overtakes it.
func (r *reloader) afterSettling(ctx context.Context, swap int) {
	if r.engine.Settle(ctx) != nil || r.state().swaps != swap {
		return
	}
	if fault := blindness(r.engine.Snapshot()); r.wasBlind.Swap(fault != "") != (fault != "") && fault != "" {
		r.log.Error(fault)
	}
	if swap == 1 {
		debug.FreeOSMemory() // an idle process would keep what the first apply needed for minutes
	}
}

func (r *reloader) keepLastGood(ctx context.Context, cause error) {
	if was := r.compileError; was == nil || was.Error() != cause.Error() {
		r.log.Error(cause.Error())
		r.feed.publish(Event{Kind: EventStale, Message: cause.Error()})
		if r.state().swaps > 0 {
			r.log.Warn("the last good catalog stays in force")
		}
	}
	r.enforceLastGood(ctx)
}

// enforceLastGood puts the catalog on disk in force, if none is yet.
func (r *reloader) enforceLastGood(ctx context.Context) {
	if r.state().swaps > 0 {
		return
	}
	result, compiledAt, err := loadLastGood(r.config.Vardir, r.planner.source.key())
	if result != nil {
		r.log.Warn("enforcing the last good catalog, from " + compiledAt.Format(time.RFC3339))
		err = r.swap(ctx, result, compiledAt)
	}
	if err != nil {
		r.log.Error("cannot use the last good catalog", zap.Error(err))
	}
}
