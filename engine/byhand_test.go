package engine

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

func only(name string) sched.Selector {
	return func(_ *graph.Index, declaration *graph.Resource) bool { return declaration.Ref.Title == name }
}

// check returns the calls that had been made when the check returned.
func (w *world) check(chosen sched.Selector) []string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if _, err := w.engine.Check(ctx, chosen); err != nil {
		w.t.Fatalf("the check did not end: %+v", w.engine.Snapshot().Resources)
	}
	return w.after(0)
}

// cancel returns the work that it ended.
func (w *world) cancel(chosen sched.Selector) (ended []string) {
	work, err := w.engine.Cancel(context.Background(), chosen)
	if err != nil {
		w.t.Fatal(err)
	}
	for _, one := range work {
		ended = append(ended, one.Phase.Doing()+" "+one.Declaration.Ref.Title)
	}
	return ended
}

func TestACheckRepairsWithNoGraceAndOnlyOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.grace = Grace{Default: time.Second, Own: map[string]time.Duration{"thing": time.Hour}}
		w.converge(file("conf"), file("other"), refreshOnly("reload", "conf"), unguarded("greet"))
		w.drift("conf", "other")
		w.want(w.after(time.Minute))
		w.want(w.check(only("conf")), "apply conf", "refresh reload")
		w.wantState("other", sched.StateDrifted)
		w.want(w.check(everything), "apply other")

		w.drift("conf")
		w.want(w.after(time.Minute))
	})
}

func TestACheckFindsWhatNoWatcherSawAndPassesAHungCommand(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(guarded("hung"), guarded("unseen"))
		w.slow("hung", time.Hour)
		w.drift("hung")
		w.want(w.after(time.Second), "apply hung")
		w.with("unseen", func(t *thing) { t.value = "undone" })
		w.want(w.check(only("unseen")), "apply unseen")
	})
}

func TestACheckEndsABackOffButRepeatsNoRefreshAndPassesNoPause(t *testing.T) {
	inWorld(t, func(w *world) {
		w.failApply("command", &resource.CommandError{Err: errBroken})
		w.with("reload", func(t *thing) { t.refreshErr = &resource.CommandError{Err: errBroken} })
		w.converge(guarded("command"), file("conf"), refreshOnly("reload", "conf"), file("held"))
		w.engine.Pause(func(_ *graph.Index, declaration *graph.Resource) string {
			return map[bool]string{true: "paused"}[declaration.Ref.Title == "held"]
		})
		w.drift("held")
		w.failApply("command", nil)
		w.want(w.check(everything), "apply command")
		w.wantState("reload", sched.StateFailed)
	})
}

func TestACancelledCommandIsAFaultUntilItIsRetried(t *testing.T) {
	for _, command := range []spec{unpack(), unguarded("unpack")} {
		for _, isHalfDone := range []bool{false, true} {
			inWorld(t, func(w *world) {
				command.subscribe = []string{"archive"}
				specs := []spec{file("archive"), command, file("after").requiring("unpack"), file("unrelated")}
				w.slow("unpack", time.Hour)
				w.start(true)
				w.swap(Selection{}, specs...)
				w.want(w.after(time.Second), "apply archive", "apply unpack")
				if isHalfDone {
					w.with("unpack", func(t *thing) { t.value = command.want })
				}
				w.want(w.cancel(only("unrelated")))
				w.want(w.cancel(only("unpack")), "applying unpack")
				w.want(w.settle(), "apply unrelated")
				w.wantState("after", sched.StateBlocked)

				w.slow("unpack", 0)
				w.engine.CheckAll(time.Now())
				w.want(w.check(everything))
				w.want(w.after(24 * time.Hour))
				w.stop()
				w.want(w.converge(specs...))
				w.wantState("unpack", sched.StateFailed)

				w.engine.Retry(everything)
				w.want(w.settle(), "apply unpack", "apply after")
				w.wantState("unpack", sched.StateInSync)
			})
		}
	}
}

func TestANewDeclarationCuresACancelledCommand(t *testing.T) {
	inWorld(t, func(w *world) {
		w.slow("unpack", time.Hour)
		w.start(true)
		w.swap(Selection{}, unpack())
		w.after(time.Second)
		w.cancel(everything)
		w.slow("unpack", 0)
		w.want(w.converge(unpack().wanting("mended")), "apply unpack")
		w.wantState("unpack", sched.StateInSync)
	})
}

func TestACancelledRefreshIsAFaultUntilItIsRetried(t *testing.T) {
	for _, subscriber := range []spec{refreshOnly("restart", "conf"), service("restart", "conf").wanting("")} {
		inWorld(t, func(w *world) {
			w.slow("restart", time.Hour)
			w.start(true)
			w.swap(Selection{}, file("conf"), subscriber)
			w.want(w.after(time.Second), "apply conf", "refresh restart")
			w.want(w.cancel(everything), "refreshing restart")
			w.want(w.after(24 * time.Hour))
			w.wantState("restart", sched.StateFailed)
			w.slow("restart", 0)
			w.engine.Retry(everything)
			w.want(w.settle(), "refresh restart")
			w.wantState("restart", sched.StateInSync)
		})
	}
}

func TestOtherCancelledWorkBacksOffAndLosesNoRefresh(t *testing.T) {
	inWorld(t, func(w *world) {
		w.slow("download", time.Hour)
		w.start(true)
		w.swap(Selection{}, file("download"), refreshOnly("unpack", "download"))
		w.after(time.Second)
		w.want(w.cancel(everything), "applying download")
		w.wantState("download", sched.StateFailed)
		w.with("download", func(t *thing) { t.value = "right" }) // it had got there after all
		w.want(w.after(59 * time.Second))
		w.want(w.after(time.Minute), "refresh unpack")
	})
}

func TestSlowWorkIsReportedOnceAndListedEvenAfterItsRemoval(t *testing.T) {
	inWorld(t, func(w *world) {
		began := time.Now()
		w.slow("hung", time.Hour)
		w.start(true)
		w.swap(Selection{}, guarded("hung"))
		w.after(10 * time.Minute)
		w.want(w.reasonsOf(sched.Slow), "hung: still applying after 30s")

		w.swap(Selection{}, file("other"))
		work := w.engine.Snapshot().Work
		if len(work) != 1 || work[0].Declaration.Ref.Title != "hung" || !work[0].Since.Equal(began) {
			t.Fatalf("the work under way is %+v", work)
		}
		w.want(w.cancel(only("hung")), "applying hung")
		w.want(w.settle(), "apply other")
	})
}

func TestCheckAndCancelEndWithTheEngine(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(file("conf"))
		stopped := w.engine
		w.stop()
		_, cancelErr := stopped.Cancel(context.Background(), everything)
		if _, checkErr := stopped.Check(context.Background(), everything); !errors.Is(checkErr, ErrStopped) || !errors.Is(cancelErr, ErrStopped) {
			t.Fatalf("got %v and %v", checkErr, cancelErr)
		}
	})
}
