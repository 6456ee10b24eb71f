package engine

import (
	"context"
	"testing"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// makeOutline has a unit wait for its spec's late value. Each computation is among the world's calls.
func (w *world) makeOutline(unit *resource.Unit, s spec) {
	unit.Traits = resource.Traits{}
	unit.Complete = func(context.Context) (resource.Unit, error) {
		w.with(s.name, func(*thing) { w.calls = append(w.calls, "compute "+s.name) })
		complete := s
		var err error
		complete.want, err = s.late()
		declaration := &graph.Resource{Params: graph.Params{{Name: "want", Value: graph.String(complete.want)}}}
		return resource.Unit{Declaration: declaration, Resource: w.resourceFor(complete), Traits: s.traits}, err
	}
}

// copyOf is a late value that reads another thing, and fails while that is empty.
func (w *world) copyOf(name string) func() (string, error) {
	return func() (value string, err error) {
		w.with(name, func(t *thing) { value = t.value })
		if value == "" {
			return "", errBroken
		}
		return value, nil
	}
}

func (w *world) set(name, value string) { w.with(name, func(t *thing) { t.value = value }) }

func (w *world) runInterval() []string {
	time.Sleep(time.Minute)
	w.engine.CheckAll(time.Now())
	return w.settle()
}

func TestALateValueIsComputedInItsTurnAndNotByARepair(t *testing.T) {
	inWorld(t, func(w *world) {
		files := resource.Traits{Group: "files", Passive: true}
		w.with("token", func(t *thing) { t.delay = time.Second })
		specs := []spec{
			{name: "token", want: "1", traits: files},
			{name: "config", late: w.copyOf("token"), traits: files},
			{name: "service", subscribe: []string{"config"}, refresher: true},
		}
		w.want(w.converge(specs...), "apply token", "compute config", "apply config", "refresh service")

		w.drift("config")
		w.want(w.settle(), "apply config", "refresh service")
		w.want(w.converge(append(specs, spec{name: "collected", want: "1"})...), "apply collected")
		w.want(w.runInterval(), "compute config")

		w.revision++
		w.want(w.converge(specs...), "compute config")
		w.revision++
		specs[0].want = "2"
		w.want(w.converge(specs...), "apply token", "compute config", "apply config", "refresh service")
		w.drift("config")
		w.want(w.settle(), "apply config", "refresh service")
	})
}

func TestALateValueThatChangesIsAChangedParameter(t *testing.T) {
	inWorld(t, func(w *world) {
		w.set("vault", "1")
		specs := []spec{
			{name: "config", late: w.copyOf("vault")},
			{name: "command", late: w.copyOf("vault"), traits: resource.Traits{Once: true}},
		}
		w.want(w.converge(specs...), "compute config", "apply config", "compute command", "apply command")

		w.stop()
		w.want(w.converge(specs...), "compute config", "compute command")
		w.revision++
		w.set("vault", "2")
		w.want(w.converge(specs...), "compute config", "apply config", "compute command", "apply command")

		w.set("vault", "3")
		w.want(w.runInterval(), "compute config", "apply config", "compute command", "apply command")
		for _, event := range w.events {
			if event.Corrective {
				t.Errorf("%s counted as a repair", event.Declaration.Ref)
			}
		}
	})
}

func TestNothingRunsOnAValueThatIsAboutToBeComputedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		specs := []spec{
			{name: "token", want: "1", traits: resource.Traits{Once: true}},
			{name: "slow", want: "1"},
			{name: "login", late: w.copyOf("token"), subscribe: []string{"token"}, refresher: true},
		}
		w.converge(specs...)
		w.want(w.runInterval(), "apply token", "compute login", "refresh login")

		w.revision++
		w.set("login", "drifted")
		w.with("slow", func(t *thing) { t.delay = time.Minute })
		specs[0].want, specs[1].want = "2", "2"
		w.want(w.converge(specs...), "apply token", "apply slow", "compute login", "apply login", "refresh login")
	})
}

func TestALateValueThatFailsHoldsBackOnlyItsDependents(t *testing.T) {
	specs := func(w *world) []spec {
		return []spec{
			{name: "notifier", want: "1"},
			{name: "config", late: w.copyOf("vault"), subscribe: []string{"notifier"}, refresher: true},
			{name: "dependent", want: "1", require: []string{"config"}},
			{name: "other", want: "1"},
		}
	}
	inWorld(t, func(w *world) {
		w.start(false)
		w.want(w.converge(specs(w)...), "apply notifier", "compute config", "apply other")
		w.wantState("config", sched.StateFailed)
		w.wantState("dependent", sched.StateBlocked)
	})
	inWorld(t, func(w *world) {
		w.want(w.converge(specs(w)...), "apply notifier", "compute config", "apply other")
		w.set("vault", "1")
		w.want(w.after(time.Second), "compute config", "apply config", "refresh config", "apply dependent")

		// The last good value stays in force.
		w.set("vault", "")
		w.want(w.runInterval(), "compute config")
		w.drift("config", "dependent")
		w.want(w.settle(), "apply config", "apply dependent")
		w.wantState("config", sched.StateFailed)
		w.set("vault", "1")
		w.want(w.after(time.Second), "compute config")
		w.wantState("config", sched.StateInSync)
	})
}

func TestANewLateValueCanCureAResourceThatFailed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.set("vault", "expired")
		w.with("login", func(t *thing) { t.checkErr = errBroken })
		w.want(w.converge(spec{name: "login", late: w.copyOf("vault")}), "compute login")
		w.want(w.after(time.Hour))

		w.set("vault", "renewed")
		w.with("login", func(t *thing) { t.checkErr = nil })
		w.engine.CheckAll(time.Now())
		w.want(w.settle(), "compute login", "apply login")
	})
}

func TestALateValueWaitsOutAPauseAndAFailureUpstream(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start(true)
		w.engine.Pause(func(_ *graph.Index, r *graph.Resource) string {
			return map[string]string{"config": "by hand"}[r.Ref.Title]
		})
		w.set("vault", "1")
		w.want(w.converge(
			spec{name: "upstream"},
			spec{name: "config", late: w.copyOf("vault"), require: []string{"upstream"}},
			spec{name: "dependent", want: "1", require: []string{"config"}},
		))
		w.engine.Pause(nil)
		w.want(w.settle(), "compute config", "apply config", "apply dependent")

		w.with("upstream", func(t *thing) { t.checkErr = errBroken })
		w.want(w.runInterval())
		w.drift("config")
		w.want(w.settle(), "apply config")
		w.with("upstream", func(t *thing) { t.checkErr = nil })
		w.want(w.after(time.Minute), "compute config")
	})
}
