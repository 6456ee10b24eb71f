package ledger

import (
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// remembered is how many earlier stamps a mark keeps. They matter only if the broker's clock has gone back.
	remembered = 8
	// clockError is how far the broker's clock may be ahead of the reader's reckoning of it.
	clockError = time.Minute
)

// An order tells news from a restored broker's older records.
type order struct {
	// marks outlive their records, so that what was withdrawn does not come back.
	marks map[record.Key]mark
	// heard is when the reader last had word from a broker. If it is from disk, it is a time of day, and
	// this machine's clock may have been stepped since.
	heard      time.Time
	isFromDisk bool
	// clock is the broker's at the time asked, when this connection began.
	clock record.Stamp
	asked time.Time
}

// A mark is how far the reader has come with one subject.
type mark struct {
	// Stamp is that of the last record that was taken.
	Stamp record.Stamp `json:"stamp"`
	// Leeway is how long before that news may be stamped, since the broker's clock has been found behind.
	Leeway time.Duration `json:"leeway_ns,omitempty"`
	// Past are stamps that are known to be older, the latest last. The slice is replaced, never changed.
	Past []record.Stamp `json:"past,omitempty"`
}

func (m mark) with(past record.Stamp) []record.Stamp {
	return append(slices.Clone(m.Past[max(len(m.Past)+1-remembered, 0):]), past)
}

// connect finds the moment, on this broker's clock, when the reader last heard from one. All that it has
// taken was stored before that, so a later mark shows that the clock has gone back, and is given leeway.
// It reports whether any was.
func (o *order) connect(clock record.Stamp, asked time.Time) (changed bool) {
	away := max(asked.Sub(o.heard), 0)
	if o.heard.IsZero() || o.isFromDisk && !o.isAheadOf(clock) {
		away = 0 // if it cannot be measured, leeway needs better proof
	}
	left := clock.Add(-away)
	for key, m := range o.marks {
		if leeway := m.Stamp.Sub(left); leeway > m.Leeway {
			m.Leeway, changed = leeway, true
			o.marks[key] = m
		}
	}
	o.clock, o.asked, o.heard, o.isFromDisk = clock, asked, asked, false
	return changed
}

func (o *order) isAheadOf(clock record.Stamp) bool {
	for _, m := range o.marks {
		if m.Stamp.Add(-m.Leeway) > clock {
			return true
		}
	}
	return false
}

// brokerTime gives the broker's clock at a time on this machine's.
func (o *order) brokerTime(at time.Time) record.Stamp { return o.clock.Add(at.Sub(o.asked)) }

// take reports whether a record is news or the very one that was last taken, and moves the mark to it.
func (o *order) take(key record.Key, stamp record.Stamp, isLive bool) bool {
	m, isKnown := o.marks[key]
	switch {
	case !isKnown:
		o.marks[key] = mark{Stamp: stamp}
		return true
	case stamp == m.Stamp:
		return true
	case isLive:
	case slices.Contains(m.Past, stamp), stamp <= m.Stamp.Add(-m.Leeway):
		return false
	case stamp < m.Stamp && stamp > o.brokerTime(o.heard).Add(clockError):
		// The clock has yet to get there, so this is from before it went back. It must stay old when it does.
		m.Past = m.with(stamp)
		o.marks[key] = m
		return false
	}
	next := mark{Stamp: stamp}
	if key.Type != record.StatusType { // heartbeats would be most of a saved view
		next.Past = m.with(m.Stamp)
	}
	o.marks[key] = next
	return true
}
