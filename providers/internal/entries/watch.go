package entries

import (
	"context"
	"slices"
	"sync"

	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/watchers"
)

// A watch follows paths that may move, as a key file does with its user's home.
type watch struct {
	files *watchers.Files
	paths func(context.Context) []string

	mu       sync.Mutex
	wake     func()
	followed []string
	current  *kit.PathWatcher
}

// Watch implements resource.Watcher. The watching starts just before the first check reads anything.
func (w *watch) Watch(wake func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wake = wake
}

func (w *watch) follow(ctx context.Context) {
	w.mu.Lock()
	wake := w.wake
	w.mu.Unlock()
	if wake == nil {
		return
	}
	paths := w.paths(ctx)
	if slices.Equal(paths, w.followed) {
		return
	}
	next := kit.WatchPaths(w.files, watchers.Itself, paths...)
	next.Watch(wake)
	w.followed = paths
	w.swap(next)
}

func (w *watch) swap(next *kit.PathWatcher) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current != nil {
		w.current.Unwatch()
	}
	w.current = next
}

// Unwatch implements resource.Watcher.
func (w *watch) Unwatch() { w.swap(nil) }

// Mark implements resource.Marker.
func (w *watch) Mark() {
	w.mu.Lock()
	current := w.current
	w.mu.Unlock()
	if current != nil {
		current.Mark()
	}
}

// Watching implements resource.Watcher.
func (w *watch) Watching() []watchers.Sight {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current == nil {
		return nil
	}
	return w.current.Watching()
}
