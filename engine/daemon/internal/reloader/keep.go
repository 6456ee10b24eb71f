package reloader

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const (
	// headStart is given to the changes that a plan has just brought, which syncing it to disk would slow.
	headStart = 20 * time.Millisecond
	// diskRetry spaces out attempts to write while the vardir is full or read-only.
	diskRetry = 5 * time.Second
)

// keep puts the revision in force on disk.
func (w *worker) keep(c *candidate) {
	ctx, cancel := context.WithTimeout(w.lifetime, headStart)
	defer cancel()
	_ = w.config.Engine.Settle(ctx)
	if err := w.config.Planner.KeepAccepted(c.plan); err != nil {
		w.config.Log.Warn("could not keep the collected resources on disk", zap.Error(err))
	}
	store, kept, storeErr := c.source.store, c.revision, c.storeErr
	w.keeper.keep(func() error {
		if store == nil {
			return storeErr
		}
		return store.Keep(kept)
	})
}

// prune drops the copies of files that no revision needs any more.
func (w *worker) prune(c *candidate) {
	if c.source.store == nil {
		return
	}
	if err := c.source.store.Prune(c.revision); err != nil {
		w.config.Log.Warn("could not remove the files of old revisions", zap.Error(err))
	}
}

// A keeper tries its latest write again until it succeeds: a restart must not go back to an older revision.
type keeper struct {
	log *zap.Logger
	// changed is told when the fault comes or goes.
	changed func()
	fault   atomic.Pointer[error]

	mu sync.Mutex
	// unwritten is nil unless the latest write failed.
	unwritten func() error
	retry     *time.Timer
}

func (k *keeper) keep(write func() error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.unwritten = write
	k.attempt()
}

// attempt needs k.mu.
func (k *keeper) attempt() {
	if k.unwritten == nil {
		return
	}
	defer k.changed()
	err := k.unwritten()
	if err == nil {
		k.unwritten = nil
		k.fault.Store(nil)
		return
	}
	err = fmt.Errorf("cannot keep the catalog on disk: %w", err)
	if k.fault.Swap(&err) == nil {
		k.log.Warn(err.Error())
	}
	if k.retry != nil {
		k.retry.Stop()
	}
	k.retry = time.AfterFunc(diskRetry, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.attempt()
	})
}

func (k *keeper) faults() []error {
	if fault := k.fault.Load(); fault != nil {
		return []error{*fault}
	}
	return nil
}

func (k *keeper) stop() { k.keep(nil) }
