package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

func pauseAll(*graph.Index, *graph.Resource) string { return "paused" }

// loseFight leaves a file drifted, with its repair backing off.
func (w *world) loseFight(name string) {
	w.converge(file(name))
	for range 11 {
		w.drift(name)
		w.after(time.Millisecond)
	}
	w.wantState(name, sched.StateFighting)
}

func TestFailuresThatWakeEachOtherStillBackOff(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, name := range []string{"a", "b"} {
			w.slow(name, 10*time.Second)
			w.failApply(name, &resource.CommandError{Err: errBroken})
		}
		// Two broken packages do this, through the database that both watch.
		w.onCall = func(_, name string, _ bool) {
			if other := w.things[map[string]string{"a": "b", "b": "a"}[name]]; other.wake != nil {
				time.AfterFunc(5*time.Second, other.wake)
			}
		}
		w.start(true)
		w.swap(Selection{}, guarded("a"), guarded("b"))
		w.after(time.Hour)
		if calls := w.after(time.Hour); len(calls) > 30 {
			t.Fatalf("%d attempts in the second hour", len(calls))
		}
	})
}

func TestAFailedResourceIsRetriedWhenItChanges(t *testing.T) {
	inWorld(t, func(w *world) {
		w.failApply("a", &resource.CommandError{Err: errBroken})
		w.converge(guarded("a"))
		w.after(time.Second)
		w.drift("a")
		w.want(w.after(0), "apply a")
	})
}

func TestAPausedFightIsNoFault(t *testing.T) {
	inWorld(t, func(w *world) {
		w.loseFight("f")
		w.engine.Pause(pauseAll)
		w.settle()
		if status := w.engine.Snapshot().Resources[0]; status.Fault {
			t.Fatalf("status: %+v", status)
		}
	})
}

func TestAFightThatIsWonLateEnds(t *testing.T) {
	inWorld(t, func(w *world) {
		w.loseFight("f")
		w.engine.Hold("dpkg is running", nil)
		w.after(5 * time.Minute)
		w.with("f", func(t *thing) { t.value = "right" })
		w.engine.Release()
		w.want(w.after(time.Hour))
		w.wantState("f", sched.StateInSync)
	})
}

func TestANoisyWatcherOfUnrepairedDriftCostsFewChecks(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(true)
		w.swap(Selection{Noop: true}, file("log"))
		for range 1000 {
			w.wake("log")
			w.after(time.Millisecond)
		}
		if checks := w.thing("log").checks; checks > 50 {
			t.Fatalf("%d checks in a second", checks)
		}
	})
}

func TestSomeoneElsesWorkDelaysUnrelatedFirstAppliesOnlyBriefly(t *testing.T) {
	inWorld(t, func(w *world) {
		w.with("web", func(t *thing) { t.checkErr = &resource.BusyError{Reason: "restarting"} })
		w.slow("a", 10*time.Second)
		w.slow("b", 10*time.Second)
		w.start(true)
		w.swap(Selection{}, service("web"), guarded("dependent", "web"), guarded("a"), guarded("b"), guarded("c"))
		w.want(w.after(29 * time.Second))
		w.want(w.after(25*time.Second), "apply a", "apply b", "apply c")
		w.with("web", func(t *thing) { t.checkErr = nil })
		w.want(w.settle(), "apply web", "apply dependent")
	})
}

func TestWorkThatNeverEndsStaysAFault(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(service("web"))
		w.with("web", func(t *thing) { t.checkErr = &resource.BusyError{Reason: "restarting"} })
		w.drift("web")
		w.after(12 * time.Minute)
		w.wantState("web", sched.StateFailed)
		w.with("web", func(t *thing) { t.checkErr = nil })
		w.wake("web")
		w.want(w.after(0), "apply web")
		w.wantState("web", sched.StateInSync)
	})
}

func TestACommandThatThePeriodicCompileChangesRunsOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(unguarded("changed"), unguarded("same"))
		tick := time.Now()
		w.after(time.Second)
		calls := w.converge(unguarded("changed").wanting("a new fact"), unguarded("same"))
		w.engine.CheckAll(tick)
		w.want(slices.Concat(calls, w.settle()), "apply changed", "apply same")
	})
}

func TestAFailedRefreshThatAReloadNotifiesIsStillRetried(t *testing.T) {
	for _, subscriber := range []spec{service("web", "conf"), refreshOnly("web", "conf"), unguarded("web", "conf")} {
		inWorld(t, func(w *world) {
			w.converge(file("conf"), subscriber)
			w.with("web", func(t *thing) { t.refreshErr = errBroken })
			w.drift("conf")
			w.want(w.settle(), "apply conf", "refresh web")
			w.with("web", func(t *thing) { t.refreshErr = nil })
			w.swap(Selection{}, file("conf").wanting("mended"), subscriber)
			w.want(w.after(time.Hour), "apply conf", "refresh web")
			w.wantState("web", sched.StateInSync)
		})
	}
}
