// Package heal decides what a broker does with its store. It does no I/O.
//
// JetStream's raft assumes that a disk never forgets. A wiped or restored member votes all the same, so
// two of them elect a leader that lacks the records, and the survivor is then told to drop its own. And a
// raft that has got stuck stays so. Hence a member starts with JetStream off, exchanges reports with the
// others, and takes part only when that is safe:
//
//   - If there is a leader, the member follows it.
//   - If a majority has intact stores of one stream, those members elect a leader.
//   - Otherwise, once all are in touch, each sets its store aside and they found a new stream.
//
// Setting a store aside is the one repair, for a stuck member too. It loses nothing, since such a store is
// merged into the next stream that works, newest record of each subject, before it is removed.
package heal

import "time"

// A Report is what a member says of itself.
type Report struct {
	Name string `json:"name"`
	// Running says that JetStream is on.
	Running bool `json:"running"`
	// Leader is the stream's leader as this member knows it. It is empty unless both of its rafts have one.
	Leader string `json:"leader"`
	// Full says that the member's disk has no room.
	Full bool `json:"full"`

	// HasStream says that the store holds a stream, of whatever kind.
	HasStream bool `json:"has_stream"`
	// Stream identifies the stream. It is empty for one that was made for another number of members.
	Stream string `json:"stream"`
	// Intact says that the store once held all of the stream's records, and is not a restored copy.
	Intact   bool     `json:"intact"`
	Position Position `json:"position"`

	// HasAside says that a store has been set aside, and MergedInto names the stream that has its records.
	HasAside   bool   `json:"has_aside"`
	MergedInto string `json:"merged_into"`

	// Asked is when this process asked for the report, which is therefore no older than that.
	Asked time.Time `json:"-"`
}

// A Position is how far a member has come. While JetStream is off, only the sequence is known.
type Position struct {
	Sequence uint64 `json:"sequence"`
	// Time is that of the last record, in nanoseconds.
	Time    int64  `json:"time"`
	Records uint64 `json:"records"`
	Bytes   uint64 `json:"bytes"`
}

// contradicts reports whether two members have come equally far, and yet hold different records.
func (p Position) contradicts(other Position) bool {
	return p.Sequence > 0 && p.Sequence == other.Sequence && p != other
}

// follows reports whether r counts towards the majority of a leader, which may be r itself.
func (r Report) follows(leader Report) bool {
	return r.Running && r.Leader == leader.Name && r.Stream == leader.Stream
}

// Owes reports whether the member may have records that a stream lacks.
func (r Report) Owes(stream string) bool {
	return r.HasAside && r.MergedInto != stream || r.HasStream && r.Stream != stream
}

// A Cluster is what one member knows at one moment.
type Cluster struct {
	// Size is the number of members, 1 for a lone broker.
	Size int
	Self Report
	// Peers are the members that have answered lately.
	Peers []Report
}

func (c Cluster) members() []Report { return append([]Report{c.Self}, c.Peers...) }

func (c Cluster) majority() int { return c.Size/2 + 1 }

func (c Cluster) count(matches func(Report) bool) (count int) {
	for _, member := range c.members() {
		if matches(member) {
			count++
		}
	}
	return count
}

// Leader finds the member that a majority follows.
func (c Cluster) Leader() (Report, bool) {
	for _, leader := range c.members() {
		follows := func(r Report) bool { return r.follows(leader) }
		if follows(leader) && c.count(follows) >= c.majority() {
			return leader, true
		}
	}
	return Report{}, false
}

// AllRunning reports whether every member has JetStream on, as a new stream needs.
func (c Cluster) AllRunning() bool {
	return c.count(func(r Report) bool { return r.Running }) == c.Size
}

// HasRoom reports whether enough members have room for a record to be stored.
func (c Cluster) HasRoom() bool {
	hasRoom := func(r Report) bool { return r.Running && !r.Full }
	someAreFull := c.count(func(r Report) bool { return r.Full }) > 0
	return !c.Self.Full && (!someAreFull || c.count(hasRoom) >= c.majority())
}

// Gathered reports whether this member's stream has been given every record that survives. That is so once
// no member owes it any, and a member with an intact store has seen that moment.
func (c Cluster) Gathered() bool {
	stream := c.Self.Stream
	if stream == "" || c.Self.Owes(stream) {
		return false
	}
	witnessed := c.count(func(r Report) bool { return r.Intact && r.Stream == stream }) > 0
	return witnessed || c.count(func(r Report) bool { return !r.Owes(stream) }) == c.Size
}
