package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

var usualGrace = Grace{Default: 2 * time.Second}

const instant = time.Millisecond

func fileAt(name, path string) spec {
	s := file(name)
	s.traits.Path = path
	return s
}

func directory(name, path string) spec {
	s := fileAt(name, path)
	s.traits.Directory, s.kind = true, resource.Missing
	return s
}

// withGrace runs a test on a daemon that has the usual grace, and has been in sync for a while.
func withGrace(t *testing.T, specs []spec, test func(*world)) {
	t.Helper()
	inWorld(t, func(w *world) {
		w.grace = usualGrace
		w.converge(specs...)
		w.after(time.Minute)
		w.events = nil
		test(w)
	})
}

func (w *world) driftAs(kind resource.Kind, names ...string) {
	for _, name := range names {
		w.with(name, func(t *thing) { t.change.Kind = kind })
	}
	w.drift(names...)
}

// litter puts a file to purge in a directory.
func (w *world) litter(name, path string, isOpen bool) {
	w.with(name, func(t *thing) {
		t.parts = append(t.parts, resource.Change{Subject: path, Path: path, Kind: resource.Extra, Open: isOpen})
	})
	w.wake(name)
}

func (w *world) reasonsOf(kind sched.EventKind) (reasons []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, event := range w.events {
		if event.Kind == kind {
			reasons = append(reasons, event.Declaration.Ref.Title+": "+event.Reason)
		}
	}
	return reasons
}

func pauseOf(name string) sched.Pauses {
	return func(_ *graph.Index, declaration *graph.Resource) string {
		return map[bool]string{true: "paused"}[declaration.Ref.Title == name]
	}
}

func TestOnlyWhatIsWrongIsRepairedAtOnce(t *testing.T) {
	for _, kind := range []resource.Kind{resource.Differs, resource.Missing, resource.Extra, resource.Stopped} {
		withGrace(t, []spec{file("wrong"), file("other")}, func(w *world) {
			w.driftAs(resource.Wrong, "wrong")
			w.driftAs(kind, "other")
			w.want(w.after(0), "apply wrong")
			w.want(w.reasonsOf(sched.DriftSeen), "other: repaired once it has been left alone for 2s")
			w.wantState("other", sched.StateConverging)
			w.want(w.after(2*time.Second - instant))
			w.want(w.after(instant), "apply other")
		})
	}
}

func TestAFirstApplyHasNoGrace(t *testing.T) {
	for _, live := range []bool{true, false} {
		inWorld(t, func(w *world) {
			w.grace = Grace{Default: time.Hour, Own: map[string]time.Duration{"thing": time.Hour}}
			w.with("f", func(t *thing) { t.change.Open = true })
			w.start(live)
			w.swap(Selection{}, file("f"))
			w.want(w.after(0), "apply f")
		})
	}
}

func TestChangesDrawOutTheGraceByTenSecondsAtMost(t *testing.T) {
	withGrace(t, []spec{file("f")}, func(w *world) {
		w.drift("f")
		w.after(time.Second)
		w.wake("f")
		w.want(w.after(2*time.Second - instant))
		w.want(w.after(instant), "apply f")

		w.after(time.Minute)
		w.drift("f")
		for range 11 {
			w.want(w.after(time.Second))
			w.wake("f")
		}
		w.want(w.after(time.Second), "apply f")
	})
}

func TestDriftThatGoesAwayIsNotRepaired(t *testing.T) {
	withGrace(t, []spec{file("f"), service("web", "f")}, func(w *world) {
		w.driftAs(resource.Missing, "f")
		w.after(time.Second)
		w.with("f", func(t *thing) { t.value = "right" })
		w.wake("f")
		w.want(w.after(time.Hour))
		w.wantState("f", sched.StateInSync)
	})
}

func TestATagsOwnGraceCoversAllItsDriftAndIsNotWaitedFor(t *testing.T) {
	inWorld(t, func(w *world) {
		w.grace = Grace{Default: 2 * time.Second, Own: map[string]time.Duration{"thing": time.Second, "database": 30 * time.Minute}}
		db := service("db")
		db.tags = []string{"Database"}
		w.converge(db, file("f"))
		w.after(time.Minute)
		w.driftAs(resource.Wrong, "db", "f")
		w.want(w.after(time.Second - instant))
		w.want(w.settle(), "apply f")
		w.wantState("db", sched.StateDrifted)
		w.want(w.after(29 * time.Minute))
		w.want(w.after(time.Minute), "apply db")
	})
}

func TestOneGraceCoversAMissingTree(t *testing.T) {
	tree := []spec{directory("a", "/a"), directory("b", "/a/b").requiring("a"), fileAt("c", "/a/b/c").requiring("b")}
	withGrace(t, tree, func(w *world) {
		w.with("a", func(t *thing) { t.effect = func() { w.things["b"].wake(); w.things["c"].wake() } })
		w.with("b", func(t *thing) { t.effect = w.things["c"].wake })
		w.driftAs(resource.Missing, "c", "b")
		w.after(100 * time.Millisecond)
		w.driftAs(resource.Missing, "a")
		w.want(w.after(2*time.Second - instant))
		w.want(w.after(instant), "apply a", "apply b", "apply c")
	})
}

