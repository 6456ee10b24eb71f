package heal

import (
	"slices"
	"time"
)

// stuckAfter leaves room for an election, which raft starts within 9 s.
const stuckAfter = 12 * time.Second

// Progress follows one run of a member's server, and tells when it was last known to be current.
type Progress struct {
	// CurrentAt is the latest moment at which a majority followed a leader whose records this member has.
	CurrentAt time.Time

	// target is a report of the leader's that the member has yet to reach. Under steady writes it is
	// always behind the latest one.
	target Report
	// hopeful is when there was last a reason to expect the member to become current.
	hopeful  time.Time
	observed time.Time
	sequence uint64
	running  []string
}

// Observe takes note of what is known now.
func (p *Progress) Observe(c Cluster, now time.Time) {
	if leader, found := c.Leader(); found && c.Self.follows(leader) {
		leader.Asked = c.followedAt(leader, now)
		p.reach(c.Self, p.target)
		p.reach(c.Self, leader)
		if !p.target.Asked.After(p.CurrentAt) || !c.Self.follows(p.target) {
			p.target = leader
		}
	}

	var running []string
	for _, member := range c.members() {
		if member.Running {
			running = append(running, member.Name)
		}
	}
	someoneCame := slices.ContainsFunc(running, func(name string) bool { return !slices.Contains(p.running, name) })
	wasFrozen := now.Sub(p.observed) > stuckAfter/4
	if someoneCame || wasFrozen || c.Self.Position.Sequence != p.sequence {
		p.hopeful = now
	}
	p.observed, p.sequence, p.running = now, c.Self.Position.Sequence, running
}

func (p *Progress) reach(self, leader Report) {
	if self.follows(leader) && self.Position.Sequence >= leader.Position.Sequence && leader.Asked.After(p.CurrentAt) {
		p.CurrentAt = leader.Asked
	}
}

// followedAt is the latest moment at which the leader, and a majority with it, are known to have agreed.
func (c Cluster) followedAt(leader Report, now time.Time) time.Time {
	times := []time.Time{now}
	for _, peer := range c.Peers {
		if peer.follows(leader) {
			times = append(times, peer.Asked)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	agreed := times[len(times)-c.majority()]
	if leader.Name != c.Self.Name && leader.Asked.Before(agreed) {
		return leader.Asked
	}
	return agreed
}

// Stuck reports whether the member has for some time been neither current nor getting closer.
func (p *Progress) Stuck(now time.Time) bool {
	return now.Sub(p.CurrentAt) > stuckAfter && now.Sub(p.hopeful) > stuckAfter
}
