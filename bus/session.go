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
)

// agreementWait is how long the view is held back for a node that is halfway through a change.
const agreementWait = 2 * time.Second

// A session is the life of one connection. Its first failure ends it all.
type session struct {
	*Client
	conn    *link.Conn
	group   *errgroup.Group
	started time.Time
	// trusted is when the stream will be old enough for a first view to count as complete.
	trusted time.Time

	// The client's mutex guards the rest.
	feeds map[record.Key]*feed
	// pauses holds the sequence number of each pause record that has been read.
	pauses map[record.Key]uint64
	// live is set once the present feeds have been committed.
	live     bool
	deadline *time.Timer
	ended    bool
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
	noticed := newSignal()
	if err := conn.OnNotice(func() { signal(noticed) }); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { conn.Abort() })
	s := &session{
		Client: c, conn: conn, group: group, feeds: map[record.Key]*feed{}, pauses: map[record.Key]uint64{},
		started: time.Now(), trusted: time.Now().Add(rejoinTime - max(age, 0)),
	}
	c.mu.Lock()
	c.ledger.Reconnect()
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
	group.Go(func() error { return s.publish(ctx) })
	if c.options.ExpireAfter > 0 {
		group.Go(func() error { return s.expire(ctx) })
	}
	err = group.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	s.ended = true
	return err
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
	trusted := time.After(time.Until(s.trusted))
	for {
		s.mu.Lock()
		s.adjustFeeds(ctx)
		s.mu.Unlock()
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.rescoped:
		case <-trusted:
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
		s.feeds[filter], s.live = f, false
		s.group.Go(func() error {
			defer stop()
			if err := s.follow(feedCtx, filter, f); feedCtx.Err() == nil {
				return err
			}
			return nil
		})
	}
	s.advance(false)
}

func (s *session) follow(ctx context.Context, filter record.Key, f *feed) error {
	source, err := s.conn.Follow(ctx, filter)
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
		s.advance(false)
	}
}

// advance commits what has come, if every feed is complete and they agree. It needs s.mu.
func (s *session) advance(overdue bool) {
	wasCatchingUp := s.catchingUp
	s.catchingUp = true
	for _, filter := range s.filters() {
		if f := s.feeds[filter]; f == nil || !f.complete || s.stale[filter] {
			return
		}
	}
	if !overdue && !s.ledger.Settled(s.live) {
		s.setDeadline()
		return
	}
	if s.deadline != nil {
		s.deadline.Stop()
	}
	s.deadline, s.live = nil, true
	viewChanged, faultsChanged := s.ledger.Commit()
	viewChanged = s.expireBeforeWitness() || viewChanged
	viewChanged = s.markRead() || viewChanged
	switch {
	case viewChanged:
		s.viewChanged()
	case faultsChanged || wasCatchingUp:
		s.announce()
	}
	if !s.offlineSince.IsZero() {
		s.noteConnected()
	}
}

func (s *session) setDeadline() {
	if s.deadline != nil {
		return
	}
	var deadline *time.Timer
	deadline = time.AfterFunc(agreementWait, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.deadline == deadline && !s.ended {
			s.deadline = nil
			s.advance(true)
		}
	})
	s.deadline = deadline
}

// markRead notes that every scope has been read, and reports whether one is now complete for the first time.
func (s *session) markRead() (completed bool) {
	s.catchingUp = false
	for scope, progress := range s.ledger.Scopes() {
		progress.Fresh = true
		switch {
		case progress.Complete || progress.Denied && scope.Environment != record.Unknown:
		case time.Now().Before(s.trusted):
			s.catchingUp = true
		default:
			progress.Complete, completed = true, true
		}
	}
	return completed
}
