package packagewatch

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/watchers"
)

// A database is one store with the packages that follow it.
type database struct {
	kind  kind
	store store
	// isInReview is set from an event until the store has been found at rest.
	isInReview atomic.Bool
	// isTouched is set by each event, and ready is closed once there is a store.
	isTouched atomic.Bool
	ready     chan struct{}

	mutex     sync.Mutex
	followers map[*follower]bool
}

// A follower is the resource.Watcher of one package in one database.
type follower struct {
	hub      *Hub
	kind     kind
	database atomic.Pointer[database]

	// The database's mutex guards these. seen is its stamp as of the last check or wake.
	wake func()
	seen string
}

// Watch implements resource.Watcher.
func (f *follower) Watch(wake func()) {
	h := f.hub
	h.mutex.Lock()
	defer h.mutex.Unlock()
	d := h.databases[f.kind.what]
	if d == nil {
		d = &database{kind: f.kind, followers: map[*follower]bool{}, ready: make(chan struct{})}
		d.store = f.kind.open(h.files, d.touched)
		close(d.ready)
		h.databases[f.kind.what] = d
	}
	seen := d.stamp()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	f.wake, f.seen = wake, seen
	d.followers[f] = true
	f.database.Store(d)
}

// Unwatch implements resource.Watcher.
func (f *follower) Unwatch() {
	d := f.database.Swap(nil)
	if d == nil {
		return
	}
	h := f.hub
	h.mutex.Lock()
	defer h.mutex.Unlock()
	d.mutex.Lock()
	delete(d.followers, f)
	d.mutex.Unlock()
	if !d.isFollowed() {
		d.store.close()
		delete(h.databases, f.kind.what)
	}
}

// Watching implements resource.Watcher.
func (f *follower) Watching() []watchers.Sight {
	worst := watchers.Sight{What: f.kind.what}
	d := f.database.Load()
	if d == nil {
		return []watchers.Sight{worst}
	}
	subscriptions := d.store.subscriptions()
	if len(subscriptions) == 0 {
		worst.Manner = watchers.EachRunInterval
	}
	for _, subscription := range subscriptions {
		if sight := subscription.Sight(f.kind.what); sight.Manner > worst.Manner {
			worst = sight
		}
	}
	return []watchers.Sight{worst}
}

// Mark implements resource.Marker.
func (f *follower) Mark() {
	d := f.database.Load()
	if d == nil {
		return
	}
	d.store.locate()
	seen := d.stamp()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	f.seen = seen
}

// stamp is a text that changes with what is installed.
func (d *database) stamp() string {
	var stamp strings.Builder
	for _, path := range d.store.content() {
		stamp.WriteString(stampOf(path))
	}
	return stamp.String()
}

func stampOf(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return ""
	}
	return fmt.Sprintln(path, stat.Ino, stat.Size, stat.Mtim.Nano())
}

func (d *database) isFollowed() bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return len(d.followers) > 0
}

func (d *database) touched() {
	d.isTouched.Store(true)
	if d.isInReview.Swap(true) {
		return
	}
	go func() {
		<-d.ready
		for d.isTouched.Swap(false) {
			d.review()
		}
		d.isInReview.Store(false)
		if d.isTouched.Load() {
			d.touched() // It came just as the review ended.
		}
	}()
}

// review waits until the store is at rest, and wakes those who have not seen it so. Nothing announces the end of
// a transaction, so it is polled for as long as one lasts.
func (d *database) review() {
	stamp := d.stamp()
	for {
		time.Sleep(d.kind.rest)
		isBusy, earlier := d.store.isBusy(), stamp
		stamp = d.stamp()
		if !d.isFollowed() {
			return
		}
		if !isBusy && stamp == earlier {
			break
		}
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for f := range d.followers {
		if f.seen != stamp {
			f.seen = stamp
			f.wake()
		}
	}
}
