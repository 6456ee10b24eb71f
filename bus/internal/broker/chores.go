package broker

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/broker/heal"
	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/wakeup"
)

const (
	// choreTimeout is for a request that a server with no leader leaves unanswered.
	choreTimeout = 2 * time.Second
	anchorPace   = time.Second
)

// Chores are the supervisor's work on JetStream and the disk. They run beside it, one at a time, since they can be slow.
type chores struct {
	// outcome is nil unless a chore is under way. It gives a function for the supervisor to call.
	outcome      chan func()
	choreFailure error
	nextChore    time.Time
	clockIsSet   bool
	// anchored is the sequence at which the store's anchor was last replaced.
	anchored   uint64
	anchoredAt time.Time
}

func (s *supervisor) doChores(cluster heal.Cluster) {
	select {
	case finish := <-s.outcome:
		s.outcome = nil
		finish()
		wakeup.Send(s.wake) // the cluster as given may be from before the chore
		return
	default:
	}
	if s.outcome != nil || time.Now().Before(s.nextChore) {
		return
	}

	in, self := s.in, cluster.Self
	leader, hasLeader := cluster.Leader()
	switch {
	case !hasLeader && self.Running && s.lacksStream(cluster):
		s.startChore("create the stream", in.createStream, func() {})
	case !hasLeader:
	case self.HasAside && self.MergedInto != leader.Stream:
		s.startChore("merge the records of its old store", in.mergeAside, func() {
			s.update(func(known *standing) { known.mergedInto = leader.Stream })
		})
	case self.HasAside && leader.Intact:
		s.startChore("remove its old store", s.dir.RemoveAside, func() {})
	case self.Running && !s.clockIsSet:
		s.startChore("read the last record", in.setClock, func() { s.clockIsSet = true })
	case self.Running && self.Intact && s.size > 1 && self.Position.Sequence != s.anchored && time.Since(s.anchoredAt) > anchorPace:
		s.anchoredAt = time.Now()
		s.startChore("mark its store", s.dir.Anchor, func() { s.anchored = self.Position.Sequence })
	default:
		s.choreFailure = nil
	}
}

// lacksStream reports whether it is for this member to create the stream. A lone broker also does so when
// JetStream has not opened the one in its store; the new stream then adopts the records.
func (s *supervisor) lacksStream(cluster heal.Cluster) bool {
	return s.size == 1 || cluster.AllRunning() && !cluster.Self.HasStream && s.in.server.JetStreamIsLeader()
}

func (s *supervisor) startChore(what string, chore func() error, done func()) {
	outcome := make(chan func(), 1)
	s.outcome = outcome
	s.in.workers.Go(func() {
		err := chore()
		outcome <- func() {
			if s.choreFailure = nil; err == nil {
				done()
				return
			}
			s.choreFailure = fmt.Errorf("it cannot %s: %w", what, err)
			s.nextChore = time.Now().Add(2 * busyPace)
		}
		wakeup.Send(s.wake)
	})
}

func (in *instance) createStream() error {
	ctx, cancel := context.WithTimeout(in.ctx, choreTimeout)
	defer cancel()
	conn, err := link.Dial(ctx, link.Target{Local: in.server, Client: setupClient})
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.CreateStream(ctx, in.broker.size)
}

func (in *instance) mergeAside() error {
	b := in.broker
	added, err := b.dir.MergeAside(in.ctx, in.stream, func(stamp int64) { b.clock.after(stamp) })
	if err == nil {
		b.config.Log.Info("merged the store that was set aside", zap.Int64("newer_records", added))
	}
	return err
}

// setClock keeps stamps from going back, if the time of day has since the last record was stored.
func (in *instance) setClock() error {
	ctx, cancel := context.WithTimeout(in.ctx, choreTimeout)
	defer cancel()
	last, err := in.stream.Last(ctx, record.AllSubjects)
	in.broker.clock.after(last.Stamp)
	return err
}
