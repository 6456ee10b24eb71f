// Package cluster is a node's tie to the bus: the client, perhaps an embedded broker, and the rules for when
// the node's exports change. A Member of no bus does nothing, so that callers need not ask.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/graph"
)

// Config says how to join.
type Config struct {
	// Bus is nil for a node that uses none.
	Bus *bus.Options
	// Broker, if set, runs inside this process.
	Broker *bus.BrokerOptions
	// Alone says that the node has no bus on purpose, so its own exports are all that there are.
	Alone bool
	// Environment is where the node is until a catalog says otherwise.
	Environment string
	Log         *zap.Logger
}

// A Member is one node on the bus. Its methods may be called from any goroutine.
type Member struct {
	config Config
	// client is nil with no bus.
	client *bus.Client
	broker *bus.Broker
	// Each of these gives one warning about the lack of a bus.
	warnOfCollecting, warnOfExporting sync.Once

	mu          sync.Mutex
	environment string
	// speaks is set once the node has a record of its own to keep. A preview never has.
	speaks bool
}

// Join starts the broker, if there is one, and the client.
func Join(config Config) (m *Member, err error) {
	m = &Member{config: config, environment: cmp.Or(config.Environment, "production")}
	if config.Bus == nil {
		return m, nil
	}
	options := *config.Bus
	if config.Broker != nil {
		if m.broker, err = bus.Serve(*config.Broker); err != nil {
			return nil, err
		}
		options.Local = m.broker
		config.Log.Info("the bus is listening on " + m.broker.Address())
	}
	if m.client, err = bus.Join(options); err != nil {
		m.Leave()
		return nil, err
	}
	return m, nil
}

// Leave closes the client and the broker. What the node has published stays.
func (m *Member) Leave() {
	if m.client != nil {
		m.client.Close()
	}
	if m.broker != nil {
		m.broker.Close()
	}
}

// HasBus reports whether the node uses a bus.
func (m *Member) HasBus() bool { return m.client != nil }

// Snapshot starts a view of the other nodes for one compile. It is nil with no bus.
func (m *Member) Snapshot(ctx context.Context) *bus.Snapshot {
	if m.client == nil {
		return nil
	}
	return m.client.Snapshot(ctx)
}

// Health is how the node stands with the bus.
func (m *Member) Health() bus.Health {
	if m.client == nil {
		return bus.Health{}
	}
	return m.client.Health()
}

// Environment is that of the catalog in force, or the configured one until there is a catalog.
func (m *Member) Environment() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.environment
}

// SetEnvironment follows a catalog. An empty name changes nothing.
func (m *Member) SetEnvironment(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.environment = cmp.Or(name, m.environment)
}

// Speak has the node take its name on the bus, and keep its records there from now on.
func (m *Member) Speak() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.speaks = m.client != nil; m.speaks {
		m.client.Enforce()
	}
}

// Watch has a daemon under noop keep a record that lists it and changes nothing else, until it Speaks.
// The catalog is nil if it has none yet.
func (m *Member) Watch(catalog *graph.Catalog) {
	if catalog != nil {
		catalog = m.placed(catalog)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.speaks = m.client != nil; m.speaks {
		m.client.Watch(catalog)
	}
}

// placed gives a catalog that names no environment the node's.
func (m *Member) placed(catalog *graph.Catalog) *graph.Catalog {
	placed := *catalog
	placed.Environment = cmp.Or(placed.Environment, m.Environment())
	return &placed
}

// Report sets the state and faults in the node's record, and says whether it has one.
func (m *Member) Report(state string, faults []string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.speaks {
		m.client.Report(m.environment, state, faults)
	}
	return m.speaks
}

// ReportNow is Report that waits for the broker, and returns what has gone wrong with the bus. With no
// patience given, it waits for as long as the link makes progress.
func (m *Member) ReportNow(ctx context.Context, patience time.Duration, state string, faults []string) []error {
	var late error
	if m.Report(state, faults) {
		if patience > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, patience, errors.New("the broker did not take this node's exports in time"))
			defer cancel()
		}
		late = m.client.Flush(ctx)
	}
	troubles := m.Health().Faults
	if late != nil && len(troubles) == 0 {
		return []error{late}
	}
	return troubles
}
