package engine

import (
	"testing"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/providers/resource"
)

// undoes has each change of one thing damage another.
func (w *world) undoes(name, victim string) {
	w.with(victim, func(*thing) {})
	w.with(name, func(t *thing) {
		t.delay, t.effect = 10*time.Millisecond, func() {
			other := w.things[victim]
			if other.value = "undone by " + name; other.wake != nil {
				other.wake()
			}
		}
	})
}

func wrongFile(name, path string) spec {
	s := fileAt(name, path)
	s.kind = resource.Wrong
	return s
}

func TestOfTwoThatUndoEachOtherTheLaterWins(t *testing.T) {
	pkg := func(name string) spec {
		return spec{name: name, want: "installed", kind: resource.Missing, traits: resource.Traits{Lengthy: true}}
	}
	for _, pair := range [][]spec{
		{wrongFile("a", "/conf"), fileAt("b", "/conf").requiring("a")},
		{wrongFile("a", "/conf"), guarded("b", "a")},
		{wrongFile("a", "/conf"), refreshOnly("b", "a")},
		{pkg("a"), pkg("b")},
	} {
		inWorld(t, func(w *world) {
			w.grace = usualGrace
			if w.undoes("b", "a"); pair[1].want != "" {
				w.undoes("a", "b")
			}
			wantRest := func(mostCalls int) {
				t.Helper()
				calls := w.after(29 * time.Minute)
				if len(calls) == 0 || len(calls) > mostCalls || w.thing("a").value != "undone by b" {
					t.Fatalf("calls were %q, and a holds %q", calls, w.thing("a").value)
				}
				w.wantState("a", sched.StateInSync)
				w.wantState("b", sched.StateInSync)
				w.want(w.reasonsOf(sched.LeftAlone),
					"a: it and Thing[b] undo each other, and the later one wins; it is applied once each run interval")
			}
			w.start(true)
			w.swap(Selection{}, pair...)
			wantRest(4)
			w.wake("a", "b")
			w.want(w.after(time.Minute))
			w.engine.CheckAll(time.Now())
			wantRest(2)
			if pair[0].kind == resource.Wrong {
				w.drift("a")
				wantRest(2)
			}
			w.want(w.converge(pair[0]), "apply a")
		})
	}
}

func TestAnOutsiderIsNeverConcededTo(t *testing.T) {
	for _, specs := range [][]spec{
		{wrongFile("a", "/conf"), refreshOnly("b", "a")},
		{wrongFile("a", "/conf"), fileAt("b", "/conf").requiring("a")},
		{service("a"), service("b")},
	} {
		withGrace(t, specs, func(w *world) {
			for range 8 {
				if w.drift("a"); specs[1].want != "" {
					w.drift("b")
				}
				w.settle()
				if got := w.thing("a").value; got != specs[0].want {
					t.Fatalf("a holds %q", got)
				}
			}
			w.want(w.reasonsOf(sched.LeftAlone))
		})
	}
}

func TestWhatChangesOnEveryRunIsAppliedOnceARunInterval(t *testing.T) {
	inWorld(t, func(w *world) {
		w.grace = usualGrace
		w.with("line", func(t *thing) { t.effect = func() { t.value = "never satisfied" } })
		w.want(w.converge(file("line")), "apply line", "apply line")
		for range 3 {
			w.wake("line")
			w.want(w.after(30 * time.Minute))
			w.engine.CheckAll(time.Now())
			w.want(w.settle(), "apply line")
		}
		if warnings := w.reasonsOf(sched.LeftAlone); len(warnings) != 1 {
			t.Fatalf("warnings: %q", warnings)
		}
	})
}

func TestAChangeThatIsKnownToRecurWaitsForTheRunInterval(t *testing.T) {
	withGrace(t, []spec{service("spool")}, func(w *world) {
		w.with("spool", func(t *thing) { t.change.Recurs = "spool.socket starts it" })
		w.with("spool", func(t *thing) { t.value = "started unseen" })
		w.engine.CheckAll(time.Now())
		w.want(w.settle(), "apply spool")
		for range 2 {
			w.drift("spool")
			w.want(w.after(30 * time.Minute))
			w.engine.CheckAll(time.Now())
			w.want(w.settle(), "apply spool")
		}
		w.want(w.reasonsOf(sched.LeftAlone), "spool: spool.socket starts it; it is applied once each run interval")
	})
}

func TestAChangeJustAfterAFailureEarnsAnAttempt(t *testing.T) {
	inWorld(t, func(w *world) {
		w.grace = usualGrace
		w.failApply("f", errBroken)
		w.converge(file("f"))
		w.want(w.after(7*time.Second+instant), "apply f", "apply f", "apply f")
		w.failApply("f", nil)
		w.wake("f")
		w.want(w.after(time.Second/2), "apply f")
	})
}
