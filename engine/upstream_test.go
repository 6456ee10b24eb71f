package engine

import (
	"testing"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/providers/resource"
)

func mount(name string) spec {
	return spec{name: name, want: "mounted", traits: resource.Traits{Mount: true}}
}

func database() []spec {
	return []spec{mount("volume"), directory("data", "/data").requiring("volume"), guarded("initdb", "data")}
}

// unmount is seen by the watchers of what was on the volume, and not by the mount's.
func (w *world) unmount() {
	w.with("volume", func(t *thing) { t.value = "unmounted" })
	w.drift("data", "initdb")
}

func TestAMountIsPutRightBeforeAnythingIsMadeBelowIt(t *testing.T) {
	withGrace(t, database(), func(w *world) {
		w.slow("volume", time.Minute)
		w.with("volume", func(t *thing) {
			t.effect = func() { w.things["data"].value, w.things["initdb"].value = "right", "done" }
		})
		w.unmount()
		w.want(w.settle(), "apply volume")
		w.want(w.after(time.Hour))
		w.wantState("initdb", sched.StateInSync)
	})
}

func TestAMountThatCannotBePutRightBlocksRepairs(t *testing.T) {
	withGrace(t, database(), func(w *world) {
		w.failApply("volume", &resource.CommandError{Err: errBroken})
		w.unmount()
		w.want(w.settle(), "apply volume")
		w.wantState("data", sched.StateBlocked)
		w.wantState("initdb", sched.StateBlocked)
		w.failApply("volume", nil)
		w.want(w.after(time.Hour), "apply volume", "apply data", "apply initdb")
	})
	withGrace(t, database(), func(w *world) {
		w.engine.Pause(pauseOf("volume"))
		w.unmount()
		w.want(w.settle())
		w.want(w.after(time.Hour))
		w.wantState("data", sched.StateDrifted)
		w.engine.Pause(nil)
		w.want(w.settle(), "apply volume", "apply data", "apply initdb")
	})
}

func TestARefreshAndADeployLookAtMountsToo(t *testing.T) {
	specs := []spec{mount("volume"), file("conf"), refreshOnly("import", "conf").requiring("volume")}
	withGrace(t, specs, func(w *world) {
		w.with("volume", func(t *thing) { t.value = "unmounted" })
		w.driftAs(resource.Wrong, "conf")
		w.want(w.settle(), "apply conf", "apply volume", "refresh import")

		w.after(time.Minute)
		w.with("volume", func(t *thing) { t.value = "unmounted" })
		w.revision++
		w.want(w.converge(append(specs, file("new").requiring("volume"))...), "apply volume", "apply new")
	})
}

func TestACrashedServiceWaitsBrieflyForAMissingFile(t *testing.T) {
	withGrace(t, []spec{file("conf"), service("web", "conf")}, func(w *world) {
		w.driftAs(resource.Missing, "conf")
		w.driftAs(resource.Wrong, "web")
		w.want(w.settle(), "apply conf", "apply web")

		w.after(time.Minute)
		w.drift("conf", "web")
		w.after(time.Second)
		w.wake("conf")
		w.want(w.after(time.Second), "apply web")
	})
}

func TestAStoppedServiceWaitsForOurCommandAndACrashedOneDoesNot(t *testing.T) {
	specs := []spec{file("version"), refreshOnly("dump", "version"), refreshOnly("migrate", "dump"), service("db", "migrate")}
	for _, kind := range []resource.Kind{resource.Stopped, resource.Wrong} {
		withGrace(t, specs, func(w *world) {
			w.slow("dump", time.Minute)
			w.slow("migrate", time.Minute)
			w.driftAs(resource.Wrong, "version")
			w.want(w.after(time.Second), "apply version", "refresh dump")
			w.driftAs(kind, "db")
			if kind == resource.Wrong {
				w.want(w.after(5*time.Second), "apply db")
				return
			}
			w.want(w.after(119*time.Second), "refresh migrate")
			w.want(w.after(time.Second), "apply db")
		})
	}
}

func TestARevisionGivesCommandsUpstreamOneTurn(t *testing.T) {
	site := func(version string) []spec {
		return []spec{
			unguarded("update"), guarded("key"), refreshOnly("idle"), unguarded("unrelated"),
			file("a").wanting(version).requiring("update", "key", "idle"), file("b").wanting(version).requiring("a"),
		}
	}
	withGrace(t, site("1"), func(w *world) {
		w.want(w.converge(site("an export")...), "apply a", "apply b")
		w.revision++
		w.want(w.converge(site("an export")...))
		w.with("key", func(t *thing) { t.value = "expired" })
		w.revision++
		w.want(w.converge(site("2")...), "apply update", "apply key", "apply a", "apply b")
		w.want(w.after(time.Hour))
	})
}

func stopAndStart(version string) []spec {
	return []spec{unguarded("stop"), file("f").wanting(version).requiring("stop"), unguarded("start").requiring("f")}
}

func TestCommandsDownstreamOfOneThatRanGetTheirTurn(t *testing.T) {
	withGrace(t, stopAndStart("1"), func(w *world) {
		w.revision++
		w.want(w.converge(stopAndStart("2")...), "apply stop", "apply f", "apply start")

		w.failApply("f", errBroken)
		w.revision++
		w.want(w.converge(stopAndStart("3")...), "apply stop", "apply f")
		w.stop()
		w.failApply("f", nil)
		w.want(w.converge(stopAndStart("3")...), "apply f", "apply start")

		w.slow("stop", time.Minute)
		w.revision++
		w.swap(Selection{}, stopAndStart("4")...)
		w.want(w.after(time.Second), "apply stop")
		w.stop()
		w.want(w.converge(stopAndStart("4")...), "apply stop", "apply f", "apply start")
	})
}

func TestTheRetryOfAFirstApplyLooksAtMounts(t *testing.T) {
	inWorld(t, func(w *world) {
		w.failApply("initdb", &resource.CommandError{Err: errBroken})
		w.converge(database()...)
		w.with("volume", func(t *thing) { t.value = "unmounted" })
		w.want(w.after(time.Minute), "apply volume", "apply initdb")
	})
}

func TestNoCommandRunsForAChangeThatIsPaused(t *testing.T) {
	withGrace(t, stopAndStart("1"), func(w *world) {
		w.engine.Pause(pauseOf("f"))
		w.revision++
		w.want(w.converge(stopAndStart("2")...))
		w.engine.Pause(nil)
		w.want(w.settle(), "apply stop", "apply f", "apply start")
	})
}

func TestARetryAsksTheGuardsAgain(t *testing.T) {
	site := func(version string) []spec {
		return []spec{unguarded("always"), guarded("update"), file("pkg").wanting(version).requiring("always", "update")}
	}
	withGrace(t, site("1"), func(w *world) {
		w.failApply("pkg", errBroken)
		w.revision++
		w.want(w.converge(site("2")...), "apply always", "apply pkg")
		w.want(w.after(time.Second), "apply pkg")
		w.with("update", func(t *thing) { t.value, t.effect = "stale", func() { w.things["pkg"].applyErr = nil } })
		w.want(w.after(time.Hour), "apply update", "apply pkg")
	})
}