func TestEachEntryOfATreeWaitsByItself(t *testing.T) {
	withGrace(t, []spec{directory("d", "/d")}, func(w *world) {
		w.litter("d", "/d/open", true)
		w.litter("d", "/d/closed", false)
		w.driftAs(resource.Wrong, "d")
		left := func() int { return len(w.thing("d").parts) }
		if w.want(w.after(0), "apply d"); left() != 2 {
			t.Fatal("a file was purged with no grace")
		}
		if w.want(w.settle(), "apply d"); left() != 1 {
			t.Fatalf("%d files are left", left())
		}
		w.wantState("d", sched.StateDrifted)
		w.want(w.after(10*time.Minute - 5*time.Second))
		w.want(w.after(5*time.Second), "apply d")
		w.wantState("d", sched.StateInSync)
	})
}

func TestARepairWaitsTenSecondsForAWriter(t *testing.T) {
	withGrace(t, []spec{file("stays"), file("closes")}, func(w *world) {
		for _, name := range []string{"stays", "closes"} {
			w.with(name, func(t *thing) { t.change.Open = true })
			w.driftAs(resource.Wrong, name)
		}
		w.want(w.after(instant))
		w.with("closes", func(t *thing) { t.change.Open = false })
		w.want(w.after(instant), "apply closes")
		w.want(w.after(10*time.Second - 3*instant))
		w.want(w.after(instant), "apply stays")
		w.want(w.reasonsOf(sched.DriftSeen), "stays: another process has it open for writing")
	})
}

func TestEndlessLitterDoesNotHoldBackARefresh(t *testing.T) {
	withGrace(t, []spec{directory("d", "/d"), file("conf"), service("web", "conf").requiring("d")}, func(w *world) {
		w.litter("d", "/d/first", false)
		w.driftAs(resource.Wrong, "conf")
		var calls []string
		for i := range 15 {
			w.with("d", func(t *thing) { t.parts = nil })
			w.litter("d", "/d/"+string(rune('a'+i)), false)
			calls = append(calls, w.after(time.Second)...)
		}
		w.want(calls, "apply conf", "refresh web")
	})
}

func TestClosingAFileStartsItsGraceAgain(t *testing.T) {
	withGrace(t, []spec{directory("d", "/d")}, func(w *world) {
		w.litter("d", "/d/upload", true)
		w.want(w.after(time.Minute))
		checks := w.thing("d").checks
		w.with("d", func(t *thing) { t.parts[0].Open = false })
		for w.thing("d").checks == checks {
			w.want(w.after(100 * time.Millisecond))
		}
		w.want(w.after(1800 * time.Millisecond))
		w.want(w.after(200*time.Millisecond), "apply d")
	})
}

func TestNothingIsPurgedOrStartedAgainDuringAPackageOperation(t *testing.T) {
	pkg := spec{name: "pkg", want: "installed", traits: resource.Traits{Lengthy: true}}
	withGrace(t, []spec{directory("d", "/d"), service("web"), pkg}, func(w *world) {
		w.slow("pkg", time.Minute)
		w.swap(Selection{}, directory("d", "/d"), service("web"), pkg.wanting("newer"))
		w.litter("d", "/d/conf.dpkg-new", false)
		w.driftAs(resource.Stopped, "web")
		w.want(w.after(time.Minute-instant), "apply pkg")
		w.want(slices.Sorted(slices.Values(w.after(instant))), "apply d", "apply web")
	})
}

func TestAPackageOperationHoldsBackOnlyWhatIsNotSpared(t *testing.T) {
	withGrace(t, []spec{fileAt("etc", "/etc/f"), directory("srv", "/srv")}, func(w *world) {
		w.engine.Hold("dpkg is running", func(traits resource.Traits) bool { return traits.Path == "/srv" })
		w.driftAs(resource.Wrong, "etc", "srv")
		w.want(w.after(0), "apply srv")
		w.litter("srv", "/srv/x", false)
		w.want(w.after(time.Minute))
		w.wantState("etc", sched.StateWaiting)
		w.engine.Release()
		w.want(slices.Sorted(slices.Values(w.settle())), "apply etc", "apply srv")
	})
}

func TestNothingIsPurgedBesideWhatIsPaused(t *testing.T) {
	withGrace(t, []spec{directory("d", "/d"), fileAt("f", "/d/sub/f")}, func(w *world) {
		w.engine.Pause(pauseOf("f"))
		w.litter("d", "/d/sub/.f.swp", false)
		w.litter("d", "/d/elsewhere", false)
		w.want(w.after(time.Hour), "apply d")
		if left := w.thing("d").parts; len(left) != 1 || left[0].Path != "/d/sub/.f.swp" {
			t.Fatalf("left: %v", left)
		}
		w.engine.Pause(nil)
		w.want(w.after(0), "apply d")
	})
}

func TestAnOvertakenApplyIsCheckedAgainAndFailsOnlyIfThatGoesOn(t *testing.T) {
	inWorld(t, func(w *world) {
		w.failApply("f", resource.ErrOvertaken)
		w.start(false)
		w.swap(Selection{}, file("f"))
		if calls := w.settle(); len(calls) != 11 || len(w.reasonsOf(sched.Failed)) != 1 {
			t.Fatalf("calls were %q, and events %v", calls, w.events)
		}
	})
	withGrace(t, []spec{file("f")}, func(w *world) {
		w.failApply("f", resource.ErrOvertaken)
		w.driftAs(resource.Missing, "f")
		w.want(w.after(2*time.Second), "apply f")
		w.wantState("f", sched.StateConverging)
		w.failApply("f", nil)
		w.want(w.after(2*time.Second - instant))
		w.want(w.after(instant), "apply f")
	})
}
