package engine

import (
	"testing"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/providers/resource"
)

func firewallRule(name string, require ...string) spec {
	traits := resource.Traits{Group: "rules", KeepsOrder: true}
	return spec{name: name, want: "present", require: require, traits: traits, batcher: true}
}

func TestRepairsThatKeepOrderWaitForAnEarlierGrace(t *testing.T) {
	policy := spec{name: "policy", want: "drop", traits: resource.Traits{KeepsOrder: true}}
	withGrace(t, []spec{firewallRule("ssh"), policy, firewallRule("drop"), file("other")}, func(w *world) {
		w.drift("policy", "drop", "other")
		w.after(time.Second)
		w.drift("ssh")
		w.want(w.after(time.Second+instant), "apply other")
		w.wantState("drop", sched.StateConverging)
		w.want(w.settle(), "apply ssh", "apply policy", "apply drop")
	})
}

func TestRepairsThatKeepOrderWaitOutASlowDependency(t *testing.T) {
	specs := []spec{
		firewallRule("loopback"), firewallRule("ssh", "loopback"), firewallRule("web", "loopback"),
		firewallRule("drop", "ssh", "web"),
	}
	withGrace(t, specs, func(w *world) {
		w.with("loopback", func(t *thing) { t.delay = time.Minute })
		w.drift("loopback", "ssh", "web", "drop")
		w.want(w.after(time.Minute), "apply loopback")
		w.want(w.settle(), "batch of 2", "apply ssh", "apply web", "apply drop")
	})
}

func TestAFailureHoldsBackOnlyItsDependentsAmongThoseThatKeepOrder(t *testing.T) {
	specs := []spec{firewallRule("ssh"), firewallRule("drop", "ssh"), firewallRule("web")}
	withGrace(t, specs, func(w *world) {
		w.with("ssh", func(t *thing) { t.applyErr = errBroken })
		w.drift("ssh", "drop", "web")
		w.want(w.settle(), "apply ssh", "apply web")
		w.wantState("drop", sched.StateBlocked)

		w.with("ssh", func(t *thing) { t.applyErr = nil })
		w.want(w.after(time.Minute), "apply ssh", "apply drop")
	})
}

func TestWhatIsOnlyReportedKeepsNoOrder(t *testing.T) {
	reported := firewallRule("ssh")
	reported.noop = true
	withGrace(t, []spec{reported, firewallRule("web", "ssh")}, func(w *world) {
		w.drift("ssh", "web")
		w.want(w.settle(), "apply web")
	})
}

func TestThePeriodicCheckTakesThoseThatKeepOrderTogether(t *testing.T) {
	specs := []spec{firewallRule("ssh"), file("other"), firewallRule("web"), firewallRule("dns")}
	withGrace(t, specs, func(w *world) {
		for _, name := range []string{"ssh", "web"} {
			w.with(name, func(t *thing) { t.value = "drifted" })
		}
		checks := w.thing("dns").checks
		w.engine.CheckAll(time.Now())
		w.want(w.settle(), "batch of 2", "apply ssh", "apply web")
		// The second check follows from the repairs.
		if more := w.thing("dns").checks - checks; more > 2 {
			t.Errorf("a rule that was in sync was checked %d times", more)
		}
	})
}

// Docker puts back a rule that was purged, while other changes draw each grace out to its limit.
func TestAFightIsSeenAlthoughEachGraceIsDrawnOut(t *testing.T) {
	withGrace(t, []spec{firewallRule("purge")}, func(w *world) {
		repairs := 0
		for range 3600 {
			w.drift("purge")
			repairs += len(w.after(time.Second))
		}
		w.wantState("purge", sched.StateFighting)
		if repairs > 35 {
			t.Errorf("an hour had %d repairs", repairs)
		}
	})
}

// kube-proxy puts its rules back twice a minute, which is too seldom for a fight.
func TestAFirewallPurgeThatIsUndoneIsLeftToThePeriodicCheck(t *testing.T) {
	purge := spec{name: "purge", want: "clean", kind: resource.Extra, traits: resource.Traits{KeepsOrder: true}}
	reload := spec{name: "purge", want: "clean", traits: resource.Traits{ReloadsFirewall: true}}
	for _, s := range []spec{purge, reload} {
		withGrace(t, []spec{s, firewallRule("ssh")}, func(w *world) {
			halfAnHour := func() (repairs int) {
				for range 60 {
					w.drift("purge")
					repairs += len(w.after(30 * time.Second))
				}
				return repairs
			}
			if repairs := halfAnHour(); repairs != 3 {
				t.Errorf("the first run interval had %d purges", repairs)
			}
			w.wantState("purge", sched.StateDrifted)
			w.drift("ssh")
			w.want(w.settle(), "apply ssh")

			w.want(w.runInterval(), "apply purge")
			if repairs := halfAnHour(); repairs != 0 {
				t.Errorf("the second run interval had %d more purges", repairs)
			}

			// The other program has gone.
			w.want(w.runInterval(), "apply purge")
			w.after(30 * time.Minute)
			w.want(w.runInterval())
			w.drift("purge")
			w.want(w.settle(), "apply purge")
		})
	}
}

func TestNothingThatDropsIsPutBackBehindAPausedRuleThatIsMissing(t *testing.T) {
	ssh, drop := firewallRule("ssh"), firewallRule("drop")
	ssh.kind, drop.traits.DropsPackets = resource.Missing, true
	withGrace(t, []spec{ssh, firewallRule("web"), drop, firewallRule("dns")}, func(w *world) {
		w.engine.Pause(pauseOf("ssh"))
		w.drift("ssh", "web", "drop", "dns")
		w.after(time.Minute)
		w.wantState("web", sched.StateInSync)
		w.wantState("dns", sched.StateInSync)
		w.wantState("drop", sched.StateDrifted)

		w.engine.Pause(nil)
		w.want(w.settle(), "apply ssh", "apply drop")
	})
}

// Whoever paused the rule may have put one of their own in its place.
func TestAFirewallIsNotPurgedWhileARuleIsPaused(t *testing.T) {
	purge := spec{name: "purge", want: "clean", kind: resource.Extra, traits: resource.Traits{KeepsOrder: true}}
	withGrace(t, []spec{purge, firewallRule("ssh")}, func(w *world) {
		w.engine.Pause(pauseOf("ssh"))
		w.drift("purge")
		w.want(w.after(time.Minute))
		w.engine.Pause(nil)
		w.want(w.settle(), "apply purge")
	})
}

func TestAFirewallsGraceRunsDuringItsCheck(t *testing.T) {
	withGrace(t, []spec{firewallRule("ssh")}, func(w *world) {
		w.with("ssh", func(t *thing) { t.checkDelay = time.Second })
		w.drift("ssh")
		w.after(time.Second / 2)
		w.with("ssh", func(t *thing) { t.checkDelay = 0 })
		w.want(w.after(time.Second))
		w.want(w.after(time.Second/2+instant), "apply ssh")
	})
}
