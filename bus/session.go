package bus

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tautcm/taut/bus/internal/ledger"
	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/wakeup"
)

// agreementWait is how long a node may be halfway through a change before that is a fault.
const agreementWait = 2 * time.Second

// A session is the life of one connection. Its first failure ends it all.
type session struct {
	*Client
	conn    *link.Conn
	group   *errgroup.Group
	started time.Time
	// clock is the broker's, at the start.
	clock record.Stamp
	// trusted is when the stream will be old enough for a first view to count as complete.
	trusted time.Time

	// The client's mutex guards the rest.
	feeds map[record.Key]*feed
	// pauses holds the sequence number of each pause record that has been read.
	pauses map[record.Key]uint64
	// live is set once the present feeds have been committed.
	live bool
	// isTrusted is set once they have been committed after that time.
	isTrusted bool
	// waiting wakes chaseOverdue.
	waiting chan struct{}
}

type feed struct {
	stop     context.CancelFunc
	complete bool
}

func (c *Client) runSession(ctx context.Context, target link.Target) error {
	conn, err := link.Dial(ctx, target)
	if err != nil {
		return err
	}
	defer conn.Close()
	age, err := checkStream(ctx, conn)
	if err != nil {
		return err
	}
	if err := c.checkMayPublish(ctx, conn); err != nil {
		return err
	}
	asked := time.Now()
	clock, err := conn.Clock(ctx)
	if err != nil {
		return err
	}
	noticed := newSignal()
	if err := conn.OnNotice(func() { wakeup.Send(noticed) }); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { conn.Abort() })
	s := &session{
		Client: c, conn: conn, group: group, feeds: map[record.Key]*feed{}, pauses: map[record.Key]uint64{},
		started: time.Now(), clock: clock, waiting: newSignal(), trusted: time.Now().Add(rejoinTime - max(age, 0)),
	}
	c.mu.Lock()
	c.ledger.Connect(clock, asked)
	c.rejoinedBy = s.started.Add(rejoinTime)
	if c.options.OneShot {
		c.rejoinedBy = s.trusted
	}
	c.outbox.delivered = 0
	c.mu.Unlock()

	group.Go(func() error { return conn.KeepAlive(ctx) })
	group.Go(func() error {
		// The node counts as connected only once it knows whether it is paused.
		if err := s.readPauses(ctx); err != nil {
			return err
		}
		group.Go(func() error { return s.followScopes(ctx) })
		return s.followPauses(ctx, noticed)
	})
	group.Go(func() error { return s.leaveRevokedBroker(ctx) })
	group.Go(func() error { return s.chaseOverdue(ctx) })
	group.Go(func() error { return s.publish(ctx) })
	group.Go(func() error { return s.followReloads(ctx) })
	if c.options.ExpireAfter > 0 {
		group.Go(func() error { return s.expire(ctx) })
	}
	return group.Wait()
}

// checkStream also sets up a lone external server that lets nodes do so.
func checkStream(ctx context.Context, conn *link.Conn) (time.Duration, error) {
	age, err := conn.CheckStream(ctx)
	if errors.Is(err, link.ErrNoStream) && conn.Open() && !conn.Clustered() && conn.CreateStream(ctx, 1) == nil {
		return 0, nil
	}
	return age, err
}

func (s *session) followScopes(ctx context.Context) error {
	trusted, rejoined := time.After(time.Until(s.trusted)), time.After(time.Until(s.started.Add(rejoinTime)))
	for {
		s.mu.Lock()
		s.adjustFeeds(ctx)
		s.mu.Unlock()
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.rescoped:
		case <-trusted:
		case <-rejoined:
			wakeup.Send(s.changed) // what the broker still lacks is now a fault
		}
	}
}

// filters needs s.mu.
func (s *session) filters() (filters []record.Key) {
	for scope := range s.ledger.Scopes() {
		filters = append(filters, scope.Filter())
	}
	if len(filters) > 0 {
		filters = append(filters, record.Homes)
	}
	return filters
}

