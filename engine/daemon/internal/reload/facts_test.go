package reload

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"
)

// A host runs a machine whose tasks take no time, on a node with one live fact.
type host struct {
	*bench
	// fact is the machine's, and compiled the one in force.
	fact, compiled string
	outage         error
	// changes says whether the fact makes a difference to the catalog.
	changes           bool
	looks, gatherings int
	// reloads are the times of the compiles, counted from start.
	start   time.Time
	reloads []time.Duration
}

func newHost(t *testing.T) *host {
	b := started(t, Config{})
	return &host{bench: b, changes: true, start: b.now}
}

func (h *host) set(fact string) {
	h.fact = fact
	h.FactsStirred()
}

// live lets time pass, and calls each, if it is given, once a second.
func (h *host) live(length time.Duration, each func(second int)) {
	for second := range int(length / time.Second) {
		h.pass(time.Second)
		if each != nil {
			each(second)
		}
		for task := h.Dispatch().Start; task != nil; task = h.Dispatch().Start {
			h.Finish(h.perform(*task))
		}
	}
}

func (h *host) perform(task Task) Outcome {
	if task.Kind != Look {
		if task.RenewFacts || task.GatherFacts {
			h.compiled = h.fact
		}
		if task.GatherFacts {
			h.gatherings++
		}
		h.reloads = append(h.reloads, h.now.Sub(h.start))
		return Outcome{SwappedAt: h.now, Changes: h.changes}
	}
	h.looks++
	if h.fact == h.compiled {
		return Outcome{}
	}
	return Outcome{FactsDigest: "is " + h.fact, Outage: h.outage}
}

func (h *host) wantReloadsAt(seconds ...int) {
	h.t.Helper()
	var want []time.Duration
	for _, second := range seconds {
		want = append(want, time.Duration(second)*time.Second)
	}
	if !slices.Equal(h.reloads, want) {
		h.t.Fatalf("it reloaded at %v, want %v", h.reloads, want)
	}
}

func (h *host) wantRest() {
	h.t.Helper()
	if standing := h.Standing(); standing.Busy || standing.Faults != nil || standing.Stale != nil || !h.NextAlarm().IsZero() {
		h.t.Fatalf("not at rest: %+v, with an alarm at %v", standing, h.NextAlarm())
	}
}

func TestAFactIsCompiledAfterTenSecondsOfQuiet(t *testing.T) {
	h := newHost(t)
	h.set("a")
	h.live(6*time.Second, nil)
	if !h.Standing().Reloading {
		t.Error("nobody would wait for the change")
	}
	h.set("b")
	h.live(time.Minute, nil)
	h.wantReloadsAt(16)
	h.wantRest()
}

func TestAFactThatComesBackCausesNoReload(t *testing.T) {
	h := newHost(t)
	h.set("gone")
	h.live(8*time.Second, nil)
	h.set("")
	h.live(time.Minute, nil)
	h.wantReloadsAt()
	h.wantRest()
}

func TestEndlessNoiseIsCheapAndHidesNoChange(t *testing.T) {
	h := newHost(t)
	noise := func(int) { h.FactsStirred() }
	h.live(100*time.Second, noise)
	if h.wantReloadsAt(); h.looks > 10 || h.Standing().Busy {
		t.Fatalf("it looked %d times, and stands as %+v", h.looks, h.Standing())
	}
	h.set("a")
	h.live(20*time.Second, noise)
	if len(h.reloads) != 1 {
		t.Errorf("it reloaded at %v", h.reloads)
	}
}

func TestAFactThatIsNeverQuietIsCompiledInBoundedTime(t *testing.T) {
	h := newHost(t)
	h.changes = false
	h.live(time.Minute, func(second int) { h.set(fmt.Sprint(second)) })
	if h.wantReloadsAt(); h.Standing().Busy {
		t.Error("a wait would never end")
	}
	h.live(10*time.Minute, func(second int) { h.set(fmt.Sprint(-second)) })
	if n := len(h.reloads); n < 8 || n > 11 || h.reloads[0] > factsPatience+2*quickLook || h.Standing().Faults != nil {
		t.Errorf("it reloaded at %v, and stands as %+v", h.reloads, h.Standing())
	}
	if h.looks > 110 {
		t.Errorf("it looked %d times in 11 minutes", h.looks)
	}
}

