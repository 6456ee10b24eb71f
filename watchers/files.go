package watchers

import (
	"os"
	"path/filepath"
	"sync"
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
type Files struct {
	poller Poller

	mutex      sync.Mutex
	root       *node
	inotify    *fsnotify.Watcher
	mountTable *os.File
	// watched holds the node under whose name each folder is known to fsnotify.
	watched map[inode]*node
	// failed holds the folders that should be watched and are not.
	failed map[*node]error
	retry  *time.Timer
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
}

type notice struct {
	to      *Subscription
	path    string
	beneath bool
}

// NewFiles returns a watcher that costs nothing until its first subscription.
func NewFiles() *Files {
	return &Files{root: &node{}, watched: map[inode]*node{}, failed: map[*node]error{}}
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
	defer f.settle()
	f.attach(s)
	return s
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.files.mutex.Lock()
	defer s.files.settle()
	s.files.pruneAll(s.detach(), s.depth)
}

// Sight says how the path is watched at present, under the name that users know it by.
func (s *Subscription) Sight(what string) Sight {
	if blind := s.Blind(); blind != nil {
		return Sight{What: what, Manner: EachRunInterval, Blind: blind}
	}
	return Sight{What: what}
}

// Blind returns why changes may go unseen, or nil. The watcher keeps trying, and reports a change once
// it sees again.
func (s *Subscription) Blind() error {
	f := s.files
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(f.failed) == 0 || s.end == nil {
		return nil
	}
	for _, n := range append([]*node{s.end}, s.links...) {
		if n != s.end || s.depth == Itself {
			n = n.parent
		}
		for ; n != nil; n = n.parent {
			if err := f.failed[n]; err != nil {
				return err
			}
		}
	}
	if s.depth == Tree && s.reached {
		for n, err := range f.failed {
			if n.isWithin(s.end) {
				return err
			}
		}
	}
	return nil
}

// Close ends every subscription.
func (f *Files) Close() error {
	f.mutex.Lock()
	f.closed = true
	inotify, mountTable := f.inotify, f.mountTable
	if f.retry != nil {
		f.retry.Stop()
	}
	f.mutex.Unlock()
	if inotify == nil {
		return nil
	}
	defer f.readers.Wait()
	if mountTable != nil {
		_ = mountTable.Close()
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
	notices := f.notices
	if f.notices = nil; f.closed {
		notices = nil
	}
	f.mutex.Unlock()
	for _, notice := range notices {
		notice.to.changed(notice.path, notice.beneath)
	}
}
