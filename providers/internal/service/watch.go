package service

import (
	"sync/atomic"

	"github.com/tautcm/taut/watchers"
)

// A unitWatch is the resource.Watcher of a unit's state.
type unitWatch struct {
	systemd *watchers.Systemd
	name    string
	// muted is set from the start of our own attempt until the service is seen to be well.
	muted atomic.Bool
	live  atomic.Pointer[watchers.UnitWatch]
	wake  func()
	// triggers has the units that keep starting ours, by name.
	triggers map[string]*watchers.UnitWatch
}

// notify skips the states that a unit only passes through: another signal always follows.
func (w *unitWatch) notify(state string) {
	passing := state == "activating" || state == "deactivating" || state == "reloading"
	ours := w.muted.Load() && (state == "failed" || state == "inactive")
	if !passing && !ours && w.wake != nil {
		w.wake()
	}
}

func (w *unitWatch) Watch(wake func()) {
	w.wake = wake
	w.triggers = map[string]*watchers.UnitWatch{}
	w.live.Store(w.systemd.Watch(w.name, w.notify))
}

// watchTriggers wakes the service when a trigger ends, since a stop would then last.
func (w *unitWatch) watchTriggers(names []string) {
	for _, name := range names {
		if w.wake == nil || w.triggers[name] != nil {
			continue
		}
		w.triggers[name] = w.systemd.Watch(name, func(state string) {
			// A poll announces no state.
			if state == "inactive" || state == "failed" || state == "" {
				w.wake()
			}
		})
		w.wake() // It may have ended since it was read.
	}
}

func (w *unitWatch) Unwatch() {
	live := w.live.Swap(nil)
	if live == nil {
		return
	}
	live.Close()
	for _, trigger := range w.triggers {
		trigger.Close()
	}
}

// Mark implements resource.Marker.
func (w *unitWatch) Mark() {
	if live := w.live.Load(); live != nil {
		live.Mark()
	}
}

func (w *unitWatch) Watching() []watchers.Sight {
	if live := w.live.Load(); live != nil {
		return []watchers.Sight{live.Sight()}
	}
	return []watchers.Sight{{What: "the unit " + w.name}}
}
