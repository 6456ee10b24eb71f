package page

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/daemon/internal/cluster"
)

// A fakeBus counts what a fleetWatch asks of it.
type fakeBus struct {
	sync.Mutex
	nodes         []bus.Node
	failure       error
	isFrozen      bool
	reads, closes int
}

func (b *fakeBus) Read(ctx context.Context) (cluster.Fleet, error) {
	b.Lock()
	b.reads++
	nodes, failure, isFrozen := b.nodes, b.failure, b.isFrozen
	b.Unlock()
	if isFrozen {
		<-ctx.Done()
		return cluster.Fleet{}, ctx.Err()
	}
	return cluster.Fleet{Nodes: nodes}, failure
}

func (b *fakeBus) Close() { b.with(func() { b.closes++ }) }

func (b *fakeBus) with(use func()) {
	b.Lock()
	defer b.Unlock()
	use()
}

func TestTheBusIsReadOnceForAllTabsAndOnlyWhileSomeoneLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker := &fakeBus{nodes: []bus.Node{{Name: "web01", State: "converged"}}}
		watch := &fleetWatch{reader: broker}
		for range 100 {
			watch.look(t.Context())
			time.Sleep(fleetInterval / 101)
		}
		broker.with(func() {
			if broker.reads != 1 || broker.closes != 0 {
				t.Errorf("100 looks made %d reads and closed %d connections", broker.reads, broker.closes)
			}
		})

		time.Sleep(time.Hour)
		broker.with(func() {
			if most := int(fleetInterest/fleetInterval) + 2; broker.reads > most || broker.closes != 1 {
				t.Errorf("an hour with no look made %d reads and closed %d connections", broker.reads, broker.closes)
			}
		})
		if shown := watch.look(t.Context()); !shown.Reading || len(shown.Nodes) > 0 {
			t.Errorf("an hour-old listing is shown: %+v", shown)
		}
	})
}

func TestTheFleetIsUnknownWhileTheBrokerIsDownOrFrozen(t *testing.T) {
	for _, isFrozen := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			broker := &fakeBus{nodes: []bus.Node{{Name: "web01", State: "converged"}}}
			watch := &fleetWatch{reader: broker}
			began := time.Now()
			watch.look(t.Context())
			synctest.Wait()

			broker.with(func() { broker.failure, broker.isFrozen = errors.New("down"), isFrozen })
			time.Sleep(fleetShelfLife)
			want := fleet{UnknownSince: began, Nodes: []fleetNode{{Name: "web01", State: stateUnknown}}}
			if shown := watch.look(t.Context()); !reflect.DeepEqual(shown, want) {
				t.Errorf("frozen %v: %+v", isFrozen, shown)
			}

			broker.with(func() { broker.failure, broker.isFrozen = nil, false })
			time.Sleep(fleetPatience)
			if shown := watch.look(t.Context()); !shown.UnknownSince.IsZero() || shown.Nodes[0].State != "converged" {
				t.Errorf("frozen %v, and then back: %+v", isFrozen, shown)
			}
		})
	}
}

func TestNodesInTroubleComeFirstAndSilenceOutranksTheLastWord(t *testing.T) {
	heard := time.Unix(1000, 0)
	read := listing{at: time.Now(), tried: true, Fleet: cluster.Fleet{Nodes: []bus.Node{
		{Name: "a", Environment: "test", State: "failed"},
		{Name: "b", Environment: "production", State: "converged", Heard: heard},
		{Name: "c", Environment: "production", State: "failed"},
		{Name: "d", Environment: "production", State: "converged", Heard: heard, Silent: true},
	}}}
	want := []fleetNode{
		{Name: "d", Environment: "production", State: "silent", Heard: heard},
		{Name: "c", Environment: "production", State: "failed"},
		{Name: "b", Environment: "production", State: "converged"},
		{Name: "a", Environment: "test", State: "failed"},
	}
	if got := read.shown().Nodes; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
