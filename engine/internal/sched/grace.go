package sched

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

const (
	// graceOverrun is how far changes that never stop can draw out a grace.
	graceOverrun = 10 * time.Second
	// A file that is open for writing is left for this long, or for purgePatience if it is to be purged.
	writerPatience = 10 * time.Second
	purgePatience  = 10 * time.Minute
	// Nothing reports that a file was closed, so it is polled, ever more slowly.
	firstWriterPoll   = 2 * time.Millisecond
	longestWriterPoll = 250 * time.Millisecond
	longestPurgePoll  = 5 * time.Second
	// Every overwrite has its file open for a moment. A writer is reported only if it stays this long.
	writerNotice = 100 * time.Millisecond
	// The entries of one file wake one after another, and this slack has their graces end together.
	batchSlack = 50 * time.Millisecond
)

// Grace says how long drift must have been left alone before it is repaired.
type Grace struct {
	// Default applies to all drift but what is resource.Wrong.
	Default time.Duration
	// Own gives a type or a tag, in lower case, a grace for all its drift. The longest that matches counts.
	Own map[string]time.Duration
}

func (g Grace) of(declaration *graph.Resource) (grace time.Duration, isOwn bool) {
	if len(g.Own) == 0 {
		return g.Default, false
	}
	for _, name := range append(slices.Clip(declaration.Tags), declaration.TypeName()) {
		if own, matches := g.Own[strings.ToLower(name)]; matches {
			grace, isOwn = max(grace, own), true
		}
	}
	if !isOwn {
		return g.Default, false
	}
	return grace, true
}

// delay is the part of a node's drift that waits for others to finish. Each Subject waits by itself, so
// that a tree's overwritten file is repaired while its missing one is not yet.
type delay struct {
	// wokenAt is when the watcher last saw something.
	wokenAt time.Time
	// stirred is set if the next Check is for something that was noticed, and not only a matter of routine.
	stirred bool
	// excused is set if taut has just made what the node lies in, after a grace that covers the node too.
	excused bool
	// hurried is set if an operator has asked for the next Check, and so wants no grace.
	hurried bool

	subjects map[string]*subject
	waiting  []resource.Change
	// checkAt is when to look again. It is zero if only news can end the wait.
	checkAt time.Time
	reason  string
	// briefSince is set while some of the wait is no longer than the default grace. holdsUp says that the
	// node counts as unsettled for that, which ends in time even if new subjects keep coming.
	briefSince time.Time
	holdsUp    bool
	// forOthers is set if something waits for a package operation or a pause to end.
	forOthers bool
}

// A subject is one part of a resource that has drifted.
type subject struct {
	since time.Time
	// waived is set if it gets no grace, or no more.
	waived   bool
	reported bool
	// isOpen is what the last Check said of writers, and closedAt when one was first found gone.
	isOpen   bool
	closedAt time.Time
}

// forget follows a Check that leaves nothing to wait for.
func (d *delay) forget() {
	*d = delay{wokenAt: d.wokenAt, stirred: d.stirred, excused: d.excused, hurried: d.hurried}
}

// A postponement is why one subject is not repaired yet. With no reason it is due.
type postponement struct {
	reason    string
	checkAt   time.Time
	isBrief   bool
	forOthers bool
	// isSilent keeps it from being reported, for now.
	isSilent bool
}

// dueChanges returns those of the changes that need wait no longer, and has the others wait.
func (m *Machine) dueChanges(n *Node, changes []resource.Change) (due []resource.Change) {
	d := &n.delay
	known, briefSince := d.subjects, d.briefSince
	d.forget()
	if !m.config.Live {
		return m.withoutPurgesBesidePaused(n, changes)
	}
	if n.fresh && !slices.ContainsFunc(changes, isPurge) {
		return changes
	}
	d.subjects = map[string]*subject{}
	var news []resource.Change
	for _, part := range bySubject(changes) {
		s := m.follow(n, known[part[0].Subject], part)
		d.subjects[part[0].Subject] = s
		p := m.postpone(n, s, part)
		if p.reason == "" {
			due = append(due, part...)
			continue
		}
		d.add(part, p)
		if p.isBrief {
			d.briefSince = earliest(briefSince, m.now)
		}
		if !s.reported && !p.isSilent {
			s.reported, news = true, append(news, part...)
		}
	}
	d.holdsUp = !d.briefSince.IsZero() && m.now.Sub(d.briefSince) <= m.config.Grace.Default+graceOverrun
	m.someWaitForOthers = m.someWaitForOthers || d.forOthers
	if len(news) > 0 {
		m.emit(n, Event{Kind: DriftSeen, Changes: news, Reason: d.reason})
	}
	return due
}

func (d *delay) add(part []resource.Change, p postponement) {
	d.waiting = append(d.waiting, part...)
	d.checkAt = earliest(d.checkAt, p.checkAt)
	d.forOthers = d.forOthers || p.forOthers
	if d.reason == "" || p.isBrief {
		d.reason = p.reason
	}
}

// bySubject groups changes, in the order in which their subjects first appear.
func bySubject(changes []resource.Change) [][]resource.Change {
	var parts [][]resource.Change
	places := map[string]int{}
	for _, change := range changes {
		place, seen := places[change.Subject]
		if !seen {
			place, places[change.Subject] = len(parts), len(parts)
			parts = append(parts, nil)
		}
		parts[place] = append(parts[place], change)
	}
	return parts
}

