package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/cluster"
	"github.com/tautcm/taut/engine/daemon/internal/gate"
	"github.com/tautcm/taut/engine/daemon/internal/report"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/engine/plan"
	"github.com/tautcm/taut/graph"
)

// A Report counts the resources of one apply by what happened to them. One resource may count twice,
// as when it changed and then failed.
type Report struct {
	Resources, Changed, Refreshed, WouldChange, Failed, Blocked int
	// Paused counts those that a pause kept from being changed or refreshed.
	Paused   int
	Duration time.Duration
}

// Apply converges the machine once, but for what is paused in its vardir or on its bus. Resources that fail
// are in the report, and are no error.
func Apply(ctx context.Context, config Config) (counts Report, err error) {
	start := time.Now()
	name, err := nameNode(ctx, &config)
	if err != nil {
		return counts, err
	}
	// The vardir closes after the providers, so that the lock is held until the last of their writes.
	var journal *engine.Journal
	pauses := gate.New(gate.Config{Log: config.Log})
	closeVardir := func() error { return nil }
	defer func() {
		pauses.Close()
		err = errors.Join(err, closeVardir())
	}()
	lock := func(changesThings bool) error {
		opened, closeOpened, err := openVardir(config, changesThings)
		if err != nil {
			return err
		}
		journal, closeVardir = opened, closeOpened
		if !changesThings {
			return nil
		}
		keepName(ctx, name, config.Log)
		stored, err := gate.Open(gate.Config{Vardir: config.Vardir, Log: config.Log})
		if err == nil {
			pauses = stored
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
	o, err := openOneOff(ctx, config, name, mode{keepsView: publishes})
	if err != nil {
		return counts, err
	}
	defer func() { err = errors.Join(err, o.close()) }()
	o.request.IsPaused = func(environment string, ref graph.Ref) bool {
		return (&cluster.Follower{Member: o.member, Gate: pauses}).MayHold(ref, environment)
	}
	prepared, err := withWholeView(ctx, o, o.planner.Prepare)
	if err == nil {
		err = o.member.Permit(prepared, config.Selection.Noop)
	}
	if err != nil {
		return counts, err
	}
	if journal == nil {
		if err := lock(!config.Selection.Noop || prepared.Enforces()); err != nil {
			return counts, err
		}
	}

	o.member.SetEnvironment(prepared.Compiled.Environment)
	faults := prepared.Compiled.Faults
	if fault := name.Fault(); fault != nil {
		faults = append(slices.Clip(faults), fault)
	} else if publishes {
		o.member.Speak()
	}
	for _, fault := range faults {
		config.Log.Error(fault.Error())
	}
	counts, err = betweenRunCommands(ctx, config.Input.Code.Settings, func() (Report, error) {
		return o.converge(ctx, config, prepared, journal, pauses)
	})
	counts.Failed += len(faults)
	state := "applied"
	switch {
	case counts.Failed > 0 || err != nil:
		state = string(api.Failed)
	case len(pauses.Verdict().Pauses) > 0:
		state = string(api.Paused)
	}
	counts.Failed += o.signOff(ctx, config.Log, prepared, state)
	counts.Duration = time.Since(start)
	return counts, err
}

func (o *oneOff) converge(ctx context.Context, config Config, prepared *plan.Plan, journal *engine.Journal, pauses *gate.Gate) (Report, error) {
	touched := map[sched.EventKind]map[*graph.Resource]bool{}
	running := engine.Start(engine.Config{Journal: journal, OnEvent: func(event sched.Event) {
		if touched[event.Kind] == nil {
			touched[event.Kind] = map[*graph.Resource]bool{}
		}
		// Drift that has a reason to be left is paused, and is counted as that.
		if event.Kind != sched.WouldChange || event.Reason == "" {
			touched[event.Kind][event.Declaration] = true
		}
		report.LogEvent(config.Log, event)
	}})
	pauses.Start(running)
	follower := &cluster.Follower{Member: o.member, Gate: pauses}
	follower.AwaitPauses(ctx)
	follower.Enter(prepared.Compiled.Environment, "")
	if view := o.request.Snapshot; view != nil {
		view.Adopt()
	}
	o.planner.Commit(prepared)
	resources := pauses.Swap(prepared.Schedule).Added
	for _, pause := range pauses.Verdict().Pauses {
		config.Log.Warn(pause.Details())
	}

	publisher := cluster.NewPublisher(cluster.PublisherConfig{
		Publish:      o.member.Publish,
		AwaitApplied: running.Settle,
		Paused:       func() bool { return pauses.NodePaused() || o.name.Fault() != nil },
	})
	if !config.Selection.Noop {
		publisher.Offer(prepared.Compiled.Catalog, 0)
	}
	publishing, stopPublishing := context.WithCancel(ctx)
	defer stopPublishing()
	go publisher.Run(publishing)
	go follower.FollowPauses(publishing)

	err := settleWithProgress(ctx, running, config.Progress)
	paused := 0
	if len(pauses.Verdict().Pauses) > 0 {
		paused = reportPaused(config.Log, running.Snapshot())
	}
	running.Stop()
	if err != nil {
		err = errors.New("interrupted before every resource was applied")
	} else {
		publisher.Flush()
	}
	return Report{
		Resources:   resources,
		Changed:     len(touched[sched.Changed]),
		Refreshed:   len(touched[sched.Refreshed]),
		WouldChange: len(touched[sched.WouldChange]),
		Failed:      len(touched[sched.Failed]),
		Blocked:     len(touched[sched.Blocked]),
		Paused:      paused,
	}, err
}

// reportPaused counts the resources that a pause has left out of sync, and warns of each refresh that it has cost.
func reportPaused(log *zap.Logger, snapshot engine.Snapshot) (count int) {
	for _, r := range snapshot.Resources {
		if r.State != sched.StatePaused {
			continue
		}
		if r.RefreshOwed {
			log.Warn(r.Declaration.Ref.String() + " was not refreshed, since it is paused, and no later apply will remember to")
		}
		if r.RefreshOwed || len(r.Drift) > 0 {
			count++
		}
	}
	return count
}

// signOff tells the bus how the apply ended. It logs each trouble with the bus, and returns their number.
func (o *oneOff) signOff(ctx context.Context, log *zap.Logger, prepared *plan.Plan, state string) int {
	if err := o.planner.KeepAccepted(prepared); err != nil {
		log.Warn("could not keep the collected resources on disk", zap.Error(err))
	}
	var faults []string
	for _, fault := range prepared.Compiled.Faults {
		faults = append(faults, cluster.KindOfFault(fault))
	}
	troubles := o.member.ReportNow(ctx, 0, state, faults)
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
