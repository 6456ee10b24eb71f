package reload

import (
	"errors"
	"time"
)

const (
	// loopAfter is how many reloads in a row must each cause the next before they back off.
	loopAfter    = 8
	firstBackoff = time.Second
	// loopQuiet is how long after a back-off the next reload must come to count as unrelated.
	loopQuiet = time.Minute
)

var errLoop = errors.New("applying the catalog keeps changing the code, data or facts that it is compiled from, so reloads back off")

// A loop counts the reloads whose own first apply changed their inputs, as when a catalog writes a fact.
type loop struct {
	// suspect is set from a reload that changed something until its apply is known to have left the inputs alone.
	suspect bool
	count   int
	last    time.Time
	backoff time.Duration
	// until is the earliest time for the next reload that an edit causes.
	until time.Time
}

func (l *loop) noteReload(now time.Time, changes bool) {
	if !l.suspect || !changes || now.Sub(l.last) > l.backoff+loopQuiet {
		*l = loop{suspect: changes, last: now}
		return
	}
	l.last = now
	if l.count++; l.count >= loopAfter {
		l.backoff = min(max(2*l.backoff, firstBackoff), longestBackoff)
		l.until = now.Add(l.backoff)
	}
}

func (l *loop) isBackingOff() bool { return l.backoff > 0 }

// AppliedQuietly says that the first apply of the plan in force has ended, with its inputs as they were.
// It may come before the task that brought the plan is finished.
func (m *Machine) AppliedQuietly() { m.loop, m.appliedQuietly = loop{}, true }