// follow returns what is known of a subject that has drifted, given what was known before, if anything.
func (m *Machine) follow(n *Node, s *subject, part []resource.Change) *subject {
	_, isOwn := m.config.Grace.of(n.step.Unit.Declaration)
	if s == nil {
		// A guard that a routine check or taut's own change found true is no sign of someone else at work.
		s = &subject{since: m.now, waived: !isOwn && !n.work.stirred && !n.traits().Passive}
		if n.traits().KeepsOrder && n.work.stirred {
			// A firewall is slow to read, and reports changes meanwhile, so its grace runs from the last report.
			s.since = latest(n.work.noticed, n.delay.wokenAt)
		}
	}
	isOpen := slices.ContainsFunc(part, func(change resource.Change) bool { return change.Open })
	if s.isOpen && !isOpen {
		s.closedAt = m.now
	}
	s.isOpen = isOpen
	isCovered := n.work.excused && !isOwn && !hasKind(part, resource.Extra) && !hasKind(part, resource.Stopped)
	s.waived = s.waived || isCovered || n.fresh || n.work.hurried || n.undoing.due && !isOwn && !n.work.stirred
	return s
}

func (m *Machine) postpone(n *Node, s *subject, part []resource.Change) postponement {
	grace, isOwn := m.config.Grace.of(n.step.Unit.Declaration)
	if s.waived || !isOwn && allAre(part, resource.Wrong) {
		grace = 0
	}
	quietAt := latest(s.since, n.delay.wokenAt).Add(grace)
	endsAt := earliest(quietAt, s.since.Add(grace+graceOverrun))
	purge := slices.IndexFunc(part, isPurge)
	giveUpAt := s.since.Add(grace + writerPatience)
	if purge >= 0 {
		giveUpAt = s.since.Add(grace + purgePatience)
	}
	// Closing a file is a change too, though no watcher reports it.
	endsAt = latest(endsAt, earliest(latest(s.closedAt, s.since).Add(grace), giveUpAt))
	if !n.fresh {
		endsAt = latest(endsAt, n.trialEndsAt())
	}
	soon := m.now
	if n.isBatcher() {
		soon = soon.Add(min(batchSlack, grace/2))
	}
	if endsAt.After(soon) {
		return postponement{
			reason:   fmt.Sprintf("repaired once it has been left alone for %v", max(grace, endsAt.Sub(m.now).Round(time.Second))),
			checkAt:  endsAt,
			isBrief:  grace <= m.config.Grace.Default,
			isSilent: allAre(part, resource.Unknown),
		}
	}
	if purge >= 0 {
		if reason := m.whyNotPurge(n, part[purge]); reason != "" {
			return postponement{reason: reason, forOthers: true}
		}
	}
	if n.evicts(part) {
		if reason := m.whyNotEvict(n); reason != "" {
			return postponement{reason: reason, forOthers: true}
		}
	}
	if m.packageWork > 0 && !n.fresh && hasKind(part, resource.Stopped) {
		return postponement{reason: "a package operation may have stopped it", forOthers: true}
	}
	if !s.isOpen || n.fresh && purge < 0 {
		return postponement{}
	}
	return m.awaitWriter(n, s, giveUpAt, purge < 0)
}

func (m *Machine) awaitWriter(n *Node, s *subject, giveUpAt time.Time, isBrief bool) postponement {
	if m.due(giveUpAt) {
		return postponement{}
	}
	poll := min(max(m.now.Sub(latest(s.since, n.delay.wokenAt)), firstWriterPoll), longestPurgePoll)
	if isBrief {
		poll = min(poll, longestWriterPoll)
	}
	if n.noise.isLoud(m.now) {
		poll = max(poll, noiseDelay)
	}
	return postponement{
		reason:   "another process has it open for writing",
		checkAt:  earliest(m.now.Add(poll), giveUpAt),
		isBrief:  isBrief,
		isSilent: m.now.Sub(s.since) < writerNotice,
	}
}

// leaveWaiting ends the work of a node none of whose drift is due.
func (m *Machine) leaveWaiting(n *Node) {
	if n.fresh {
		m.succeed(n) // only purges wait in a first apply, and they hold nothing back
		return
	}
	if t := n.trouble; t != nil && (t.phase == Check || t.phase == Apply && !n.failed()) {
		m.recover(n)
	}
	n.upstreamChecked = false
	m.end(n)
}

// endDelay has a node checked again because its time has come, with the neighbours that it is written with.
func (m *Machine) endDelay(n *Node) {
	ripe := []*Node{n}
	if n.isBatcher() && !n.dirty {
		ripe = m.batches[n.traits().Group]
	}
	for _, peer := range ripe {
		if at := peer.delay.checkAt; !at.IsZero() && !at.After(m.now.Add(batchSlack)) {
			peer.delay.checkAt = time.Time{}
			m.markDirty(peer, resource.Noticed, peer.cause)
		}
	}
}

// afterApply forgets the subjects that were repaired. One that failed has had its grace, and gets no
// other before the next attempt, unless what stopped the repair was someone else's change.
func (d *delay) afterApply(planned, made []resource.Change, err error, wasOvertaken bool) {
	if err == nil {
		made = planned
	}
	for _, change := range planned {
		if s := d.subjects[change.Subject]; s != nil {
			s.waived = !wasOvertaken
		}
	}
	for _, change := range made {
		delete(d.subjects, change.Subject)
	}
}

// firstSeen is when the oldest of the changes was found, or zero.
func (d *delay) firstSeen(changes []resource.Change) (first time.Time) {
	for _, change := range changes {
		if s := d.subjects[change.Subject]; s != nil {
			first = earliest(first, s.since)
		}
	}
	return first
}

func hasKind(changes []resource.Change, kind resource.Kind) bool {
	return slices.ContainsFunc(changes, func(change resource.Change) bool { return change.Kind == kind })
}

func allAre(changes []resource.Change, kind resource.Kind) bool {
	return !slices.ContainsFunc(changes, func(change resource.Change) bool { return change.Kind != kind })
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
