package puppetconf

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
)

var commonDefaults = map[string]string{
	"config":                     "$confdir/puppet.conf",
	"environment":                "production",
	"environmentpath":            "$codedir/environments",
	"default_manifest":           "./manifests",
	"hiera_config":               "$confdir/hiera.yaml",
	"fileserverconfig":           "$confdir/fileserver.conf",
	"node_terminus":              "plain",
	"runinterval":                "30m",
	"ssldir":                     "$confdir/ssl",
	"statedir":                   "$vardir/state",
	"libdir":                     "$vardir/lib",
	"pluginfactdest":             "$vardir/facts.d",
	"agent_catalog_run_lockfile": "$statedir/agent_catalog_run.lock",
	"agent_disabled_lockfile":    "$statedir/agent_disabled.lock",
	"server":                     "puppet",
}

// A layout is where one packaging of Puppet keeps things. ~ is the home folder.
type layout struct {
	shared, root, user map[string]string
}

var debianLayout = layout{
	shared: map[string]string{"basemodulepath": "$codedir/modules:/usr/share/puppet/modules", "vendormoduledir": "/usr/share/puppet/vendor_modules"},
	root: map[string]string{
		"confdir": "/etc/puppet", "codedir": "/etc/puppet/code", "vardir": "/var/cache/puppet",
		"rundir": "/run/puppet", "logdir": "/var/log/puppet", "ssldir": "/var/lib/puppet/ssl",
	},
	user: map[string]string{
		"confdir": "~/.puppet/etc", "codedir": "~/.puppet/code", "vardir": "~/.puppet/cache",
		"rundir": "~/.puppet/var/run", "logdir": "~/.puppet/var/log",
	},
}

var vendorLayout = layout{
	shared: map[string]string{"basemodulepath": "$codedir/modules:/opt/puppetlabs/puppet/modules", "vendormoduledir": "/opt/puppetlabs/puppet/vendor_modules"},
	root: map[string]string{
		"confdir": "/etc/puppetlabs/puppet", "codedir": "/etc/puppetlabs/code", "vardir": "/opt/puppetlabs/puppet/cache",
		"rundir": "/var/run/puppetlabs", "logdir": "/var/log/puppetlabs/puppet",
	},
	user: map[string]string{
		"confdir": "~/.puppetlabs/etc/puppet", "codedir": "~/.puppetlabs/etc/code", "vardir": "~/.puppetlabs/opt/puppet/cache",
		"rundir": "~/.puppetlabs/var/run", "logdir": "~/.puppetlabs/var/log",
	},
}

// defaultsFor takes the /opt/puppetlabs layout if the file system at root shows it, and else Debian's.
func defaultsFor(root, home string, privileged bool) map[string]string {
	chosen := debianLayout
	for _, sign := range []string{"etc/puppetlabs/puppet", "etc/puppetlabs/code", "opt/puppetlabs/puppet"} {
		if _, err := os.Stat(filepath.Join(root, sign)); err == nil {
			chosen = vendorLayout
		}
	}
	folders := chosen.user
	if privileged {
		folders = chosen.root
	}
	defaults := maps.Clone(commonDefaults)
	maps.Copy(defaults, chosen.shared)
	for name, path := range folders {
		defaults[name] = strings.Replace(path, "~", home, 1)
	}
	return defaults
}
