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
	var witnessed time.Time
	for _, n := range l.nodes {
		for _, r := range n.held {
			if r.Status.Connected >= span && r.Stored.After(witnessed) {
				witnessed = r.Stored
			}
		}
	}
	for name, n := range l.nodes {
		if last := lastHeartbeat(n.held); n.canExpire() && !last.IsZero() && witnessed.Sub(last) >= span {
			names = append(names, name)
		}
	}
	return names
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
