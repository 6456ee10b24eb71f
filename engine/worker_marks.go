package engine

import (
	"slices"

	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// markBeforeCheck has a watcher that polls look now. A change that it finds is a wake, which starts a grace
// again and brings another Check. That one's mark is muted, or a fingerprint that always differs would keep the
// resource busy for ever. Nothing is lost by that, since the Check is about to read.
func (w *worker) markBeforeCheck() {
	before := w.wakes.Load()
	w.isMuted.Store(w.wasWokenByMark)
	defer w.isMuted.Store(false)
	w.mark()
	w.wasWokenByMark = w.wakes.Load() != before
}

// markOwnChange stands in for the events that an attempt gives where nothing is polled. A later round of polling
// would take its traces for someone else's change, and would miss a return to the state that was just repaired.
func (w *worker) markOwnChange(hasChanged bool) {
	w.mark()
	isPolled := func(sight watchers.Sight) bool { return sight.Manner == watchers.ByPolling }
	if watcher := w.watcher.Load(); hasChanged && watcher != nil && slices.ContainsFunc((*watcher).Watching(), isPolled) {
		w.wake()
	}
}

func (w *worker) mark() {
	if watcher := w.watcher.Load(); watcher != nil {
		if marker, ok := (*watcher).(resource.Marker); ok {
			marker.Mark()
		}
	}
}
