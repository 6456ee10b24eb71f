package report

import (
	"context"
	"time"
)

// busDelay lets a quick repair pass without a word to the bus.
const busDelay = 250 * time.Millisecond

// TellBus calls tell soon after the node's state may have changed, until the context ends. The bus wants
// only the latest state, so its queue holds one wake. tell returns whether the engine was at rest.
func (r *Reporter) TellBus(ctx context.Context, tell func() (settled bool)) {
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.news:
			if due == nil {
				due = time.After(busDelay)
			}
		case <-due:
			due = nil
			if !tell() {
				due = time.After(time.Second) // coming to rest makes no event
			}
		}
	}
}
