package cluster

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tautcm/taut/graph"
)

// A node is a publisher with a pretend engine and bus.
type node struct {
	t             *testing.T
	publisher     *Publisher
	paused        atomic.Bool
	pausesChanged chan struct{}

	mu        sync.Mutex
	appliedAt time.Time
	published []string
}

func withNode(t *testing.T, test func(*node)) {
	synctest.Test(t, func(t *testing.T) {
		n := &node{t: t, pausesChanged: make(chan struct{}, 1)}
		n.publisher = NewPublisher(PublisherConfig{
			Publish: n.publish, AwaitApplied: n.awaitApplied, Paused: n.paused.Load, PausesChanged: n.pausesChanged,
		})
		go n.publisher.Run(t.Context())
		test(n)
	})
}

func (n *node) publish(catalog *graph.Catalog) {
	var titles []string
	for _, export := range catalog.Exports {
		titles = append(titles, export.Ref.Title)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.published = append(n.published, strings.Join(titles, "+"))
}

func (n *node) awaitApplied(ctx context.Context) error {
	for ctx.Err() == nil {
		n.mu.Lock()
		left := time.Until(n.appliedAt)
		n.mu.Unlock()
		if left <= 0 {
			return nil
		}
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (n *node) startApplying(takes time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.appliedAt = time.Now().Add(takes)
}

func (n *node) swap(serial int, takes time.Duration, titles ...string) {
	catalog := &graph.Catalog{}
	for line, title := range titles {
		catalog.Exports = append(catalog.Exports, &graph.Resource{Ref: graph.NewRef("Host", title), Position: graph.Position{File: "site.pp", Line: line + 1}})
	}
	n.startApplying(takes)
	n.publisher.Offer(catalog, serial)
}

func (n *node) after(wait time.Duration, want ...string) {
	n.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.Equal(n.published, want) {
		n.t.Fatalf("published %q, want %q", n.published, want)
	}
	n.published = nil
}

func TestExportsWaitForTheFirstApply(t *testing.T) {
	withNode(t, func(n *node) {
		n.swap(1, 3*time.Second, "a")
		n.after(3*time.Second - 1)
		if !n.publisher.Busy() {
			t.Error("not busy")
		}
		n.after(1, "a")
		n.swap(2, time.Hour, "a", "b")
		n.after(applyPatience - 1)
		n.after(1, "a+b")
	})
}

func TestOnlyTheRevisionInForceIsPublished(t *testing.T) {
	withNode(t, func(n *node) {
		n.swap(1, time.Hour, "a")
		n.after(applyPatience - time.Second)
		n.swap(2, 5*time.Second, "b")
		n.after(5*time.Second - 1)
		n.after(1, "b")
	})
}

func TestChurnWithinARevisionCannotStarveItsExports(t *testing.T) {
	withNode(t, func(n *node) {
		for range 3 {
			n.swap(1, time.Hour, "a")
			n.after(3 * time.Second)
		}
		n.swap(1, time.Hour, "b")
		n.after(time.Second, "b")
	})
}

func TestOnlyAPureWithdrawalGoesAtOnce(t *testing.T) {
	withNode(t, func(n *node) {
		n.swap(1, 0, "a", "b", "c")
		n.after(0, "a+b+c")
		n.swap(2, time.Second, "b", "c")
		n.after(0, "b+c")
		n.swap(3, time.Second, "c", "d")
		n.after(0)
		n.after(time.Second, "c+d")
	})
}

func TestAPausedNodePublishesNoChange(t *testing.T) {
	withNode(t, func(n *node) {
		n.swap(1, 0, "a", "b")
		n.after(0, "a+b")
		n.paused.Store(true)
		n.swap(2, 0, "a")
		n.after(time.Hour)
		n.swap(3, 0, "c")
		n.after(time.Hour)
		if n.publisher.Busy() {
			t.Error("busy while paused")
		}
		n.startApplying(time.Second)
		n.paused.Store(false)
		n.pausesChanged <- struct{}{}
		n.after(0)
		n.after(time.Second, "c")
	})
}
