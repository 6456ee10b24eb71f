package broker

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/broker/heal"
	"github.com/tautcm/taut/bus/internal/broker/store"
	"github.com/tautcm/taut/internal/wakeup"
)

const (
	// The members ask each other this often, while they are ready and while they are not.
	calmPace, busyPace = 500 * time.Millisecond, 100 * time.Millisecond
	// patience is how long a reason to turn JetStream off must last. Reports from different moments can give
	// one in passing.
	patience = time.Second
	// earlyTime is enough for the members that are up to connect and answer.
	earlyTime = 2 * time.Second
	// retryPause keeps a server that fails at once from spinning.
	retryPause = time.Second
)

// A supervisor carries out heal's decisions, and says when the broker is ready. One goroutine runs it.
type supervisor struct {
	*Broker
	// failure is why JetStream last failed, and retryAt is when it may be started again.
	failure string
	retryAt time.Time
	run
}

// A run is what the supervisor knows of the present instance.
type run struct {
	in       *instance
	started  time.Time
	progress heal.Progress
	// pending is an action that has been called for since pendingSince.
	pending      heal.Action
	pendingSince time.Time
	// gathered is when the stream was found to have every record that survives.
	gathered time.Time
	chores
}

// begin starts the first instance. Only a lone broker can know at once that it may run.
func (s *supervisor) begin(ctx context.Context) error {
	space := s.dir.Space()
	s.dir.Reserve(space)
	state := s.dir.State()
	if s.size == 1 && (state.Stream != "" || !state.HasStream) && !space.Full() {
		return s.start(ctx, true)
	}
	return s.start(ctx, false)
}

func (s *supervisor) supervise(ctx context.Context) {
	defer s.stopInstance()
	for tick := time.After(0); ; {
		ask := true
		select {
		case <-ctx.Done():
			return
		case <-tick:
			tick = nil
		case <-s.knock:
		case <-s.wake:
			ask = false
		}
		if ask && s.size > 1 && s.in != nil {
			s.peers.ask(s.in)
		}
		s.step(ctx)
		switch {
		case tick != nil:
		case !s.standing().ready:
			tick = time.After(busyPace)
		case s.size > 1:
			tick = time.After(calmPace)
		}
	}
}

func (s *supervisor) step(ctx context.Context) {
	if s.in == nil {
		if time.Now().After(s.retryAt) {
			s.restart(ctx, heal.Decision{Action: heal.Wait, Reason: s.failure})
		}
		return
	}
	s.keepReserve()
	if failure := s.in.failure.Load(); failure != nil {
		s.counts.failures.Add(1)
		s.noteFailure(*failure)
		s.restart(ctx, heal.Decision{Action: heal.Wait, Reason: s.failure})
		return
	}

	now := time.Now()
	cluster := s.peers.cluster(s.in.report())
	if !s.in.running { // what the others said before JetStream stopped is not to be compared with where it stopped
		cluster.Peers = slices.DeleteFunc(cluster.Peers, func(peer heal.Report) bool { return peer.Asked.Before(s.started) })
	}
	if !s.in.leads() {
		s.in.writes.resign()
	}
	s.progress.Observe(cluster, now)
	decision := heal.Decide(heal.Situation{Cluster: cluster, Early: now.Sub(s.started) < earlyTime, Stuck: s.progress.Stuck(now)})
	if decision.Action == heal.Run && now.Before(s.retryAt) {
		decision = heal.Decision{Action: heal.Wait, Reason: s.failure}
	}
	if s.isDue(decision.Action, now) {
		s.restart(ctx, decision)
		return
	}
	s.doChores(cluster)
	s.judge(cluster, decision, now)
}

// keepReserve gives the reserve up at once where JetStream cannot even be read from without writing: in a
// cluster, whose consumers are in raft's log, and when it has to start. A lone broker keeps it for the
// write that needs it, as whatever filled the disk would take that room too.
func (s *supervisor) keepReserve() {
	space := s.dir.Space()
	s.dir.Reserve(space)
	if s.size > 1 || !s.standing().ready {
		s.dir.Release(space)
	}
}

