package broker

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	// maxConnections is for one certname at one member. A node needs one, and each of its commands another.
	maxConnections = 16
	// maxSubscriptions is for one connection, which has one for each of its consumers and a few more.
	maxSubscriptions = maxConsumers + 100
	// staleAfter is well above the time between a daemon's heartbeats. The server itself takes ten minutes to
	// notice that a connection is dead, so as to spare slow links.
	staleAfter = 2 * time.Minute
)

// connections keeps one node from taking up a member with connections.
type connections struct {
	server *server.Server

	mu     sync.Mutex
	byName map[string][]uint64
}

// add counts a new connection, or says why it cannot stay. Only a stale one gives way to it, since a clone
// could otherwise put out the daemon that holds the name.
func (c *connections) add(name string, id uint64, now time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string][]uint64{}
	}
	open := slices.DeleteFunc(c.byName[name], func(id uint64) bool { return c.server.GetClient(id) == nil })
	if len(open) >= maxConnections {
		open = slices.DeleteFunc(open, func(id uint64) bool { return c.dropIfStale(id, now) })
	}
	if len(open) >= maxConnections {
		c.byName[name] = open
		return fmt.Errorf("%s has %d connections already, which is the limit; give each machine a certname of its own", name, len(open))
	}
	c.byName[name] = append(open, id)
	return nil
}

func (c *connections) dropIfStale(id uint64, now time.Time) (isGone bool) {
	found, err := c.server.Connz(&server.ConnzOptions{CID: id})
	if err == nil && len(found.Conns) == 1 && now.Sub(found.Conns[0].LastActivity) < staleAfter {
		return false
	}
	_ = c.server.DisconnectClientByID(id) // it fails only if the client has left
	return true
}
