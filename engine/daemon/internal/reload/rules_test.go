package reload

import (
	"errors"
	"slices"
	"testing"
	"time"
)

const settle = 500 * time.Millisecond

var (
	errBroken = errors.New("broken")
	errLocked = errors.New("locked")
)

// A bench drives a machine by hand.
type bench struct {
	*Machine
	t    *testing.T
	last Effects
}

func newBench(t *testing.T, config Config) *bench {
	config.Settle = settle
	b := &bench{Machine: New(config), t: t}
	b.Advance(time.Unix(1e9, 0))
	return b
}

// started is a bench whose first compile is in force.
func started(t *testing.T, config Config) *bench {
	b := newBench(t, config)
	b.run(Current, Outcome{})
	return b
}

func (b *bench) pass(d time.Duration) { b.Advance(b.now.Add(d)) }

func (b *bench) begin(kind TaskKind) Task {
	b.t.Helper()
	if b.last = b.Dispatch(); b.last.Start == nil || b.last.Start.Kind != kind {
		b.t.Fatalf("want a task of kind %d, got %+v", kind, b.last.Start)
	}
	return *b.last.Start
}

func (b *bench) run(kind TaskKind, outcome Outcome) Task {
	b.t.Helper()
	task := b.begin(kind)
	if outcome.Result == Done && kind != Look {
		outcome.SwappedAt = b.now
	}
	b.Finish(outcome)
	return task
}

func (b *bench) startsNothing() {
	b.t.Helper()
	if b.last = b.Dispatch(); b.last.Start != nil {
		b.t.Fatalf("it started %+v", *b.last.Start)
	}
}

func (b *bench) deploy(outcome Outcome) Task {
	b.t.Helper()
	b.Edited()
	b.pass(settle)
	return b.run(Current, outcome)
}

func (b *bench) export() {
	b.t.Helper()
	b.ViewChanged()
	b.run(Look, Outcome{ViewMoved: true, ExportsDiffer: true})
}

func TestEditsSettle(t *testing.T) {
	b := started(t, Config{})
	for range 5 {
		b.Edited()
		b.pass(settle - 1)
		b.startsNothing()
	}
	b.pass(1)
	if task := b.run(Current, Outcome{}); !task.Settled || task.Anyway || task.GatherFacts {
		t.Errorf("got %+v", task)
	}
	if b.startsNothing(); !b.NextAlarm().IsZero() || b.Standing().Busy {
		t.Errorf("not at rest: %v, %+v", b.NextAlarm(), b.Standing())
	}
}

func TestTheFirstExportComesAtOnceAndTheRestTogether(t *testing.T) {
	b := started(t, Config{})
	b.export()
	if task := b.run(Current, Outcome{}); task.Settled || !task.Anyway {
		t.Errorf("got %+v", task)
	}
	b.export()
	b.export()
	b.pass(collectPace - 1)
	b.startsNothing()
	b.pass(1)
	b.run(Current, Outcome{})
	b.startsNothing()
}

func TestExportsReachTheRevisionInForceWhateverIsDeployed(t *testing.T) {
	for _, outcome := range []Outcome{
		{Result: Failed, Err: errBroken}, {Result: Held, Err: errLocked}, {Result: AwaitsSignal, Err: errBroken}, {Result: Overtaken},
	} {
		b := started(t, Config{})
		b.deploy(outcome)
		b.export()
		b.begin(Kept)
	}
}

func TestAskingCancelsACompileAndIsAnsweredByTheNext(t *testing.T) {
	b := started(t, Config{})
	b.Ask(false)
	b.begin(Current)
	b.Ask(true)
	if !b.Dispatch().Cancel {
		t.Fatal("the compile goes on")
	}
	b.Finish(Outcome{}) // it was too late to stop
	if task := b.run(Current, Outcome{Result: Failed, Err: errBroken}); b.last.Answer || !task.Forced {
		t.Fatalf("got %+v and %+v", b.last, task)
	}
	if effects := b.Dispatch(); !effects.Answer || !errors.Is(effects.Refusal, errBroken) {
		t.Errorf("got %+v", effects)
	}
}

