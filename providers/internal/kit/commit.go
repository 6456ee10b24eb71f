package kit

import (
	"sync"

	"github.com/tautcm/taut/internal/safefile"
)

// A Commitment holds what must wait until a prepared catalog is put in force. Its zero value is ready.
type Commitment struct {
	mu                 sync.Mutex
	waiting            []func()
	links              []safefile.Link
	committed, revoked bool
}

// OnCommit puts off a change to anything that running resources share, until the site's catalog is put in
// force. That may be never. The change must be quick, and must not wait for a resource.
//
// It is made at once for a catalog that is in force already, as when a resource is prepared again with its
// Deferred values, and not at all if a later catalog has taken over.
func (s *Site) OnCommit(change func()) {
	c := s.Commitment
	if c == nil {
		change()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.revoked:
	case c.committed:
		change()
	default:
		c.waiting = append(c.waiting, change)
	}
}

// TrustLinks names all the links that the catalog declares. They are followed whoever owns them, while it is in force.
func (s *Site) TrustLinks(links []safefile.Link) {
	c := s.Commitment
	if c == nil {
		safefile.TrustLinks(links)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.links = links; c.committed && !c.revoked {
		safefile.TrustLinks(links)
	}
}

// Commit makes the changes that were put off, in order.
func (c *Commitment) Commit() {
	c.mu.Lock()
	defer c.mu.Unlock()
	safefile.TrustLinks(c.links)
	for _, change := range c.waiting {
		change()
	}
	c.waiting, c.committed = nil, true
}

// Revoke says that a later catalog takes over.
func (c *Commitment) Revoke() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting, c.revoked = nil, true
}
