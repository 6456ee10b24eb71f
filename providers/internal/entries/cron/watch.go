package cron

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/tautcm/taut/providers/internal/accounts"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// A spoolWatch watches one user's crontab, or all, in every folder that a cron might use. So it is right
// on any system, and before cron is installed.
type spoolWatch struct {
	files *watchers.Files
	// user is empty for all.
	user string

	mutex         sync.Mutex
	subscriptions map[string]*watchers.Subscription
	// seen has each table as it was at its last event.
	seen map[string]os.FileInfo
}

// WatchSpool returns a watcher of every user's crontab.
func WatchSpool(files *watchers.Files) resource.Watcher { return &spoolWatch{files: files} }

func (w *spoolWatch) Watch(wake func()) {
	// A table has the name that its account gives, which a uid or a directory's alias is not.
	isLocal, _ := accounts.IsLocal(accounts.UserKind, w.user)
	subscriptions := map[string]*watchers.Subscription{}
	for _, folder := range spools {
		path, depth := folder, watchers.Entries
		if isLocal {
			path, depth = filepath.Join(folder, w.user), watchers.Itself
		}
		subscriptions[folder] = w.files.Subscribe(path, depth, func(changed string) {
			if w.isNews(changed) {
				wake()
			}
		})
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.subscriptions = subscriptions
}

// isNews is false if a table's text is as it was. systemd-cron's crontab sets a table's owner and mode whenever
// it lists it, so each check would bring about the next.
func (w *spoolWatch) isNews(path string) bool {
	info, err := os.Stat(path)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if err != nil || !info.Mode().IsRegular() {
		delete(w.seen, path)
		return true
	}
	if w.seen == nil {
		w.seen = map[string]os.FileInfo{}
	}
	last := w.seen[path]
	w.seen[path] = info
	return last == nil || !os.SameFile(info, last) || info.Size() != last.Size() || !info.ModTime().Equal(last.ModTime())
}

// Mark implements resource.Marker.
func (w *spoolWatch) Mark() {
	w.mutex.Lock()
	subscriptions := w.subscriptions
	w.mutex.Unlock()
	for _, subscription := range subscriptions {
		subscription.Mark()
	}
}

func (w *spoolWatch) Unwatch() {
	w.mutex.Lock()
	subscriptions := w.subscriptions
	w.subscriptions = nil
	w.mutex.Unlock()
	for _, subscription := range subscriptions {
		subscription.Close()
	}
}

func (w *spoolWatch) Watching() []watchers.Sight {
	folder := spool()
	what := "the crontabs in " + folder
	if w.user != "" {
		what = "the crontab of " + w.user + " in " + folder
	}
	w.mutex.Lock()
	subscription := w.subscriptions[folder]
	w.mutex.Unlock()
	if subscription == nil {
		return []watchers.Sight{{What: what}}
	}
	return []watchers.Sight{subscription.Sight(what)}
}