func TestALongHoldIsStale(t *testing.T) {
	b := started(t, Config{})
	b.deploy(Outcome{Result: Held, Err: errLocked})
	if standing := b.Standing(); standing.Stale != nil || !errors.Is(standing.Deferred, errLocked) || !standing.Busy {
		t.Errorf("at first: %+v", standing)
	}
	b.pass(holdPatience)
	b.run(Current, Outcome{Result: Held, Err: errLocked})
	if standing := b.Standing(); !slices.Equal(standing.Stale, []error{errLocked}) {
		t.Errorf("later: %+v", standing)
	}
	b.pass(slowPoll)
	b.run(Current, Outcome{Result: Unchanged})
	if standing := b.Standing(); standing.Stale != nil || standing.Deferred != nil {
		t.Errorf("once it was undone: %+v", standing)
	}
}

func TestAReloadThatWasHeldStillHappensUnderOnSignal(t *testing.T) {
	b := started(t, Config{OnSignal: true})
	if task := b.deploy(Outcome{Result: AwaitsSignal, Err: errBroken}); !task.Frozen {
		t.Errorf("an edit gave %+v", task)
	}
	b.Ask(false)
	b.run(Current, Outcome{Result: Held, Err: errLocked})
	if b.startsNothing(); !errors.Is(b.last.Refusal, errLocked) {
		t.Errorf("the answer is %+v", b.last)
	}
	b.pass(quickPoll)
	if task := b.begin(Current); task.Frozen {
		t.Errorf("after the hold: %+v", task)
	}
}

func TestAFailureIsTriedAgainLessAndLessOften(t *testing.T) {
	b := started(t, Config{})
	b.deploy(Outcome{Result: Failed, Err: errBroken})
	b.run(Kept, Outcome{})
	for _, seconds := range []int{5, 10, 20, 40, 80, 160, 300, 300} {
		b.startsNothing()
		if wait := b.NextAlarm().Sub(b.now); wait != time.Duration(seconds)*time.Second {
			t.Fatalf("waits %v, want %d s", wait, seconds)
		}
		b.Advance(b.NextAlarm())
		b.run(Current, Outcome{Result: Failed, Err: errBroken})
	}
}

func TestARetryReachesTheRevisionInForceWhileAnEditAwaitsItsSignal(t *testing.T) {
	b := newBench(t, Config{OnSignal: true})
	b.run(Current, Outcome{MayMend: true})
	b.deploy(Outcome{Result: AwaitsSignal, Err: errBroken})
	b.Advance(b.NextAlarm())
	b.run(Current, Outcome{Result: AwaitsSignal, Err: errBroken})
	if b.run(Kept, Outcome{MayMend: true}); b.NextAlarm().IsZero() {
		t.Error("it will not be tried again")
	}
}

func TestASlowDeployAndExportsTakeTurns(t *testing.T) {
	b := started(t, Config{})
	b.Edited()
	b.pass(settle)
	for _, want := range []time.Duration{leastAllowance, 2 * leastAllowance, 4 * leastAllowance} {
		if task := b.begin(Current); task.Allowance != want {
			t.Fatalf("the allowance is %v, want %v", task.Allowance, want)
		}
		b.pass(want)
		b.Finish(Outcome{Result: Yielded})
		b.run(Kept, Outcome{})
	}
	if deferred := b.Standing().Deferred; !errors.Is(deferred, errSlowCompile) {
		t.Errorf("the status says %v", deferred)
	}
}

func TestAHungKeptTaskGivesWayToADeploy(t *testing.T) {
	b := started(t, Config{})
	b.Edited()
	b.export()
	b.begin(Kept)
	b.pass(leastAllowance)
	if !b.Dispatch().Cancel {
		t.Fatal("it goes on")
	}
	b.Finish(Outcome{Result: Cancelled})
	b.begin(Current)
}

