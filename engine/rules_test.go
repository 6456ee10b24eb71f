package engine

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

func file(name string) spec {
	return spec{name: name, want: "right", traits: resource.Traits{Group: "files", Passive: true}}
}

func service(name string, subscribe ...string) spec {
	return spec{name: name, want: "running", subscribe: subscribe, refresher: true, starts: true, traits: resource.Traits{ChecksUpstream: true}}
}

func guarded(name string, require ...string) spec {
	return spec{name: name, want: "done", require: require, traits: resource.Traits{Command: true}}
}

func unguarded(name string, subscribe ...string) spec {
	return spec{name: name, want: "ran", subscribe: subscribe, refresher: true, traits: resource.Traits{Once: true, Command: true}}
}

func refreshOnly(name string, subscribe ...string) spec {
	return spec{name: name, subscribe: subscribe, refresher: true, traits: resource.Traits{Command: true}}
}

func (s spec) requiring(names ...string) spec { s.require = names; return s }
func (s spec) wanting(value string) spec      { s.want = value; return s }

func (w *world) slow(name string, delay time.Duration) {
	w.with(name, func(t *thing) { t.delay = delay })
}

func (w *world) failApply(name string, err error) { w.with(name, func(t *thing) { t.applyErr = err }) }

func everything(*graph.Index, *graph.Resource) bool { return true }

func TestFilesOverlapAndCommandsAreBarriers(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, name := range []string{"a", "b", "command", "c"} {
			w.slow(name, time.Second)
		}
		w.start(true)
		w.swap(Selection{}, file("a"), file("b"), guarded("command"), file("c"))
		w.want(slices.Sorted(slices.Values(w.after(time.Millisecond))), "apply a", "apply b")
		w.want(w.after(time.Second), "apply command")
		w.want(w.after(time.Second), "apply c")
	})
}

func TestNeighboursOfAGroupAreOneBatch(t *testing.T) {
	inWorld(t, func(w *world) {
		entry := func(name string) spec {
			return spec{name: name, want: "there", batcher: true, traits: resource.Traits{Group: "hosts"}}
		}
		w.want(w.converge(entry("a"), entry("b"), guarded("command"), entry("c"), entry("d").requiring("c")),
			"batch of 2", "apply a", "apply b", "apply command", "apply c", "apply d")
		w.with("a", func(t *thing) { t.value = "gone" })
		w.drift("b")
		w.want(w.settle(), "batch of 2", "apply a", "apply b")
	})
}

func TestFailureHoldsBackDependentsAndBacksOff(t *testing.T) {
	inWorld(t, func(w *world) {
		w.failApply("a", errBroken)
		w.want(w.converge(guarded("a"), guarded("b", "a"), guarded("c")), "apply a", "apply c")
		w.wantState("a", sched.StateFailed)
		w.wantState("b", sched.StateBlocked)
		w.want(w.after(999 * time.Millisecond))
		w.want(w.after(time.Millisecond), "apply a")
		w.want(w.after(1999 * time.Millisecond))
		w.failApply("a", nil)
		w.want(w.after(time.Millisecond), "apply a", "apply b")
	})
}

func TestACommandThatFailedWaitsAMinuteUnlessUpstreamChanges(t *testing.T) {
	inWorld(t, func(w *world) {
		w.failApply("command", &resource.CommandError{Err: errBroken})
		w.converge(file("script"), guarded("command", "script"))
		w.want(w.after(59 * time.Second))
		w.want(w.after(time.Second), "apply command")
		w.drift("script")
		w.want(w.settle(), "apply script", "apply command")
	})
}

func TestAPanicFailsOneResource(t *testing.T) {
	inWorld(t, func(w *world) {
		w.with("a", func(t *thing) { t.panics = true })
		w.want(w.converge(guarded("a"), guarded("b")), "apply b")
		w.wantState("a", sched.StateFailed)
	})
}

func TestRepairIgnoresWhatHasFailedUpstream(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(guarded("update"), service("web").requiring("update"))
		w.failApply("update", errBroken)
		w.drift("update")
		w.settle()
		w.drift("web")
		w.want(w.after(0), "apply web")
	})
}

