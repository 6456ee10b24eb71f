package reload

import (
	"errors"
	"time"
)

// remotePace is the least time between two reloads that come over the bus.
const remotePace = 5 * time.Second

var errSplay = errors.New("a reload that was asked for over the bus is waiting for its turn")

// remote is the machine's state for reloads that come over the bus.
type remote struct {
	// dueAt is zero unless one is waiting, and lastAt is when the last one stopped waiting.
	dueAt, lastAt time.Time
}

// AskRemotely says that an admin wants a reload within limit, and that this node has drawn the given delay.
// It reports whether that is news: a reload that is already waiting serves every request whose limit it meets,
// so a flood costs one compile and stays spread over the fleet.
func (m *Machine) AskRemotely(delay, limit time.Duration) bool {
	isWaiting := !m.remote.dueAt.IsZero()
	if isWaiting && !m.remote.dueAt.After(m.now.Add(limit)) {
		return false
	}
	m.remote.dueAt = m.now.Add(delay)
	if paced := after(m.remote.lastAt, remotePace); paced.After(m.remote.dueAt) {
		m.remote.dueAt = paced
	}
	return !isWaiting
}

// takeUpRemote is Ask, but for an admin who cannot see this node: it cancels no compile, and lets edits settle.
func (m *Machine) takeUpRemote() {
	if m.hasCome(m.remote.dueAt) {
		m.remote = remote{lastAt: m.now}
		m.current.asked, m.current.anyway, m.current.facts = true, true, true
	}
}
