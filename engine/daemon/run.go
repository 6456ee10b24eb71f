package daemon

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/daemon/internal/certname"
	"github.com/tautcm/taut/engine/daemon/internal/cluster"
	"github.com/tautcm/taut/engine/daemon/internal/gate"
	"github.com/tautcm/taut/engine/daemon/internal/reloader"
	"github.com/tautcm/taut/engine/daemon/internal/report"
	"github.com/tautcm/taut/engine/daemon/internal/server"
	"github.com/tautcm/taut/engine/daemon/internal/status"
	"github.com/tautcm/taut/engine/plan"
	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/watchers"
)

// closeGrace bounds the last step of a shutdown, after the engine's own four seconds at most.
const closeGrace = 800 * time.Millisecond

// node is every part of a running daemon.
type node struct {
	status.Parts
	name     *certname.Name
	files    *watchers.Files
	planner  *plan.Planner
	web      *puppethttp.Client
	follower *cluster.Follower
}

// Run converges the machine and keeps it so until the context ends. It returns an error only if it
// cannot start.
func Run(ctx context.Context, config Config) error {
	supervisor := claimSupervisor()
	config.Log = report.QueueLog(config.Log)
	config.Input.Code.Log = config.Log
	defer func() { _ = config.Log.Sync() }()

	journal, closeVardir, err := openVardir(config, true)
	if err != nil {
		return err
	}
	defer func() {
		if err := closeVardir(); err != nil {
			config.Log.Error("could not write the journal", zap.Error(err))
		}
	}()
	name, err := nameNode(ctx, &config)
	if ctx.Err() != nil {
		return nil // it was told to stop while it waited for the resolver
	}
	if err != nil {
		return err
	}
	keepName(ctx, name, config.Log)
	n, err := assemble(config, journal, name)
	if err != nil {
		return err
	}
	var background sync.WaitGroup
	if n.Reloader, err = n.newReloader(config); err == nil {
		err = n.attend(ctx, config, supervisor, &background)
	}
	n.Engine.Stop()
	n.Gate.Close()
	n.Reporter.Close()
	if err := n.closeAfter(&background); err != nil {
		config.Log.Warn("did not shut down cleanly", zap.Error(err))
	}
	return err
}

// assemble makes every part but the reloader. The engine is running, with no plan.
func assemble(config Config, journal *engine.Journal, name *certname.Name) (_ *node, err error) {
	n := &node{name: name, files: watchers.NewFiles()}
	n.Files = n.files
	n.files.OnBlindness(logBlindness(config.Log))
	n.Journal = journal
	n.Reporter = report.New(config.Vardir, config.Log)
	n.Gate, err = gate.Open(gate.Config{
		Vardir:            config.Vardir,
		PuppetRunLock:     config.PuppetRunLock,
		PuppetDisableLock: config.PuppetDisableLock,
		Files:             n.files,
		Reporter:          n.Reporter,
		Log:               config.Log,
	})
	if err != nil {
		return nil, err
	}
	daemonMode := mode{live: true, keepsView: true}
	if n.Member, err = joinCluster(config, daemonMode); err != nil {
		return nil, err
	}
	switch fault := name.Fault(); {
	case fault != nil:
		config.Log.Error(fault.Error())
	case config.Selection.Noop:
		n.Member.Watch(nil)
	default:
		n.Member.Speak()
	}
	n.web = NewWebClient(config.Input.Code)
	n.planner = newPlanner(config, daemonMode, n.files, n.web)
	n.Engine = engine.Start(engine.Config{
		Live: true, Journal: journal, OnEvent: n.Reporter.Resource, Gate: n.Gate.WhyNot, Grace: config.Grace,
	})
	n.Gate.Start(n.Engine)
	n.follower = &cluster.Follower{Member: n.Member, Gate: n.Gate, Reporter: n.Reporter}
	n.Publisher = cluster.NewPublisher(cluster.PublisherConfig{
		Publish:       n.Member.Publish,
		AwaitApplied:  n.Engine.AwaitApplied,
		Paused:        func() bool { return n.Gate.NodePaused() || name.Fault() != nil },
		PausesChanged: n.Gate.PausesChanged(),
	})
	return n, nil
}

func (n *node) newReloader(config Config) (*reloader.Reloader, error) {
	return reloader.New(reloader.Config{
		Settings:     reloader.Settings{Input: config.Input, Selection: config.Selection},
		SettingsFile: config.SettingsFile,
		Reread: func() (reloader.Settings, error) {
			settings, err := config.RereadSettings()
			settings.Input.Code.Log, settings.Input.Code.Certname = config.Log, config.Input.Code.Certname
			if err == nil {
				n.web.Configure(settings.Input.Code.Settings)
			}
			return settings, err
		},
		Vardir:           config.Vardir,
		FileserverConfig: config.FileserverConfig,
		Settle:           config.Settle,
		RunInterval:      config.RunInterval,
		OnSignal:         config.ReloadOnSignal,
		Signals:          config.Reload,
		Certname:         n.name,
		Engine:           n.Engine,
		Planner:          n.planner,
		Member:           n.Member,
		Follower:         n.follower,
		Publisher:        n.Publisher,
		Files:            n.files,
		Reporter:         n.Reporter,
		Log:              config.Log,
	})
}

// attend opens the daemon's doors and sets it going, and returns when the context ends.
func (n *node) attend(ctx context.Context, config Config, supervisor supervisor, background *sync.WaitGroup) error {
	doors := &server.Server{Parts: n.Parts, Certname: config.Input.Code.Certname, Log: config.Log}
	stopControl, err := doors.ServeControl(ctx, config.Vardir)
	if err != nil {
		return err
	}
	defer stopControl()
	if config.HTTP != "" {
		stopPage, err := doors.ServePage(ctx, config.HTTP, config.HTTPHosts)
		if err != nil {
			return err
		}
		defer stopPage()
	}
	background.Go(func() { n.Reloader.Run(ctx) })
	background.Go(func() { n.Publisher.Run(ctx) })
	if n.Member.HasBus() {
		background.Go(func() { n.follower.Run(ctx, n.Reloader.ViewChanged) })
		background.Go(func() { n.KeepBusTold(ctx) })
	}
	supervisor.attend(ctx, func() { n.Engine.DAG() }) // a scheduler that answers is alive
	return nil
}

// closeAfter closes what the work in the background uses, once that has ended.
func (n *node) closeAfter(background *sync.WaitGroup) error {
	closed := make(chan error, 1)
	go func() {
		background.Wait()
		n.Member.Leave()
		closed <- errors.Join(n.planner.Close(), n.files.Close())
	}()
	select {
	case err := <-closed:
		return err
	case <-time.After(closeGrace):
		return errors.New("work in the background is still running")
	}
}
