package daemon

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/internal/plural"
)

// closeGrace bounds the last step of a shutdown, after the engine's own four seconds at most.
const closeGrace = 800 * time.Millisecond

type daemon struct {
	config   Config
	log      *zap.Logger
	planner  *planner
	engine   *engine.Engine
	journal  *engine.Journal
	reloader *reloader
	others   *othersWork
	reporter reporter
}

// Run converges the machine and keeps it so until the context ends. It returns an error only if it
// cannot start.
func Run(ctx context.Context, config Config) error {
	planner, err := newPlanner(config, true)
	if err != nil {
		return err
	}
	journal, closeVardir, err := openVardir(config, true)
	if err != nil {
		return errors.Join(err, planner.close())
	}
	if err := planner.cluster.join(false, true); err != nil {
		return errors.Join(err, planner.close(), closeVardir())
	}
	d := &daemon{config: config, log: config.Log, planner: planner, journal: journal, reporter: make(reporter, 1)}
	d.others = &othersWork{daemon: d}
	d.engine = engine.Start(engine.Config{Live: true, Journal: journal, OnEvent: d.onEvent, Gate: d.others.gate})
	d.others.start()
	d.reloader = newReloader(d)

	var background sync.WaitGroup
	stopServing, err := d.serveControl(ctx)
	if err == nil {
		background.Go(func() { d.reloader.run(ctx) })
		background.Go(func() { d.report(ctx) })
		<-ctx.Done()
		stopServing()
	}
	d.engine.Stop()
	d.others.stop()
	if err := closeWithin(closeGrace, &background, planner.close); err != nil {
		d.log.Warn("did not shut down cleanly", zap.Error(err))
	}
	if err := closeVardir(); err != nil {
		d.log.Error("could not write the journal", zap.Error(err))
	}
	return err
}

func closeWithin(limit time.Duration, background *sync.WaitGroup, closeAll func() error) error {
	closed := make(chan error, 1)
	go func() {
		background.Wait()
		closed <- closeAll()
	}()
	select {
	case err := <-closed:
		return err
	case <-time.After(limit):
		return errors.New("work in the background is still running")
	}
}

func (d *daemon) onEvent(event engine.Event) {
	logEvent(d.log, event)
	d.reporter.wake()
}

// faults lists everything that keeps the machine from being as the current inputs declare.
func (d *daemon) faults(snapshot engine.Snapshot) []string {
	faults := append(d.reloader.state().faults(), d.clusterFaults()...)
	if err := d.journal.Fault(); err != nil {
		faults = append(faults, "cannot write the journal: "+err.Error())
	}
	if fault := blindness(snapshot); fault != "" {
		faults = append(faults, fault)
	}
	for _, status := range snapshot.Resources {
		if status.Fault {
			faults = append(faults, status.Declaration.Ref.String()+": "+string(status.State)+": "+status.Reason)
		}
	}
	return faults
}

// blindness says in one line which watchers cannot see, or is empty.
func blindness(snapshot engine.Snapshot) string {
	count, first := 0, ""
	for _, status := range snapshot.Resources {
		if _, blind := status.Watching(); blind != nil {
			if count++; count == 1 {
				first = status.Declaration.Ref.String() + ": " + blind.Error()
			}
		}
	}
	if count == 0 {
		return ""
	}
	return plural.Count(count, "resource") + " not watched, and left to the periodic check; the first is " + first
}
