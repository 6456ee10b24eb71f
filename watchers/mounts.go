package watchers

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// The kernel says only that the table has changed, so each change costs a reading of all of it. Resting
// after each reading keeps that cheap on a host whose containers mount and unmount all day. The first
// change after a quiet spell is still read at once.
const (
	mountRestFactor  = 100
	longestMountRest = 500 * time.Millisecond
)

// processMounts is the one reader of the mount table. It runs while there are subscriptions.
var processMounts = newMountWatcher(mountTablePath)

// A MountSubscription follows the mount table, or the part of it that concerns one path.
type MountSubscription struct {
	watcher *mountWatcher
	// path is empty for a subscription to the whole table.
	path    string
	changed func(points []string)
}

// SubscribeMount calls changed when something is mounted, unmounted or remounted at path or at a
// directory above it. The path must be absolute and have no symbolic links in it. Subscribe first, then
// read. Any goroutine may call changed, which must not block; a call under way may arrive after Close.
func SubscribeMount(path string, changed func()) *MountSubscription {
	return processMounts.subscribe(filepath.Clean(path), func([]string) { changed() })
}

// SubscribeAllMounts is SubscribeMount for any change. It passes the mount points that changed, sorted,
// in a slice that changed must not alter.
func SubscribeAllMounts(changed func(points []string)) *MountSubscription {
	return processMounts.subscribe("", changed)
}

// Close ends the subscription.
func (s *MountSubscription) Close() {
	w := s.watcher
	w.mutex.Lock()
	defer w.mutex.Unlock()
	delete(w.subscriptions, s)
	if len(w.subscriptions) == 0 {
		w.stop()
	}
}

// Blind returns why the kernel's events do not arrive, or nil. The table is polled meanwhile.
func (s *MountSubscription) Blind() error { return s.Sight("").Blind }

// Sight says how the thing of this name is watched at present.
func (s *MountSubscription) Sight(what string) Sight {
	w := s.watcher
	w.mutex.Lock()
	defer w.mutex.Unlock()
	switch {
	case w.failure == nil:
		return Sight{What: what, Manner: ByEvents}
	case w.isUnreadable:
		return Sight{What: what, Manner: EachRunInterval, Blind: w.failure}
	}
	return Sight{What: what, Manner: ByPolling, Blind: w.failure}
}

// Mark is for a subscriber that is about to read the table in some other way than ReadMounts. A mount that
// was repaired and lost again between two of the watcher's readings would otherwise seem unchanged.
func (s *MountSubscription) Mark() {
	_, _ = s.watcher.read() // Sight tells of a table that cannot be read.
}

// concerning picks from the sorted points those that the subscriber is to be told of.
func (s *MountSubscription) concerning(points []string) []string {
	if s.path == "" {
		return points
	}
	for path := s.path; ; path = filepath.Dir(path) {
		if _, found := slices.BinarySearch(points, path); found {
			return []string{path}
		}
		if path == filepath.Dir(path) {
			return nil
		}
	}
}

type mountWatcher struct {
	tablePath string

	// mutex is held while the table is read, so that readings are compared in their order.
	mutex         sync.Mutex
	subscriptions map[*MountSubscription]bool
	// known holds the lines of the table as it was last read, and untold the mount points that have changed
	// since the subscribers were last told.
	known  map[string]bool
	untold map[string]bool
	// table is open while its events are followed, and stopped is closed when that ends.
	table   *os.File
	stopped chan struct{}
	// failure is why there are no events, and poll stands in for them. The poller is the watcher's own,
	// since this belongs to the whole process.
	failure      error
	isUnreadable bool
	poller       Poller
	poll         *Poll
}

func newMountWatcher(tablePath string) *mountWatcher {
	return &mountWatcher{tablePath: tablePath, subscriptions: map[*MountSubscription]bool{}, untold: map[string]bool{}}
}

func (w *mountWatcher) subscribe(path string, changed func(points []string)) *MountSubscription {
	s := &MountSubscription{watcher: w, path: path, changed: changed}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.subscriptions) == 0 {
		w.known = nil
		w.start()
		clear(w.untold)
	}
	w.subscriptions[s] = true
	return s
}

