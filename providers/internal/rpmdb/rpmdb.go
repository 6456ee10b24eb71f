// Package rpmdb finds rpm's database, and tells a change in it from a mere query.
//
// Distributions keep the database in one of a few directories, often with a link from another, and a host may
// have none until its first transaction. So all of them are watched, whether they exist or not. The database
// is never opened: the sizes and times of the files that only a transaction writes stand for its content.
package rpmdb

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tautcm/taut/watchers"
)

// Places says where a host's databases are. It is empty on a host that has none.
type Places struct {
	// Directories exist, and have their links resolved.
	Directories []string
	// Locks are the files on which a transaction holds an fcntl write lock. The first transaction makes them,
	// so there are none where rpm has only been asked questions, as on most Debian hosts that have it.
	Locks []string
}

// A Watch follows the databases as they come, go and are written.
type Watch struct {
	files   *watchers.Files
	touched func()
	// isStale is set when places must be worked out again, and hasNewMacros when rpm must be asked again too.
	isStale, hasNewMacros atomic.Bool

	mutex       sync.Mutex
	configured  configuration
	places      Places
	ofMacros    []*watchers.Subscription
	ofDatabases []*watchers.Subscription
}

// Follow starts to watch. It calls touched, which must not block, whenever anything happens to a database,
// a query included.
func Follow(files *watchers.Files, touched func()) *Watch {
	w := &Watch{files: files, touched: touched}
	for _, path := range macroPlaces() {
		w.ofMacros = append(w.ofMacros, files.Subscribe(path, watchers.Entries, func(string) {
			w.hasNewMacros.Store(true)
			w.isStale.Store(true)
			touched()
		}))
	}
	w.hasNewMacros.Store(true)
	w.isStale.Store(true)
	w.Places()
	return w
}

// Places makes no system call unless a database or its lock file has been touched.
func (w *Watch) Places() Places {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.ofMacros == nil || !w.isStale.Swap(false) {
		return w.places
	}
	if w.hasNewMacros.Swap(false) {
		w.configured = readConfiguration()
		w.watchDirectories()
	}
	w.places = locate(w.configured)
	return w.places
}

func (w *Watch) watchDirectories() {
	earlier := w.ofDatabases
	w.ofDatabases = nil
	for _, directory := range w.configured.directories {
		w.ofDatabases = append(w.ofDatabases, w.files.Subscribe(directory, watchers.Entries, func(path string) {
			if path == directory || filepath.Base(path) == lockName {
				w.isStale.Store(true)
			}
			w.touched()
		}))
	}
	closeAll(earlier)
}

func locate(configured configuration) Places {
	var places Places
	for _, directory := range configured.directories {
		resolved, err := filepath.EvalSymlinks(directory)
		if err != nil || slices.Contains(places.Directories, resolved) {
			continue
		}
		places.Directories = append(places.Directories, resolved)
		lock := filepath.Join(resolved, lockName)
		if _, err := os.Stat(lock); err == nil {
			places.Locks = append(places.Locks, lock)
		}
	}
	if configured.lock != "" && !slices.Contains(places.Locks, configured.lock) {
		places.Locks = append(places.Locks, configured.lock)
	}
	return places
}

// Subscriptions lists those through which the databases are watched.
func (w *Watch) Subscriptions() []*watchers.Subscription {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.ofDatabases
}

// Close ends the watch. Places goes on giving its last answer.
func (w *Watch) Close() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	closeAll(w.ofMacros)
	closeAll(w.ofDatabases)
	w.ofMacros, w.ofDatabases = nil, nil
}

func closeAll(subscriptions []*watchers.Subscription) {
	for _, subscription := range subscriptions {
		subscription.Close()
	}
}