func TestRepairWaitsTwoSecondsForUpstreamButOutwaitsPackages(t *testing.T) {
	for _, lengthy := range []bool{false, true} {
		inWorld(t, func(w *world) {
			upstream := guarded("upstream")
			upstream.traits.Lengthy = lengthy
			w.converge(upstream, file("f").requiring("upstream"), file("unrelated"))
			w.after(time.Minute)
			w.slow("upstream", time.Minute)
			w.drift("upstream")
			w.after(0)
			w.drift("f", "unrelated")
			w.want(w.after(1999*time.Millisecond), "apply unrelated")
			if lengthy {
				w.want(w.after(58 * time.Second))
			}
			w.want(w.after(time.Millisecond), "apply f")
		})
	}
}

func TestUpstreamFilesAreCheckedBeforeAServiceStarts(t *testing.T) {
	inWorld(t, func(w *world) {
		w.want(w.converge(file("conf"), service("web", "conf")), "apply conf", "apply web")
		w.with("conf", func(t *thing) { t.value = "edited unseen" })
		w.drift("web")
		w.want(w.after(time.Minute), "apply conf", "apply web")
	})
}

func TestRefreshesMergeAndAreNotPutOffForEver(t *testing.T) {
	inWorld(t, func(w *world) {
		names := []string{"a", "b", "c", "d"}
		w.converge(file("a"), file("b"), file("c"), file("d"), service("web", names...))
		w.drift("a")
		w.want(w.after(199*time.Millisecond), "apply a")
		w.drift("b")
		w.want(w.after(199*time.Millisecond), "apply b")
		w.want(w.after(time.Millisecond), "refresh web")

		var calls []string
		for i := range 14 {
			w.drift(names[i%len(names)])
			calls = append(calls, w.after(150*time.Millisecond)...)
		}
		if slices.Index(calls, "refresh web") != len(calls)-1 {
			t.Fatalf("want one refresh after two seconds, got %q", calls)
		}
	})
}

func TestANotificationDuringARefreshOwesAnother(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(file("conf"), service("web", "conf"))
		w.slow("web", time.Second)
		w.drift("conf")
		w.want(w.after(500*time.Millisecond), "apply conf", "refresh web")
		w.drift("conf")
		w.want(w.settle(), "apply conf", "refresh web")
	})
}

func TestARefreshStaysOwedThroughAFailureAndARestart(t *testing.T) {
	inWorld(t, func(w *world) {
		specs := []spec{file("conf"), guarded("validate"), service("web", "conf").requiring("validate")}
		w.converge(specs...)
		w.failApply("validate", errBroken)
		w.drift("validate", "conf")
		if calls := w.after(time.Minute); slices.Contains(calls, "refresh web") {
			t.Fatalf("refreshed behind a failure: %q", calls)
		}
		w.stop()
		w.failApply("validate", nil)
		w.want(w.converge(specs...), "apply validate", "refresh web")
		w.stop()
		w.want(w.converge(specs...))
	})
}

func TestTheIntentIsOnDiskBeforeTheChange(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(file("conf"), service("web", "conf"))
		owedOnDisk := func() bool {
			content, _, err := readJournal(w.journal.path, true)
			return err == nil && content.records["web"].Owed
		}
		owedAtApply := false
		w.onCall = func(string, string, bool) { owedAtApply = owedOnDisk() }
		w.failApply("conf", errBroken)
		w.drift("conf")
		w.settle()
		if !owedAtApply || owedOnDisk() {
			t.Fatalf("owed during the change: %v, and after it came to nothing: %v", owedAtApply, owedOnDisk())
		}
	})
}

func TestApplyForgetsRefreshesAndNeverRetries(t *testing.T) {
	inWorld(t, func(w *world) {
		specs := []spec{file("conf"), guarded("flaky"), refreshOnly("reload", "conf").requiring("flaky")}
		w.failApply("flaky", errBroken)
		w.start(false)
		w.swap(Selection{}, specs...)
		w.want(w.after(time.Hour), "apply conf", "apply flaky")
		w.stop()
		w.failApply("flaky", nil)
		w.want(w.converge(specs...), "apply flaky")
	})
}

func TestCommandsAreNotRepeatedByAccident(t *testing.T) {
	inWorld(t, func(w *world) {
		command := unguarded("command", "watched").requiring("needed")
		w.converge(file("needed"), file("watched"), command)
		w.drift("needed")
		w.want(w.settle(), "apply needed")
		w.want(w.converge(file("needed"), file("watched"), file("new"), command.requiring("new")), "apply new")
		w.stop()
		w.want(w.converge(file("needed"), file("watched"), command))

		w.drift("watched")
		w.want(w.settle(), "apply watched", "refresh command")
		w.engine.CheckAll(time.Now())
		w.want(w.settle(), "apply command")
		w.want(w.converge(file("needed"), file("watched"), command.wanting("other")), "apply command")
	})
}

