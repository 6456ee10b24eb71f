package watchers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	sd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

var errSystemdClosed = errors.New("the connection to systemd was closed")

// reconnectPatience is how long a call waits for a systemd that is re-executing, or a bus that is restarting.
const reconnectPatience = 20 * time.Second

// Systemd reads and drives units, and reports their changes from systemd's signals. It connects on first
// need, and again whenever the connection is lost. While no signal can be had, it polls the units that are watched.
type Systemd struct {
	ctx    context.Context
	cancel context.CancelFunc
	keeper sync.WaitGroup
	// buses are tried in order.
	buses  []systemdBus
	poller *Poller
	// resubscribeInterval is how often signals that were refused are asked for again.
	resubscribeInterval time.Duration

	mu      sync.Mutex
	keeping bool
	link    *systemdLink
	// fault says why there is no link. It is nil during the first attempt.
	fault  error
	lostAt time.Time
	// deafness says why the link takes calls but brings no signals.
	deafness error
	// relinked is closed and replaced whenever link or fault changes.
	relinked chan struct{}
	watches  map[*UnitWatch]struct{}
}

// NewSystemd connects to nothing yet.
func NewSystemd(poller *Poller) *Systemd {
	s := &Systemd{
		buses:               []systemdBus{systemBus},
		poller:              poller,
		resubscribeInterval: PollInterval,
		relinked:            make(chan struct{}),
		watches:             map[*UnitWatch]struct{}{},
	}
	if os.Geteuid() == 0 {
		// The private socket needs no dbus, which may be missing, or be the very service to repair.
		s.buses = []systemdBus{privateBus, systemBus}
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Close ends the connection and every call that waits on it.
func (s *Systemd) Close() error {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.keeper.Wait()
	return nil
}

// A UnitWatch is one subscription to a unit's changes.
type UnitWatch struct {
	systemd *Systemd
	name    string
	// path is that of the unit's Id, under which it signals even when name is an alias.
	path   dbus.ObjectPath
	notify func(activeState string)
	// wentDownInJob is set from when the unit goes down with a job pending until it comes up again.
	wentDownInJob bool
	crashed       bool
	// poll is set while no signal can be had.
	poll *Poll
}

// Watch calls notify, which must not block, whenever the unit should be read again. It passes the state
// that systemd announced, or nothing after a reload, a change to unit files or a gap in the connection.
// An alias is only followed once it has been given to Unit.
func (s *Systemd) Watch(name string, notify func(activeState string)) *UnitWatch {
	w := &UnitWatch{systemd: s, name: name, path: unitPath(name), notify: notify}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches[w] = struct{}{}
	s.keep()
	s.adjustPolling(w)
	return w
}

// Close ends the subscription.
func (w *UnitWatch) Close() {
	w.systemd.mu.Lock()
	defer w.systemd.mu.Unlock()
	delete(w.systemd.watches, w)
	w.stopPolling()
}

// Crashed reports whether systemd has announced that the unit failed with no job under way. Only the job tells
// a `systemctl stop` from a crash if the process answers SIGTERM with a bad status, as Java does. A reading of
// the unit can run ahead of the announcement, which then notifies as usual.
func (w *UnitWatch) Crashed() bool {
	w.systemd.mu.Lock()
	defer w.systemd.mu.Unlock()
	return w.crashed
}

func unitPath(name string) dbus.ObjectPath {
	return managerPath + dbus.ObjectPath("/unit/"+sd.PathBusEscape(name))
}

// follow points the watches of a name at the unit that it turned out to mean.
func (s *Systemd) follow(name string, path dbus.ObjectPath) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for w := range s.watches {
		if w.name == name && w.path != path {
			w.path = path
			w.notify("") // A signal may have passed unrecognised since the read.
		}
	}
}

// keep starts the goroutine that holds the connection. The caller holds mu.
func (s *Systemd) keep() {
	if s.keeping || s.ctx.Err() != nil {
		return
	}
	if !HasSystemd() {
		s.fault = ErrNoSystemd
		return
	}
	s.keeping, s.fault = true, nil
	s.keeper.Go(s.stayConnected)
}

func (s *Systemd) stayConnected() {
	const shortestPause, longestPause = 10 * time.Millisecond, 5 * time.Second
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		link, err := dialSystemd(s.ctx, s.buses)
		if err == nil {
			s.listen(link)
			link.close()
			pause, err = shortestPause, errors.New("the connection was lost")
		}
		s.setLink(nil, fmt.Errorf("cannot reach systemd: %w", err), nil)
		select {
		case <-time.After(pause):
		case <-s.ctx.Done():
			return
		}
	}
}