func TestAnOutageKeepsTheCatalogForAWhile(t *testing.T) {
	h := newHost(t)
	h.outage = errors.New("eth0 has lost its lease")
	h.set("none")
	h.live(4*time.Minute, nil)
	if standing := h.Standing(); !slices.Equal(standing.Stale, []error{h.outage}) || standing.Busy {
		t.Errorf("it stands as %+v", standing)
	}
	h.set("")
	h.live(time.Minute, nil)
	h.wantReloadsAt()
	h.wantRest()

	h.set("none")
	h.live(2*time.Minute, nil)
	h.outage = nil
	h.set("another")
	h.live(time.Minute, nil)
	h.wantReloadsAt(430)

	h.outage = errors.New("for good")
	h.set("none")
	h.live(10*time.Minute, nil)
	h.wantReloadsAt(430, 781)
	h.wantRest()
}

func TestNoGatheringTakesInAnOutageUnlessAsked(t *testing.T) {
	h := newHost(t)
	h.outage = errors.New("eth0 has lost its lease")
	h.set("none")
	h.FactsMayDiffer() // a first apply has restarted the network
	h.live(time.Minute, nil)
	h.RunIntervalPassed()
	if h.live(time.Minute, nil); h.compiled != "" || h.gatherings != 0 {
		t.Fatalf("it compiled %q, and gathered %d times", h.compiled, h.gatherings)
	}
	h.set("")
	if h.live(time.Minute, nil); h.gatherings != 1 {
		t.Errorf("it gathered %d times once the address was back", h.gatherings)
	}
	h.wantRest()

	h.set("none")
	h.live(time.Minute, nil)
	h.Ask(false)
	if h.live(time.Second, nil); h.compiled != "none" {
		t.Errorf("a reload compiled %q", h.compiled)
	}
	h.wantRest()
}

func TestReloadsThatFactsKeepCausingBackOff(t *testing.T) {
	h := newHost(t)
	h.live(time.Hour, func(second int) {
		if h.fact == h.compiled {
			h.set(fmt.Sprint(second)) // as each catalog would
		}
	})
	last := len(h.reloads) - 1
	if gap := h.reloads[last] - h.reloads[last-1]; gap != longestBackoff || !slices.Contains(h.Standing().Faults, errFactsLoop) || h.Standing().Busy {
		t.Fatalf("it reloaded at %v, and stands as %+v", h.reloads, h.Standing())
	}
	h.live(3*longestBackoff, nil)
	h.wantRest()
	h.set("later")
	if h.live(factsQuiet, nil); h.compiled != "later" {
		t.Error("the back-off outlasted the fight")
	}
}

func TestFactsReachTheRevisionInForceWhateverIsDeployed(t *testing.T) {
	for _, result := range []Result{Failed, Held, AwaitsSignal, PassedOver} {
		b := started(t, Config{OnSignal: result == AwaitsSignal})
		b.deploy(Outcome{Result: result, Err: errBroken})
		b.FactsStirred()
		var kept *Task
		for b.pass(factsQuiet); kept == nil; {
			task := b.Dispatch().Start
			switch {
			case task == nil:
				t.Fatalf("after result %d, the revision in force was not compiled", result)
			case task.Kind == Look:
				b.Finish(Outcome{FactsDigest: "new"})
			case task.Kind == Kept:
				kept = task
			default:
				t.Fatalf("after result %d, %+v came first", result, task)
			}
		}
		if !kept.RenewFacts {
			t.Errorf("after result %d, got %+v", result, kept)
		}
	}
}

func TestAnEditGetsTheFactsThatChangedWhileNothingReadThem(t *testing.T) {
	b := started(t, Config{})
	if task := b.deploy(Outcome{}); !task.CheckFacts {
		t.Errorf("got %+v", task)
	}
	b.FactsStirred()
	b.pass(quickLook)
	b.run(Look, Outcome{FactsDigest: "new"})
	if task := b.deploy(Outcome{}); task.CheckFacts || task.RenewFacts {
		t.Errorf("during a wait for quiet, got %+v", task)
	}
}

func TestOnlyACompileThatReadNewFactsIsFollowedByALook(t *testing.T) {
	h := newHost(t)
	h.FactsStirred()
	h.live(time.Minute, nil)
	h.deploy(Outcome{SwappedAt: h.now})
	if h.live(time.Minute, nil); h.looks != 1 {
		t.Fatalf("it looked %d times", h.looks)
	}
	h.fact = "changed before its watcher started"
	h.deploy(Outcome{SwappedAt: h.now, HasNewFactReads: true})
	if h.live(time.Minute, nil); h.compiled != h.fact {
		t.Errorf("it compiled %q", h.compiled)
	}
}
