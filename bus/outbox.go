package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/graph"
)

// What a status holds of a node's faults, so that a heartbeat stays small.
const (
	maxReportedFaults = 20
	maxFaultLength    = 1000
)

// An outbox is what the node wants on the bus. Its maps and slices are replaced, never changed.
type outbox struct {
	// sets is the message for each exported type; nil for one that is too large. Until a catalog has
	// been offered the map is nil, and what the broker has is left alone.
	sets   map[string][]byte
	status record.Status
	// version counts changes that readers or Flush are waiting for; delivered is the last that was tried
	// on this connection.
	version, delivered uint64
	// flushed is the last version that Flush made, for which the status cannot wait.
	flushed   uint64
	oversized []error
	failure   error
}

func (o *outbox) pending() bool { return o.delivered < o.version }

func (o *outbox) faults() []error {
	if o.failure == nil {
		return o.oversized
	}
	return append(slices.Clip(o.oversized), o.failure)
}

func notPublished(typeName string, why error) error {
	return fmt.Errorf("the set of %s exports is not published: %w", typeName, why)
}

// Publish makes the catalog's exports, environment and classes those of this node. It does not wait.
// A type whose exports are too large is a fault, and keeps what was last published, which moves with the node.
func (c *Client) Publish(catalog *graph.Catalog) {
	byType := map[string][]*graph.Resource{}
	for _, r := range catalog.Exports {
		byType[r.Ref.Type] = append(byType[r.Ref.Type], r)
	}
	sets := map[string][]byte{}
	var oversized []error
	for _, typeName := range sortedKeys(byType) {
		var err error
		if sets[typeName], err = record.EncodeExports(catalog.Environment, byType[typeName]); err != nil {
			oversized = append(oversized, notPublished(typeName, err))
		}
	}
	classes := slices.Sorted(slices.Values(catalog.Classes))

	c.mu.Lock()
	defer c.mu.Unlock()
	o := &c.outbox
	if o.sets == nil || !maps.EqualFunc(o.sets, sets, bytes.Equal) ||
		o.status.Environment != catalog.Environment || !slices.Equal(o.status.Classes, classes) {
		o.version++
	}
	o.sets, o.oversized = sets, oversized
	o.status.Environment, o.status.Classes, o.status.CatalogVersion = catalog.Environment, classes, catalog.Version
	signal(c.offered)
}

// Report sets the state and faults in the node's record. The environment counts only until a catalog
// is published, and only for a node that the broker does not know.
func (c *Client) Report(environment, state string, faults []string) {
	var brief []string
	for i, fault := range faults {
		if i == maxReportedFaults {
			brief = append(brief, fmt.Sprintf("and %d more", len(faults)-i))
			break
		}
		brief = append(brief, strings.ToValidUTF8(fault[:min(len(fault), maxFaultLength)], ""))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	status := &c.outbox.status
	if c.outbox.sets == nil {
		status.Environment = environment
	}
	if status.State != state || !slices.Equal(status.Faults, brief) {
		status.State, status.Faults = state, brief
		signal(c.offered)
	}
}

// Flush waits until the broker has what was published and reported, or it is plain that it cannot.
func (c *Client) Flush(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outbox.version++
	c.outbox.flushed = c.outbox.version
	signal(c.offered)
	if err := c.await(ctx, func() bool { return !c.outbox.pending() || c.outage != nil }); err != nil {
		return err
	}
	if c.outbox.pending() {
		return c.outage
	}
	return errors.Join(c.outbox.faults()...)
}
