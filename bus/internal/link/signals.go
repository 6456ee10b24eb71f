package link

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/record"
)

// Nudges and notices are not stored and carry nothing: they only say "look again".

// Nudge asks a node for a heartbeat. If the request is lost, the node stays silent, as it was.
// It must follow a reading of the homes.
func (c *Conn) Nudge(node record.Token) {
	subject := record.NudgeSubject(node)
	if c.Confined() {
		subject = record.NudgeRequestSubject(node)
	}
	_ = c.nats.Publish(subject, nil)
}

// OnNudge calls nudged whenever another node asks for this one's heartbeat.
func (c *Conn) OnNudge(node record.Token, nudged func()) error {
	_, err := c.nats.Subscribe(record.NudgeSubject(node), func(*nats.Msg) { nudged() })
	return err
}

// Notify tells every node that an admin has changed a pause or the stream.
func (c *Conn) Notify() error {
	return errors.Join(c.nats.Publish(record.NoticeSubject, nil), c.ping(context.Background()))
}

// OnNotice calls noticed after each Notify.
func (c *Conn) OnNotice(noticed func()) error {
	_, err := c.nats.Subscribe(record.NoticeSubject, func(*nats.Msg) { noticed() })
	return err
}
