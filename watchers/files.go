package watchers

import (
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Depth says how much beneath a path is watched.
type Depth uint8

const (
	// Itself is the path alone: its content, its metadata, and its coming and going.
	Itself Depth = iota
	// Entries adds whatever is directly in the folder at the path.
	Entries
	// Tree adds everything beneath the path. Links inside the tree are not followed.
	Tree
)

// Files watches any number of paths through one inotify instance. A path need not exist. Every folder
// and link on the way to it is watched too, as is what it leads to if it is itself a link.
// A path is also polled while any of those folders cannot be watched, or is on a file system that can
// change with no event.
type Files struct {
	poller Poller

	mutex   sync.Mutex
	root    *node
	inotify *fsnotify.Watcher
	mounts  mountTable
	// watched holds the node under whose name each folder is known to fsnotify.
	watched map[inode]*node
	// failed holds the folders that should be watched and are not.
	failed map[*node]error
	retry  *time.Timer
	// broken is why the last inotify instance was given up. No other is tried before the retry.
	broken error
	// tellBlindness hears when folders have begun to fail, and when none does any more.
	tellBlindness func(blind error)
	isToldBlind   bool
	// silentMounts holds the mount points of the file systems that can change with no event.
	silentMounts map[*node]struct{}
	// polled holds the subscriptions that poll, and unreviewed those that settle is to decide that for.
	polled, unreviewed map[*Subscription]struct{}
	// stale nodes are to be looked up afresh, and then the notices delivered, by settle.
	stale   []*node
	notices []notice
	closed  bool
	readers sync.WaitGroup
}

// A Subscription is one watched path.
type Subscription struct {
	files   *Files
	path    string
	changed func(path string, beneath bool)
	// end is the path with links resolved, as far as it exists, and links are those on the way.
	end   *node
	links []*node
	depth Depth
	// reached is false if end is only an ancestor of the path.
	reached bool
	// polled is nil while events are enough.
	polled atomic.Pointer[polling]
}

type notice struct {
	to      *Subscription
	path    string
	beneath bool
}

// NewFiles returns a watcher that costs nothing until its first subscription.
func NewFiles() *Files {
	return &Files{
		root:         &node{},
		mounts:       mountTable{outdated: map[string]bool{}},
		watched:      map[inode]*node{},
		failed:       map[*node]error{},
		silentMounts: map[*node]struct{}{},
		polled:       map[*Subscription]struct{}{},
		unreviewed:   map[*Subscription]struct{}{},
	}
}

// Poller returns the one poller, to which Files falls back and which all other watchers share.
func (f *Files) Poller() *Poller { return &f.poller }

// Subscribe calls changed whenever something at path, or beneath it within depth, may have changed.
// Subscribe first, then read. The argument is path, made absolute and clean, or a path beneath it, and
// stands for all that is beneath it in turn. Any goroutine may call changed, which must not block; a
// call already under way may arrive after Close.
func (f *Files) Subscribe(path string, depth Depth, changed func(path string)) *Subscription {
	return f.Observe(path, depth, func(path string, _ bool) { changed(path) })
}

// Observe is Subscribe for those to whom reading a whole folder again is dear. Beneath is false if only
// the entry itself changed, as when a folder is given another mode.
func (f *Files) Observe(path string, depth Depth, changed func(path string, beneath bool)) *Subscription {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	s := &Subscription{files: f, path: path, depth: depth, changed: changed}
	f.mutex.Lock()
	f.attach(s)
	f.settle()
	s.Mark()
	return s
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.files.mutex.Lock()
	defer s.files.settle()
	s.files.pruneAll(s.detach(), s.depth)
	if s.polled.Load() != nil {
		s.files.unreviewed[s] = struct{}{}
	}
}

// Close ends every subscription.
func (f *Files) Close() error {
	f.mutex.Lock()
	f.closed = true
	inotify, mounts := f.inotify, f.mounts.subscription
	if f.retry != nil {
		f.retry.Stop()
	}
	for s := range f.polled {
		f.review(s)
	}
	f.mutex.Unlock()
	if mounts != nil {
		mounts.Close()
	}
	defer f.readers.Wait()
	if inotify == nil {
		return nil
	}
	return inotify.Close()
}

// settle finishes any change to the nodes, unlocks, and tells the subscribers.
func (f *Files) settle() {
	for len(f.stale) > 0 {
		n := f.stale[len(f.stale)-1]
		f.stale = f.stale[:len(f.stale)-1]
		f.renew(n)
	}
	if len(f.unreviewed) > 0 {
		for s := range f.unreviewed {
			f.review(s)
		}
		f.unreviewed = map[*Subscription]struct{}{} // Clearing a map that was once large is slow.
	}
	notices := f.notices
	if f.notices = nil; f.closed {
		notices = nil
	}
	f.mutex.Unlock()
	for _, notice := range notices {
		notice.to.changed(notice.path, notice.beneath)
	}
}
