package bus

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// noticePace bounds what a flood of notices can cost the broker.
	noticePace = 100 * time.Millisecond
	// replicaLag is how far the broker that answers may be behind the one that took a write.
	replicaLag = 2 * time.Second
	// A first change waits slowBrokerPatience for a broker that is answering, and a daemon's waits
	// lateBrokerPatience for one that is not there, since they may have been started together.
	slowBrokerPatience = 30 * time.Second
	lateBrokerPatience = 2 * time.Second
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
	own := record.NodePauseKey(s.options.Certname)
	messages, err := s.conn.Pauses(ctx, func(key record.Key) bool { return key == own || !record.IsNodePause(key) })
	if err != nil {
		return err
	}
	// The clock comes first, so that no pause is ever timed by this machine's.
	clockHasMoved, err := s.readClock(ctx, messages)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, message := range messages {
		if message.Sequence > s.pauses[message.Key] {
			s.pauses[message.Key] = message.Sequence
			s.ledger.Receive(message, time.Now())
			s.viewChanged()
		}
	}
	if clockHasMoved || !s.hasReadPauses {
		s.hasReadPauses = true
		s.announce()
	}
	return nil
}

// readClock asks for the broker's time, unless no pause is held or is among the messages.
func (s *session) readClock(ctx context.Context, messages []link.Message) (hasMoved bool, err error) {
	s.mu.Lock()
	held := s.ledger.Pauses()
	s.mu.Unlock()
	if len(held) == 0 && !slices.ContainsFunc(messages, func(message link.Message) bool { return len(message.Payload) > 0 }) {
		return false, nil
	}
	now, err := s.conn.Now(ctx)
	if err != nil {
		return false, err
	}
	return s.brokerClock.set(now, held), nil
}

// Pauses returns those that hold this node while it is in any of the environments. Nothing is signalled when
// one expires.
func (c *Client) Pauses(environments ...string) []Pause {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(pausesIn(c.ledger.Pauses(), c.brokerClock.now()), func(pause Pause) bool {
		return !pause.Scope.Covers(c.options.Certname, environments...)
	})
}

// AwaitPauses returns once the broker has told of its pauses, or has been found to be out of reach.
func (c *Client) AwaitPauses(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, slowBrokerPatience)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.await(ctx, func() bool { return c.hasReadPauses || c.outage != nil }) != nil || c.options.OneShot {
		return
	}
	ctx, cancel = context.WithDeadline(ctx, c.offlineSince.Add(lateBrokerPatience))
	defer cancel()
	_ = c.await(ctx, func() bool { return c.hasReadPauses }) // the node goes on with the pauses that it has kept
}