func TestAFailedRefreshCommandStaysAFault(t *testing.T) {
	inWorld(t, func(w *world) {
		specs := []spec{file("conf"), refreshOnly("reload", "conf")}
		w.with("reload", func(t *thing) { t.refreshErr = &resource.CommandError{Err: errBroken} })
		w.want(w.converge(specs...), "apply conf", "refresh reload")
		w.engine.CheckAll(time.Now())
		w.want(w.after(time.Hour))
		w.stop()
		w.want(w.converge(specs...))
		w.wantState("reload", sched.StateFailed)

		w.drift("conf")
		w.want(w.settle(), "apply conf", "refresh reload")
		w.with("reload", func(t *thing) { t.refreshErr = nil })
		w.engine.Retry(everything)
		w.want(w.settle(), "refresh reload")
		w.wantState("reload", sched.StateInSync)
	})
}

func TestAnyOtherFailedRefreshIsRetried(t *testing.T) {
	for _, subscriber := range []spec{service("web", "conf"), unguarded("web", "conf")} {
		inWorld(t, func(w *world) {
			w.converge(file("conf"), subscriber)
			w.with("web", func(t *thing) { t.refreshErr = errBroken })
			w.drift("conf")
			w.want(w.settle(), "apply conf", "refresh web")
			w.want(w.after(time.Second), "refresh web")
			w.with("web", func(t *thing) { t.refreshErr = nil })
			w.want(w.after(1999 * time.Millisecond))
			w.want(w.after(time.Millisecond), "refresh web")
			w.wantState("web", sched.StateInSync)
		})
	}
}

func TestFightsBackOffAndEnd(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(file("f"))
		for range 10 {
			w.drift("f")
			w.want(w.after(100*time.Millisecond), "apply f")
		}
		w.drift("f")
		w.want(w.after(800 * time.Millisecond))
		w.wantState("f", sched.StateFighting)
		w.want(w.after(100*time.Millisecond), "apply f")
		w.after(63 * time.Second)
		w.wantState("f", sched.StateInSync)
		w.drift("f")
		w.want(w.after(0), "apply f")
	})
}

func TestANoisyWatcherCostsFewChecks(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(file("log"))
		for range 1000 {
			w.wake("log")
			w.after(time.Millisecond)
		}
		w.with("log", func(log *thing) {
			if log.checks > 50 {
				t.Errorf("%d checks in a second", log.checks)
			}
		})
		w.drift("log")
		w.want(w.after(100*time.Millisecond), "apply log")
	})
}

func TestSomeoneElsesWorkIsWaitedFor(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(service("web"), file("f"))
		w.with("web", func(t *thing) { t.checkErr = &resource.BusyError{Reason: "restarting"} })
		w.drift("web")
		w.want(w.after(time.Minute))
		w.wantState("web", sched.StateWaiting)
		w.with("web", func(t *thing) { t.checkErr = nil })
		w.wake("web")
		w.want(w.after(0), "apply web")

		w.engine.Hold("dpkg is running", nil)
		w.drift("f")
		w.with("web", func(t *thing) { t.value = "stopped unseen" })
		w.want(w.after(time.Minute))
		w.wantState("f", sched.StateWaiting)
		w.engine.Release()
		w.want(slices.Sorted(slices.Values(w.settle())), "apply f", "apply web")
	})
}

func TestAReloadTouchesOnlyWhatDiffers(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(file("same"), file("changed"), file("dropped"))
		checks := w.thing("same").checks
		w.slow("changed", time.Second)
		w.drift("changed")
		w.after(0)
		w.want(w.converge(file("same"), file("changed").wanting("new")), "apply changed")
		w.drift("dropped")
		w.want(w.settle())
		if same := w.thing("same"); same.checks != checks || same.watches != 1 || w.thing("dropped").watches != 0 {
			t.Fatalf("same: %+v, dropped: %+v", same, w.thing("dropped"))
		}
		if got := w.thing("changed").value; got != "new" {
			t.Fatalf("the replaced resource holds %q", got)
		}
	})
}

func TestAStuckRepairDelaysAnUnrelatedFirstApplyOnlyBriefly(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(guarded("stuck"))
		w.slow("stuck", time.Hour)
		w.drift("stuck")
		w.after(0)
		w.swap(Selection{}, guarded("stuck"), file("dependent").requiring("stuck"), file("unrelated"))
		w.want(w.after(29 * time.Second))
		w.want(w.after(time.Second), "apply unrelated")
		start := time.Now()
		if w.stop(); time.Since(start) > 4*time.Second {
			t.Fatalf("stopping took %v", time.Since(start))
		}
	})
}

