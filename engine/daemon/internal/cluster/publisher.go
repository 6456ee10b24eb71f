package cluster

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/wakeup"
)

// applyPatience is how long exports wait for a first apply. Two nodes may each need the other's export
// in order to succeed.
const applyPatience = 10 * time.Second

// PublisherConfig connects a Publisher. All of it but PausesChanged must be set.
type PublisherConfig struct {
	// Publish makes a catalog's exports the node's. It does not block.
	Publish func(*graph.Catalog)
	// AwaitApplied returns once the first apply of the plan in force has ended.
	AwaitApplied func(context.Context) error
	// Paused reports whether the whole node is paused or its name is in doubt. PausesChanged signals a change in pauses.
	Paused        func() bool
	PausesChanged <-chan struct{}
}

// A Publisher decides when a node's exports change: in one step, once what they advertise has been applied,
// and never while the node is paused. Its methods may be called from any goroutine.
type Publisher struct {
	config  PublisherConfig
	offered chan struct{}

	mu sync.Mutex
	// published is nil until this process has published.
	published *graph.Catalog
	// pending is nil unless exports are waiting.
	pending *offer
	// endWait cuts short the wait for a first apply, if there is one.
	endWait context.CancelFunc
}

type offer struct {
	catalog *graph.Catalog
	serial  int
}

// NewPublisher returns a publisher that does nothing until it is Run.
func NewPublisher(config PublisherConfig) *Publisher {
	return &Publisher{config: config, offered: make(chan struct{}, 1), endWait: func() {}}
}

// Publish makes a catalog's exports this node's, at once. A Publisher knows when to call it.
func (m *Member) Publish(catalog *graph.Catalog) {
	if m.client != nil {
		m.client.Publish(m.placed(catalog))
	}
}

// Offer takes the catalog of a plan that has just been put in force, and the serial of its revision.
func (p *Publisher) Offer(catalog *graph.Catalog, serial int) {
	catalog = &graph.Catalog{Exports: catalog.Exports, Classes: catalog.Classes, Environment: catalog.Environment, Version: catalog.Version}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pending != nil && p.pending.serial != serial {
		p.endWait() // a new revision gets the whole of the patience
	}
	p.pending = &offer{catalog: catalog, serial: serial}
	if p.published != nil && addsNothing(p.published, catalog) && !p.config.Paused() {
		p.publish()
		return
	}
	wakeup.Send(p.offered)
}

// Reconsider says that Paused may have changed for another reason than a pause.
func (p *Publisher) Reconsider() { wakeup.Send(p.offered) }

// Retract drops what is waiting, since its plan is no longer enforced.
func (p *Publisher) Retract() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending = nil
}

// Flush publishes what is waiting, for a caller that knows the first apply to have ended.
// A paused node publishes nothing.
func (p *Publisher) Flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pending != nil && !p.config.Paused() {
		p.publish()
	}
}

// Busy reports whether exports are about to change.
func (p *Publisher) Busy() bool { return p.waiting() != nil }

func (p *Publisher) waiting() *offer {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.config.Paused() {
		return nil
	}
	return p.pending
}

// publish needs p.mu.
func (p *Publisher) publish() {
	p.config.Publish(p.pending.catalog)
	p.published, p.pending = p.pending.catalog, nil
}

// Run publishes each offer in its time, until the context ends.
func (p *Publisher) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.offered:
		case <-p.config.PausesChanged:
		}
		p.publishOnceApplied(ctx)
	}
}

func (p *Publisher) publishOnceApplied(ctx context.Context) {
	wait, endWait := context.WithCancel(ctx)
	defer endWait()
	p.mu.Lock()
	p.endWait = endWait
	p.mu.Unlock()
	patient, endPatience := context.WithTimeout(wait, applyPatience)
	defer endPatience()
	for awaited := p.waiting(); awaited != nil; awaited = p.waiting() {
		if p.config.AwaitApplied(patient) != nil && patient.Err() == nil {
			return // the engine has stopped
		}
		p.mu.Lock()
		isRipe := p.pending == awaited || p.pending != nil && patient.Err() != nil
		if isRipe && wait.Err() == nil && !p.config.Paused() {
			p.publish()
		}
		p.mu.Unlock()
		if patient.Err() != nil {
			return
		}
	}
}

// addsNothing reports whether the next catalog at most withdraws from what the other nodes know of this one.
func addsNothing(published, next *graph.Catalog) bool {
	if next.Environment != published.Environment {
		return false
	}
	classes := slices.Sorted(slices.Values(published.Classes))
	for _, class := range next.Classes {
		if _, known := slices.BinarySearch(classes, class); !known {
			return false
		}
	}
	exports := make(map[graph.Ref]*graph.Resource, len(published.Exports))
	for _, export := range published.Exports {
		exports[export.Ref] = export
	}
	for _, export := range next.Exports {
		known := exports[export.Ref]
		if known == nil || !bytes.Equal(encodeWithoutPlace(known), encodeWithoutPlace(export)) {
			return false
		}
	}
	return true
}

// encodeWithoutPlace leaves out the line of a declaration, which moves when another is deleted above it.
func encodeWithoutPlace(export *graph.Resource) []byte {
	unplaced := *export
	unplaced.Position = graph.Position{}
	return graph.AppendResource(nil, &unplaced)
}