// listen passes a link's signals on until it ends. If systemd has refused to send any, it asks again now and then.
func (s *Systemd) listen(link *systemdLink) {
	s.setLink(link, nil, link.refusal)
	var retry <-chan time.Time
	if link.refusal != nil {
		retry = time.Tick(s.resubscribeInterval)
	}
	for {
		select {
		case signal, isOpen := <-link.signals:
			if !isOpen {
				return
			}
			s.dispatch(signal)
		case <-retry:
			if link.subscribe(s.ctx) == nil {
				s.setLink(link, nil, nil)
				retry = nil
			}
		}
	}
}

func (s *Systemd) setLink(link *systemdLink, fault, deafness error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != nil && link == nil {
		s.lostAt = time.Now()
	}
	mayHaveMissed := link != nil && s.blindness() != nil
	s.link, s.fault, s.deafness = link, fault, deafness
	for w := range s.watches {
		s.adjustPolling(w)
		if mayHaveMissed {
			w.notify("")
		}
	}
	close(s.relinked)
	s.relinked = make(chan struct{})
}

// dispatch ignores UnitNew and UnitRemoved: merely reading an unloaded unit emits both.
func (s *Systemd) dispatch(signal *dbus.Signal) {
	var state string
	var inJob bool
	switch signal.Name {
	case managerInterface + ".UnitFilesChanged":
	case managerInterface + ".Reloading":
		if len(signal.Body) == 0 || signal.Body[0] != false {
			return
		}
	case propertiesInterface + ".PropertiesChanged":
		if len(signal.Body) < 2 || signal.Body[0] != unitInterface {
			return
		}
		changed, _ := signal.Body[1].(map[string]dbus.Variant)
		if state, _ = changed["ActiveState"].Value().(string); state == "" {
			return
		}
		// The property is the job's number, which is 0 for none, and its path.
		job, _ := changed["Job"].Value().([]any)
		inJob = len(job) > 0 && job[0] != uint32(0)
	default:
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for w := range s.watches {
		if state == "" || w.path == signal.Path {
			w.record(state, inJob)
			w.notify(state)
		}
	}
}

// record follows the states that systemd announces. The caller holds mu.
func (w *UnitWatch) record(state string, inJob bool) {
	switch state {
	case "":
		return
	case "activating", "active":
		w.wentDownInJob = false
	case "deactivating", "failed":
		w.wentDownInJob = w.wentDownInJob || inJob
	}
	w.crashed = state == "failed" && !w.wentDownInJob
}

// connected waits for a live link other than stale.
func (s *Systemd) connected(ctx context.Context, stale *systemdLink) (*systemdLink, error) {
	for {
		s.mu.Lock()
		s.keep()
		link, fault, lostAt, relinked := s.link, s.fault, s.lostAt, s.relinked
		s.mu.Unlock()
		if link != nil && link != stale {
			return link, nil
		}
		if fault != nil && time.Since(lostAt) > reconnectPatience {
			return nil, fault
		}
		select {
		case <-relinked:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-s.ctx.Done():
			return nil, errSystemdClosed
		}
	}
}

// call makes a request, and makes it again if the connection broke under it.
func (s *Systemd) call(ctx context.Context, request func(context.Context, *systemdLink) error) error {
	const attempts, timeout = 5, 90 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var link *systemdLink
	for attempt := 1; ; attempt++ {
		var err error
		if link, err = s.connected(ctx, link); err != nil {
			return err
		}
		if err = request(ctx, link); err == nil || ctx.Err() != nil || attempt == attempts || isRefusal(err) {
			return err
		}
		link.close()
	}
}
