package kit

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/watchers"
)

// A PathWatcher is a resource.Watcher for a fixed list of paths. A resource embeds it.
type PathWatcher struct {
	files *watchers.Files
	depth watchers.Depth
	// isConcealed is set if the paths are Sensitive.
	isConcealed bool
	paths       []string
	// ignored is a part of the names whose changes wake nobody, if it is set.
	ignored string

	mutex         sync.Mutex
	subscriptions []*watchers.Subscription
}

// WatchPaths returns a watcher of the paths, each to the same depth.
func WatchPaths(files *watchers.Files, depth watchers.Depth, paths ...string) *PathWatcher {
	return &PathWatcher{files: files, depth: depth, paths: paths}
}

// Conceal keeps the paths out of what users are told.
func (w *PathWatcher) Conceal() { w.isConcealed = true }

// IgnoreNamesWith passes over the scratch files that the resource's own check writes.
func (w *PathWatcher) IgnoreNamesWith(part string) { w.ignored = part }

// Watch implements resource.Watcher.
func (w *PathWatcher) Watch(wake func()) {
	subscriptions := make([]*watchers.Subscription, len(w.paths))
	for i, path := range w.paths {
		subscriptions[i] = w.files.Subscribe(path, w.depth, func(changed string) {
			if w.ignored == "" || !strings.Contains(filepath.Base(changed), w.ignored) {
				wake()
			}
		})
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.subscriptions = subscriptions
}

// Unwatch implements resource.Watcher.
func (w *PathWatcher) Unwatch() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, subscription := range w.subscriptions {
		subscription.Close()
	}
	w.subscriptions = nil
}

// Mark implements resource.Marker, for the paths that have to be polled.
func (w *PathWatcher) Mark() {
	w.mutex.Lock()
	subscriptions := w.subscriptions
	w.mutex.Unlock()
	for _, subscription := range subscriptions {
		subscription.Mark()
	}
}

// Watching implements resource.Watcher.
func (w *PathWatcher) Watching() []watchers.Sight {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	sights := make([]watchers.Sight, len(w.paths))
	for i, path := range w.paths {
		if w.isConcealed {
			path = graph.Redacted
		}
		sights[i].What = DescribeWatch(w.depth) + path
		if w.subscriptions != nil {
			sights[i] = w.subscriptions[i].Sight(sights[i].What)
		}
		if w.isConcealed && sights[i].Blind != nil {
			sights[i].Blind = errors.New("cannot watch " + path)
		}
	}
	return sights
}

// DescribeWatch gives the words that go before a path that is watched to this depth.
func DescribeWatch(depth watchers.Depth) string {
	return [...]string{watchers.Itself: "the file ", watchers.Entries: "the entries of ", watchers.Tree: "the tree "}[depth]
}
