package fallback

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/providers/internal/kit"
)

// A crew decides which process does what. In the steady state there is one, which has the code in force.
type crew[S session] struct {
	open func(*workplace) S
	log  *zap.Logger
	// turn holds a token while a resource is synced. As in Puppet, no two are at once, even by two processes.
	turn    chan struct{}
	closed  context.Context
	close   context.CancelCauseFunc
	leaving sync.WaitGroup

	mutex   sync.Mutex
	inForce *code
	regular *worker[S]
	// understudy prepares a catalog that the regular cannot, and takes over if that is committed.
	understudy temporary[S]
	// guest syncs a resource that needs other code than that in force, as one that is about to be replaced may.
	guest temporary[S]
}

// A temporary is a place for a worker that leaves once it has had nothing to do for a while.
type temporary[S session] struct {
	worker *worker[S]
	timer  *time.Timer
}

const (
	idleStay = 30 * time.Second
	// describeGrace is how long the regular may go on with a catalog that is no longer wanted, before it is killed.
	describeGrace = 5 * time.Second
)

func newCrew[S session](log *zap.Logger, open func(*workplace) S) *crew[S] {
	c := &crew[S]{open: open, log: log, turn: make(chan struct{}, 1)}
	c.closed, c.close = context.WithCancelCause(context.Background())
	return c
}

// A task is work for a session.
type task[S session] func(ctx context.Context, session S) error

// consult asks about a catalog that is being prepared. It waits for no resource, and returns as soon as ctx
// ends, when the task may still be running. A late site is part of a resource's turn, and so does wait.
func (c *crew[S]) consult(ctx context.Context, site *kit.Site, needed *code, do task[S]) error {
	if site.Late {
		return c.sync(ctx, needed, nil, do)
	}
	c.mutex.Lock()
	regular := c.regular
	isFree := regular.suits(needed) && regular.tryAcquire()
	c.mutex.Unlock()
	if !isFree {
		return c.employ(ctx, func() *worker[S] { return c.hire(&c.understudy, needed) }, do)
	}
	// Interrupting the task would kill the process, which the catalog in force still needs.
	patient, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	done := make(chan error, 1)
	go func() {
		defer cancel(nil)
		done <- c.run(patient, regular, do)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		time.AfterFunc(describeGrace, func() { cancel(context.Cause(ctx)) })
		return context.Cause(ctx)
	}
}

// sync waits for its turn, and runs a task on resources that were prepared with some code.
func (c *crew[S]) sync(ctx context.Context, needed *code, refs []graph.Ref, do task[S]) error {
	if err := take(ctx, c.turn); err != nil {
		return err
	}
	defer func() { <-c.turn }()
	return c.employ(ctx, func() *worker[S] {
		if c.inForce != nil && c.inForce.serves(needed, refs) {
			return c.regular
		}
		return c.hire(&c.guest, needed)
	}, do)
}

func take(ctx context.Context, token chan struct{}) error {
	select {
	case token <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("the sync process was not asked: %w", context.Cause(ctx))
	}
}

// employ runs a task once the chosen worker is free. It calls choose with the mutex held.
func (c *crew[S]) employ(ctx context.Context, choose func() *worker[S], do task[S]) error {
	for {
		c.mutex.Lock()
		if c.closed.Err() != nil {
			c.mutex.Unlock()
			return fmt.Errorf("the sync process was not asked: %w", rubyproc.ErrClosed)
		}
		w := choose()
		c.mutex.Unlock()
		if err := take(ctx, w.busy); err != nil {
			return err
		}
		if !w.retired {
			return c.run(ctx, w, do)
		}
		w.release()
	}
}

// run releases the worker, which the caller has acquired.
func (c *crew[S]) run(ctx context.Context, w *worker[S], do task[S]) error {
	defer w.release()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.closed, func() { cancel(rubyproc.ErrClosed) })()
	before := w.place
	if err := w.ready(ctx, c.open); err != nil {
		return err
	}
	if w.place != before && w.place.isMakeshift() {
		c.log.Warn("the modules' Ruby is run where it is, for as long as it does not change", zap.Error(w.place.mirror.Unwritable))
	}
	return do(ctx, w.session)
}

// commitWith has a code, or with nil none, put in force when the site is committed. A late site's is not the revision's.
func (c *crew[S]) commitWith(site *kit.Site, next *code) {
	if !site.Late {
		site.OnCommit(func() { c.commit(next) })
	}
}

func (c *crew[S]) isInForce(other *code) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.inForce != nil && c.inForce.id == other.id
}

// isDueForRenewal reports whether committing the code in force again would replace its process.
func (c *crew[S]) isDueForRenewal(needed *code) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.regular != nil && c.regular.code.id == needed.id && !c.regular.suits(needed)
}

// commit waits for nothing. Whatever is under way finishes in its own process.
func (c *crew[S]) commit(next *code) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.closed.Err() != nil {
		return
	}
	previous, understudy := c.regular, c.understudy.vacate()
	switch c.inForce = next; {
	case next == nil:
		c.regular = nil
	case understudy.suits(next):
		c.regular, understudy = understudy, nil
	case previous.suits(next):
		previous = nil
	default:
		c.regular = newWorker[S](next)
	}
	c.retire(previous)
	c.retire(understudy)
}

// hire is called with the mutex held.
func (c *crew[S]) hire(place *temporary[S], needed *code) *worker[S] {
	w := place.vacate()
	if !w.suits(needed) {
		c.retire(w)
		w = newWorker[S](needed)
	}
	place.worker, place.timer = w, time.AfterFunc(idleStay, func() { c.dismissIfIdle(place, w) })
	return w
}

func (c *crew[S]) dismissIfIdle(place *temporary[S], w *worker[S]) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch {
	case place.worker != w:
	case len(w.busy) > 0:
		place.timer.Reset(idleStay)
	default:
		c.retire(place.vacate())
	}
}

func (t *temporary[S]) vacate() *worker[S] {
	w := t.worker
	if w != nil {
		t.timer.Stop()
	}
	*t = temporary[S]{}
	return w
}

// retire ends a worker's process once it is free. It is called with the mutex held.
func (c *crew[S]) retire(w *worker[S]) {
	if w == nil {
		return
	}
	c.leaving.Go(func() {
		w.busy <- struct{}{}
		defer w.release()
		w.shut()
		w.retired = true
	})
}

// disband interrupts all work, and waits for every process to end.
func (c *crew[S]) disband() {
	c.mutex.Lock()
	c.close(rubyproc.ErrClosed)
	c.retire(c.regular)
	c.retire(c.understudy.vacate())
	c.retire(c.guest.vacate())
	c.inForce, c.regular = nil, nil
	c.mutex.Unlock()
	c.leaving.Wait()
}
