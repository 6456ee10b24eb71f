package tidy

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/tree"
	"github.com/tautcm/taut/watchers"
)

// pause keeps the tidying of a busy folder from costing much, or being taken for a fight.
const pause = 7 * time.Second

// A watch wakes a tidy after a change, and when the next entry comes of age.
type watch struct {
	noticed tree.Noticed
	// removalsWait lifts the pause, since their grace has to start again with each change.
	removalsWait atomic.Bool

	mutex        sync.Mutex
	subscription *watchers.Subscription
	wake         func()
	lastWake     time.Time
	soon, aging  *time.Timer
	nextDue      int64
}

func (t *tidy) watchDepth() watchers.Depth {
	return []watchers.Depth{watchers.Itself, watchers.Entries, watchers.Tree}[min(t.depth, 2)]
}

// Watch implements resource.Watcher.
func (t *tidy) Watch(wake func()) {
	w := &t.watch
	subscription := t.provider.settings.Files.Observe(t.path, t.watchDepth(), func(path string, beneath bool) {
		w.noticed.Add(t.path, path, beneath)
		w.wakeSoon()
	})
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.subscription, w.wake, w.nextDue = subscription, wake, never
}

func (w *watch) wakeSoon() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.wake != nil && w.removalsWait.Load() {
		w.wake()
		return
	}
	if w.soon != nil || w.wake == nil {
		return
	}
	w.soon = time.AfterFunc(pause-time.Since(w.lastWake), func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if w.soon, w.lastWake = nil, time.Now(); w.wake != nil {
			w.wake()
		}
	})
}

// expect arranges a look at everything in the given second. A look at only part can bring that forward.
func (w *watch) expect(due int64, sawEverything bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.wake == nil || !sawEverything && due >= w.nextDue {
		return
	}
	if w.aging != nil {
		w.aging.Stop()
	}
	if w.nextDue = due; due != never {
		w.aging = time.AfterFunc(time.Until(time.Unix(due, 0)), func() {
			w.noticed.Add("/", "/", true)
			w.wakeSoon()
		})
	}
}

// Unwatch implements resource.Watcher.
func (t *tidy) Unwatch() {
	w := &t.watch
	w.mutex.Lock()
	subscription := w.subscription
	w.subscription, w.wake = nil, nil
	for _, timer := range []*time.Timer{w.soon, w.aging} {
		if timer != nil {
			timer.Stop()
		}
	}
	w.mutex.Unlock()
	subscription.Close()
}

// Watching implements resource.Watcher.
func (t *tidy) Watching() []watchers.Sight {
	t.watch.mutex.Lock()
	defer t.watch.mutex.Unlock()
	what := kit.DescribeWatch(t.watchDepth()) + t.path
	if t.watch.subscription == nil {
		return []watchers.Sight{{What: what}}
	}
	return []watchers.Sight{t.watch.subscription.Sight(what)}
}

// Mark implements resource.Marker.
func (t *tidy) Mark() {
	t.watch.mutex.Lock()
	subscription := t.watch.subscription
	t.watch.mutex.Unlock()
	if subscription != nil {
		subscription.Mark()
	}
}

// seesEverything reports whether each change is reported, if only by Mark.
func (t *tidy) seesEverything() bool { return t.Watching()[0].Blind == nil }
