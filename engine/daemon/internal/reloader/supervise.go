package reloader

import (
	"context"
	"time"

	"github.com/tautcm/taut/engine/daemon/internal/reload"
	"github.com/tautcm/taut/engine/origin"
)

const (
	supervisionTick = 100 * time.Millisecond
	// ticksPerLook spaces out the dearer questions.
	ticksPerLook = 10
)

// supervise returns the context for a compile of what is deployed. That ends early if what the compile has read
// is edited, or if exports have waited for it too long. end stops supervising, and returns Overtaken or Yielded
// if either happened.
func (w *worker) supervise(ctx context.Context, task reload.Task, readSoFar func() origin.Inputs) (compiling context.Context, end func() reload.Result) {
	compiling, cancel := context.WithCancel(ctx)
	ending := make(chan reload.Result, 1)
	go func() {
		defer cancel()
		ending <- w.awaitInterruption(compiling, task, readSoFar)
	}()
	return compiling, func() reload.Result {
		cancel()
		return <-ending
	}
}

// awaitInterruption has the watch and the view to itself, since the task is busy compiling.
func (w *worker) awaitInterruption(compiling context.Context, task reload.Task, readSoFar func() origin.Inputs) reload.Result {
	ticker := time.NewTicker(supervisionTick)
	defer ticker.Stop()
	start, notices := time.Now(), w.watch.notices.Load()
	for ticks := 1; ; ticks++ {
		select {
		case <-compiling.Done():
			return reload.Done
		case <-ticker.C:
		}
		looks := ticks%ticksPerLook == 0
		// What this compile is the first to read is not watched yet.
		isWider := looks && w.watch.widen(readSoFar())
		earlier := notices
		notices = w.watch.notices.Load()
		if (notices > earlier || isWider && !task.Trusting) && hasChanged(readSoFar()) {
			return reload.Overtaken
		}
		if looks && time.Since(start) >= task.Allowance && w.exportsDiffer(w.lifetime) {
			return reload.Yielded
		}
	}
}
