package heal

import "fmt"

// An Action is the state into which a member should put its server.
type Action int

const (
	// Wait keeps JetStream off, or turns it off.
	Wait Action = iota
	// Run keeps JetStream on, or turns it on.
	Run
	// SetAside turns JetStream off and moves the store out of its reach.
	SetAside
)

// A Decision has a Reason for users, which says what the member is waiting for if it is not ready.
type Decision struct {
	Action Action
	Reason string
}

// A Situation is all that a decision rests on.
type Situation struct {
	Cluster
	// Early says that the member has not had time to hear from all that are up.
	Early bool
	// Stuck says that it has been running for some time, and has neither been current nor made progress.
	Stuck bool
}

// Decide says what a member should do now.
func Decide(s Situation) Decision {
	if s.Size == 1 {
		return s.alone()
	}
	if leader, found := s.Leader(); found {
		return s.withLeader(leader)
	}
	return s.withoutLeader()
}

func (s Situation) alone() Decision {
	switch {
	case s.Self.HasStream && s.Self.Stream == "":
		return Decision{SetAside, "its store is that of a cluster"}
	case s.Self.Running && s.Stuck:
		return Decision{Wait, "it cannot open its store"}
	}
	return Decision{Run, "it is opening its store"}
}

func (s Situation) withLeader(leader Report) Decision {
	self := s.Self
	runsWithRoom := func(r Report) bool { return r.Running && !r.Full }
	intactFollower := func(r Report) bool { return r.follows(leader) && r.Intact }
	switch {
	case self.Full && (!self.Running || s.count(runsWithRoom) >= s.majority()):
		return Decision{Wait, "its disk is full"}
	case self.HasStream && self.Stream != leader.Stream:
		return Decision{SetAside, "its store is not of the stream that the others have"}
	case self.Running && self.Position.contradicts(leader.Position):
		return Decision{SetAside, "its records differ from the leader's"}
	case self.Running && s.Stuck:
		return Decision{SetAside, "it does not catch up with the leader"}
	case self.Running:
	case self.HasStream && !self.Intact:
		return Decision{SetAside, "its store is a restored or partial copy"}
	case self.HasStream && self.Position.Sequence > leader.Position.Sequence:
		return Decision{SetAside, "it has records that the leader lacks"}
	case self.Owes(leader.Stream):
		return Decision{Wait, "it is giving the others the records of its old store"}
	case !self.HasStream && s.count(intactFollower) < s.majority():
		return Decision{Wait, "it waits until a majority has the records"}
	}
	return Decision{Run, "it is catching up with the others"}
}

func (s Situation) withoutLeader() Decision {
	self := s.Self
	// A new stream needs every member: an absent one may have the only copy of a record.
	canFound := s.count(func(r Report) bool { return !r.Full }) == s.Size
	stream, canElect := s.electable(canFound)
	switch {
	case self.Running && s.Stuck && canFound && s.count(func(r Report) bool { return r.Running }) >= s.majority():
		return Decision{SetAside, "the members do not manage to elect a leader"}
	case self.Running && s.Stuck:
		return Decision{Wait, s.obstacle()}
	case canElect && (!self.Intact || self.Stream != stream):
		return Decision{Wait, "it waits for the members that have the records to elect a leader"}
	case canElect && !self.Running && s.Early && len(s.members()) < s.Size:
		return Decision{Wait, s.obstacle()}
	case canElect:
		return Decision{Run, "the members are electing a leader"}
	case !canFound && self.Running && self.Intact:
		return Decision{Run, s.obstacle()}
	case !canFound:
		return Decision{Wait, s.obstacle()}
	}
	return s.founding()
}

// electable finds the stream of which a majority has intact stores. If the members that lag could outvote
// the one that is furthest, as after a snapshot of their disks was rolled back, a new stream is safer.
func (s Situation) electable(canFound bool) (stream string, found bool) {
	for _, candidate := range s.members() {
		holds := func(r Report) bool { return r.Intact && r.Stream != "" && r.Stream == candidate.Stream }
		if holds(candidate) && s.count(holds) >= s.majority() {
			stream, found = candidate.Stream, true
		}
	}
	for _, furthest := range s.members() {
		lags := func(r Report) bool {
			return r.Intact && r.Stream == stream && r.Position.Sequence < furthest.Position.Sequence
		}
		lagsAndWaits := func(r Report) bool { return lags(r) && !r.Running }
		if canFound && furthest.Stream == stream && s.count(lags) >= s.majority() && s.count(lagsAndWaits) > 0 {
			return "", false
		}
	}
	return stream, found
}

// founding is for members that are all in touch, with no stream that they can go on with.
func (s Situation) founding() Decision {
	const reason = "the members are founding a new stream"
	switch {
	case s.AllRunning() && !s.Self.Intact: // the stream is the new one
		return Decision{Run, reason}
	case s.Self.HasStream:
		return Decision{SetAside, "no majority has intact stores"}
	case s.count(func(r Report) bool { return r.HasStream }) > 0:
		return Decision{Wait, reason}
	}
	return Decision{Run, reason}
}

func (s Situation) obstacle() string {
	inTouch := len(s.members())
	switch {
	case inTouch < s.majority():
		return fmt.Sprintf("it is in touch with only %d of the %d members, itself included", inTouch, s.Size)
	case inTouch < s.Size && s.count(func(r Report) bool { return r.Intact }) < s.majority():
		return fmt.Sprintf("no majority has intact stores, so it needs all %d members, and is in touch with %d; "+
			"start the rest, with an empty vardir if the old one is lost", s.Size, inTouch)
	case s.Self.Full:
		return "its disk is full"
	case s.count(func(r Report) bool { return r.Full }) > 0:
		return "the disk of another member is full"
	}
	return "the members have no leader"
}
