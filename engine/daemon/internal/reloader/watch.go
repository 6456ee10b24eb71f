package reloader

import (
	"slices"
	"sync"

	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/watchers"
)

// An inputWatch watches exactly what the last compile read or looked for.
type inputWatch struct {
	files *watchers.Files
	// edited signals that something may have happened to an input.
	edited chan struct{}
	// subscriptions belongs to the task that is running.
	subscriptions map[watchedPath]*watchers.Subscription

	mu sync.Mutex
	// notices counts the watcher's reports since the running task began, and reported holds the watched
	// paths that were themselves the subject of one.
	notices  int
	reported map[string]bool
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
		reported:      map[string]bool{},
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
			w.subscriptions[watched] = w.files.Subscribe(watched.path, watched.depth, func(string) { w.notice(watched) })
		}
	}
}

func (w *inputWatch) notice(watched watchedPath) {
	w.mu.Lock()
	w.notices++
	// A folder that is listed may hold anything, such as the catalog's own files.
	if watched.depth == watchers.Itself {
		w.reported[watched.path] = true
	}
	w.mu.Unlock()
	select {
	case w.edited <- struct{}{}:
	default:
	}
}

func (w *inputWatch) forgetNotices() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.notices = 0
	clear(w.reported)
}

func (w *inputWatch) countNotices() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.notices
}

// noticed reports whether the watcher has seen anything since the task began, and whether that was one of these inputs.
func (w *inputWatch) noticed(read origin.Inputs) (anything, anInput bool) {
	paths := read.Paths()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.notices > 0, slices.ContainsFunc(paths, func(path string) bool { return w.reported[path] })
}
