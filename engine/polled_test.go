package engine

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// A setting gives no events. It is right when it is 1.
type setting struct {
	poller watchers.Poller
	poll   *watchers.Poll
	value  atomic.Int32
	// isRestless gives it a fingerprint that is never the same twice.
	isRestless             bool
	probes, checks, asking atomic.Int32
}

func (s *setting) Check(context.Context, resource.Scope) ([]resource.Change, error) {
	if s.checks.Add(1); s.value.Load() == 1 {
		return nil, nil
	}
	return []resource.Change{{Property: "value"}}, nil
}

func (s *setting) Apply(_ context.Context, changes []resource.Change) ([]resource.Change, error) {
	s.value.Store(1)
	return changes, nil
}

func (s *setting) probe(context.Context) (string, error) {
	if s.isRestless {
		return strconv.Itoa(int(s.probes.Add(1))), nil
	}
	return strconv.Itoa(int(s.value.Load())), nil
}

func (s *setting) Watch(wake func()) { s.poll = s.poller.Subscribe("setting", s.probe, wake) }
func (s *setting) Unwatch()          { s.poll.Close() }
func (s *setting) Mark()             { s.poll.Mark() }

func (s *setting) Watching() []watchers.Sight {
	s.asking.Add(1)
	return []watchers.Sight{s.poll.Sight("the setting")}
}

func (w *world) manage(s resource.Resource) {
	declaration := &graph.Resource{Ref: graph.NewRef("Thing", "setting")}
	index, err := graph.NewIndex(&graph.Catalog{Resources: []*graph.Resource{declaration}})
	if err != nil {
		w.t.Fatal(err)
	}
	plan, err := NewPlan(index, []resource.Unit{{Declaration: declaration, Resource: s, Identity: "setting"}}, Selection{})
	if err != nil {
		w.t.Fatal(err)
	}
	w.start(true)
	w.engine.Swap(plan)
	pass(time.Second)
}

func pass(while time.Duration) {
	time.Sleep(while)
	synctest.Wait()
}

func TestAReturnToTheStateThatWasRepairedIsSeen(t *testing.T) {
	inWorld(t, func(w *world) {
		s := &setting{}
		w.manage(s)
		for round := range 3 {
			s.value.Store(0)
			if pass(watchers.PollInterval); s.value.Load() != 1 {
				w.t.Fatalf("not repaired in round %d", round)
			}
		}
		s.checks.Store(0)
		if pass(10 * watchers.PollInterval); s.checks.Load() > 0 {
			w.t.Errorf("%d checks with no change", s.checks.Load())
		}
	})
}

func TestAPolledChangeDuringTheGraceStartsItAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		s := &setting{}
		w.grace.Default = 4 * time.Second
		w.manage(s)
		s.value.Store(2)
		pass(watchers.PollInterval) // a second into the grace
		s.value.Store(3)
		if pass(5 * time.Second); s.value.Load() != 3 {
			w.t.Error("it was repaired, though it had changed during its grace")
		}
		if pass(5 * time.Second); s.value.Load() != 1 {
			w.t.Error("it was not repaired")
		}
	})
}

func TestAFingerprintThatAlwaysDiffersCostsLittle(t *testing.T) {
	inWorld(t, func(w *world) {
		s := &setting{isRestless: true}
		w.manage(s)
		s.checks.Store(0)
		if pass(5 * watchers.PollInterval); s.checks.Load() > 10 {
			w.t.Errorf("%d checks in 5 rounds", s.checks.Load())
		}
	})
}

// A seenSetting says that it has events.
type seenSetting struct{ *setting }

func (seenSetting) IsPolled() bool { return false }

func TestARepairDoesNotHaveAPollReporterDescribed(t *testing.T) {
	inWorld(t, func(w *world) {
		s := &setting{}
		w.manage(seenSetting{s})
		if s.value.Load() != 1 || s.asking.Load() > 0 {
			w.t.Errorf("the value is %d, and it was described %d times", s.value.Load(), s.asking.Load())
		}
	})
}

func TestASnapshotAsksEachWatcherOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		s := &setting{}
		w.manage(s)
		s.asking.Store(0)
		snapshot := w.engine.Snapshot()
		if said := snapshot.Blindness() + snapshot.Fallback(); said != "" || s.asking.Load() != 1 {
			w.t.Errorf("asked %d times, and said %q", s.asking.Load(), said)
		}
	})
}

func TestOnlyWhatIsNotEvenPolledIsBlindness(t *testing.T) {
	var (
		broken   = errors.New("broken")
		events   = watchers.Sight{}
		polled   = watchers.Sight{Manner: watchers.ByPolling}
		beyond   = watchers.Sight{Manner: watchers.EachRunInterval}
		fellBack = watchers.Sight{Manner: watchers.ByPolling, Blind: broken}
		lost     = watchers.Sight{Manner: watchers.EachRunInterval, Blind: broken}
	)
	for _, c := range []struct {
		watching                     Watching
		manner                       watchers.Manner
		isPartial, isNotice, isFault bool
	}{
		{watching: nil, manner: watchers.EachRunInterval},
		{watching: Watching{beyond}, manner: watchers.EachRunInterval},
		{watching: Watching{events, beyond}, manner: watchers.ByEvents, isPartial: true},
		{watching: Watching{events, polled}, manner: watchers.ByPolling},
		{watching: Watching{events, fellBack}, manner: watchers.ByPolling, isNotice: true},
		{watching: Watching{fellBack, lost, beyond}, manner: watchers.EachRunInterval, isFault: true},
	} {
		status := Status{Watching: c.watching}
		status.Declaration = &graph.Resource{Ref: graph.NewRef("Thing", "a")}
		snapshot := Snapshot{Resources: []Status{status}}
		fallback, blindness := snapshot.Fallback(), snapshot.Blindness()
		if c.watching.Manner() != c.manner || c.watching.IsPartial() != c.isPartial || (fallback != "") != c.isNotice || (blindness != "") != c.isFault {
			t.Errorf("%+v: manner %d, partial %t, notice %q, fault %q", c, c.watching.Manner(), c.watching.IsPartial(), fallback, blindness)
		}
	}
}
