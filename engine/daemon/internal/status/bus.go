package status

import (
	"context"
	"time"

	"github.com/tautcm/taut/engine/api"
)

// KeepBusTold keeps the node's record up to date until the context ends, and then says that it has stopped.
func (p Parts) KeepBusTold(ctx context.Context) {
	// signOffPatience fits into the time that a shutdown may take, beside the engine's own.
	const signOffPatience = 500 * time.Millisecond
	var faults []string
	p.Reporter.TellBus(ctx, func() (isAtRest bool) {
		reading := p.Read()
		state := reading.stateOnBus()
		faults = reading.kindsOfFault()
		p.Member.Report(string(state), faults)
		return reading.Snapshot.Settled && state != api.Converging
	})
	p.Member.ReportNow(context.WithoutCancel(ctx), signOffPatience, "stopped", faults)
}

// tellBusNow lets whoever has waited for this node find the same state in `taut nodes`. What goes wrong
// with the bus shows among the faults anyway.
func (p Parts) tellBusNow(ctx context.Context, reading Reading) {
	const patience = time.Second
	if reading.HasBus && len(reading.BusFaults) == 0 {
		p.Member.ReportNow(ctx, patience, string(reading.stateOnBus()), reading.kindsOfFault())
	}
}

// stateOnBus leaves out that the bus is busy, since the record gets there only after that work.
func (r Reading) stateOnBus() api.NodeState {
	r.BusIsBusy = false
	return r.State()
}