// read returns the table's text. What has changed in it is told at the event, or the poll, that is to come.
func (w *mountWatcher) read() (string, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	text, err := os.ReadFile(w.tablePath)
	if err == nil && len(w.subscriptions) > 0 {
		w.compare(string(text))
	}
	return string(text), err
}

// start reads the table, and follows its events from then on if it can.
func (w *mountWatcher) start() {
	table, text, err := openMountTable(w.tablePath)
	w.isUnreadable = err != nil
	if err != nil {
		w.fallBack(err)
		return
	}
	w.compare(text)
	// Only a file whose events the runtime can wait for takes a deadline.
	if err := table.SetReadDeadline(time.Time{}); err != nil {
		_ = table.Close()
		w.fallBack(fmt.Errorf("%s gives no events", w.tablePath))
		return
	}
	w.stop()
	w.table = table
	w.stopped = make(chan struct{})
	go w.follow(table, w.stopped)
}

// stop ends the following of events, or the polling.
func (w *mountWatcher) stop() {
	if w.table != nil {
		close(w.stopped)
		// Close waits for the reader, which may be waiting for the mutex.
		go w.table.Close()
		w.table = nil
	}
	if w.poll != nil {
		w.poll.Close()
		w.poll = nil
	}
	w.failure = nil
}

func (w *mountWatcher) fallBack(err error) {
	w.failure = fmt.Errorf("cannot watch the mount table: %w", err)
	if w.poll != nil {
		return
	}
	// The probe tells the subscribers itself, since it knows which of them a change concerns.
	probe := func(context.Context) (string, error) {
		w.pollOnce()
		return "", nil
	}
	w.poll = w.poller.add(w.tablePath, probe, func() {})
}

// pollOnce reads the table if there are no events, and tries to have them again.
func (w *mountWatcher) pollOnce() {
	w.mutex.Lock()
	if w.failure != nil {
		w.start()
	}
	w.unlockAndTell()
}

// follow reads the table at each change, until it is closed or breaks.
func (w *mountWatcher) follow(table *os.File, stopped <-chan struct{}) {
	events, err := table.SyscallConn()
	if err == nil {
		var readErr error
		// The table becomes readable anew at each change. A change during the rest is remembered only
		// within one call of Read.
		err = events.Read(func(uintptr) (done bool) {
			began := time.Now()
			if readErr = w.report(table); readErr != nil {
				return true
			}
			select {
			case <-time.After(min(time.Since(began)*mountRestFactor, longestMountRest)):
				return false
			case <-stopped:
				return true
			}
		})
		if err == nil {
			err = readErr
		}
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.table == table {
		w.stop()
		w.fallBack(err)
	}
}

// report reads the table and tells the subscribers what has changed, unless the table has been given up.
func (w *mountWatcher) report(table *os.File) error {
	w.mutex.Lock()
	defer w.unlockAndTell()
	if w.table != table {
		return os.ErrClosed
	}
	text, err := readFromStart(table)
	if err == nil {
		w.compare(text)
	}
	return err
}

func (w *mountWatcher) unlockAndTell() {
	points := slices.Sorted(maps.Keys(w.untold))
	clear(w.untold)
	subscriptions := slices.Collect(maps.Keys(w.subscriptions))
	w.mutex.Unlock()
	for _, s := range subscriptions {
		if concerning := s.concerning(points); len(concerning) > 0 {
			s.changed(concerning)
		}
	}
}

// compare brings known up to date, and notes the mount points of the lines that came or went. Only those
// lines are parsed.
func (w *mountWatcher) compare(text string) {
	note := func(line string) {
		if mount, ok := parseMount(line); ok {
			w.untold[mount.Point] = true
		}
	}
	current := make(map[string]bool, len(w.known))
	for line := range mountLines(text) {
		current[line] = true
		if !w.known[line] {
			note(line)
		}
	}
	for line := range w.known {
		if !current[line] {
			note(line)
		}
	}
	w.known = current
}

func openMountTable(path string) (table *os.File, text string, err error) {
	if table, err = os.Open(path); err != nil {
		return nil, "", err
	}
	if text, err = readFromStart(table); err != nil {
		_ = table.Close()
		return nil, "", err
	}
	return table, text, nil
}

func readFromStart(table *os.File) (string, error) {
	var text strings.Builder
	_, err := io.Copy(&text, io.NewSectionReader(table, 0, math.MaxInt64))
	return text.String(), err
}
