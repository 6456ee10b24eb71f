package page

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/daemon/internal/cluster"
)

const (
	// fleetInterval is the time between two reads of the bus, however many tabs are open.
	fleetInterval = 4 * time.Second
	// fleetShelfLife is how long a listing is believed while the next is on its way.
	fleetShelfLife = 15 * time.Second
	// fleetPatience ends a read that a slow link might yet finish.
	fleetPatience = time.Minute
	// fleetInterest is how long reading goes on after the last look. A tab in the background looks once a minute.
	fleetInterest = 90 * time.Second
)

// The states that only the page gives a node.
const (
	stateSilent  = "silent"
	stateUnknown = "unknown"
)

// nodeUrgency lists the states of nodes that need attention, from the one most in need.
var nodeUrgency = []string{stateSilent, "stale", "failed", "stopped", "paused", "converging", "drifted"}

// A fleet is the other nodes, as far as they are known.
type fleet struct {
	// Reading is set until the first attempt to read them has ended.
	Reading bool `json:"reading,omitempty"`
	// UnknownSince is set while the bus cannot be read. The nodes are then the last that were listed.
	UnknownSince time.Time `json:"unknown_since,omitzero"`
	Confined     bool      `json:"confined,omitempty"`
	Unreadable   int       `json:"unreadable,omitempty"`
	// Nodes are by environment, and within one those in trouble come first.
	Nodes []fleetNode `json:"nodes"`
}

type fleetNode struct {
	Name        string `json:"name"`
	Environment string `json:"environment"`
	State       string `json:"state"`
	Noop        bool   `json:"noop,omitempty"`
	// Heard is when a silent node was last heard.
	Heard time.Time `json:"heard,omitzero"`
}

type fleetReader interface {
	Read(context.Context) (cluster.Fleet, error)
	Close()
}

// A fleetWatch reads the bus in the background for as long as someone looks, so that no request waits for a broker.
type fleetWatch struct {
	reader fleetReader

	mu       sync.Mutex
	lookedAt time.Time
	// latest is nil while nothing is being read.
	latest *listing
}

// A listing is the outcome of the reads so far.
type listing struct {
	cluster.Fleet
	// at is when the last good read ended or, before there is one, when reading began.
	at              time.Time
	tried, isFailed bool
}

// look returns what is known, and has the bus read until nobody looks or the context ends.
func (w *fleetWatch) look(ctx context.Context) fleet {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lookedAt = time.Now()
	if w.latest == nil {
		w.latest = &listing{at: time.Now()}
		go w.keepReading(ctx)
	}
	return w.latest.shown()
}

func (w *fleetWatch) keepReading(ctx context.Context) {
	for ctx.Err() == nil {
		w.read(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(fleetInterval):
		}
		if w.isAbandoned() {
			break
		}
	}
	// Closing may wait for a frozen broker, so it is done outside the lock. A look meanwhile finds the last listing.
	w.reader.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest = nil
}

func (w *fleetWatch) isAbandoned() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Since(w.lookedAt) > fleetInterest
}

func (w *fleetWatch) read(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, fleetPatience)
	defer cancel()
	found, err := w.reader.Read(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest.tried, w.latest.isFailed = true, err != nil
	if err == nil {
		w.latest.Fleet, w.latest.at = found, time.Now()
	}
}

func (l *listing) shown() fleet {
	isKnown := !l.isFailed && time.Since(l.at) < fleetShelfLife
	shown := fleet{Reading: isKnown && !l.tried, Confined: l.Confined, Unreadable: l.Unreadable, Nodes: []fleetNode{}}
	if !isKnown {
		shown.UnknownSince = l.at
	}
	for _, node := range l.Nodes {
		shown.Nodes = append(shown.Nodes, fleetNodeOf(node, isKnown))
	}
	slices.SortStableFunc(shown.Nodes, func(a, b fleetNode) int {
		return cmp.Or(cmp.Compare(a.Environment, b.Environment), rank(nodeUrgency, a.State)-rank(nodeUrgency, b.State))
	})
	return shown
}

func fleetNodeOf(node bus.Node, isKnown bool) fleetNode {
	shown := fleetNode{Name: node.Name, Environment: node.Environment, State: node.State, Noop: node.Noop}
	switch {
	case !isKnown:
		shown.State = stateUnknown
	case node.Silent:
		shown.State, shown.Heard = stateSilent, node.Heard
	}
	return shown
}
