package status

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// scheduled is the one thing that has a schedule. Its drift is allowed while that is closed.
const scheduled = 1

// A node is a real engine and journal on a pretend machine. Its other parts are only what they report.
type node struct {
	t       *testing.T
	random  *rand.Rand
	vardir  string
	machine machine
	journal *engine.Journal
	engine  *engine.Engine
	// others holds what the reloader, the gate and the bus say.
	others Reading

	managed       int
	noop          bool
	isJournalLost bool
}

func (n *node) must(err error) {
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *node) start() {
	var err error
	n.journal, err = engine.OpenJournal(n.vardir, false)
	n.must(err)
	grace := engine.Grace{Default: 2 * time.Second, Own: map[string]time.Duration{"patient": 30 * time.Minute}}
	n.engine = engine.Start(engine.Config{Live: true, Journal: n.journal, Grace: grace, OnEvent: func(sched.Event) {}})
	n.others.Pauses = nil
	n.swap()
}

func (n *node) stop() {
	n.engine.Stop()
	n.must(n.journal.Close())
}

func (n *node) swap() {
	catalog := &graph.Catalog{}
	var units []resource.Unit
	for i := range n.managed {
		declaration := &graph.Resource{Ref: graph.NewRef("Thing", fmt.Sprint(i))}
		unit := resource.Unit{Declaration: declaration, Resource: pretendResource{&n.machine, i}, Identity: fmt.Sprint(i)}
		unit.Traits = resource.Traits{Passive: i%2 == 0, Path: fmt.Sprint("/", i)}
		if i%2 == 1 {
			declaration.Params = graph.Params{{Name: "subscribe", Value: graph.String(fmt.Sprintf("Thing[%d]", i-1))}}
		}
		switch i {
		case scheduled:
			unit.Schedule = evenHours{}
		case 2:
			declaration.Tags = []string{"patient"}
		}
		catalog.Resources, units = append(catalog.Resources, declaration), append(units, unit)
	}
	index, err := graph.NewIndex(catalog)
	n.must(err)
	plan, err := engine.NewPlan(index, units, engine.Selection{Noop: n.noop})
	n.must(err)
	n.engine.Swap(plan)
	n.others.Revision.Catalog = &api.CatalogStatus{}
}

func (n *node) read() Reading {
	synctest.Wait()
	reading := n.others
	reading.At, reading.Snapshot = time.Now(), n.engine.Snapshot()
	reading.StateFaults = stateFaults(n.journal.Damage(), n.journal.Fault(), nil)
	return reading
}

// whyNotConverged is the truth, as seen from outside the daemon.
func (n *node) whyNotConverged() string {
	others := n.others
	switch {
	case n.isJournalLost:
		return "the journal was damaged"
	case len(others.Pauses) > 0:
		return "something is paused"
	case others.BusIsBusy || len(others.BusFaults) > 0:
		return "the bus is behind"
	case others.Revision.Reloading || others.Revision.Deferred != nil || len(others.Revision.Stale) > 0:
		return "what is deployed is not in force"
	}
	n.machine.mu.Lock()
	defer n.machine.mu.Unlock()
	for i, t := range n.machine.things {
		switch {
		case t.calls > 0:
			return fmt.Sprintf("thing %d is at work", i)
		case i >= n.managed:
		case t.needsRefresh:
			return fmt.Sprintf("thing %d is owed a refresh", i)
		case i == scheduled && time.Now().UTC().Hour()%2 == 1:
		case t.isWrong || t.isBlind:
			return fmt.Sprintf("thing %d is wrong or unseen", i)
		}
	}
	return ""
}

func everything(*graph.Index, *graph.Resource) bool { return true }

