package watchers

import (
	"errors"
	"fmt"
	"time"
)

const (
	// blindRetry is how often folders that could not be watched are tried again.
	blindRetry = 2 * time.Second
	// maxRefusals ends one round of tries, which takes the folders in random order.
	maxRefusals = 100
)

// OnBlindness has tell called with the reason once some folder has been without its watch for a few seconds,
// and with nil when all are watched again.
func (f *Files) OnBlindness(tell func(blind error)) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.tellBlindness = tell
}

// Blind returns why some subscription has to do without events, or nil. It leaves out those in a folder that
// this process cannot enter, such as Puppet's for an ordinary user, since events would tell them nothing.
func (f *Files) Blind() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.blind()
}

// blind picks the same reason each time, so that a status does not flicker.
func (f *Files) blind() error {
	var first *Subscription
	for s := range f.polled {
		err := s.Blind()
		if err != nil && !errors.Is(err, errNoEntry) && (first == nil || s.path < first.path) {
			first = s
		}
	}
	if first == nil {
		return nil
	}
	return first.Blind()
}

// fail lists a folder that is not properly watched, so that it is polled and tried again.
func (f *Files) fail(n *node, err error) {
	f.failed[n] = err
	f.reviewListers(n)
	f.retryLater()
}

// failWith is fail for a folder whose entries could not be looked at, though it may have its watch.
func (f *Files) failWith(n *node, err error) {
	f.fail(n, fmt.Errorf("cannot watch %s: %w", n.path(), err))
}

func (f *Files) retryFailed() {
	f.mutex.Lock()
	f.broken = nil
	refusals := 0
	for n := range f.failed {
		err := f.tryAgain(n)
		if err == nil {
			f.stale = append(f.stale, n)
		} else if refusals++; refusals == maxRefusals || f.inotify == nil || errors.Is(err, errNoWatchLeft) {
			break
		}
	}
	f.settle()

	f.mutex.Lock()
	if f.retry = nil; len(f.failed) > 0 {
		f.retryLater()
	}
	isNews, blind := f.news()
	tell := f.tellBlindness
	f.mutex.Unlock()
	if isNews && tell != nil {
		tell(blind)
	}
}

// news says whether blindness has begun or ended since the last call.
func (f *Files) news() (isNews bool, blind error) {
	if f.isToldBlind {
		f.isToldBlind = len(f.failed) > 0
		return !f.isToldBlind, nil
	}
	blind = f.blind()
	f.isToldBlind = blind != nil
	return f.isToldBlind, blind
}

func (f *Files) retryLater() {
	if f.retry == nil && !f.closed {
		f.retry = time.AfterFunc(blindRetry, f.retryFailed)
	}
}

// tryAgain returns nil if a failed folder is worth looking up afresh.
func (f *Files) tryAgain(n *node) error {
	path := n.path()
	found, err := lookAt(n.folder.fs, path, n.isMountPoint())
	switch {
	case err != nil:
		return err
	case found.inode != n.folder.inode, f.watched[found.inode] != nil:
		return nil
	}
	if err := f.addWatch(path); err != nil {
		return err
	}
	// Removing the trial watch at once would let every failed folder pass with one watch to spare.
	f.watched[found.inode] = n
	return nil
}

// giveUp has everything polled until the retry makes another inotify instance.
func (f *Files) giveUp(cause error) {
	f.mutex.Lock()
	defer f.settle()
	if !f.closed {
		f.inotify, f.broken = nil, fmt.Errorf("cannot read inotify's events: %w", cause)
		f.stale = append(f.stale, f.root)
		f.retryLater()
	}
}
