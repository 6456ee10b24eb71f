package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/wakeup"
)

const (
	// statusPace keeps news of the node's state from delaying its exports, or taking much of the broker's time.
	statusPace = time.Second
	// statusLag keeps it behind the change that it tells of, which needs the processor and the disk first.
	statusLag    = 100 * time.Millisecond
	publishRetry = time.Second
	crowded      = 100 * time.Millisecond
	crowdYield   = 2 * time.Second
	nudgePace    = 100 * time.Millisecond
)

// A publisher keeps one node's records on the broker the same as its outbox.
type publisher struct {
	writer
	client    *Client
	namesakes *namesakes
	seat      string
	// role is the one for which the records were read.
	role role
	// releases is the token of the claim that an apply has found unanswered.
	releases string
	// fences has every set written, even one that is right, so that a former holder's next write conflicts.
	fences bool

	node        record.Token
	connected   time.Time
	connectedAt record.Stamp
	interval    time.Duration
	// reported is the status that was last written.
	reported             record.Status
	reportedAt, nudgedAt time.Time
	// pacedFrom is the end of the delivery that a changed status keeps its distance from.
	pacedFrom time.Time
	// outdatedAt is when the node's status was found to differ from that one, and zero while it does not.
	outdatedAt time.Time
	// retryAt is zero unless the last attempt failed.
	retryAt time.Time
	// refused names what the broker would not take at the last sync.
	refused  error
	lastSets lastSets
}

func (p *publisher) noteStatus(status record.Status) {
	if reflect.DeepEqual(status, p.reported) {
		p.outdatedAt = time.Time{}
	} else if p.outdatedAt.IsZero() {
		p.outdatedAt = time.Now()
	}
}

// noteSynced lets a changed status give way to one delivery only, or steady churn would starve it.
func (p *publisher) noteSynced(now time.Time) {
	if p.outdatedAt.IsZero() || p.pacedFrom.Before(p.outdatedAt) {
		p.pacedFrom = now
	}
}

// statusDue is when the status should next be written, if nothing else is.
func (p *publisher) statusDue() time.Time {
	heartbeat := p.reportedAt.Add(p.interval)
	switch {
	case !p.retryAt.IsZero():
		return p.retryAt
	case p.nudgedAt.After(p.reportedAt):
		return p.reportedAt.Add(nudgePace)
	case p.outdatedAt.IsZero():
		return heartbeat
	}
	paced := slices.MaxFunc([]time.Time{p.pacedFrom.Add(statusPace), p.outdatedAt.Add(statusLag)}, time.Time.Compare)
	return slices.MinFunc([]time.Time{paced, heartbeat}, time.Time.Compare)
}

func (s *session) publish(ctx context.Context) error {
	nudged := newSignal()
	if err := s.conn.OnNudge(s.self, func() { wakeup.Send(nudged) }); err != nil {
		return err
	}
	if !s.awaitRole(ctx) {
		return nil
	}
	p, err := s.newPublisher()
	if err != nil {
		return err
	}
	defer func() {
		if s.tenure().yields {
			p.namesakes.tell(record.Leaving, "")
		}
	}()
	for {
		s.mu.Lock()
		want := s.outbox
		s.mu.Unlock()
		if want.role != p.role {
			p.role, p.stored, p.retryAt = want.role, nil, time.Time{}
		}
		isRetrying := !p.retryAt.IsZero()
		if p.role == enforcing && !isRetrying && p.namesakes.challenged.Load() {
			p.stored = nil
		}
		p.noteStatus(want.status)
		wait := time.Until(p.statusDue())
		// The records are read, and the name taken, before there is anything to say.
		mustRead := p.stored == nil && !isRetrying
		isDue := wait <= 0 && (isRetrying || want.status.Environment != "")
		var due <-chan time.Time
		switch {
		case want.pending() || mustRead || isDue:
			if err := s.deliver(ctx, p, want, wait <= 0 || want.flushed > want.delivered); err != nil {
				return err
			}
			continue
		case wait > 0:
			due = time.After(wait)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-s.offered:
		case <-p.namesakes.wake:
		case <-due:
		case <-nudged:
			p.nudgedAt = time.Now()
		}
	}
}

// awaitRole returns true once the client is more than a reader, and false if the session ends first.
func (s *session) awaitRole(ctx context.Context) bool {
	for {
		s.mu.Lock()
		want := s.outbox
		s.mu.Unlock()
		if want.role != reading {
			return true
		}
		s.noteDelivered(want.version, nil)
		select {
		case <-ctx.Done():
			return false
		case <-s.offered:
		}
	}
}

func (s *session) newPublisher() (p *publisher, err error) {
	p = &publisher{
		writer:      writer{conn: s.conn},
		client:      s.Client,
		seat:        seatOf(s.options),
		node:        s.self,
		connected:   s.started,
		connectedAt: s.clock,
		lastSets:    s.lastSets,
	}
	// Heartbeats drift apart, though the whole fleet connected at once.
	p.interval = s.heartbeat() - rand.N(s.heartbeat()/10)
	p.namesakes, err = listenToNamesakes(s.Client, s.conn)
	return p, err
}

func (c *Client) heartbeat() time.Duration { return cmp.Or(c.options.Heartbeat, heartbeatInterval) }

// deliver returns an error only if the connection is useless.
func (s *session) deliver(ctx context.Context, p *publisher, want outbox, withStatus bool) error {
	err := p.sync(ctx, want, withStatus)
	if errors.Is(err, link.ErrConflict) { // a wipe, a retirement, or another process of this name
		p.stored = nil
		err = p.sync(ctx, want, withStatus)
	}
	p.noteSynced(time.Now())
	p.retryAt = time.Time{}
	_, isInUse := errors.AsType[*nameInUse](err)
	_, isDenied := errors.AsType[*deniedError](err)
	switch {
	case err == nil: // a refused set must not hold back the status that tells of it
		err = p.refused
	case isInUse:
		p.stored, p.retryAt = nil, time.Now().Add(publishRetry)
	case isDenied || errors.Is(err, link.ErrTooLarge):
		p.stored, p.retryAt = nil, time.Now().Add(heartbeatInterval)
	default:
		if _, err := s.conn.CheckStream(ctx); err != nil {
			return err
		}
		err = fmt.Errorf("cannot publish: %w", err)
		p.stored, p.retryAt = nil, time.Now().Add(publishRetry)
	}
	s.noteDelivered(want.version, err)
	return nil
}

func (s *session) noteDelivered(version uint64, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outbox.delivered != version || fmt.Sprint(failure) != fmt.Sprint(s.outbox.failure) {
		s.outbox.delivered, s.outbox.failure = version, failure
		s.announce()
	}
}
