package daemon

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/internal/sched"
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
	pauses   *pauses
	metrics  *metrics
	feed     *feed
}

// Run converges the machine and keeps it so until the context ends. It returns an error only if it
// cannot start.
func Run(ctx context.Context, config Config) error {
	supervisor := claimSupervisor()
	planner, err := newPlanner(config, true)
	if err != nil {
		return err
	}
	journal, closeVardir, err := openVardir(config, true)
	if err != nil {
		return errors.Join(err, planner.close())
	}
	savedPauses, err := loadPauses(config.Vardir, config.Log)
	if err == nil {
		err = planner.cluster.join(false, true)
	}
	if err != nil {
		return errors.Join(err, planner.close(), closeVardir())
	}
	d := &daemon{config: config, log: config.Log, planner: planner, journal: journal, reporter: make(reporter, 1), metrics: newMetrics()}
	d.others, d.pauses = &othersWork{daemon: d}, &pauses{daemon: d}
	d.feed = &feed{history: newHistory(config.Vardir, config.Log), followers: map[chan Event]bool{}}
	d.engine = engine.Start(engine.Config{Live: true, Journal: journal, OnEvent: d.onEvent, Gate: d.others.gate})
	d.pauses.restore(savedPauses)
	d.others.start()
	d.reloader = newReloader(d)

	var background sync.WaitGroup
	err = d.attend(ctx, supervisor, &background)
	d.engine.Stop()
	d.others.stop()
	d.pauses.stop()
	d.feed.history.flush()
	if err := closeWithin(closeGrace, &background, planner.close); err != nil {
		d.log.Warn("did not shut down cleanly", zap.Error(err))
	}
	if err := closeVardir(); err != nil {
		d.log.Error("could not write the journal", zap.Error(err))
	}
	return err
}

// attend opens the daemon's doors and sets it going, and returns when the context ends.
func (d *daemon) attend(ctx context.Context, supervisor supervisor, background *sync.WaitGroup) error {
	for _, serve := range []func(context.Context) (func(), error){d.serveControl, d.serveHTTP} {
		stop, err := serve(ctx)
		if err != nil {
			return err
		}
		defer stop()
	}
	background.Go(func() { d.reloader.run(ctx) })
	background.Go(func() { d.report(ctx) })
	supervisor.attend(ctx, func() { d.engine.DAG() }) // a scheduler that answers is alive
	return nil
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

func (d *daemon) onEvent(event sched.Event) {
	logEvent(d.log, event)
	d.feed.publishEngineEvent(event)
	d.metrics.countEvent(event)
	d.reporter.wake()
}

// announce tells of something that concerns the node as a whole.
func (d *daemon) announce(event Event) {
	d.log.Info(event.Message)
	d.feed.publish(event)
	d.reporter.wake()
}
