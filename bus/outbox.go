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
	"github.com/tautcm/taut/internal/wakeup"
)

// What a status holds of a node's faults, so that a heartbeat stays small.
const (
	maxReportedFaults = 20
	maxFaultLength    = 1000
)

// A role says which records a client keeps.
type role int

const (
	reading   role = iota // none
	enforcing             // the node's exports, status and home, if it has the name
	watching              // only the status of a daemon under noop
)

// An outbox is what the node wants on the bus. Its maps and slices are replaced, never changed.
type outbox struct {
	role role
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

	tenure tenure
	// rival is nil unless another process wants the name.
	rival *rival
}

func (o *outbox) pending() bool { return o.delivered < o.version }

func (o *outbox) faults() []error {
	faults := slices.Clip(o.oversized)
	if o.failure != nil {
		faults = append(faults, o.failure)
	}
	if o.rival != nil && o.tenure.token != "" {
		faults = append(faults, o.rival.fault)
	}
	return faults
}

func notPublished(typeName string, why error) error {
	return fmt.Errorf("the set of %s exports is not published: %w", typeName, why)
}

// Enforce says that the node is going to publish, so that it can take its name while it compiles.
func (c *Client) Enforce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outbox.role != enforcing {
		c.outbox.role = enforcing
		wakeup.Send(c.offered)
	}
}

// Watch puts the node under noop until the next Enforce or Publish. It reports itself with the catalog's
// classes, if it has one yet, and leaves its name and whatever is published under it alone.
func (c *Client) Watch(catalog *graph.Catalog) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := &c.outbox
	o.role, o.sets, o.oversized, o.tenure = watching, nil, nil, tenure{}
	if catalog != nil {
		o.describe(catalog)
	}
	wakeup.Send(c.offered)
}

func (o *outbox) describe(catalog *graph.Catalog) {
	o.status.Environment, o.status.CatalogVersion = catalog.Environment, catalog.Version
	o.status.Classes = slices.Sorted(slices.Values(catalog.Classes))
}

// Publish makes the catalog's exports, environment and classes those of this node. It does not wait.
// A type whose exports are too large is a fault, and keeps what was last published in that environment.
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

	c.mu.Lock()
	defer c.mu.Unlock()
	o := &c.outbox
	before := o.status
	o.describe(catalog)
	if o.sets == nil || !maps.EqualFunc(o.sets, sets, bytes.Equal) ||
		o.status.Environment != before.Environment || !slices.Equal(o.status.Classes, before.Classes) {
		o.version++
	}
	o.role, o.sets, o.oversized = enforcing, sets, oversized
	wakeup.Send(c.offered)
}

// Report sets the state and faults in the node's record. The environment counts only until a catalog
// is published, and only for a node that the broker does not know.
func (c *Client) Report(environment, state string, faults []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outbox.role == reading {
		c.outbox.role = enforcing
	}
	status := &c.outbox.status
	if c.outbox.sets == nil {
		status.Environment = environment
	}
	var brief []string
	for i, fault := range faults {
		if i == maxReportedFaults {
			brief = append(brief, fmt.Sprintf("and %d more", len(faults)-i))
			break
		}
		brief = append(brief, shorten(c.discreet(fault, status.Environment), maxFaultLength))
	}
	if status.State != state || !slices.Equal(status.Faults, brief) {
		status.State, status.Faults = state, brief
		wakeup.Send(c.offered)
	}
}

func shorten(text string, length int) string {
	return strings.ToValidUTF8(text[:min(len(text), length)], "")
}

// Flush waits until the broker has what was published and reported, or it is plain that it cannot.
func (c *Client) Flush(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outbox.version++
	c.outbox.flushed = c.outbox.version
	wakeup.Send(c.offered)
	if err := c.await(ctx, func() bool { return !c.outbox.pending() || c.outage != nil }); err != nil {
		return err
	}
	if c.outbox.pending() {
		return c.outage
	}
	return errors.Join(c.outbox.faults()...)
}
