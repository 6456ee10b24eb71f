package watchers

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/wakeup"
)

// noisePause is the most by which a stream of unwatched writes delays a report.
const noisePause = time.Millisecond

func (f *Files) startReading() {
	inotify := f.inotify
	overflowed, broke := make(chan struct{}, 1), make(chan error, 1)
	// fsnotify holds its lock while an error sits unread, so this goroutine must never wait for ours.
	f.readers.Go(func() {
		for err := range inotify.Errors {
			switch {
			case errors.Is(err, fsnotify.ErrEventOverflow):
				wakeup.Send(overflowed)
			case errors.Is(err, unix.EINVAL):
				// It dropped the watch of a renamed folder, which had been removed since.
			case len(broke) == 0:
				broke <- err
			}
		}
	})
	f.readers.Go(func() {
		err := f.readEvents(inotify.Events, overflowed, broke)
		_ = inotify.Close() // After an error fsnotify would read again and again.
		f.giveUp(err)
	})
}

// readEvents returns why there will be no more.
func (f *Files) readEvents(events <-chan fsnotify.Event, overflowed <-chan struct{}, broke <-chan error) error {
	var previous fsnotify.Event
	for {
		isNoise := false
		select {
		case event, open := <-events:
			if !open {
				return fsnotify.ErrClosed
			}
			f.mutex.Lock()
			f.dispatch(event)
			isNoise, previous = event == previous && event.Op == fsnotify.Write && len(f.notices) == 0, event
		case <-overflowed:
			f.mutex.Lock()
			f.stale = append(f.stale, f.root)
		case err := <-broke:
			return err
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
	parent := f.root.lookUp(folderPath)
	if !parent.isOpen() {
		return
	}
	// An event for a watched thing itself comes under one of its names only. If it was moved, renew tells the others.
	if n := parent.find(name); n != nil && n.folder != nil && !moved {
		for _, alias := range n.folder.aliases {
			if alias.parent != nil {
				f.entryChanged(alias.parent, alias.name, false)
			}
		}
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
