package bus

import (
	"context"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// noticePace bounds what a flood of notices can cost the broker.
	noticePace = 100 * time.Millisecond
	// replicaLag is how far the broker that answers may be behind the one that took a write.
	replicaLag = 2 * time.Second
)

// followPauses reads the pauses again on each notice, and now and then in case one was lost. Every node
// needs them, and a consumer for each node would double the broker's memory and work.
func (s *session) followPauses(ctx context.Context, noticed <-chan struct{}) error {
	interval := heartbeatInterval - rand.N(heartbeatInterval/10)
	for wait := interval; sleep(ctx, noticePace); {
		select {
		case <-ctx.Done():
			return nil
		case <-noticed:
			wait = replicaLag
		case <-time.After(wait):
			wait = interval
		}
		if err := s.readPauses(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) readPauses(ctx context.Context) error {
	messages, err := s.conn.Pauses(ctx, func(record.Key) bool { return true })
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, message := range messages {
		if message.Sequence > s.pauses[message.Key] {
			s.pauses[message.Key] = message.Sequence
			s.ledger.Receive(message, time.Now())
			s.viewChanged()
		}
	}
	return err
}

// Pause returns the pause that is in force for an environment: of several, the one that ends last.
// Nothing is signalled when it expires.
func (c *Client) Pause(environment string) (found Pause, paused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pause := range c.ledger.Pauses() {
		applies := pause.Environment == "" || strings.EqualFold(pause.Environment, environment)
		outlasts := !paused || !found.Until.IsZero() && pause.InForce(found.Until)
		if applies && outlasts && pause.InForce(time.Now()) {
			found, paused = Pause(pause), true
		}
	}
	return found, paused
}
