package service

import (
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/tautcm/taut/watchers"
)

type watch struct {
	// muted is set from the start of our own attempt until the service is seen to be well.
	muted atomic.Bool
	live  atomic.Pointer[subscriptions]
	wake  func()
	// triggers has the units that keep starting ours, by name.
	triggers map[string]*watchers.UnitWatch
}

type subscriptions struct {
	unit *watchers.UnitWatch
	// links covers what emits no signal: an enabling link made or removed by hand.
	links *watchers.Subscription
}

// notify skips the states that a unit only passes through: another signal always follows.
func (w *watch) notify(state string) {
	passing := state == "activating" || state == "deactivating" || state == "reloading"
	ours := w.muted.Load() && (state == "failed" || state == "inactive")
	if !passing && !ours && w.wake != nil {
		w.wake()
	}
}

func (s *service) Watch(wake func()) {
	s.watch.wake, s.watch.triggers = wake, map[string]*watchers.UnitWatch{}
	live := &subscriptions{unit: s.systemd.Watch(s.name, s.watch.notify)}
	if s.enable != "" {
		live.links = s.files.Subscribe(watchers.UnitFolder, watchers.Tree, func(path string) {
			if path == watchers.UnitFolder || filepath.Base(path) == s.name || strings.Contains(path, ".wants") || strings.Contains(path, ".requires") {
				wake()
			}
		})
	}
	s.watch.live.Store(live)
}

// watchTriggers wakes the service when a trigger ends, since a stop would then last.
func (s *service) watchTriggers(names []string) {
	for _, name := range names {
		if s.watch.wake == nil || s.watch.triggers[name] != nil {
			continue
		}
		s.watch.triggers[name] = s.systemd.Watch(name, func(state string) {
			if state == "inactive" || state == "failed" {
				s.watch.wake()
			}
		})
		s.watch.wake() // It may have ended since it was read.
	}
}

func (s *service) Unwatch() {
	live := s.watch.live.Swap(nil)
	if live == nil {
		return
	}
	live.unit.Close()
	for _, trigger := range s.watch.triggers {
		trigger.Close()
	}
	if live.links != nil {
		live.links.Close()
	}
}

func (s *service) Watching() []watchers.Sight {
	sights := []watchers.Sight{{What: "the unit " + s.name}}
	live := s.watch.live.Load()
	if live == nil {
		return sights
	}
	if blind := live.unit.Blind(); blind != nil {
		sights[0].Manner, sights[0].Blind = watchers.EachRunInterval, blind
	}
	if live.links != nil {
		sights = append(sights, live.links.Sight("the links that enable it"))
	}
	return sights
}
