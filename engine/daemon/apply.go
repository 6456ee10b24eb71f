package daemon

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/cluster"
	"github.com/tautcm/taut/engine/daemon/internal/report"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/engine/plan"
	"github.com/tautcm/taut/graph"
)

// A Report counts the resources of one apply by what happened to them. One resource may count twice,
// as when it changed and then failed.
type Report struct {
	Resources, Changed, Refreshed, WouldChange, Failed, Blocked int
	Duration                                                    time.Duration
}

// Apply converges the machine once. Resources that fail are in the report, and are no error.
func Apply(ctx context.Context, config Config) (counts Report, err error) {
	start := time.Now()
	// The vardir closes after the providers, so that the lock is held until the last of their writes.
	var journal *engine.Journal
	closeVardir := func() error { return nil }
	defer func() { err = errors.Join(err, closeVardir()) }()
	lock := func(changesThings bool) error {
		opened, closeOpened, err := openVardir(config, changesThings)
		if err == nil {
			journal, closeVardir = opened, closeOpened
		}
		return err
	}

	// The bus keeps its view in the vardir, so with one the lock comes before the compile.
	publishes := config.Cluster.Bus != nil && !config.Selection.Noop
	if publishes {
		if err := lock(true); err != nil {
			return counts, err
		}
	}
	o, err := openOneOff(ctx, config, mode{keepsView: publishes})
	if err != nil {
		return counts, err
	}
	defer func() { err = errors.Join(err, o.close()) }()
	prepared, err := o.planner.Prepare(ctx, o.request)
	if err == nil {
		err = o.member.Permit(prepared, config.Selection.Noop)
	}
	if err == nil && journal == nil {
		err = lock(!config.Selection.Noop || prepared.Enforces())
	}
	if err != nil {
		return counts, err
	}

	o.member.SetEnvironment(prepared.Compiled.Environment)
	if publishes {
		o.member.Speak()
	}
	for _, fault := range prepared.Compiled.Faults {
		config.Log.Error(fault.Error())
	}
	counts, err = betweenRunCommands(ctx, config.Input.Code.Settings, func() (Report, error) {
		return o.converge(ctx, config, prepared, journal)
	})
	counts.Failed += len(prepared.Compiled.Faults)
	counts.Failed += o.signOff(ctx, config.Log, prepared, counts.Failed > 0 || err != nil)
	counts.Duration = time.Since(start)
	return counts, err
}

func (o *oneOff) converge(ctx context.Context, config Config, prepared *plan.Plan, journal *engine.Journal) (Report, error) {
	touched := map[sched.EventKind]map[*graph.Resource]bool{}
	running := engine.Start(engine.Config{Journal: journal, OnEvent: func(event sched.Event) {
		if touched[event.Kind] == nil {
			touched[event.Kind] = map[*graph.Resource]bool{}
		}
		touched[event.Kind][event.Declaration] = true
		report.LogEvent(config.Log, event)
	}})
	if view := o.request.Snapshot; view != nil {
		view.Adopt()
	}
	o.planner.Commit(prepared)
	resources := running.Swap(prepared.Schedule).Added

	publisher := cluster.NewPublisher(cluster.PublisherConfig{
		Publish:      o.member.Publish,
		AwaitApplied: running.Settle,
		Paused:       func() bool { return false },
	})
	if !config.Selection.Noop {
		publisher.Offer(prepared.Compiled.Catalog, 0)
	}
	publishing, stopPublishing := context.WithCancel(ctx)
	defer stopPublishing()
	go publisher.Run(publishing)

	err := settleWithProgress(ctx, running, config.Progress)
	running.Stop()
	if err == nil {
		publisher.Flush()
	} else {
		err = errors.New("interrupted before every resource was applied")
	}
	return Report{
		Resources:   resources,
		Changed:     len(touched[sched.Changed]),
		Refreshed:   len(touched[sched.Refreshed]),
		WouldChange: len(touched[sched.WouldChange]),
		Failed:      len(touched[sched.Failed]),
		Blocked:     len(touched[sched.Blocked]),
	}, err
}

// signOff tells the bus how the apply ended. It logs each trouble with the bus, and returns their number.
func (o *oneOff) signOff(ctx context.Context, log *zap.Logger, prepared *plan.Plan, hasFailed bool) int {
	if err := o.planner.KeepAccepted(prepared); err != nil {
		log.Warn("could not keep the collected resources on disk", zap.Error(err))
	}
	state := "applied"
	if hasFailed {
		state = string(api.Failed)
	}
	var faults []string
	for _, fault := range prepared.Compiled.Faults {
		faults = append(faults, cluster.KindOfFault(fault))
	}
	troubles := o.member.SignOff(ctx, time.Minute, state, faults)
	if why := prepared.Compiled.Incomplete; why != "" {
		troubles = append(troubles, errors.New(why))
	}
	for _, trouble := range troubles {
		log.Error(trouble.Error())
	}
	return len(troubles)
}

func settleWithProgress(ctx context.Context, running *engine.Engine, progress func(done, total int)) error {
	const interval = 100 * time.Millisecond
	settled := make(chan error, 1)
	go func() { settled <- running.Settle(ctx) }()
	var ticks <-chan time.Time
	if progress != nil {
		ticks = time.Tick(interval)
	}
	for {
		select {
		case err := <-settled:
			return err
		case <-ticks:
			progress(running.Progress())
		}
	}
}
