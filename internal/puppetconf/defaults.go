package puppetconf

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// A layout is where one packaging of Puppet keeps things. ~ is the home directory.
type layout struct {
	shared, root, user map[string]string
}

var debianLayout = layout{
	shared: map[string]string{
		"basemodulepath":  "$codedir/modules:/usr/share/puppet/modules",
		"vendormoduledir": "/usr/share/puppet/vendor_modules",
		"cadir":           "/etc/puppet/puppetserver/ca",
	},
	root: map[string]string{
		"confdir":   "/etc/puppet",
		"codedir":   "/etc/puppet/code",
		"vardir":    "/var/cache/puppet",
		"publicdir": "/var/cache/puppet/public",
		"rundir":    "/run/puppet",
		"logdir":    "/var/log/puppet",
		"ssldir":    "/var/lib/puppet/ssl",
	},
	user: map[string]string{
		"confdir":   "~/.puppet/etc",
		"codedir":   "~/.puppet/code",
		"vardir":    "~/.puppet/cache",
		"publicdir": "~/.puppet/cache/public",
		"rundir":    "~/.puppet/var/run",
		"logdir":    "~/.puppet/var/log",
	},
}

var vendorLayout = layout{
	shared: map[string]string{
		"basemodulepath":  "$codedir/modules:/opt/puppetlabs/puppet/modules",
		"vendormoduledir": "/opt/puppetlabs/puppet/vendor_modules",
		"cadir":           "/etc/puppetlabs/puppetserver/ca",
	},
	root: map[string]string{
		"confdir":   "/etc/puppetlabs/puppet",
		"codedir":   "/etc/puppetlabs/code",
		"vardir":    "/opt/puppetlabs/puppet/cache",
		"publicdir": "/opt/puppetlabs/puppet/public",
		"rundir":    "/var/run/puppetlabs",
		"logdir":    "/var/log/puppetlabs/puppet",
	},
	user: map[string]string{
		"confdir":   "~/.puppetlabs/etc/puppet",
		"codedir":   "~/.puppetlabs/etc/code",
		"vardir":    "~/.puppetlabs/opt/puppet/cache",
		"publicdir": "~/.puppetlabs/opt/puppet/public",
		"rundir":    "~/.puppetlabs/var/run",
		"logdir":    "~/.puppetlabs/var/log",
	},
}

// A host is what Puppet's defaults depend on, besides its version.
type host struct {
	root, home string
	privileged bool
	// installed is the layout of the installed Puppet, or nil if there is none.
	installed *layout
}

func thisHost() host {
	home, _ := os.UserHomeDir()
	return host{root: "/", home: home, privileged: os.Geteuid() == 0, installed: installedLayout()}
}

// installedLayout looks at the one file of Puppet's in which Debian changes the directories.
func installedLayout() *layout {
	_, versionFile := findVersion(rubyLibraries(), "puppet/version.rb", puppetVersionLine)
	if versionFile == "" {
		return nil
	}
	code, _ := os.ReadFile(filepath.Join(filepath.Dir(versionFile), "util", "run_mode.rb"))
	if bytes.Contains(code, []byte(`"/etc/puppet"`)) {
		return &debianLayout
	}
	return &vendorLayout
}

// layout is the installed Puppet's. With none, it is upstream's if the file system shows any of that.
func (h host) layout() layout {
	if h.installed != nil {
		return *h.installed
	}
	for _, sign := range []string{"etc/puppetlabs/puppet", "etc/puppetlabs/code", "opt/puppetlabs/puppet"} {
		if exists(filepath.Join(h.root, sign)) {
			return vendorLayout
		}
	}
	return debianLayout
}

// defaults leaves out the settings that have none.
func (h host) defaults(version int) map[string]string {
	defaults := make(map[string]string, len(definitions))
	for _, d := range definitions {
		if d.existsIn(version) && d.initial != none {
			defaults[d.name] = d.initial
		}
	}
	if version >= 8 {
		maps.Copy(defaults, changedIn8)
	}
	chosen := h.layout()
	maps.Copy(defaults, chosen.shared)
	directories := chosen.user
	if h.privileged {
		directories = chosen.root
	}
	for name, directory := range directories {
		defaults[name] = strings.Replace(directory, "~", h.home, 1)
	}
	return defaults
}

// olderPlaces are where Puppet used to keep things. One that exists outranks today's default.
var olderPlaces = map[string]struct{ parent, name string }{
	"hiera_config": {"codedir", "hiera.yaml"},
	"cadir":        {"ssldir", "ca"},
}

func (s *Settings) preferOlderPlaces() {
	for setting, place := range olderPlaces {
		parent, err := s.Get(place.parent)
		if err == nil && exists(filepath.Join(parent, place.name)) {
			s.defaults[setting] = "$" + place.parent + "/" + place.name
		}
	}
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
