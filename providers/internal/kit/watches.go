package kit

import (
	"sync/atomic"

	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// Watches is a resource.Watcher that is made of several. A resource embeds it.
type Watches []resource.Watcher

// Watch implements resource.Watcher.
func (all Watches) Watch(wake func()) {
	for _, watcher := range all {
		watcher.Watch(wake)
	}
}

// Unwatch implements resource.Watcher.
func (all Watches) Unwatch() {
	for _, watcher := range all {
		watcher.Unwatch()
	}
}

// Watching implements resource.Watcher.
func (all Watches) Watching() []watchers.Sight {
	var sights []watchers.Sight
	for _, watcher := range all {
		sights = append(sights, watcher.Watching()...)
	}
	return sights
}

// Mark implements resource.Marker.
func (all Watches) Mark() {
	for _, watcher := range all {
		if marker, ok := watcher.(resource.Marker); ok {
			marker.Mark()
		}
	}
}

// A ProbeWatcher is a resource.Watcher for something that gives no event.
type ProbeWatcher struct {
	poller *watchers.Poller
	what   string
	probe  watchers.Probe
	poll   atomic.Pointer[watchers.Poll]
}

// WatchProbe returns a watcher that polls. What names the thing for users, as in "the kernel parameter
// vm.swappiness". Watchers of one name share one probe.
func WatchProbe(poller *watchers.Poller, what string, probe watchers.Probe) *ProbeWatcher {
	return &ProbeWatcher{poller: poller, what: what, probe: probe}
}

// Watch implements resource.Watcher.
func (w *ProbeWatcher) Watch(wake func()) {
	w.poll.Store(w.poller.Subscribe(w.what, w.probe, wake))
}

// Unwatch implements resource.Watcher.
func (w *ProbeWatcher) Unwatch() {
	if poll := w.poll.Swap(nil); poll != nil {
		poll.Close()
	}
}

// Watching implements resource.Watcher.
func (w *ProbeWatcher) Watching() []watchers.Sight {
	if poll := w.poll.Load(); poll != nil {
		return []watchers.Sight{poll.Sight(w.what)}
	}
	return []watchers.Sight{{What: w.what, Manner: watchers.ByPolling}}
}

// Mark implements resource.Marker.
func (w *ProbeWatcher) Mark() {
	if poll := w.poll.Load(); poll != nil {
		poll.Mark()
	}
}

// Unwatched is a resource.Watcher that watches nothing. It names a part of a resource's state that only
// the check of each run interval covers, such as "what its unless command finds".
type Unwatched string

// Watch implements resource.Watcher.
func (Unwatched) Watch(func()) {}

// Unwatch implements resource.Watcher.
func (Unwatched) Unwatch() {}

// Watching implements resource.Watcher.
func (what Unwatched) Watching() []watchers.Sight {
	return []watchers.Sight{{What: string(what), Manner: watchers.EachRunInterval}}
}
