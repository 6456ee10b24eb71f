package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/gate"
	"github.com/tautcm/taut/engine/daemon/internal/report"
)

// A Follower passes on what changes on the bus. It has a goroutine of its own, so that a fleet pause
// never waits for a compile.
type Follower struct {
	Member   *Member
	Gate     *gate.Gate
	Reporter *report.Reporter

	// mirroring keeps an older pause from overtaking a newer one.
	mirroring sync.Mutex
}

// Run calls viewChanged, which must not block, whenever other nodes' exports may have changed.
// The member must have a bus.
func (f *Follower) Run(ctx context.Context, viewChanged func()) {
	var logged []string
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.Member.client.Changed():
			f.mirrorPause()
			viewChanged()
			logged = f.logFaults(logged)
		}
	}
}

func (f *Follower) logFaults(logged []string) (faults []string) {
	for _, fault := range f.Member.Health().Faults {
		faults = append(faults, fault.Error())
		if !slices.Contains(logged, fault.Error()) {
			f.Member.config.Log.Error(fault.Error())
		}
	}
	if !slices.Equal(faults, logged) {
		f.Reporter.StateChanged()
	}
	return faults
}

// mirrorPause follows the pause, if any, that an admin has set for the environment or the fleet.
func (f *Follower) mirrorPause() {
	f.mirroring.Lock()
	defer f.mirroring.Unlock()
	pause, paused := f.Member.client.Pause(f.Member.Environment())
	f.Gate.Mirror(api.Pause{Source: api.PausedByBus, Reason: pause.Reason, Until: pause.Until}, paused)
}

// Enter moves the node to a catalog's environment, and under that environment's pause.
func (f *Follower) Enter(environment string) {
	f.Member.SetEnvironment(environment)
	if f.Member.HasBus() {
		f.mirrorPause()
	}
}

// AwaitPauses gives the bus a moment to tell of a pause that was set while this daemon was not running.
func (f *Follower) AwaitPauses(ctx context.Context) {
	const patience, poll = 2 * time.Second, 5 * time.Millisecond
	start := time.Now()
	for f.Member.Health().Busy && time.Since(start) < patience && ctx.Err() == nil {
		time.Sleep(poll)
	}
}
