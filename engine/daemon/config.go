// Package daemon is the wiring for `taut run`, `apply`, `compile` and `graph`: it makes the parts, joins
// them, starts them and stops them in order. It decides nothing, and no part has a pointer back to it.
// docs/architecture.md follows a deploy and a repair through the parts.
package daemon

import (
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/daemon/internal/reloader"
	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/engine/plan"
)

// Config says what to enforce, and how.
type Config struct {
	Input     origin.Input
	Selection plan.Selection
	Vardir    string
	Cluster   ClusterConfig
	ShowDiff  bool
	// FileserverConfig is the path of fileserver.conf, or empty.
	FileserverConfig string
	// SyncCommand replaces the embedded script that syncs resources with no native provider.
	SyncCommand string
	SyncTimeout time.Duration
	Log         *zap.Logger

	// Progress, if set, is told from time to time how far Apply has come.
	Progress func(done, total int)

	// The rest is for Run alone.

	// RunInterval is the time between full checks.
	RunInterval time.Duration
	// Settle is how long code and data must be quiet before they are compiled.
	Settle time.Duration
	// Grace is how long drift must have been left alone before it is repaired.
	Grace Grace
	// ReloadOnSignal compiles an edit only when a reload is asked for.
	ReloadOnSignal bool
	// Reload asks for one, as SIGHUP does.
	Reload <-chan os.Signal
	// SettingsFile is where puppet.conf is or would be. RereadSettings is called when it has changed.
	SettingsFile   string
	RereadSettings func() (Settings, error)
	// PuppetRunLock and PuppetDisableLock are heeded besides the usual places of those locks.
	PuppetRunLock, PuppetDisableLock string
	// HTTP is the address for metrics, health and the page, if they are wanted. HTTPHosts are further
	// names by which it may be reached.
	HTTP      string
	HTTPHosts []string
}

// Grace has a default, and what types and tags have of their own.
type Grace = engine.Grace

// Settings are the part of a Config that follows puppet.conf while the daemon runs.
type Settings = reloader.Settings

// ClusterConfig says how the node shares exported resources. With the zero value it does not.
type ClusterConfig struct {
	// Bus is nil for a node that uses none. Its files and log are set here.
	Bus *bus.Options
	// Broker, if set, runs inside this process.
	Broker *bus.BrokerOptions
	// Alone says that the node has no bus on purpose, so its own exports are all that there are.
	Alone bool
}
