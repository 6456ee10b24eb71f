package daemon

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tautcm/taut/providers"
)

// othersPatience is the longest that repairs wait for another program to finish.
const othersPatience = 10 * time.Minute

// othersWork holds the engine while the package manager or Puppet is at work, and pauses it while
// Puppet is disabled.
type othersWork struct {
	*daemon
	watch *providers.OthersWatch
	// overdue is set once the wait has been given up, until the lock is released.
	overdue atomic.Bool

	mu       sync.Mutex
	patience *time.Timer // nil unless a lock is held
}

func (o *othersWork) start() {
	o.watch = providers.WatchOthers(providers.OthersOptions{
		Files:       o.planner.files,
		RunLock:     o.config.PuppetRunLock,
		DisableLock: o.config.PuppetDisableLock,
		Working:     o.working,
		Disabled:    o.disabled,
	})
	o.disabled(o.watch.Disabled()) // before there is a plan, so that nothing slips through
}

func (o *othersWork) stop() { _ = o.watch.Close() }

// gate looks at the locks just before a change, since taking one makes no event.
func (o *othersWork) gate() string {
	if reason, held := o.watch.Held(); held && !o.overdue.Load() {
		return reason
	}
	reason, _ := o.watch.Disabled() // its watcher may not have been heard yet
	return reason
}

func (o *othersWork) working(reason string, held bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case held && o.patience == nil:
		o.log.Info("repairs wait: " + reason)
		o.patience = time.AfterFunc(othersPatience, o.giveUp)
		o.engine.Hold(reason)
	case !held && o.patience != nil:
		o.patience.Stop()
		o.patience = nil
		o.overdue.Store(false)
		o.log.Info("the other program has finished; checking everything")
		o.engine.Release()
	}
}

func (o *othersWork) giveUp() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.patience != nil {
		o.log.Warn("another program has held its lock for " + othersPatience.String() + "; repairs go on")
		o.overdue.Store(true)
		o.engine.Release()
	}
}

func (o *othersWork) disabled(reason string, held bool) {
	o.pauses.mirror(Pause{Source: PausedByPuppet, Reason: reason}, held)
}
