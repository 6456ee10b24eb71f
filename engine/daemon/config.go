// Package daemon joins the rest of taut: it compiles, prepares and swaps in catalogs, follows their
// inputs, and serves the control socket.
package daemon

import (
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine"
)

// Config says what to enforce, and how.
type Config struct {
	Input     Input
	Vardir    string
	Selection engine.Selection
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
	// ReloadOnSignal leaves reloads to Reload alone.
	ReloadOnSignal bool
	// PuppetRunLock and PuppetDisableLock are heeded besides the usual places of those locks.
	PuppetRunLock, PuppetDisableLock string
	// HTTP is the address for metrics, health and the page, if they are wanted. HTTPHosts are further
	// names by which it may be reached.
	HTTP      string
	HTTPHosts []string
	// Reload asks for a compile, as SIGHUP does.
	Reload <-chan os.Signal
}
