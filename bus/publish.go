package bus

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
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
	// refused names the sets that were over the broker's max_payload at the last sync.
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
	if err := s.conn.OnNudge(s.self, func() { signal(nudged) }); err != nil {
		return err
	}
	p := &publisher{writer: writer{conn: s.conn}, node: s.self, connected: s.started, connectedAt: s.clock, lastSets: s.lastSets}
	// Heartbeats drift apart, though the whole fleet connected at once.
	p.interval = heartbeatInterval - rand.N(heartbeatInterval/10)
	for {
		s.mu.Lock()
		want := s.outbox
		s.mu.Unlock()
		p.noteStatus(want.status)
		wait := time.Until(p.statusDue())
		var due <-chan time.Time
		switch {
		case want.status.Environment == "": // a reader only, so far
			s.noteDelivered(want.version, nil)
		case want.pending() || wait <= 0:
			if err := s.deliver(ctx, p, want, wait <= 0 || want.flushed > want.delivered); err != nil {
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
			p.nudgedAt = time.Now()
		}
	}
}

// deliver returns an error only if the connection is useless.
func (s *session) deliver(ctx context.Context, p *publisher, want outbox, withStatus bool) error {
	err := p.sync(ctx, want, withStatus)
	if errors.Is(err, link.ErrConflict) { // a wipe, or a retirement
		p.stored = nil
		err = p.sync(ctx, want, withStatus)
	}
	p.noteSynced(time.Now())
	p.retryAt = time.Time{}
	switch {
	case err == nil: // a refused set must not hold back the status that tells of it
		err = p.refused
	case errors.Is(err, link.ErrDenied):
		err = fmt.Errorf("the broker's policy does not let %s publish in environment %s", s.options.Certname, want.status.Environment)
		p.retryAt = time.Now().Add(heartbeatInterval)
	case errors.Is(err, link.ErrTooLarge):
		p.retryAt = time.Now().Add(heartbeatInterval)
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

// sync writes the records, then the home that makes them count, then clears those that no longer do.
func (p *publisher) sync(ctx context.Context, want outbox, withStatus bool) (err error) {
	if p.stored == nil {
		withStatus = true
		if p.stored, err = p.conn.Read(ctx, record.OwnKeys(p.node)); err != nil {
			return err
		}
	}
	if want.sets == nil {
		return p.report(ctx, want.status, p.inherit(want.status))
	}
	began := time.Now()
	home, err := p.putSets(ctx, want)
	if err != nil {
		return err
	}
	// A new node's exports count at once. If the broker was slow to take them, a fleet is joining, and the
	// others' exports matter more than this node's remaining records.
	if _, known := p.stored[record.HomeKey(p.node)]; !known && time.Since(began) > crowded {
		sleep(ctx, crowdYield)
	}
	if withStatus || home.Environment != p.reported.Environment || !slices.Equal(want.status.Classes, p.reported.Classes) {
		if err := p.report(ctx, want.status, want.status); err != nil {
			return err
		}
	}
	if err := p.putHome(ctx, p.node, home); err != nil {
		return err
	}
	keys := home.Keys(p.node)
	p.remember(keys)
	return p.clearOthers(ctx, append(keys, record.HomeKey(p.node)))
}

// putSets writes each set, or the last good one in place of one that is too large. It returns the home
// that lists them.
func (p *publisher) putSets(ctx context.Context, want outbox) (record.Home, error) {
	home := record.Home{State: record.Active, Environment: want.status.Environment}
	p.refused = nil
	for _, typeName := range sortedKeys(want.sets) {
		key, err := p.key(home.Environment, record.Type(typeName)), link.ErrTooLarge
		if set := want.sets[typeName]; set != nil {
			if err = p.putSet(ctx, key, set, len(want.sets) == 1); errors.Is(err, link.ErrTooLarge) {
				p.refused = errors.Join(p.refused, notPublished(typeName, err))
			}
		}
		if errors.Is(err, link.ErrTooLarge) {
			if last := p.lastSet(key, home.Environment); last != nil {
				err = p.putSet(ctx, key, last, len(want.sets) == 1)
			}
		}
		switch {
		case err == nil:
			home.Types = append(home.Types, typeName)
		case errors.Is(err, link.ErrTooLarge):
			home.Unpublished = append(home.Unpublished, typeName)
		default:
			return home, err
		}
	}
	return home, nil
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
	status.Connected, status.ConnectedAt = time.Since(p.connected), p.connectedAt
	if err := p.putBody(ctx, p.key(status.Environment, record.StatusType), status); err != nil {
		return err
	}
	p.reported, p.reportedAt, p.outdatedAt = wanted, time.Now(), time.Time{}
	return nil
}