// adjustFeeds needs s.mu.
func (s *session) adjustFeeds(ctx context.Context) {
	filters := s.filters()
	maps.DeleteFunc(s.feeds, func(filter record.Key, f *feed) bool {
		unwanted := !slices.Contains(filters, filter) || s.stale[filter]
		if unwanted {
			f.stop()
		}
		return unwanted
	})
	clear(s.stale)
	for _, filter := range filters {
		if s.feeds[filter] != nil {
			continue
		}
		feedCtx, stop := context.WithCancel(ctx)
		f := &feed{stop: stop}
		s.feeds[filter], s.live, s.isTrusted = f, false, false
		s.group.Go(func() error {
			defer stop()
			if err := s.follow(feedCtx, filter, f); feedCtx.Err() == nil {
				return err
			}
			return nil
		})
	}
	s.advance()
}

func (s *session) follow(ctx context.Context, filter record.Key, f *feed) error {
	var held []record.Token
	if filter == record.Homes {
		s.mu.Lock()
		held = s.ledger.HeldNodes()
		s.mu.Unlock()
	}
	source, err := s.conn.Follow(ctx, filter, held...)
	if errors.Is(err, link.ErrDenied) && filter.Environment != record.Public {
		s.update(ctx, func() {
			f.complete = true
			if progress := s.ledger.Scopes()[ledger.Scope{Type: filter.Type, Environment: filter.Environment}]; progress != nil {
				progress.Denied = true
			}
		})
		return nil
	}
	if err != nil {
		return err
	}
	defer source.Close()
	s.update(ctx, func() { f.complete = source.Complete() })
	for {
		message, err := source.Next(ctx)
		if err != nil {
			return err
		}
		s.update(ctx, func() {
			s.ledger.Receive(message, time.Now())
			f.complete = source.Complete()
		})
	}
}

func (s *session) update(ctx context.Context, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		change()
		s.advance()
	}
}

// advance commits what has come, if every feed is complete. It needs s.mu.
func (s *session) advance() {
	wasCatchingUp := s.catchingUp
	s.catchingUp = true
	for _, filter := range s.filters() {
		if f := s.feeds[filter]; f == nil || !f.complete || s.stale[filter] {
			return
		}
	}
	now := time.Now()
	changes := s.ledger.Commit(now)
	if !s.live {
		changes.View = s.expireBeforeWitness() || changes.View
	}
	if isTrusted := !now.Before(s.trusted); !s.live || isTrusted != s.isTrusted {
		s.ledger.Await()
		s.live, s.isTrusted = true, isTrusted
	}
	hasProgressed, hasCompleted := s.markRead()
	if s.ledger.Waiting() {
		s.catchingUp = true
	}
	if s.catchingUp {
		wakeup.Send(s.waiting)
	}
	if changes.Order {
		s.orderUnsaved = true
		wakeup.Send(s.unsaved)
	}
	switch {
	case changes.View || hasCompleted:
		s.viewChanged()
	case changes.Faults || hasProgressed || wasCatchingUp && !s.catchingUp:
		s.announce()
	}
	if !s.offlineSince.IsZero() {
		s.noteConnected()
	}
}

// chaseOverdue ends the wait for the records of a node that stays halfway through a change.
func (s *session) chaseOverdue(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.waiting:
		}
		since := time.Now()
		if !sleep(ctx, agreementWait) {
			return nil
		}
		s.mu.Lock()
		isWaiting := s.ledger.Waiting()
		s.mu.Unlock()
		// The answer comes behind whatever a slow link, or a freeze of this process, has held up.
		if isWaiting {
			if _, err := s.conn.CheckStream(ctx); err != nil {
				return err
			}
		}
		s.update(ctx, func() { s.ledger.Overdue(since) })
	}
}

// markRead notes which scopes have been read. It reports whether any has come further, and whether one
// is complete for the first time.
func (s *session) markRead() (hasProgressed, hasCompleted bool) {
	s.catchingUp = false
	for scope, progress := range s.ledger.Scopes() {
		if progress.Fresh && progress.Complete {
			continue
		}
		awaits, isOverdue := s.ledger.Awaits(scope)
		before := *progress
		progress.Fresh = progress.Fresh || isOverdue
		switch {
		case progress.Complete:
		case s.isRefused(scope):
			progress.Hopeless = true
		case awaits || !s.isTrusted:
			progress.Hopeless, s.catchingUp = false, true
		case s.ledger.NoneReadable(scope.Type, s.self):
			progress.Hopeless = true
		default:
			progress.Complete, hasCompleted = true, true
		}
		hasProgressed = hasProgressed || *progress != before
	}
	return hasProgressed, hasCompleted
}
