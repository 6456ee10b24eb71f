package ledger

import (
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

func lastHeartbeat(records []*Record) time.Time {
	for _, r := range records {
		if r.Key.Type == record.StatusType {
			return r.Stored
		}
	}
	return time.Time{}
}

// canExpire leaves out imported nodes, which have no heartbeat.
func (n *node) canExpire() bool { return publishesForItself(n.held) && n.expiredAt == nil }

func publishesForItself(records []*Record) bool {
	return len(records) > 0 && records[0].Key.Writer == record.ByNode
}

// SilentSince lists the nodes in the view from which nothing has come since a time on this machine's clock.
func (l *Ledger) SilentSince(when time.Time) (names []record.Token) {
	for name, n := range l.nodes {
		if n.canExpire() && n.heard.Before(when) {
			names = append(names, name)
		}
	}
	return names
}

// SilentBeforeWitness lists the nodes that were silent for a span through which some other node stayed
// in touch with the broker. It lets a reader that has only just connected tell silence from an outage.
func (l *Ledger) SilentBeforeWitness(span time.Duration) (names []record.Token) {
	var witness arrival
	for _, n := range l.nodes {
		if a := n.lastStatus(); a.record != nil && a.record.Status.Connected >= span && a.sequence > witness.sequence {
			witness = a
		}
	}
	if witness.record == nil {
		return nil
	}
	// The witness has timed its connection by a clock that cannot be stepped. If the broker's was, it gives
	// two times for the end of that, and the earlier is safe. On an external server it could choose both, so
	// they are also held to the present.
	status := witness.record.Status
	cutoff := min(witness.stamp, status.ConnectedAt.Add(status.Connected), l.order.brokerTime(l.order.heard)).Add(-span)
	for name, n := range l.nodes {
		for _, r := range n.held {
			if r.Key.Type == record.StatusType && n.canExpire() && r.Stamp <= cutoff && n.lastStatus().sequence < witness.sequence {
				names = append(names, name)
			}
		}
	}
	return names
}

// lastStatus gives the arrival of the status that is held, if it came on this connection.
func (n *node) lastStatus() arrival {
	for _, r := range n.held {
		if a := n.arrived[r.Key]; r.Key.Type == record.StatusType && a.stamp == r.Stamp {
			return a
		}
	}
	return arrival{}
}

// Expire hides a node from the view until its next heartbeat.
func (l *Ledger) Expire(name record.Token) {
	n := l.nodes[name]
	n.expiredAt = new(lastHeartbeat(n.held))
	clear(l.sorted)
}

// ReviveAll undoes every expiry.
func (l *Ledger) ReviveAll() {
	for _, n := range l.nodes {
		n.expiredAt = nil
	}
	clear(l.sorted)
}
