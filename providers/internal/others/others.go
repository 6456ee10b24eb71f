// Package others notices other programs at work on the machine: the package manager, a Puppet run, and
// an administrator who has disabled Puppet.
package others

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tautcm/taut/internal/wakeup"
	"github.com/tautcm/taut/providers/internal/rpmdb"
	"github.com/tautcm/taut/watchers"
)

// Nothing announces that a lock's holder has died, so a lock is polled for as long as it is held.
const pollWhileHeld = 100 * time.Millisecond

// rpmClosingTime is how long after its last write rpm is taken to have closed its database.
const rpmClosingTime = 50 * time.Millisecond

const dpkgFolder = "/var/lib/dpkg"

// Work is what another program is doing. The zero value is none.
type Work struct {
	// Reason names the program and its lock.
	Reason string
	// OnPackages tells a package operation from a run of Puppet.
	OnPackages bool
}

// Options say what to watch besides the usual places, and whom to tell. The callbacks are made one at a
// time, on the Watch's own goroutine, and only for a change; at first nothing is held.
type Options struct {
	Files *watchers.Files
	// RunLock and DisableLock are further paths of Puppet's locks, such as puppet.conf may set.
	RunLock, DisableLock string
	// Working is told when another process takes dpkg's or rpm's lock or Puppet's run lock, and when none has any.
	Working func(Work)
	// Disabled is told when Puppet's disable lock comes and, with no reason, when it goes.
	Disabled func(reason string)
}

// A Watch follows the locks. Those that our own children hold do not count.
type Watch struct {
	options Options
	// rpm is nil in a process that heeds no package manager.
	rpm                    *rpmdb.Watch
	runLocks, disableLocks []string
	subscriptions          []*watchers.Subscription
	look, closed           chan struct{}
	running                sync.WaitGroup

	mu sync.Mutex
	// glimpsed is what Held last saw. It is reported even if it is over by then, so that a caller who
	// waits on it is always released.
	glimpsed Work
}

// Start begins to watch. A process that is not root heeds only its own user's Puppet.
func Start(options Options) *Watch {
	w := &Watch{options: options, look: make(chan struct{}, 1), closed: make(chan struct{})}
	for _, folder := range puppetStateFolders() {
		w.runLocks = append(w.runLocks, filepath.Join(folder, "agent_catalog_run.lock"))
		w.disableLocks = append(w.disableLocks, filepath.Join(folder, "agent_disabled.lock"))
	}
	if options.RunLock != "" && !slices.Contains(w.runLocks, options.RunLock) {
		w.runLocks = append(w.runLocks, options.RunLock)
	}
	if options.DisableLock != "" && !slices.Contains(w.disableLocks, options.DisableLock) {
		w.disableLocks = append(w.disableLocks, options.DisableLock)
	}
	for _, path := range append(w.runLocks[:len(w.runLocks):len(w.runLocks)], w.disableLocks...) {
		w.subscribe(path, watchers.Itself)
	}
	if os.Geteuid() == 0 {
		// Taking a lock makes no event, but dpkg writes here before it touches anything else.
		w.subscribe(dpkgFolder, watchers.Entries)
		w.subscribe(dpkgFolder+"/updates", watchers.Entries)
		// rpm opens its database for writing as soon as it has its lock.
		w.rpm = rpmdb.Follow(options.Files, w.poke)
		w.subscribe(dnfLock, watchers.Itself)
	}
	w.running.Go(w.follow)
	return w
}

func (w *Watch) subscribe(path string, depth watchers.Depth) {
	w.subscriptions = append(w.subscriptions, w.options.Files.Subscribe(path, depth, func(string) { w.poke() }))
}

// Close returns once no callback is under way.
func (w *Watch) Close() error {
	for _, subscription := range w.subscriptions {
		subscription.Close()
	}
	if w.rpm != nil {
		w.rpm.Close()
	}
	close(w.closed)
	w.running.Wait()
	return nil
}

// Held looks now at what Working reports, in a few system calls, of which those for packages can be left out.
// After it has found any work, Working is sure to hear of the end of that.
func (w *Watch) Held(heedsPackages bool) Work {
	work := w.working(heedsPackages)
	if work.Reason != "" {
		w.mu.Lock()
		w.glimpsed = work
		w.mu.Unlock()
		w.poke()
	}
	return work
}

// PackageOperation reports whether any process holds dpkg's or rpm's lock now, our own children included.
// Nothing tells of the end of an operation of ours.
func (w *Watch) PackageOperation() bool {
	return w.heedsPackages() && (DpkgIsAtWork() || RpmIsAtWork(w.rpm.Places()))
}

func (w *Watch) heedsPackages() bool { return w.rpm != nil }

// Disabled looks now at Puppet's disable lock, and gives its reason if it is there.
func (w *Watch) Disabled() string {
	for _, path := range w.disableLocks {
		if reason := disableReason(path); reason != "" {
			return reason
		}
	}
	return ""
}

func (w *Watch) working(heedsPackages bool) Work {
	for _, path := range w.runLocks {
		if reason := runReason(path); reason != "" {
			return Work{Reason: reason}
		}
	}
	if w.heedsPackages() && heedsPackages {
		if reason := cmp.Or(DpkgReason(), rpmReason(w.rpm.Places())); reason != "" {
			return Work{Reason: reason, OnPackages: true}
		}
	}
	return Work{}
}

// lingering draws a package operation out while rpm's database is still being written, which goes on for a
// moment after the lock is released. What is checked afterwards then need not be checked again.
func (w *Watch) lingering(last Work) Work {
	if last.OnPackages && w.rpm.Places().WrittenSince(time.Now().Add(-rpmClosingTime)) {
		return last
	}
	return Work{}
}

func (w *Watch) poke() {
	wakeup.Send(w.look)
}

func (w *Watch) follow() {
	var working Work
	var disabled string
	for {
		w.mu.Lock()
		glimpsed := w.glimpsed
		w.glimpsed = Work{}
		w.mu.Unlock()
		report(&working, cmp.Or(w.working(true), glimpsed, w.lingering(working)), w.options.Working)
		report(&disabled, w.Disabled(), w.options.Disabled)

		var poll <-chan time.Time
		if working.Reason != "" {
			poll = time.After(pollWhileHeld)
		}
		select {
		case <-w.look:
		case <-poll:
		case <-w.closed:
			return
		}
	}
}

func report[T comparable](last *T, now T, tell func(T)) {
	if now != *last {
		*last = now
		tell(now)
	}
}
