package broker

import (
	"sync"
	"time"
)

// A clock gives stamps. It starts at the time of day and never steps back. It jumps ahead to any stamp that
// it learns of, so the members' clocks agree, whatever their machines' say.
type clock struct {
	mu sync.Mutex
	// It read base at the moment since, which is monotonic.
	base  int64
	since time.Time
}

func newClock() *clock {
	now := time.Now()
	return &clock{base: now.UnixNano(), since: now}
}

func (c *clock) now() int64 { return c.after(0) }

// after moves the clock past a stamp, and reads it.
func (c *clock) after(stamp int64) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.base = max(c.base+int64(now.Sub(c.since)), stamp) + 1
	c.since = now
	return c.base
}
