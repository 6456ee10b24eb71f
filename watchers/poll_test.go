package watchers

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A dial is something to poll.
type dial struct {
	mutex  sync.Mutex
	value  string
	err    error
	stuck  chan struct{}
	probes atomic.Int32
}

func (d *dial) set(value string, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.value, d.err = value, err
}

func (d *dial) probe(context.Context) (string, error) {
	d.probes.Add(1)
	if d.stuck != nil {
		<-d.stuck
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.value, d.err
}

// A tally counts the calls of its add.
type tally struct{ count atomic.Int32 }

func (c *tally) add() { c.count.Add(1) }

func (c *tally) expect(t *testing.T, want int32, when string) {
	t.Helper()
	if got := c.count.Swap(0); got != want {
		t.Errorf("%s: told %d times, want %d", when, got, want)
	}
}

func passRounds(count int) {
	time.Sleep(time.Duration(count) * PollInterval)
	synctest.Wait()
}

func TestPollerTellsOnlyOfChangesAndSharesProbes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			poller Poller
			d      dial
			told   tally
		)
		first, second := poller.Subscribe("dial", d.probe, told.add), poller.Subscribe("dial", d.probe, told.add)
		d.probes.Store(0)
		passRounds(3)
		told.expect(t, 0, "with no change")
		if probes := d.probes.Swap(0); probes != 3 {
			t.Errorf("%d probes in 3 rounds", probes)
		}
		d.set("new", nil)
		passRounds(2)
		told.expect(t, 2, "after one change")

		first.Close()
		second.Close()
		if poller.timer != nil {
			t.Error("the poller would wake with no subscriber")
		}
	})
}

func TestPollerSeesAReturnToAnEarlierState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			poller         Poller
			d              dial
			early, marking tally
		)
		defer poller.Subscribe("dial", d.probe, early.add).Close()
		poll := poller.Subscribe("dial", d.probe, marking.add)
		defer poll.Close()
		d.set("repaired", nil)
		poll.Mark()
		marking.expect(t, 1, "on marking a changed state")
		d.set("", nil)
		passRounds(1)
		marking.expect(t, 1, "one who saw the state in between")
		early.expect(t, 0, "one who did not")
	})
}

func TestAFailingProbeShows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			poller Poller
			d      dial
			told   tally
		)
		poll := poller.Subscribe("dial", d.probe, told.add)
		defer poll.Close()
		d.set("", errors.New("broken"))
		passRounds(3)
		told.expect(t, 1, "while failing")
		if sight := poll.Sight("the dial"); sight.Manner != EachRunInterval || sight.Blind == nil {
			t.Errorf("while failing: %+v", sight)
		}
		d.set("", nil)
		passRounds(1)
		told.expect(t, 1, "once mended")
		if sight := poll.Sight("the dial"); sight.Manner != ByPolling || sight.Blind != nil {
			t.Errorf("once mended: %+v", sight)
		}
	})
}

func TestAHungProbeDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			poller             Poller
			well               dial
			hung               = dial{stuck: make(chan struct{})}
			toldWell, toldHung tally
		)
		began := time.Now()
		poll := poller.Subscribe("hung", hung.probe, toldHung.add)
		defer poll.Close()
		poll.Mark()
		if waited := time.Since(began); waited > markPatience {
			t.Errorf("the subscriber waited %v", waited)
		}
		defer poller.Subscribe("well", well.probe, toldWell.add).Close()
		well.set("new", nil)
		passRounds(3)
		toldWell.expect(t, 1, "beside a hung probe")
		if !errors.Is(poll.Blind(), errProbeHangs) || hung.probes.Load() != 1 {
			t.Errorf("blind: %v, after %d probes", poll.Blind(), hung.probes.Load())
		}
		close(hung.stuck)
		synctest.Wait()
		toldHung.expect(t, 1, "at the first answer")
	})
}

func TestASlowLookAtFilesIsNoChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			poller Poller
			d      dial
			told   tally
		)
		slowly := func(ctx context.Context) (reading, error) {
			time.Sleep(3 * markPatience)
			fingerprint, err := d.probe(ctx)
			return reading{fingerprint: fingerprint, hasTimes: true}, err
		}
		poll := poller.addReading("tree", slowly, told.add)
		defer poll.Close()
		time.Sleep(PollInterval / 2)
		passRounds(1)
		told.expect(t, 1, "at the first answer")
		poll.Mark()
		passRounds(1)
		told.expect(t, 0, "after a mark that took too long")
		d.set("new", nil)
		poll.Mark()
		passRounds(1)
		told.expect(t, 1, "after a change")
	})
}
