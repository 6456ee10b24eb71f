package fallback

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tautcm/taut/providers/resource"
)

// A pacedCheck stands for the engine, which checks a resource whenever it has been woken.
type pacedCheck struct {
	pacer
	isWoken atomic.Bool
}

// run lets time pass, with or without a change in each tenth of a second, and returns how many checks there were.
func (p *pacedCheck) run(length time.Duration, changes, hasDrifted bool) (checks int) {
	p.start(func() { p.isWoken.Store(true) })
	for range length / (100 * time.Millisecond) {
		if changes {
			p.wake()
		}
		synctest.Wait()
		if p.isWoken.Swap(false) {
			checks++
			p.beginCheck()
			p.endCheck(resource.Noticed, hasDrifted)
		}
		time.Sleep(100 * time.Millisecond)
	}
	return checks
}

func TestEndlessChangesAreCheckedNoMoreOftenThanAPoll(t *testing.T) {
	for _, hasDrifted := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var p pacedCheck
			p.run(time.Minute, true, hasDrifted)
			if checks := p.run(time.Hour, true, hasDrifted); checks > 121 || !p.isSlow() {
				t.Errorf("an hour had %d checks", checks)
			}
			p.wake()
			if checks := p.run(time.Hour, false, hasDrifted); checks != 1 || p.isSlow() {
				t.Errorf("the last change was followed by %d checks", checks)
			}
			if checks := p.run(300*time.Millisecond, true, hasDrifted); checks != 3 {
				t.Errorf("after an hour of quiet, three changes had %d checks", checks)
			}
		})
	}
}

func TestNewDriftIsFollowedCloselyForAWholeGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pacedCheck
		p.run(time.Hour, true, false)
		for p.run(100*time.Millisecond, true, true) == 0 {
		}
		for second := range 12 {
			if p.run(time.Second, true, true) == 0 {
				t.Fatalf("no change was passed on in second %d", second)
			}
		}
	})
}
