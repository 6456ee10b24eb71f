package engine

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/providers/resource"
)

// A PanicError is a bug in a provider. It fails the one resource.
type PanicError struct {
	Message string
	Stack   string
}

func (e *PanicError) Error() string { return "internal error in its provider: " + e.Message }

func guard(f func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &PanicError{fmt.Sprint(cause), string(debug.Stack())}
		}
	}()
	f()
	return nil
}

// perform carries out a job and hands it back to the scheduler.
func (e *Engine) perform(t task) {
	job := t.job
	err := e.mayProceed(job)
	if err == nil {
		err = guard(func() {
			if job.Phase == sched.Complete {
				complete(t.ctx, &job.Members[0])
				return
			}
			for i, w := range t.workers {
				w.watch(job.Members[i])
				if job.Phase == sched.Check {
					w.markBeforeCheck()
				}
			}
			callResources(t.ctx, job)
			for i, w := range t.workers {
				if job.Phase != sched.Check {
					w.markOwnChange(&job.Members[i])
				}
			}
		})
		job.Interrupted = err != nil || t.ctx.Err() != nil
	}
	if err != nil {
		for i := range job.Members {
			job.Members[i].Result = resource.Result{Err: err}
		}
	}
	finish := func() { e.finish(job) }
	if foundDrift := job.Phase == sched.Check && len(job.Members[0].Result.Changes) > 0; foundDrift && e.config.Live {
		e.deliver(finish)
	} else {
		e.inbox.post(finish)
	}
}

func (e *Engine) finish(job *sched.Job) {
	if cancel := e.cancels[job]; cancel != nil {
		cancel()
		delete(e.cancels, job)
	}
	e.machine.Finish(job)
}

// mayProceed holds back a change while another program is at work, or until its refreshes are on disk.
func (e *Engine) mayProceed(job *sched.Job) error {
	changes := job.Phase == sched.Apply || job.Phase == sched.Refresh
	if changes && e.config.Gate != nil {
		if reason := e.askGate(job); reason != "" {
			return &resource.BusyError{Reason: reason}
		}
	}
	if job.Journalled || job.RunsCommand {
		// A full disk must not stop the command that would clear it.
		if err := e.config.Journal.secure(); err != nil && job.Journalled {
			return fmt.Errorf("left unchanged, since the refresh that it would cause cannot be recorded: %w", err)
		}
	}
	return nil
}

func (e *Engine) askGate(job *sched.Job) string {
	changes := map[resource.Traits][]resource.Change{} // a batch has few kinds of member, and asking costs system calls
	for _, member := range job.Members {
		changes[member.Traits] = append(changes[member.Traits], member.Planned...)
	}
	for traits, planned := range changes {
		if reason := e.config.Gate(traits, planned); reason != "" {
			return reason
		}
	}
	return ""
}

func complete(ctx context.Context, member *sched.Member) {
	unit, err := member.Complete(ctx)
	if err != nil {
		member.Result.Err = err
		return
	}
	member.Completion = &sched.Completion{Unit: unit, Fingerprint: fingerprint(appendEssence(nil, &unit))}
}

func callResources(ctx context.Context, job *sched.Job) {
	first := &job.Members[0]
	rerunner, canRerun := first.Resource.(resource.Rerunner)
	switch {
	case len(job.Members) > 1:
		callBatch(ctx, job)
	case first.Rerun && canRerun:
		first.Result.Changes, first.Result.Err = rerunner.Rerun(ctx, job.Phase == sched.Refresh)
	case job.Phase == sched.Check:
		first.Result.Changes, first.Result.Err = first.Resource.Check(ctx, job.Scope)
	case job.Phase == sched.Apply:
		first.Result.Changes, first.Result.Err = first.Resource.Apply(ctx, first.Planned)
	default:
		first.Result.Changes, first.Result.Err = first.Resource.(resource.Refresher).Refresh(ctx)
	}
}

func callBatch(ctx context.Context, job *sched.Job) {
	members, planned := make([]resource.Resource, len(job.Members)), make([][]resource.Change, len(job.Members))
	for i, member := range job.Members {
		members[i], planned[i] = member.Resource, member.Planned
	}
	batcher := members[0].(resource.Batcher)
	var results []resource.Result
	if job.Phase == sched.Check {
		results = batcher.CheckBatch(ctx, members, job.Scope)
	} else {
		results = batcher.ApplyBatch(ctx, members, planned)
	}
	for i := range job.Members {
		job.Members[i].Result = results[i]
	}
}