func TestAPauseReportsDriftAndResumes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(file("conf"), service("web", "conf"))
		w.slow("conf", time.Second)
		w.drift("conf")
		w.after(0)
		start := time.Now()
		w.engine.Pause(func(*graph.Index, *graph.Resource) string { return "debugging" })
		err := w.engine.AwaitPaused(context.Background())
		if err != nil || time.Since(start) != time.Second {
			t.Fatalf("the pause returned after %v with %v", time.Since(start), err)
		}
		w.drift("conf")
		w.want(w.settle())
		if last := w.events[len(w.events)-1]; last.Kind != sched.WouldChange || last.Reason != "debugging" {
			t.Fatalf("the last event is %+v", last)
		}
		w.engine.Pause(nil)
		w.want(w.settle(), "apply conf", "refresh web")
	})
}

func TestNoopReportsEachDriftOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.with("web", func(t *thing) { t.value = "running" })
		w.start(true)
		w.swap(Selection{Noop: true}, file("conf"), service("web", "conf"))
		w.settle()
		w.wake("conf")
		w.engine.CheckAll(time.Now())
		w.want(w.settle())
		if len(w.events) != 2 || w.events[0].Kind != sched.WouldChange || w.events[1].Kind != sched.WouldRefresh {
			t.Fatalf("events: %+v", w.events)
		}
		w.wantState("conf", sched.StateDrifted)
	})
}

func TestAnIncompleteViewHoldsBackAggregates(t *testing.T) {
	inWorld(t, func(w *world) {
		pool := file("pool")
		pool.traits.Aggregates = true
		specs := []spec{pool, service("balancer", "pool"), file("other")}
		w.start(true)
		w.swap(Selection{Incomplete: "no view yet"}, specs...)
		w.want(w.settle(), "apply other")
		w.wantState("balancer", sched.StateBlocked)
		w.want(w.converge(specs...), "apply pool", "apply balancer")
	})
}

type hourly struct{}

func (hourly) Next(now, last time.Time) time.Time {
	if next := last.Add(time.Hour); next.After(now) {
		return next
	}
	return now
}

func TestAScheduleDefersRepairs(t *testing.T) {
	inWorld(t, func(w *world) {
		scheduled := file("f")
		scheduled.schedule = hourly{}
		w.want(w.converge(scheduled), "apply f")
		w.stop()
		w.drift("f")
		w.want(w.converge(scheduled, guarded("dependent", "f")), "apply dependent")
		w.wantState("f", sched.StateSkipped)
		w.want(w.after(time.Hour), "apply f")
	})
}

func TestRetriesStarveNeitherFirstAppliesNorSettling(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, name := range []string{"a", "b", "c"} {
			w.slow(name, 2*time.Second)
			w.failApply(name, errBroken)
		}
		w.start(true)
		w.swap(Selection{}, guarded("a"), guarded("b"), guarded("c"), guarded("blocked", "a"), guarded("last"))
		start := time.Now()
		w.want(w.settle(), "apply a", "apply b", "apply c", "apply last", "apply a")
		if time.Since(start) != 6*time.Second {
			t.Fatalf("settled after %v", time.Since(start))
		}
		w.wantState("blocked", sched.StateBlocked)
	})
}

func TestApplyTriesAFailedRefreshOnce(t *testing.T) {
	for _, err := range []error{errBroken, &resource.CommandError{Err: errBroken}} {
		inWorld(t, func(w *world) {
			w.with("reload", func(t *thing) { t.refreshErr, t.delay = err, time.Second })
			w.start(false)
			w.swap(Selection{}, file("conf"), refreshOnly("reload", "conf"), guarded("dependent", "reload"), guarded("other"))
			w.want(w.after(time.Minute), "apply conf", "refresh reload", "apply other")
		})
	}
}

func TestAnIncompleteViewForgetsNoCommandThatHasRun(t *testing.T) {
	inWorld(t, func(w *world) {
		w.converge(file("own"), unguarded("collected"))
		w.stop()
		w.start(true)
		w.swap(Selection{Incomplete: "no view yet"}, file("own"))
		w.settle()
		w.want(w.converge(file("own"), unguarded("collected")))
	})
}
