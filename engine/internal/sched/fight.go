package sched

import "time"

const (
	fightRepairs = 10
	fightWindow  = time.Minute
)

// fight follows how often a node is repaired.
type fight struct {
	recent   []time.Time
	backoff  time.Duration // zero until it is a fight
	repairAt time.Time
	// holdsBack is set while there is drift that waits for repairAt.
	holdsBack bool
}

func (f *fight) isOn() bool { return f != nil && f.backoff > 0 }

// endsAt is when the other side counts as having given up, if there is no drift until then.
func (f *fight) endsAt() time.Time { return f.repairAt.Add(fightWindow) }

// countRepair notes an attempt to repair n, successful or not.
func (m *Machine) countRepair(n *Node) {
	if n.fight == nil {
		n.fight = &fight{}
	}
	f := n.fight
	if !f.isOn() {
		// A grace that endless changes drew out is no peace, and a minute has no room for ten of those.
		if grace, _ := m.config.Grace.of(n.step.Unit.Declaration); m.now.Sub(n.work.noticed) >= grace+graceOverrun-batchSlack {
			for i := range f.recent {
				f.recent[i] = f.recent[i].Add(graceOverrun)
			}
		}
		for len(f.recent) > 0 && m.now.Sub(f.recent[0]) > fightWindow {
			f.recent = f.recent[1:]
		}
		if f.recent = append(f.recent, m.now); len(f.recent) < fightRepairs {
			return
		}
	}
	starts := !f.isOn()
	f.backoff = min(max(2*f.backoff, firstBackoff), longestBackoff)
	f.repairAt = m.now.Add(f.backoff)
	if starts {
		m.emit(n, Event{Kind: Fighting, RetryAt: f.repairAt})
	}
}

const (
	noisyChecks = 20
	noiseWindow = time.Second
	noiseDelay  = 100 * time.Millisecond
)

// noise follows checks that lead to no change, as for a busy log file whose mode is managed. Unchecked,
// they would burn a core and keep the node's dependents waiting for ever.
type noise struct {
	checks int
	since  time.Time
	wakeAt time.Time
}

func (z *noise) countCheck(now time.Time) {
	if now.Sub(z.since) > noiseWindow {
		z.checks, z.since = 0, now
	}
	z.checks++
}

func (z *noise) isLoud(now time.Time) bool {
	return z.checks >= noisyChecks && now.Sub(z.since) <= noiseWindow
}
