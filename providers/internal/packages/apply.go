package packages

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tautcm/taut/providers/internal/others"
	"github.com/tautcm/taut/providers/resource"
)

// A task is one package's part in a batch.
type task struct {
	*pkg
	result *resource.Result
}

func (k *pkg) Apply(ctx context.Context, changes []resource.Change) ([]resource.Change, error) {
	result := k.ApplyBatch(ctx, []resource.Resource{k}, [][]resource.Change{changes})[0]
	return result.Changes, result.Err
}

func (k *pkg) ApplyBatch(ctx context.Context, members []resource.Resource, changes [][]resource.Change) []resource.Result {
	if err := k.provider.turn.Acquire(ctx, 1); err != nil {
		return failAll(len(members), err)
	}
	defer k.provider.turn.Release(1)
	results := make([]resource.Result, len(members))
	var tasks []task
	for i, member := range asPackages(members) {
		if len(changes[i]) > 0 {
			tasks = append(tasks, task{member, &results[i]})
		}
	}
	for len(tasks) > 0 {
		size := 1
		for size < len(tasks) && tasks[0].joins(tasks[size].pkg) {
			size++
		}
		k.provider.perform(ctx, tasks[:size])
		tasks = tasks[size:]
	}
	return results
}

// joins reports whether one call of apt can do for both.
func (k *pkg) joins(other *pkg) bool {
	plain := func(k *pkg) bool {
		return !k.viaDpkg && k.source == "" && k.responseFile == "" && k.mark == "" && !k.seen.held() && !k.sensitive
	}
	return plain(k) && plain(other) && k.allowCdrom == other.allowCdrom && slices.Equal(k.aptCommand(), other.aptCommand())
}

// perform does tasks that join, and if that fails does them singly, so that only the guilty one fails.
func (p *provider) perform(ctx context.Context, tasks []task) {
	err := look(tasks)
	var due []task
	for _, t := range tasks {
		// An earlier call may have done this one's work in passing.
		if t.result.Changes = t.differences(); len(t.result.Changes) > 0 {
			due = append(due, t)
		}
	}
	if len(due) == 0 {
		return
	}
	if err == nil {
		err = p.operate(ctx, due)
	}
	if err == nil {
		return
	}
	_, ran := errors.AsType[*resource.CommandError](err)
	for _, t := range due {
		if !ran || len(due) == 1 {
			*t.result = resource.Result{Err: err}
		} else if look([]task{t}) != nil || !t.ensured() { // A failed call may yet have installed some.
			p.perform(ctx, []task{t})
		}
	}
}

func (p *provider) operate(ctx context.Context, tasks []task) error {
	if err := p.lockError(); err != nil {
		return err
	}
	var err error
	switch first := tasks[0]; {
	case first.ensured():
		err = first.setMark(ctx)
	case first.removes():
		err = remove(ctx, tasks)
	default:
		err = install(ctx, tasks)
	}
	// Looking now keeps our own change, or our own failure, from waking anything.
	if unread := look(tasks); err == nil {
		err = unread
	}
	if err == nil {
		err = tasks[0].confirmVersion()
	}
	for _, t := range tasks {
		if t.inVain = nil; err == nil && !t.ensured() {
			t.inVain = &sighting{t.seen, t.candidate}
		}
	}
	if err == nil {
		return nil
	}
	if locked := p.lockError(); locked != nil {
		return locked
	}
	return err
}

// lockError is for the daemon to wait on. A one-off apply fails at once, as Puppet does.
func (p *provider) lockError() error {
	switch reason := others.DpkgReason(); {
	case reason == "":
		return nil
	case p.settings.Daemon:
		return &resource.BusyError{Reason: reason}
	default:
		return fmt.Errorf("%s; try again once it has finished", reason)
	}
}

func (k *pkg) confirmVersion() error {
	if k.source == "" || !k.pinned() || k.ensured() {
		return nil
	}
	return &resource.CommandError{Err: fmt.Errorf("after installing source, the package is %s and not %s", k.seen.state(), k.ensure)}
}

func look(tasks []task) error {
	db, err := readDatabase()
	if err != nil {
		return err
	}
	for _, t := range tasks {
		t.seen = t.lookUp(db)
	}
	return nil
}
