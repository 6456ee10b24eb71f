package watchers

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// invocationFolder has a link for each unit that is up, since systemd 236. Anyone may read it.
const invocationFolder = "/run/systemd/units"

// blindness says why no signal can arrive, or is nil. The caller holds mu.
func (s *Systemd) blindness() error {
	if s.link != nil {
		return s.deafness
	}
	return s.fault
}

// adjustPolling has a unit polled for as long as its signals cannot be had. The caller holds mu.
func (s *Systemd) adjustPolling(w *UnitWatch) {
	blind := s.blindness()
	needsPolling := blind != nil && !errors.Is(blind, ErrNoSystemd) && s.ctx.Err() == nil
	switch {
	case needsPolling && w.poll == nil:
		probe := func(ctx context.Context) (string, error) { return s.fingerprint(ctx, w.name) }
		w.poll = s.poller.add("the unit "+w.name, probe, func() { w.notify("") })
	case !needsPolling:
		w.stopPolling()
	}
}

// stopPolling needs the caller to hold mu.
func (w *UnitWatch) stopPolling() {
	if w.poll != nil {
		w.poll.Close()
		w.poll = nil
	}
}

// fingerprint changes when a unit starts or ends. With no connection it can only lead to a check that fails,
// but the service then shows as unknown, and not as running.
func (s *Systemd) fingerprint(ctx context.Context, name string) (string, error) {
	s.mu.Lock()
	isConnected := s.link != nil
	s.mu.Unlock()
	if isConnected {
		unit, err := s.Unit(ctx, name)
		return unit.LoadState + " " + unit.ActiveState, err
	}
	if _, err := os.Stat(invocationFolder); err != nil {
		return "", err
	}
	invocation, _ := os.Readlink(filepath.Join(invocationFolder, "invocation:"+name))
	return invocation, nil
}

// Mark is called before the unit is read, and is Poll.Mark while the unit is polled.
func (w *UnitWatch) Mark() {
	w.systemd.mu.Lock()
	poll := w.poll
	w.systemd.mu.Unlock()
	if poll != nil {
		poll.Mark()
	}
}

// Sight says how the unit is watched at present.
func (w *UnitWatch) Sight() Sight {
	w.systemd.mu.Lock()
	defer w.systemd.mu.Unlock()
	sight := Sight{What: "the unit " + w.name, Blind: w.systemd.blindness()}
	switch {
	case sight.Blind == nil:
	case w.poll != nil && w.poll.Blind() == nil:
		sight.Manner = ByPolling
	default:
		sight.Manner = EachRunInterval
	}
	return sight
}
