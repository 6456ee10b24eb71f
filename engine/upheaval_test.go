package engine

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/providers/resource"
)

// This adds to the random histories what their count of refreshes cannot follow: failed commands, holds,
// noop, schedules, incomplete views and retries by hand. It asks only that nothing is left stuck.
func TestNothingStaysStuckAfterAnUpheaval(t *testing.T) {
	forEachSeed(t, func(w *world, r *rand.Rand) {
		w.grace = randomGrace(r)
		w.start(true)
		specs := randomSpecs(r)
		w.swap(Selection{}, specs...)
		for range 40 {
			specs = upset(w, r, specs)
			w.after([]time.Duration{0, 0, 150 * time.Millisecond, time.Second, 40 * time.Second, 11 * time.Minute}[r.IntN(6)])
		}
		for name := range w.things {
			w.with(name, func(t *thing) { t.applyErr, t.refreshErr, t.checkErr = nil, nil, nil })
		}
		w.engine.Pause(nil)
		w.engine.Release()
		w.swap(Selection{}, specs...)
		w.after(48 * time.Hour)
		w.retryWhatWasCutShort()
		statuses := w.engine.Snapshot().Resources
		for _, status := range statuses {
			if strings.HasPrefix(status.Reason, "its refresh failed") {
				w.engine.Retry(everything)
				w.after(48 * time.Hour)
				w.retryWhatWasCutShort()
				statuses = w.engine.Snapshot().Resources
				break
			}
		}
		for _, status := range statuses {
			if status.State != sched.StateInSync || status.RefreshOwed {
				w.t.Errorf("%s is %s (%s), refresh owed: %v", status.Declaration.Ref, status.State, status.Reason, status.RefreshOwed)
			}
		}
		w.want(w.settle())
	})
}

// upset returns the specs that are to be in force at the end.
func upset(w *world, r *rand.Rand, specs []spec) []spec {
	name := fmt.Sprint("r", r.IntN(16))
	err := []error{nil, errBroken, &resource.CommandError{Err: errBroken}, &resource.BusyError{Reason: "busy"}}[r.IntN(4)]
	switch r.IntN(20) {
	case 0:
		specs, w.revision = randomSpecs(r), w.revision+1
		w.swap(Selection{}, specs...)
	case 1, 2:
		var varied []spec
		for _, s := range specs {
			if s.noop, s.traits.Aggregates = r.IntN(8) == 0, r.IntN(8) == 0; r.IntN(8) == 0 {
				s.schedule = hourly{}
			}
			varied = append(varied, s)
		}
		w.swap(Selection{Incomplete: "no view yet"}, varied...)
	case 3, 4:
		w.failApply(name, err)
	case 5, 6, 7:
		w.with(name, func(t *thing) { t.refreshErr = err })
	case 8:
		w.with(name, func(t *thing) { t.checkErr = err })
	case 9:
		w.slow(name, time.Duration(r.IntN(60))*time.Second)
	case 10:
		w.engine.CheckAll(time.Now())
	case 11:
		w.engine.Pause([]sched.Pauses{nil, nil, pauseAll}[r.IntN(3)])
	case 12:
		[]func(){w.engine.Release, w.engine.Release, func() { w.engine.Hold("held", nil) }}[r.IntN(3)]()
	case 13:
		w.engine.Retry(everything)
	case 14:
		w.stop()
		w.start(true)
		w.swap(Selection{}, specs...)
	case 15:
		for range 12 {
			w.drift(name)
			w.after(time.Millisecond)
		}
	default:
		w.driftAtRandom(name, r)
	}
	return specs
}
