package providers

import "github.com/tautcm/taut/providers/internal/others"

type (
	// OthersOptions say which locks to watch besides the usual ones, and whom to tell.
	OthersOptions = others.Options
	// OthersWatch follows the locks of the package manager and of Puppet.
	OthersWatch = others.Watch
	// OthersWork is what another program is doing.
	OthersWork = others.Work
)

// WatchOthers begins to notice other programs at work on the machine.
func WatchOthers(options OthersOptions) *OthersWatch { return others.Start(options) }
