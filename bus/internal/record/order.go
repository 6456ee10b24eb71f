package record

import "time"

// A Stamp is a reading of the broker's clock that orders records, in nanoseconds since 1970.
type Stamp int64

// StampOf gives the stamp of a broker that has no clock but its time of day.
func StampOf(t time.Time) Stamp { return Stamp(t.UnixNano()) }

// Add returns the stamp that is a span later.
func (s Stamp) Add(span time.Duration) Stamp { return s + Stamp(span) }

// Sub returns the span from an earlier stamp to this one.
func (s Stamp) Sub(earlier Stamp) time.Duration { return time.Duration(s - earlier) }
