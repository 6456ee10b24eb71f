package service

import (
	"errors"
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
	s.watch.wake = wake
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

func (s *service) Unwatch() {
	live := s.watch.live.Swap(nil)
	if live == nil {
		return
	}
	live.unit.Close()
	if live.links != nil {
		live.links.Close()
	}
}

func (s *service) Watching() (what string, blind error) {
	if live := s.watch.live.Load(); live != nil {
		if blind = live.unit.Blind(); live.links != nil {
			blind = errors.Join(blind, live.links.Blind())
		}
	}
	return "the unit " + s.name, blind
}
