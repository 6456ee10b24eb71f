package record

// The embedded broker puts these headers on each record, and they stay with it when it is copied to
// another member. Both are decimal nanoseconds since 1970. For a record that has none, JetStream's
// timestamp stands for both.
const (
	// StoredHeader is the time of day at which the record was first stored.
	StoredHeader = "Taut-Stored"
	// StampHeader orders the writes of a subject. Its clock never steps back.
	StampHeader = "Taut-Stamp"
)

// The embedded broker refuses a write with one of these in the place of a JetStream error code.
const (
	// CodeUnavailable is JetStream's own code for a cluster that cannot store anything just now.
	CodeUnavailable = 10008
	// CodeNodeLimit means that the node's records would pass the limit for one node.
	CodeNodeLimit = 20001
	// CodeDiskFull means that the broker has no room.
	CodeDiskFull = 20002
	// CodeForbidden means that the policy forbids what the record says, or the listing that was asked for.
	CodeForbidden = 20003
)

// ClockSubject asks the embedded broker for the clock that gives stamps. The answer is decimal nanoseconds.
const ClockSubject = "TAUT.CLOCK.now"
