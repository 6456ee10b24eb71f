package daemon

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/graph"
)

// A Pause has resources report their drift instead of repairing it.
type Pause struct {
	// Target is a resource or a container, or empty for the whole node.
	Target string      `json:"target,omitempty"`
	Source PauseSource `json:"source"`
	Reason string      `json:"reason,omitempty"`
	// Until is zero for a pause that lasts until it is ended.
	Until time.Time `json:"until,omitzero"`
}

// PauseSource says who asked for a pause, and so who can end it.
type PauseSource string

// The sources of a pause.
const (
	PausedHere     PauseSource = "local"
	PausedByBus    PauseSource = "bus"
	PausedByPuppet PauseSource = "puppet"
)

func (p Pause) subject() string { return cmp.Or(p.Target, "the node") }

func (p Pause) why() string {
	if p.Reason == "" {
		return "paused"
	}
	return "paused: " + p.Reason
}

func (p Pause) String() string {
	text := p.subject() + " is paused"
	if p.Source == PausedByBus {
		text += " over the bus"
	}
	if !p.Until.IsZero() {
		text += " until " + p.Until.Local().Format(time.DateTime)
	}
	if p.Reason != "" {
		text += ": " + p.Reason
	}
	return text
}

func (p Pause) sameScope(other Pause) bool {
	return p.Source == other.Source && p.Target == other.Target
}

func (p Pause) same(other Pause) bool {
	return p.sameScope(other) && p.Reason == other.Reason && p.Until.Equal(other.Until)
}

// pauses holds those of every source, and keeps the engine in step with them.
type pauses struct {
	*daemon

	mu      sync.Mutex
	inForce []Pause
	expiry  *time.Timer
}

// restore puts the pauses of an earlier process back in force.
func (p *pauses) restore(saved []Pause) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inForce = saved
	p.enforce()
	for _, pause := range saved {
		p.log.Info(pause.String())
	}
}

func (p *pauses) list() []Pause {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.inForce)
}

// set starts a pause, in place of any other from its source for its target.
func (p *pauses) set(pause Pause) error {
	return p.change(func(all []Pause) []Pause { return append(slices.DeleteFunc(all, pause.sameScope), pause) })
}

// end ends the pauses that are chosen, and returns them.
func (p *pauses) end(chosen func(Pause) bool) (ended []Pause, err error) {
	err = p.change(func(all []Pause) []Pause {
		ended = slices.DeleteFunc(slices.Clone(all), func(pause Pause) bool { return !chosen(pause) })
		return slices.DeleteFunc(all, chosen)
	})
	return ended, err
}

// mirror follows a pause that is kept elsewhere, and so cannot fail to be saved.
func (p *pauses) mirror(pause Pause, inForce bool) {
	if inForce {
		_ = p.set(pause)
	} else {
		_, _ = p.end(pause.sameScope)
	}
}

// change takes effect even if it cannot be saved: a full disk is no reason to go on reverting an edit.
func (p *pauses) change(edit func([]Pause) []Pause) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.inForce
	p.inForce = edit(slices.Clone(before))
	started, ended := without(p.inForce, before, Pause.same), without(before, p.inForce, Pause.sameScope)
	if len(started)+len(ended) == 0 {
		return nil
	}
	p.enforce()
	for _, pause := range started {
		p.announce(Event{Kind: EventPaused, Resource: pause.Target, Message: pause.String()})
	}
	for _, pause := range ended {
		p.announce(Event{Kind: EventResumed, Resource: pause.Target, Message: pause.subject() + " is no longer paused"})
	}
	if !slices.ContainsFunc(append(started, ended...), Pause.isLocal) {
		return nil
	}
	return savePauses(p.config.Vardir, p.inForce)
}

func (p Pause) isLocal() bool { return p.Source == PausedHere }

func without(all, others []Pause, matches func(a, b Pause) bool) []Pause {
	return slices.DeleteFunc(slices.Clone(all), func(pause Pause) bool {
		return slices.ContainsFunc(others, func(other Pause) bool { return matches(pause, other) })
	})
}

// enforce needs p.mu.
func (p *pauses) enforce() {
	inForce := slices.Clone(p.inForce)
	p.engine.Pause(func(index *graph.Index, declaration *graph.Resource) string {
		for _, pause := range inForce {
			if target, _ := graph.ParseRef(pause.Target); pause.Target == "" || within(index, declaration, index.Find(target)) {
				return pause.why()
			}
		}
		return ""
	})
	if p.expiry != nil {
		p.expiry.Stop()
	}
	if expiring := slices.DeleteFunc(slices.Clone(inForce), func(pause Pause) bool { return pause.Until.IsZero() }); len(expiring) > 0 {
		first := slices.MinFunc(expiring, func(a, b Pause) int { return a.Until.Compare(b.Until) })
		p.expiry = time.AfterFunc(time.Until(first.Until), func() { p.expire(first) })
	}
}

func (p *pauses) expire(pause Pause) {
	if _, err := p.end(pause.same); err != nil {
		p.log.Warn("could not save the pauses", zap.Error(err))
	}
}

func (p *pauses) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.expiry != nil {
		p.expiry.Stop()
	}
}

// followBus mirrors the pause, if any, that an admin has set for the environment or the fleet.
func (p *pauses) followBus(environment string) {
	if client := p.planner.cluster.client; client != nil {
		pause, paused := client.Pause(cmp.Or(environment, p.planner.cluster.environment()))
		p.mirror(Pause{Source: PausedByBus, Reason: pause.Reason, Until: pause.Until}, paused)
	}
}

// awaitBus gives the bus a moment to tell of a pause that was set while this daemon was not running.
func (p *pauses) awaitBus(ctx context.Context) {
	const patience, poll = 2 * time.Second, 5 * time.Millisecond
	client := p.planner.cluster.client
	for start := time.Now(); client != nil && client.Health().Busy && time.Since(start) < patience && ctx.Err() == nil; {
		time.Sleep(poll)
	}
}
