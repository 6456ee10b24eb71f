package daemon

import (
	"path/filepath"

	"github.com/tautcm/taut/engine/daemon/internal/cluster"
	"github.com/tautcm/taut/engine/plan"
	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/providers"
	"github.com/tautcm/taut/watchers"
)

// A mode says how long a command stays, and whether it may write what it knows of the bus.
type mode struct {
	live bool
	// keepsView needs the vardir to be locked.
	keepsView bool
}

// BrokerDir is where an embedded broker keeps its records.
func BrokerDir(vardir string) string { return filepath.Join(vardir, "broker") }

func newPlanner(config Config, m mode, files *watchers.Files, web *puppethttp.Client) *plan.Planner {
	code := config.Input.Code
	options := plan.Options{
		Providers: providers.Settings{
			Vardir:        config.Vardir,
			Certname:      code.Certname,
			Daemon:        m.live,
			ShowDiff:      config.ShowDiff,
			SyncCommand:   config.SyncCommand,
			SyncTimeout:   config.SyncTimeout,
			Puppet:        code.Settings,
			PuppetVersion: code.PuppetVersion,
			PuppetConf:    code.PuppetConf,
			Log:           config.Log,
			Web:           web,
			Files:         files,
		},
		FileserverConfig: config.FileserverConfig,
		IgnoreSchedules:  code.Settings["ignoreschedules"] == "true",
		OneOff:           !m.live,
		Log:              config.Log,
	}
	if m.keepsView && config.Cluster.Bus != nil {
		options.AcceptedFile = filepath.Join(config.Vardir, "bus-accepted")
	}
	return plan.New(options)
}

func joinCluster(config Config, m mode) (*cluster.Member, error) {
	joining := cluster.Config{Alone: config.Cluster.Alone, Environment: config.Input.Code.Environment, Log: config.Log}
	if config.Cluster.Bus != nil {
		joining.Bus = new(*config.Cluster.Bus)
		joining.Bus.OneShot, joining.Bus.Log = !m.live, config.Log
		if m.keepsView {
			joining.Bus.ViewFile = filepath.Join(config.Vardir, "bus-view")
		}
	}
	if config.Cluster.Broker != nil {
		joining.Broker = new(*config.Cluster.Broker)
		joining.Broker.StoreDir, joining.Broker.Log = BrokerDir(config.Vardir), config.Log
	}
	return cluster.Join(joining)
}
