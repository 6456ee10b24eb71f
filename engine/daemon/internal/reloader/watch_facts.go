package reloader

import (
	"sync"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/wakeup"
	"github.com/tautcm/taut/lang"
	"github.com/tautcm/taut/watchers"
)

// A factWatch watches what the live facts are made from. Each watcher starts when something first needs it.
type factWatch struct {
	files *watchers.Files
	// stirred signals that any of it may have changed, and zoneChanged that local time may have.
	stirred, zoneChanged chan struct{}

	// These belong to the task that is running.
	subjects lang.FactSubjects
	closers  []func()

	mutex sync.Mutex
	// failures each say why a watcher of the kernel has fallen back to polling, or give nil.
	failures []func() error
}

func newFactWatch(files *watchers.Files) *factWatch {
	return &factWatch{files: files, stirred: make(chan struct{}, 1), zoneChanged: make(chan struct{}, 1)}
}

// add starts the watchers that are not running yet. They miss what came before, so the caller looks afterwards.
func (w *factWatch) add(wanted lang.FactSubjects) {
	missing := wanted &^ w.subjects
	w.subjects |= wanted
	if missing&lang.FactsOfNames != 0 {
		w.addKernel(watchers.SubscribeHostname(w.files.Poller(), w.stir))
		for _, path := range lang.HostNameFiles() {
			file := w.files.Subscribe(path, watchers.Itself, func(string) { w.stir() })
			w.closers = append(w.closers, file.Close)
		}
	}
	if missing&lang.FactsOfNetwork != 0 {
		w.addKernel(watchers.SubscribeNetwork(w.files.Poller(), w.stir))
	}
	if missing&lang.FactsOfMounts != 0 {
		mounts := watchers.SubscribeAllMounts(func([]string) { w.stir() })
		w.keep(mounts.Close, mounts.Blind)
	}
	if missing&lang.FactsOfZone != 0 {
		zone := watchers.SubscribeZone(w.files, func() {
			wakeup.Send(w.zoneChanged)
			w.stir()
		})
		w.closers = append(w.closers, zone.Close)
	}
}

// addForSchedules watches the time zone if any resource of the catalog has a schedule.
func (w *factWatch) addForSchedules(catalog *graph.Catalog) {
	for _, r := range catalog.Resources {
		if r.Params.Has("schedule") {
			w.add(lang.FactsOfZone)
			return
		}
	}
}

func (w *factWatch) stir() { wakeup.Send(w.stirred) }

func (w *factWatch) addKernel(subscription *watchers.KernelSubscription) {
	w.keep(subscription.Close, func() error { return subscription.Sight().Blind })
}

func (w *factWatch) keep(closer func(), failure func() error) {
	w.closers = append(w.closers, closer)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.failures = append(w.failures, failure)
}

func (w *factWatch) close() {
	for _, closer := range w.closers {
		closer()
	}
}

// blind returns why a watcher of the kernel has fallen back to polling, or nil. Files reports on those of
// files itself. Any goroutine may ask.
func (w *factWatch) blind() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, failure := range w.failures {
		if err := failure(); err != nil {
			return err
		}
	}
	return nil
}
