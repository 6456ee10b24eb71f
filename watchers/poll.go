package watchers

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// PollInterval is how often the Poller runs every probe.
	PollInterval = 30 * time.Second
	// PollIntervalText is that in users' words.
	PollIntervalText = "30 s"
	// probeLimit is how long a probe may take before it counts as hung.
	probeLimit = 10 * time.Second
	// markPatience is how long a subscriber waits for a probe.
	markPatience = time.Second
)

var errProbeHangs = fmt.Errorf("no answer for over %v", probeLimit)

// A Probe returns a fingerprint of something: any text that differs whenever the thing does. It must be
// cheap. Absence is a state like any other, so an error means only that the probe cannot tell.
type Probe func(ctx context.Context) (fingerprint string, err error)

// A readingProbe is a Probe that can also say that it is unsure.
type readingProbe func(ctx context.Context) (reading, error)

// A Poller watches what gives no event. It wakes once each PollInterval for all its subscribers, and
// never while it has none. Each probe runs on its own goroutine, so one that hangs delays no other.
// The zero value is ready to use.
type Poller struct {
	mutex  sync.Mutex
	probes map[string]*sharedProbe
	timer  *time.Timer
}

// A sharedProbe serves all the subscribers of one key.
type sharedProbe struct {
	key   string
	probe readingProbe
	polls map[*Poll]struct{}
	// run is set while the probe is running, which it never does twice at once.
	run *probeRun
	// failure is that of the last run.
	failure error
}

type probeRun struct {
	began time.Time
	done  chan struct{}
	// isRound is set if every subscriber is to hear of the result, and not only those that are marking.
	isRound bool
}

// A reading is a probe's answer. The zero value is no answer yet, and differs from every other.
type reading struct {
	fingerprint      string
	answered, failed bool
	// isUnsure is set if the thing could change again and keep this fingerprint. A sure reading then counts as a change.
	isUnsure bool
	// hasTimes is set if the fingerprint holds the times of changes, and so does not come back when the thing does.
	hasTimes bool
}

// A Poll is one subscription to a Poller.
type Poll struct {
	poller  *Poller
	shared  *sharedProbe
	changed func()
	// seen is the state that the subscriber knows of.
	seen reading
	// isMarking is set while the subscriber waits for a run, and has yet to read for itself.
	isMarking bool
	// changes counts the reports.
	changes int
}

// Subscribe calls changed whenever the probe's fingerprint has changed, and when the probe starts or stops
// failing. Subscribe first, then read. Subscribers with one key share the first one's probe, so the key
// must say all that the probe depends on. Any goroutine may call changed, which must not block; a call
// already under way may arrive after Close.
func (p *Poller) Subscribe(key string, probe Probe, changed func()) *Poll {
	poll := p.add(key, probe, changed)
	poll.Mark()
	return poll
}

// add is Subscribe with no first fingerprint, so that the next round reports a change. It never waits.
func (p *Poller) add(key string, probe Probe, changed func()) *Poll {
	read := func(ctx context.Context) (reading, error) {
		fingerprint, err := probe(ctx)
		return reading{fingerprint: fingerprint}, err
	}
	return p.addReading(key, read, changed)
}

func (p *Poller) addReading(key string, probe readingProbe, changed func()) *Poll {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.probes == nil {
		p.probes = map[string]*sharedProbe{}
	}
	shared := p.probes[key]
	if shared == nil {
		shared = &sharedProbe{key: key, probe: probe, polls: map[*Poll]struct{}{}}
		p.probes[key] = shared
	}
	poll := &Poll{poller: p, shared: shared, changed: changed}
	shared.polls[poll] = struct{}{}
	if p.timer == nil {
		p.timer = time.AfterFunc(PollInterval, p.round)
	}
	return poll
}

// Mark takes the fingerprint afresh, for a subscriber that is about to read the thing for itself. Without
// it, a value that the subscriber put right and that went back before the next round would seem unchanged.
// A change is reported before Mark returns, as an event would have been, so that a grace starts again.
// It waits a second at most, and leaves a probe that takes longer to the next round.
func (poll *Poll) Mark() (sawChange bool) {
	p := poll.poller
	p.mutex.Lock()
	run := p.start(poll.shared)
	poll.isMarking = true
	changesBefore := poll.changes
	p.mutex.Unlock()

	patience := time.NewTimer(markPatience - time.Since(run.began))
	defer patience.Stop()
	select {
	case <-run.done:
	case <-patience.C:
	}

	p.mutex.Lock()
	defer p.mutex.Unlock()
	// What the subscriber is about to read is not known, so even the old fingerprint would be news.
	if poll.isMarking && !poll.seen.hasTimes {
		poll.seen = reading{}
	}
	poll.isMarking = false
	return poll.changes != changesBefore
}

// Close ends the subscription.
func (poll *Poll) Close() {
	p, shared := poll.poller, poll.shared
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(shared.polls, poll)
	if len(shared.polls) == 0 && p.probes[shared.key] == shared {
		delete(p.probes, shared.key)
	}
	if len(p.probes) == 0 && p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
}

// Blind returns why the probe cannot tell, or nil.
func (poll *Poll) Blind() error {
	poll.poller.mutex.Lock()
	defer poll.poller.mutex.Unlock()
	if run := poll.shared.run; run != nil && time.Since(run.began) > probeLimit {
		return errProbeHangs
	}
	return poll.shared.failure
}

// Sight says how the thing of this name is watched: by polling, unless the probe cannot tell.
func (poll *Poll) Sight(what string) Sight {
	if err := poll.Blind(); err != nil {
		return Sight{What: what, Manner: EachRunInterval, Blind: fmt.Errorf("cannot poll %s: %w", what, err)}
	}
	return Sight{What: what, Manner: ByPolling}
}

func (p *Poller) round() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.timer == nil {
		return
	}
	p.timer.Reset(PollInterval)
	for _, shared := range p.probes {
		p.start(shared).isRound = true
	}
}

// start returns the probe's run, which it begins if there is none. The caller holds the mutex.
func (p *Poller) start(shared *sharedProbe) *probeRun {
	if shared.run == nil {
		shared.run = &probeRun{began: time.Now(), done: make(chan struct{})}
		go p.runProbe(shared, shared.run)
	}
	return shared.run
}

func (p *Poller) runProbe(shared *sharedProbe, run *probeRun) {
	defer close(run.done)
	ctx, cancel := context.WithTimeout(context.Background(), probeLimit)
	defer cancel()
	now, err := shared.probe(ctx)
	for _, poll := range p.finish(shared, now, err) {
		poll.changed()
	}
}

// finish records the result of a run, and returns those who have to be told.
func (p *Poller) finish(shared *sharedProbe, now reading, err error) (changed []*Poll) {
	if err != nil {
		now = reading{failed: true}
	}
	now.answered = true
	p.mutex.Lock()
	defer p.mutex.Unlock()
	isRound := shared.run.isRound
	shared.run, shared.failure = nil, err
	for poll := range shared.polls {
		differs := poll.seen.fingerprint != now.fingerprint || poll.seen.failed != now.failed
		switch {
		case poll.isMarking && !poll.seen.answered:
			poll.seen = now
		case poll.isMarking && differs, isRound && poll.seen != now:
			poll.seen = now
			poll.changes++
			changed = append(changed, poll)
		}
		poll.isMarking = false
	}
	return changed
}