func (n *node) disturb() {
	i := n.random.IntN(len(n.machine.things))
	switch n.random.IntN(20) {
	case 0:
		n.machine.with(i, func(t *thing) { t.fails = true })
	case 1:
		n.machine.with(i, func(t *thing) { t.isBlind = true })
	case 2, 3:
		n.machine.with(i, func(t *thing) { t.delay = []time.Duration{time.Second, 10 * time.Minute}[n.random.IntN(2)] })
		n.engine.CheckAll(time.Now())
	case 4:
		n.noop = !n.noop
		n.swap()
	case 5, 6:
		n.addOrRemoveTheLastPair()
	case 7:
		n.others.Pauses = []api.Pause{{Target: "Thing[0]"}}
		n.engine.Pause(func(_ *graph.Index, declaration *graph.Resource) string {
			return map[bool]string{true: "paused"}[declaration.Ref.Title == "0"]
		})
	case 8:
		n.engine.Hold("another program", nil)
	case 9:
		n.stop()
		n.start()
	case 10:
		n.stop()
		n.must(os.WriteFile(filepath.Join(n.vardir, "journal.jsonl"), []byte("{"), 0o600))
		n.isJournalLost = true
		n.start()
	case 11:
		_, err := n.engine.Cancel(context.Background(), everything)
		n.must(err)
	case 12, 13:
		n.disturbTheOtherParts()
	default:
		n.machine.with(i, func(t *thing) {
			if t.isWrong = true; t.wake != nil {
				t.wake()
			}
		})
	}
}

func (n *node) addOrRemoveTheLastPair() {
	all := len(n.machine.things)
	if n.managed < all {
		n.managed = all
		n.machine.with(all-1, func(t *thing) { t.needsRefresh = false }) // nothing is owed to what has left the catalog
	} else {
		n.managed = all - 2
	}
	n.swap()
}

func (n *node) disturbTheOtherParts() {
	switch n.random.IntN(5) {
	case 0:
		n.others.BusIsBusy = true
	case 1:
		n.others.BusFaults = []error{errBroken}
	case 2:
		n.others.Revision.Reloading = true
	case 3:
		n.others.Revision.Deferred = errBroken
	default:
		n.others.Revision.Stale = []error{errBroken}
	}
}

// mend does what an operator would, and leaves the rest to the daemon.
func (n *node) mend() {
	for i := range n.machine.things {
		n.machine.with(i, func(t *thing) {
			t.fails, t.isBlind, t.delay = false, false, 0
			t.needsRefresh = t.needsRefresh && !n.isJournalLost
		})
	}
	_, err := n.journal.AcceptDamage()
	n.must(err)
	n.isJournalLost, n.noop, n.others = false, false, Reading{}
	n.engine.Pause(nil)
	n.engine.Release()
	n.swap()
	n.engine.Retry(everything)
}

func TestConvergedMeansNothingIsUnknownUnfinishedOrOwed(t *testing.T) {
	seen := map[api.NodeState]int{}
	for seed := range uint64(300) {
		vardir, err := os.MkdirTemp("/dev/shm", "taut") // a disk would make the journal's syncs the whole cost
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = os.RemoveAll(vardir) })
		synctest.Test(t, func(t *testing.T) {
			n := &node{t: t, random: rand.New(rand.NewPCG(seed, 1)), vardir: vardir, managed: 8}
			n.start()
			defer n.stop()
			for step := range 60 {
				if n.random.IntN(3) == 0 {
					n.mend()
				} else {
					n.disturb()
				}
				time.Sleep([]time.Duration{0, 300 * time.Millisecond, 5 * time.Second, 40 * time.Minute}[n.random.IntN(4)])
				state := n.read().State()
				seen[state]++
				if why := n.whyNotConverged(); state == api.Converged && why != "" {
					t.Fatalf("seed %d, step %d: converged, but %s", seed, step, why)
				}
			}
			n.mend()
			time.Sleep(4 * time.Hour)
			if status := n.read().Status(); status.State != api.Converged {
				t.Fatalf("seed %d: once all is mended, the status is %+v", seed, status)
			}
		})
	}
	for _, state := range []api.NodeState{api.Stale, api.Failed, api.Paused, api.Converging, api.Drifted, api.Converged} {
		if seen[state] < 100 {
			t.Errorf("the histories were %s only %d times", state, seen[state])
		}
	}
}
