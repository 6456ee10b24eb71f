package watchers

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/wakeup"
)

const (
	// blindRetry is how often folders that could not be watched are tried again.
	blindRetry = 2 * time.Second
	// maxRefusals ends one round of tries, which takes the folders in random order.
	maxRefusals = 100
	// noisePause is the most by which a stream of unwatched writes delays a report.
	noisePause = time.Millisecond
)

// An inode identifies a folder. The kernel has one watch for each, whatever names it goes by.
type inode struct{ device, number uint64 }

func folderAt(path string) (id inode, isFolder bool) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return inode{stat.Dev, stat.Ino}, err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

// enter reports whether n is a folder, and if so sees that it is watched or listed as failed.
func (f *Files) enter(n *node) bool {
	if n.folder != nil {
		return true
	}
	path := n.path()
	id, isFolder := folderAt(path)
	if !isFolder {
		return false
	}
	if owner := f.watched[id]; owner != nil {
		n.folder = &folder{inode: id}
		owner.folder.aliases = append(owner.folder.aliases, n)
		return true
	}
	err := f.addWatch(path)
	if after, _ := folderAt(path); after != id {
		// It was replaced just now, which its parent is about to report.
		f.removeWatch(path)
		return false
	}
	n.folder = &folder{inode: id}
	if err == nil {
		f.watched[id] = n
		return true
	}
	f.failed[n] = err
	if f.retry == nil && !f.closed {
		f.retry = time.AfterFunc(blindRetry, f.retryFailed)
	}
	return true
}

// leave undoes enter.
func (f *Files) leave(n *node) {
	delete(f.failed, n)
	switch owner := f.watched[n.folder.inode]; owner {
	case nil:
	case n:
		delete(f.watched, n.folder.inode)
		f.removeWatch(n.path())
		f.stale = append(f.stale, n.folder.aliases...)
	default:
		owner.folder.aliases = slices.DeleteFunc(owner.folder.aliases, func(alias *node) bool { return alias == n })
	}
	n.folder = nil
}

// addWatch must not be given a path that is being watched: fsnotify can panic later if it has come to
// mean another folder.
func (f *Files) addWatch(path string) error {
	if f.closed {
		return fsnotify.ErrClosed
	}
	if f.inotify == nil {
		inotify, err := fsnotify.NewWatcher()
		if errors.Is(err, unix.EMFILE) {
			return fmt.Errorf("cannot watch files: %w; raise fs.inotify.max_user_instances or the limit on open files", err)
		} else if err != nil {
			return fmt.Errorf("cannot watch files: %w", err)
		}
		f.inotify = inotify
		f.startReading()
		f.watchMounts()
	}
	switch err := f.inotify.Add(path); {
	case errors.Is(err, unix.ENOSPC):
		return fmt.Errorf("cannot watch %s: no inotify watches are left; raise fs.inotify.max_user_watches", path)
	case err != nil:
		return fmt.Errorf("cannot watch %s: %w", path, err)
	}
	return nil
}

func (f *Files) removeWatch(path string) {
	if f.inotify != nil {
		_ = f.inotify.Remove(path) // The watch of a folder that was removed or renamed has gone already.
	}
}

func (f *Files) retryFailed() {
	f.mutex.Lock()
	defer f.settle()
	refusals := 0
	for n := range f.failed {
		if refusals == maxRefusals {
			break
		}
		if f.watched[n.folder.inode] == nil {
			if f.addWatch(n.path()) != nil {
				refusals++
				continue
			}
			// Removing the trial watch at once would let every failed folder pass with one watch to spare.
			f.watched[n.folder.inode] = n
		}
		f.stale = append(f.stale, n)
	}
	if f.retry = nil; len(f.failed) > 0 && !f.closed {
		f.retry = time.AfterFunc(blindRetry, f.retryFailed)
	}
}

func (f *Files) startReading() {
	inotify, overflowed := f.inotify, make(chan struct{}, 1)
	// fsnotify holds its lock while an error sits unread, so this goroutine must never wait for ours.
	f.readers.Go(func() {
		for err := range inotify.Errors {
			if errors.Is(err, unix.EINVAL) {
				continue // It dropped the watch of a renamed folder, which had been removed since.
			}
			wakeup.Send(overflowed)
		}
	})
	f.readers.Go(func() { f.readEvents(inotify.Events, overflowed) })
}

func (f *Files) readEvents(events <-chan fsnotify.Event, overflowed <-chan struct{}) {
	var previous fsnotify.Event
	for {
		isNoise := false
		select {
		case event, open := <-events:
			if !open {
				return
			}
			f.mutex.Lock()
			f.dispatch(event)
			isNoise, previous = event == previous && event.Op == fsnotify.Write && len(f.notices) == 0, event
		case <-overflowed:
			f.mutex.Lock()
			f.stale = append(f.stale, f.root)
		}
		f.settle()
		if isNoise {
			// fsnotify cannot leave out writes, so a busy log beside a watched name would cost an event
			// for each. The kernel merges the repeats that arrive during a pause.
			time.Sleep(noisePause)
		}
	}
}

func (f *Files) dispatch(event fsnotify.Event) {
	folderPath, name := filepath.Split(event.Name)
	moved := event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename)
	if name == "" {
		if f.tell(f.root); moved {
			f.stale = append(f.stale, f.root)
		}
		return
	}
	parent := f.root
	for component := range strings.SplitSeq(folderPath, "/") {
		if component != "" {
			parent = parent.find(component)
		}
	}
	if parent == nil || parent.folder == nil {
		return
	}
	f.entryChanged(parent, name, moved)
	for _, alias := range parent.folder.aliases {
		f.entryChanged(alias, name, moved)
	}
}

func (f *Files) entryChanged(parent *node, name string, moved bool) {
	switch n := parent.find(name); {
	case moved && (n != nil || parent.isInTree()):
		f.stale = append(f.stale, parent.child(name))
	case n != nil:
		f.tell(n)
	case !moved && isNameless(name):
		return
	}
	depth := Entries
	for n := parent; n != nil; n, depth = n.parent, Tree {
		for _, s := range n.subscriptions {
			if s.lists(n, depth) {
				beneath := strings.TrimPrefix(parent.path(), n.path())
				f.notices = append(f.notices, notice{s, filepath.Join(s.path, beneath, name), moved})
			}
		}
	}
}

// isNameless recognises how the kernel reports writes to a file that is in no folder yet (O_TMPFILE).
func isNameless(name string) bool {
	return len(name) > 1 && name[0] == '#' && strings.Trim(name[1:], "0123456789") == ""
}

func (f *Files) tell(n *node) {
	for _, s := range n.subscriptions {
		f.notices = append(f.notices, notice{s, s.path, false})
	}
}
