package reloader

import (
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/internal/wakeup"
	"github.com/tautcm/taut/watchers"
)

// An inputWatch watches exactly what the last compile read or looked for.
type inputWatch struct {
	files *watchers.Files
	// edited signals that something may have happened to an input, and stirred to the names in a folder.
	edited, stirred chan struct{}
	// notices counts both.
	notices atomic.Int64
	// subscriptions belongs to the task that is running.
	subscriptions map[watchedPath]*watchers.Subscription
	// polledWaits counts the compiles in a row that were put off because a polled input was still changing.
	polledWaits int
}

type watchedPath struct {
	path  string
	depth watchers.Depth
}

func newInputWatch(files *watchers.Files) *inputWatch {
	return &inputWatch{
		files:         files,
		edited:        make(chan struct{}, 1),
		subscriptions: map[watchedPath]*watchers.Subscription{},
		stirred:       make(chan struct{}, 1),
	}
}

func watchedPaths(read origin.Inputs) map[watchedPath]bool {
	wanted := map[watchedPath]bool{}
	for _, path := range read.Paths() {
		wanted[watchedPath{path, watchers.Itself}] = true
	}
	for _, path := range read.Listed() {
		delete(wanted, watchedPath{path, watchers.Itself})
		wanted[watchedPath{path, watchers.Entries}] = true
	}
	return wanted
}

// follow watches these inputs, and no others.
func (w *inputWatch) follow(read origin.Inputs) {
	wanted := watchedPaths(read)
	w.subscribe(wanted)
	for watched, subscription := range w.subscriptions {
		if !wanted[watched] {
			subscription.Close()
			delete(w.subscriptions, watched)
		}
	}
}

// widen watches these inputs too, and reports whether any is new.
func (w *inputWatch) widen(read origin.Inputs) bool {
	before := len(w.subscriptions)
	w.subscribe(watchedPaths(read))
	return len(w.subscriptions) > before
}

func (w *inputWatch) subscribe(wanted map[watchedPath]bool) {
	for watched := range wanted {
		if w.subscriptions[watched] == nil {
			w.subscriptions[watched] = w.files.Subscribe(watched.path, watched.depth, w.noticer(watched))
		}
	}
}

func (w *inputWatch) noticer(watched watchedPath) func(path string) {
	// seen is the ctime that a listed folder had at the last report.
	var seen atomic.Int64
	return func(path string) {
		if watched.depth == watchers.Itself || path == watched.path {
			w.notices.Add(1)
			wakeup.Send(w.edited)
			return
		}
		// A write to an entry leaves the folder's ctime alone, and an entry that was read has a watch of its
		// own. A ctime is too coarse to tell two recent changes apart.
		changedAt, _, err := changeTime(watched.path)
		if err != nil || seen.Swap(changedAt.UnixNano()) != changedAt.UnixNano() || time.Since(changedAt) < time.Second {
			w.notices.Add(1)
			wakeup.Send(w.stirred)
		}
	}
}

func changeTime(path string) (changedAt time.Time, isRegular bool, err error) {
	var stat unix.Stat_t
	err = unix.Stat(path, &stat)
	return time.Unix(stat.Ctim.Unix()), stat.Mode&unix.S_IFMT == unix.S_IFREG, err
}

// writtenWithin reports whether any of the files has changed in the last while. No watcher has seen that if
// this compile is the first to read the file.
func writtenWithin(read origin.Inputs, while time.Duration) bool {
	now := time.Now()
	return slices.ContainsFunc(read.Paths(), func(path string) bool {
		changedAt, isRegular, err := changeTime(path)
		return err == nil && isRegular && changedAt.After(now.Add(-while)) && !changedAt.After(now)
	})
}
