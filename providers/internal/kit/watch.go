package kit

import (
	"cmp"
	"errors"
	"sync"

	"github.com/tautcm/taut/watchers"
)

// A PathWatcher is a resource.Watcher for a fixed list of paths. A resource embeds it.
type PathWatcher struct {
	files *watchers.Files
	depth watchers.Depth
	paths []string
	// alias stands for each path where those are Sensitive.
	alias string

	mutex         sync.Mutex
	subscriptions []*watchers.Subscription
}

// WatchPaths returns a watcher of the paths, each to the same depth.
func WatchPaths(files *watchers.Files, depth watchers.Depth, paths ...string) *PathWatcher {
	return &PathWatcher{files: files, depth: depth, paths: paths}
}

// Conceal has users told of the paths only under this name, such as "the path that it creates".
func (w *PathWatcher) Conceal(alias string) { w.alias = alias }

// Watch implements resource.Watcher.
func (w *PathWatcher) Watch(wake func()) {
	subscriptions := make([]*watchers.Subscription, len(w.paths))
	for i, path := range w.paths {
		subscriptions[i] = w.files.Subscribe(path, w.depth, func(string) { wake() })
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
		sights[i].What = cmp.Or(w.alias, DescribeWatch(w.depth)+path)
		if w.subscriptions != nil {
			sights[i] = w.subscriptions[i].Sight(sights[i].What)
		}
		if w.alias != "" && sights[i].Blind != nil {
			sights[i].Blind = errors.New("cannot watch " + w.alias)
		}
	}
	return sights
}

// DescribeWatch gives the words that go before a path that is watched to this depth.
func DescribeWatch(depth watchers.Depth) string {
	return [...]string{watchers.Itself: "the file ", watchers.Entries: "the entries of ", watchers.Tree: "the tree "}[depth]
}
