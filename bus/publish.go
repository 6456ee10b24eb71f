package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// statusPace is the least time between two writes that only report the node's state.
	statusPace   = time.Second
	publishRetry = time.Second
	nudgePace    = 100 * time.Millisecond
)

// A publisher keeps one node's records on the broker the same as its outbox.
type publisher struct {
	writer
	node      record.Token
	connected time.Time
	// reported is the status that was last written, and reportedAt when.
	reported   record.Status
	reportedAt time.Time
}

func (s *session) publish(ctx context.Context) error {
	nudged := newSignal()
	if err := s.conn.OnNudge(s.self, func() { signal(nudged) }); err != nil {
		return err
	}
	p := &publisher{writer: writer{conn: s.conn}, node: s.self, connected: s.started}
	// Heartbeats drift apart, though the whole fleet connected at once.
	interval := heartbeatInterval - rand.N(heartbeatInterval/10)
	var asked, retryAt time.Time
	for {
		s.mu.Lock()
		want := s.outbox
		s.mu.Unlock()
		pace := interval
		if asked.After(p.reportedAt) {
			pace = nudgePace
		} else if !reflect.DeepEqual(want.status, p.reported) {
			pace = statusPace
		}
		wait := time.Until(p.reportedAt.Add(pace))
		if !retryAt.IsZero() {
			wait = time.Until(retryAt)
		}
		var due <-chan time.Time
		switch {
		case want.status.Environment == "": // a reader only, so far
			s.noteDelivered(want.version, nil)
		case want.pending() || wait <= 0:
			var err error
			if retryAt, err = s.deliver(ctx, p, want); err != nil {
				return err
			}
			continue
		default:
			due = time.After(wait)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-s.offered:
		case <-due:
		case <-nudged:
			asked = time.Now()
		}
	}
}

// deliver returns when to try again after a failure, and an error only if the connection is useless.
func (s *session) deliver(ctx context.Context, p *publisher, want outbox) (retryAt time.Time, _ error) {
	err := p.sync(ctx, want)
	if errors.Is(err, link.ErrConflict) { // a wipe, or a retirement
		p.stored = nil
		err = p.sync(ctx, want)
	}
	switch {
	case errors.Is(err, link.ErrDenied):
		err = fmt.Errorf("the broker's policy does not let %s publish in environment %s", s.options.Certname, want.status.Environment)
		retryAt = time.Now().Add(heartbeatInterval)
	case errors.Is(err, link.ErrTooLarge):
		retryAt = time.Now().Add(heartbeatInterval)
	case err != nil:
		if _, err := s.conn.CheckStream(ctx); err != nil {
			return retryAt, err
		}
		err = fmt.Errorf("cannot publish: %w", err)
		p.stored, retryAt = nil, time.Now().Add(publishRetry)
	}
	s.noteDelivered(want.version, err)
	return retryAt, nil
}

func (s *session) noteDelivered(version uint64, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outbox.delivered != version || fmt.Sprint(failure) != fmt.Sprint(s.outbox.failure) {
		s.outbox.delivered, s.outbox.failure = version, failure
		s.announce()
	}
}

// sync writes the records, then the home that makes them count, then clears those that no longer do.
func (p *publisher) sync(ctx context.Context, want outbox) (err error) {
	if p.stored == nil {
		if p.stored, err = p.conn.Read(ctx, record.OwnKeys(p.node)); err != nil {
			return err
		}
	}
	if want.sets == nil {
		return p.report(ctx, want.status, p.inherit(want.status))
	}
	home := record.Home{State: record.Active, Environment: want.status.Environment, Types: sortedKeys(want.sets)}
	var refused error
	for _, typeName := range home.Types {
		if want.sets[typeName] == nil {
			continue
		}
		err := p.put(ctx, p.key(home.Environment, record.Type(typeName)), want.sets[typeName])
		if errors.Is(err, link.ErrTooLarge) {
			refused = fmt.Errorf("the set of %s exports is not published: %w", typeName, err)
		} else if err != nil {
			return err
		}
	}
	if err := p.report(ctx, want.status, want.status); err != nil {
		return err
	}
	if err := p.putBody(ctx, record.HomeKey(p.node), home); err != nil {
		return err
	}
	return cmp.Or(p.clearOthers(ctx, append(home.Keys(p.node), record.HomeKey(p.node))), refused)
}

func (p *publisher) key(environment string, typeToken record.Token) record.Key {
	return record.Key{Writer: record.ByNode, Environment: record.Environment(environment), Type: typeToken, Node: p.node}
}

// inherit keeps a node that cannot compile where it was, and in its classes.
func (p *publisher) inherit(status record.Status) record.Status {
	if home, err := record.DecodeHome(p.stored[record.HomeKey(p.node)].Payload); err == nil && home.State == record.Active {
		status.Environment = home.Environment
	}
	key := p.key(status.Environment, record.StatusType)
	if last, err := record.DecodeStatus(key, p.stored[key].Payload); err == nil {
		status.Classes, status.CatalogVersion = last.Classes, last.CatalogVersion
	}
	return status
}

func (p *publisher) report(ctx context.Context, wanted, status record.Status) error {
	status.Connected = time.Since(p.connected)
	if err := p.putBody(ctx, p.key(status.Environment, record.StatusType), status); err != nil {
		return err
	}
	p.reported, p.reportedAt = wanted, time.Now()
	return nil
}
