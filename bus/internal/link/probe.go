package link

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/record"
)

// TellNamesakes sends a message to the processes of a node's name, this one included. It may be lost.
func (c *Conn) TellNamesakes(node record.Token, message []byte) {
	_ = c.nats.Publish(record.ProbeSubject(node), message) // a broken connection ends the session anyway
}

// OnNamesake calls heard with each message of TellNamesakes.
func (c *Conn) OnNamesake(node record.Token, heard func(message []byte)) error {
	subject := record.ProbeSubject(node)
	_, err := c.nats.Subscribe(subject, func(message *nats.Msg) {
		// Another node can have a record delivered here as a reply, but that keeps its own subject.
		if message.Subject == subject {
			heard(message.Data)
		}
	})
	return err
}

// CheckNamesakes returns an error if the server's permissions would refuse OnNamesake, as an older release's do.
func (c *Conn) CheckNamesakes(ctx context.Context, node record.Token) error {
	subject := record.ProbeSubject(node)
	trial, err := c.nats.SubscribeSync(subject)
	if err != nil {
		return err
	}
	err = errors.Join(trial.Unsubscribe(), c.ping(ctx))
	// The connection's error handler is told too, but only later.
	if refusal := c.nats.LastError(); errors.Is(refusal, nats.ErrPermissionViolation) && strings.Contains(refusal.Error(), subject) {
		return explainOldRights(refusal)
	}
	return err
}

// Ping returns once the broker has dealt with all that was sent to it before.
func (c *Conn) Ping(ctx context.Context) error { return c.ping(ctx) }
