package engine

import (
	"slices"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

const (
	markIsOver int32 = iota
	markIsUnderWay
	// markHasWoken lasts until the next Check.
	markHasWoken
	// markIsMuted has the watcher's calls ignored.
	markIsMuted
)

// markBeforeCheck has a watcher that polls look now. A change that it finds is a wake, which starts a grace
// again and brings another Check. That one's mark is muted, or a fingerprint that always differs would keep the
// resource busy for ever. Nothing is lost by that, since the Check is about to read.
func (w *worker) markBeforeCheck() {
	state := markIsUnderWay
	if w.marking.Load() == markHasWoken {
		state = markIsMuted
	}
	w.marking.Store(state)
	defer w.marking.CompareAndSwap(state, markIsOver)
	w.mark()
}

// markOwnChange stands in for the events that an attempt gives where nothing is polled. A later round of polling
// would take its traces for someone else's change, and would miss a return to the state that was just repaired.
func (w *worker) markOwnChange(member *sched.Member) {
	w.mark()
	// A command that left its guard as it was gives no event either, and would be run again if it were checked.
	if len(member.Result.Changes) > 0 && !member.Traits.Command && w.isPolled() {
		w.wake()
	}
}

func (w *worker) isPolled() bool {
	watcher := w.watcher.Load()
	if watcher == nil {
		return false
	}
	if reporter, ok := (*watcher).(resource.PollReporter); ok {
		return reporter.IsPolled()
	}
	return slices.ContainsFunc((*watcher).Watching(), func(sight watchers.Sight) bool { return sight.Manner == watchers.ByPolling })
}

func (w *worker) mark() {
	if watcher := w.watcher.Load(); watcher != nil {
		if marker, ok := (*watcher).(resource.Marker); ok {
			marker.Mark()
		}
	}
}
