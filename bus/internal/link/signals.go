package link

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/record"
)

// Nudges and notices are not stored and carry nothing: they only say "look again".

// Nudge asks a node for a heartbeat. If the request is lost, the node stays silent, as it was.
func (c *Conn) Nudge(node record.Token) { _ = c.nats.Publish(record.NudgeSubject(node), nil) }

// OnNudge calls nudged whenever another node asks for this one's heartbeat.
func (c *Conn) OnNudge(node record.Token, nudged func()) error {
	_, err := c.nats.Subscribe(record.NudgeSubject(node), func(*nats.Msg) { nudged() })
	return err
}

// Notify tells every node that an admin has changed a pause or the stream.
func (c *Conn) Notify() error {
	return errors.Join(c.nats.Publish(record.NoticeSubject, nil), c.nats.FlushTimeout(requestTimeout))
}

// OnNotice calls noticed after each Notify.
func (c *Conn) OnNotice(noticed func()) error {
	_, err := c.nats.Subscribe(record.NoticeSubject, func(*nats.Msg) { noticed() })
	return err
}

// KeepAlive returns when the connection is lost or the broker falls silent. The library's own pings
// would queue behind a large record on a slow link, and end a connection that is making progress.
func (c *Conn) KeepAlive(ctx context.Context) error {
	ctx, cancel := c.bind(ctx)
	defer cancel(nil)
	for {
		before := c.received.Load()
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pullHeartbeat):
		}
		if c.received.Load() != before {
			continue
		}
		patient, stop := context.WithTimeout(ctx, pullPatience-pullHeartbeat+c.slack())
		err := c.nats.FlushWithContext(patient)
		stop()
		if errors.Is(err, context.DeadlineExceeded) && c.received.Load() == before && !c.sendingMuch() {
			return ErrSilent
		}
	}
}

// sendingMuch reports whether a large request is under way, which has a timeout of its own.
func (c *Conn) sendingMuch() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for request := range c.requests {
		if len(request.Data) > slowestLink {
			return true
		}
	}
	return false
}