func TestSettingsWaitForNoCompileAndNoOtherEdit(t *testing.T) {
	b := started(t, Config{})
	b.Ask(false)
	b.begin(Current)
	b.SettingsEdited()
	b.pass(settle)
	if b.Edited(); !b.Dispatch().Cancel {
		t.Fatal("the compile goes on")
	}
	b.Finish(Outcome{Result: Cancelled})
	b.begin(Settings)
}

func TestActivityBesideTheInputsPutsOffACompileOnlySoLong(t *testing.T) {
	b := started(t, Config{})
	for start := b.now; b.Dispatch().Start == nil; b.pass(settle / 2) {
		if b.Stirred(); b.now.Sub(start) > stirPatience+settle {
			t.Fatal("it never compiles")
		}
	}
}

func TestEditsThatNeverEndAreShown(t *testing.T) {
	b := started(t, Config{})
	for start := b.now; b.now.Sub(start) <= holdPatience; b.pass(settle / 2) {
		b.Edited()
		b.startsNothing()
	}
	if stale := b.Standing().Stale; !slices.Equal(stale, []error{errRestless}) {
		t.Errorf("stale is %v", stale)
	}
}

func TestAReloadThatIsRefusedForGoodIsNotOwed(t *testing.T) {
	b := started(t, Config{OnSignal: true})
	b.Ask(false)
	b.run(Current, Outcome{Result: Held, Err: errLocked, Lasting: true})
	if b.startsNothing(); !b.last.Answer || b.Standing().Busy {
		t.Errorf("got %+v and %+v", b.last, b.Standing())
	}
	if task := b.deploy(Outcome{}); !task.Frozen {
		t.Errorf("the next deploy gives %+v", task)
	}
}

func TestTheRevisionOnDiskStandsInForABadOrHungFirstCompile(t *testing.T) {
	for _, result := range []Result{Failed, Held} {
		b := newBench(t, Config{CanRestore: true})
		b.run(Current, Outcome{Result: result, Err: errBroken})
		b.begin(Restore)
	}
	b := newBench(t, Config{CanRestore: true})
	b.begin(Current)
	b.pass(firstCompilePatience)
	if !b.Dispatch().Cancel {
		t.Fatal("the first compile goes on")
	}
	b.Finish(Outcome{Result: Cancelled})
	b.run(Restore, Outcome{})
	b.run(Look, Outcome{})
	b.begin(Current)
	if b.pass(2 * firstCompilePatience); b.Dispatch().Cancel {
		t.Error("the second attempt will be cut short too")
	}
}

func TestARevertIsRestoredBeforeAnythingIsCompiled(t *testing.T) {
	b := newBench(t, Config{CanRestore: true, Reverted: errBroken})
	b.begin(Restore)
}

func TestAnInputThatNeverReadsTheSameIsTrustedInTheEnd(t *testing.T) {
	b := started(t, Config{})
	for _, witnessed := range []bool{false, true, false, false} {
		if task := b.deploy(Outcome{Result: Overtaken, Witnessed: witnessed}); task.Trusting {
			t.Fatal("trusted too soon")
		}
	}
	if task := b.deploy(Outcome{}); !task.Trusting {
		t.Error("never trusted")
	}
}

func TestReloadsThatCauseReloadsBackOff(t *testing.T) {
	b := started(t, Config{})
	for range 3 * loopAfter {
		b.deploy(Outcome{Changes: true})
		b.AppliedQuietly()
	}
	start, reloads := b.now, 0
	for ; b.now.Sub(start) < 25*time.Second; reloads++ {
		b.Edited()
		b.startsNothing()
		b.Advance(b.NextAlarm())
		b.run(Current, Outcome{Changes: true})
	}
	if reloads > 15 || !slices.Equal(b.Standing().Faults, []error{errLoop}) {
		t.Errorf("%d reloads, and %+v", reloads, b.Standing())
	}
	b.Ask(false)
	b.run(Current, Outcome{Changes: true})
	if b.AppliedQuietly(); b.Standing().Faults != nil {
		t.Errorf("once mended: %+v", b.Standing())
	}
}
