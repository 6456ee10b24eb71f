package status

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

var errBroken = errors.New("broken")

// A machine is the truth that the status is held against. Thing 2n+1 subscribes to thing 2n.
type machine struct {
	mu     sync.Mutex
	things [8]thing
}

type thing struct {
	isWrong, isBlind bool
	// needsRefresh is set from a change in what it subscribes to until its next refresh has ended.
	needsRefresh bool
	fails        bool
	delay        time.Duration
	calls        int
	wake         func()
}

func (m *machine) with(i int, change func(*thing)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.things[i])
}

// A pretendResource manages one thing.
type pretendResource struct {
	machine *machine
	index   int
}

func (p pretendResource) call(ctx context.Context, end func(*thing)) (err error) {
	var delay time.Duration
	p.machine.with(p.index, func(t *thing) {
		t.calls++
		delay = t.delay
	})
	// Under synctest a timer that is due at once runs on its caller's goroutine, and several of those
	// together can crash the race detector.
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	p.machine.with(p.index, func(t *thing) {
		t.calls--
		if err == nil && t.fails {
			err = errBroken
		}
		if err == nil {
			end(t)
		}
	})
	return err
}

func (p pretendResource) Check(ctx context.Context, _ resource.Scope) (changes []resource.Change, err error) {
	err = p.call(ctx, func(t *thing) {
		if t.isWrong {
			changes = []resource.Change{{Property: "ensure", Kind: resource.Missing}}
		}
	})
	return changes, err
}

func (p pretendResource) Apply(ctx context.Context, changes []resource.Change) (made []resource.Change, err error) {
	err = p.call(ctx, func(t *thing) {
		t.isWrong, made = false, changes
		if p.index%2 == 0 {
			p.machine.things[p.index+1].needsRefresh = true
		}
	})
	return made, err
}

func (p pretendResource) Refresh(ctx context.Context) ([]resource.Change, error) {
	return nil, p.call(ctx, func(t *thing) { t.needsRefresh = false })
}

func (p pretendResource) Watch(wake func()) {
	p.machine.with(p.index, func(t *thing) { t.wake = wake })
}

func (p pretendResource) Unwatch() {}

func (p pretendResource) Watching() []watchers.Sight {
	sight := watchers.Sight{What: fmt.Sprint("thing ", p.index)}
	p.machine.with(p.index, func(t *thing) {
		if t.isBlind {
			sight.Manner, sight.Blind = watchers.EachRunInterval, errBroken
		}
	})
	return []watchers.Sight{sight}
}

// evenHours is a schedule that is closed for every second hour.
type evenHours struct{}

func (evenHours) Next(now, _ time.Time) time.Time {
	if now.UTC().Hour()%2 == 0 {
		return now
	}
	return now.Truncate(time.Hour).Add(time.Hour)
}
