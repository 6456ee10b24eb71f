package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
)

// A Report counts the resources of one apply by what happened to them. One resource may count twice,
// as when it changed and then failed.
type Report struct {
	Resources, Changed, Refreshed, WouldChange, Failed, Blocked int
	Duration                                                    time.Duration
}

// Apply converges the machine once. Resources that fail are in the report, and are no error.
func Apply(ctx context.Context, config Config) (report Report, err error) {
	start := time.Now()
	planner, err := newPlanner(config, false)
	if err != nil {
		return report, err
	}
	// The providers close first, so that the lock is held until the last of their writes.
	closeVardir := func() error { return nil }
	defer func() { err = errors.Join(err, planner.close(), closeVardir()) }()

	// The bus keeps its view in the vardir, so with one the lock comes before the compile.
	var journal *engine.Journal
	open := func(changesThings bool) error {
		opened, closeOpened, err := openVardir(config, changesThings)
		if err == nil {
			journal, closeVardir = opened, closeOpened
		}
		return err
	}
	keepsView := config.Cluster.Bus != nil && !config.Selection.Noop
	if keepsView {
		err = open(true)
	}
	if err == nil {
		err = planner.cluster.join(true, keepsView)
	}
	if err != nil {
		return report, err
	}

	result, err := planner.load(ctx, true)
	if err != nil {
		return report, err
	}
	plan, err := planner.planSparingGood(ctx, result, neverEdited)
	if err != nil {
		return report, err
	}
	if journal == nil {
		if err := open(!config.Selection.Noop || engine.Enforces(plan)); err != nil {
			return report, err
		}
	}
	planner.cluster.adopt(result)
	for _, fault := range result.faults {
		config.Log.Error(fault.Error())
	}
	report, err = betweenRunCommands(ctx, config.Input.Code.Settings, func() (Report, error) {
		return converge(ctx, config, plan, journal)
	})
	report.Failed += len(result.faults)
	planner.cluster.finishApply(ctx, result, &report, err)
	report.Duration = time.Since(start)
	return report, err
}

func converge(ctx context.Context, config Config, plan *sched.Plan, journal *engine.Journal) (Report, error) {
	touched := map[sched.EventKind]map[*graph.Resource]bool{}
	running := engine.Start(engine.Config{Journal: journal, OnEvent: func(event sched.Event) {
		if touched[event.Kind] == nil {
			touched[event.Kind] = map[*graph.Resource]bool{}
		}
		touched[event.Kind][event.Declaration] = true
		logEvent(config.Log, event)
	}})
	resources := running.Swap(plan).Added
	err := settleWithProgress(ctx, running, config.Progress)
	running.Stop()
	if err != nil {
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
