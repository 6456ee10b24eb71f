package cluster

import (
	"context"
	"slices"
	"sync"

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
	mirroring      sync.Mutex
	ownEnvironment string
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
			f.mirrorPauses()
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
