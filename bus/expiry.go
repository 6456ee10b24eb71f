package bus

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/record"
)

// nudgesBeforeExpiry is how many requests for a heartbeat a node must leave unanswered.
const nudgesBeforeExpiry = 4

// expire counts silence from the start of the session, so none that fell in an outage. A node that has
// been quiet for half the limit is asked for a heartbeat, which makes any limit safe for a live node.
func (s *session) expire(ctx context.Context) error {
	limit := s.options.ExpireAfter
	round := min(limit/8, heartbeatInterval)
	since, nudges := s.started, map[record.Token]int{}
	for sleep(ctx, round) {
		quiet := s.silentFor(limit/2, since)
		stillQuiet := map[record.Token]int{}
		for _, name := range quiet {
			stillQuiet[name] = nudges[name]
		}
		nudges = stillQuiet
		if len(quiet) == 0 {
			continue
		}
		// A broker that is frozen for a moment looks like silence from everyone.
		asked := time.Now()
		if _, err := s.conn.CheckStream(ctx); err != nil {
			return err
		}
		if time.Since(asked) > round {
			since = time.Now()
			continue
		}
		if time.Since(since) > rejoinTime {
			s.expireUnanswered(since, nudges)
		}
		for _, name := range quiet {
			nudges[name]++
			s.conn.Nudge(name)
		}
	}
	return nil
}

func (s *session) silentFor(span time.Duration, since time.Time) []record.Token {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.silentLocked(span, since)
}

func (s *session) silentLocked(span time.Duration, since time.Time) []record.Token {
	if !s.live || time.Since(since) < span {
		return nil
	}
	return s.ledger.SilentSince(time.Now().Add(-span))
}

func (s *session) expireUnanswered(since time.Time, nudges map[record.Token]int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	silent := s.silentLocked(s.options.ExpireAfter, since)
	if s.hide(slices.DeleteFunc(silent, func(name record.Token) bool { return nudges[name] < nudgesBeforeExpiry })) {
		s.viewChanged()
	}
}

// expireBeforeWitness spares a reader that has just connected from waiting out the limit again. Nobody
// may have nudged in that time, so a live node must have had several heartbeats due. It needs s.mu.
func (s *session) expireBeforeWitness() bool {
	return s.options.ExpireAfter > 0 && s.hide(s.ledger.SilentBeforeWitness(max(s.options.ExpireAfter, 3*heartbeatInterval)))
}

func (s *session) hide(names []record.Token) (hidden bool) {
	for _, name := range names {
		if name != s.self {
			s.ledger.Expire(name)
			s.options.Log.Warn("a silent node has expired", zap.String("node", name.Text()))
			hidden = true
		}
	}
	return hidden
}