// isDue reports whether the server has to be restarted for an action.
func (s *supervisor) isDue(action heal.Action, now time.Time) bool {
	if action != s.pending {
		s.pending, s.pendingSince = action, now
	}
	if !s.in.running {
		return action != heal.Wait
	}
	return action != heal.Run && now.Sub(s.pendingSince) >= patience
}

func (s *supervisor) restart(ctx context.Context, decision heal.Decision) {
	s.setReady(false, decision.Reason, time.Time{})
	s.stopInstance()
	if decision.Action == heal.SetAside {
		s.config.Log.Warn("setting the store aside, to merge its records into a fresh one: " + decision.Reason)
		s.counts.setAside.Add(1)
		s.update(func(known *standing) { known.mergedInto = "" })
		if err := s.dir.SetAside(); err != nil {
			s.noteFailure("it cannot set its store aside: " + err.Error())
			return
		}
	}
	if err := s.start(ctx, decision.Action == heal.Run); err != nil {
		s.noteFailure("its server cannot start: " + err.Error())
		s.setReady(false, s.failure, time.Time{})
	}
}

func (s *supervisor) noteFailure(failure string) {
	if failure != s.failure {
		s.config.Log.Error("restarting the broker's server: " + failure)
	}
	s.failure, s.retryAt = failure, time.Now().Add(retryPause)
}

func (s *supervisor) start(ctx context.Context, running bool) error {
	if !running {
		position := s.readPosition(ctx)
		s.update(func(known *standing) { known.stoppedAt = position })
	}
	in, err := s.startInstance(running)
	if err != nil {
		return err
	}
	s.run = run{in: in, started: time.Now(), pending: heal.Run}
	s.instance.Store(in)
	return nil
}

func (s *supervisor) stopInstance() {
	if s.in != nil {
		s.instance.Store(nil)
		s.in.stop()
		s.run = run{}
	}
}

// readPosition finds out how far the store had come when JetStream stopped. One that cannot be read just
// now counts as being behind, and JetStream is left to judge it.
func (s *supervisor) readPosition(ctx context.Context) (position heal.Position) {
	if s.size == 1 || !s.dir.State().Intact {
		return position
	}
	s.dir.Release(s.dir.Space())
	err := s.dir.Read(ctx, s.dir.Live(), func(_ store.Stream, state jetstream.StreamState) error {
		position = heal.Position{Sequence: state.LastSeq}
		return nil
	})
	if err != nil {
		s.config.Log.Warn("cannot tell how far the store had come", zap.Error(err))
	}
	return position
}

// judge works out whether the member holds the records, and so may serve nodes.
func (s *supervisor) judge(cluster heal.Cluster, decision heal.Decision, now time.Time) {
	self, currentAt := cluster.Self, s.progress.CurrentAt
	isCurrent := self.Running && now.Sub(currentAt) < lease
	if !self.Intact && !cluster.Gathered() {
		s.gathered = time.Time{}
	} else if s.gathered.IsZero() {
		s.gathered = now
	}
	isComplete := !s.gathered.IsZero() && !currentAt.Before(s.gathered)
	if !self.Intact && isCurrent && isComplete {
		if err := s.dir.MarkComplete(); err != nil {
			s.in.fail("its store failed: " + err.Error())
		}
		wakeup.Send(s.wake)
	}

	reason := decision.Reason
	switch {
	case s.choreFailure != nil:
		reason = s.choreFailure.Error()
	case isCurrent && s.gathered.IsZero():
		reason = "it waits until every member has merged the records of its old store"
	}
	ready := isCurrent && self.Intact && s.clockIsSet
	if ready {
		s.failure = ""
	}
	s.setReady(ready, reason, currentAt)
}
