package gate

import (
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/admit"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/providers"
	"github.com/tautcm/taut/providers/resource"
)

func (g *Gate) watchOthers() {
	g.others = providers.WatchOthers(providers.OthersOptions{
		Files:       g.config.Files,
		RunLock:     g.config.PuppetRunLock,
		DisableLock: g.config.PuppetDisableLock,
		Working:     g.noteWork,
		Disabled:    g.noteDisabled,
	})
	g.noteDisabled(g.others.Disabled())
}

// WhyNot looks at the locks just before a change, since taking one makes no event. Every repair waits for it.
func (g *Gate) WhyNot(traits resource.Traits, changes []resource.Change) string {
	verdict := g.verdict.Load()
	isSpared, yields := admit.BeyondPackages(traits), verdict.YieldsToAnyPackageWork(changes)
	// Looking at the package managers' locks is half of the cost, and of no use to most changes in /home, /srv or /tmp.
	work := g.others.Held(!isSpared || yields)
	if work.Reason != "" && !verdict.Overdue && (!work.OnPackages || !isSpared) {
		return work.Reason
	}
	// One of taut's own commands may have begun it.
	if yields && g.others.PackageOperation() {
		return "a package operation is under way"
	}
	return g.others.Disabled() // its watcher may not have been heard yet
}

func (g *Gate) noteDisabled(reason string) {
	var pauses []admit.Pause
	if reason != "" {
		pauses = []admit.Pause{{Pause: api.Pause{Source: api.PausedByPuppet, Reason: reason}}}
	}
	g.Mirror(api.PausedByPuppet, pauses)
}

func (g *Gate) noteWork(work providers.OthersWork) {
	if work.Reason == "" {
		g.notify((*admit.Machine).Unlock)
	} else {
		g.notify(func(m *admit.Machine) { m.Lock(work.Reason, work.OnPackages) })
	}
}

func (g *Gate) enforceHold(earlier, verdict admit.Verdict) {
	switch {
	case verdict.Hold == earlier.Hold && verdict.Overdue == earlier.Overdue:
	case verdict.Hold != "":
		var spared sched.Spared
		if verdict.IsPackageWork {
			spared = admit.BeyondPackages
		}
		g.config.Log.Info("repairs wait: " + verdict.Hold)
		g.engine.Hold(verdict.Hold, spared)
	case verdict.Overdue:
		g.config.Log.Warn("another program has held its lock for " + admit.LockPatience.String() + "; repairs go on")
		g.engine.Release()
	default:
		g.config.Log.Info("the other program has finished; checking everything")
		g.engine.Release()
	}
}
