package mount

import (
	"sync"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// Watch watches the mount table for a mount that Puppet applies.
func Watch(declaration *graph.Resource) kit.Watches {
	if point := Point(declaration); point != "" {
		return kit.Watches{markedWatch{&tableWatch{point: point}}}
	}
	return nil
}

// WatchAll watches the mount table for a purge of mounts that Puppet applies.
func WatchAll() resource.Watcher { return markedWatch{&tableWatch{}} }

// A tableWatch follows what is mounted on one directory or, with none, the whole mount table.
type tableWatch struct {
	mutex        sync.Mutex
	point        string
	wake         func()
	subscription *watchers.MountSubscription
}

// Watch implements resource.Watcher.
func (w *tableWatch) Watch(wake func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.wake = wake
	w.subscribe()
}

func (w *tableWatch) subscribe() {
	old := w.subscription
	if wake := w.wake; w.point == "" {
		w.subscription = watchers.SubscribeAllMounts(func([]string) { wake() })
	} else {
		w.subscription = watchers.SubscribeMount(w.point, wake)
	}
	if old != nil {
		old.Close()
	}
}

// moveTo follows a mount point to where its symbolic links lead. It reports whether the watch has moved,
// since the table must then be read again.
func (w *tableWatch) moveTo(point string) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.subscription == nil || point == w.point {
		return false
	}
	w.point = point
	w.subscribe()
	return true
}

// Unwatch implements resource.Watcher.
func (w *tableWatch) Unwatch() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.subscription != nil {
		w.subscription.Close()
		w.subscription = nil
	}
}

// Watching implements resource.Watcher.
func (w *tableWatch) Watching() []watchers.Sight {
	if subscription := w.current(); subscription != nil {
		return []watchers.Sight{subscription.Sight("the mount table")}
	}
	return nil
}

func (w *tableWatch) current() *watchers.MountSubscription {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.subscription
}

// A markedWatch serves Puppet, of whose readings of the table the watcher would not know.
type markedWatch struct{ *tableWatch }

// Mark implements resource.Marker.
func (w markedWatch) Mark() {
	if subscription := w.current(); subscription != nil {
		subscription.Mark()
	}
}
