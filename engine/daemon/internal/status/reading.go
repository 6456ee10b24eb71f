// Package status puts together how the node stands, from the parts that each know a piece of it. It keeps
// no state, and waits for no compile and no resource.
//
// Read takes one look at every part, and all that is said of the node is a pure function of that Reading.
// A node is converged only when nothing is unknown, unfinished or owed.
package status

import (
	"time"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/cluster"
	"github.com/tautcm/taut/engine/daemon/internal/gate"
	"github.com/tautcm/taut/engine/daemon/internal/reloader"
	"github.com/tautcm/taut/engine/daemon/internal/report"
	"github.com/tautcm/taut/watchers"
)

// Parts are where the status comes from.
type Parts struct {
	Engine    *engine.Engine
	Journal   *engine.Journal
	Reloader  *reloader.Reloader
	Gate      *gate.Gate
	Member    *cluster.Member
	Publisher *cluster.Publisher
	Reporter  *report.Reporter
	Files     *watchers.Files
}

// A Reading is one look at every part.
type Reading struct {
	At       time.Time
	Revision reloader.State
	Snapshot engine.Snapshot
	Pauses   []api.Pause
	// NodePaused is set if one of them holds everything.
	NodePaused bool
	// StateFaults are those of the files in the vardir.
	StateFaults []error
	// FilesBlind is why some path has to do without events, be it a resource's or one that the daemon watches for itself.
	FilesBlind error

	HasBus    bool
	BusFaults []error
	// BusIsBusy says that the bus is about to bring something, or has yet to take something.
	BusIsBusy bool
}

// Read looks at the parts in the order in which work passes through them: from the bus to a compile, to
// the engine, and back to the bus. Work that moves on meanwhile is then seen twice rather than never.
func (p Parts) Read() Reading {
	reading := Reading{At: time.Now(), HasBus: p.Member.HasBus()}
	wasBusy := p.busIsBusy()
	reading.Revision = p.Reloader.State()
	reading.Snapshot = p.Engine.Snapshot()
	reading.BusIsBusy = wasBusy || p.busIsBusy()
	reading.BusFaults = p.Member.Health().Faults

	reading.FilesBlind = p.Files.Blind()

	verdict := p.Gate.Verdict()
	reading.Pauses, reading.NodePaused = verdict.Pauses, verdict.NodePaused()
	reading.StateFaults = stateFaults(p.Journal.Damage(), p.Journal.Fault(), p.Reporter.Fault())
	return reading
}

// Now is how the node stands at this moment.
func (p Parts) Now() api.Status { return p.Read().Status() }

func (p Parts) busIsBusy() bool {
	return p.Member.HasBus() && (p.Publisher.Busy() || p.Member.Health().Busy)
}
