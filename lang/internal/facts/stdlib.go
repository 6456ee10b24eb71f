package facts

import (
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/lang/internal/releases"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// A standIn gives the facts of one of stdlib's files, which would otherwise load all of Puppet.
type standIn struct {
	path  string
	facts tree
}

// stdlibStandIns covers the files that are those of a known release. Any other runs in Ruby, if there is one.
func (m machine) stdlibStandIns(files *source.Reader, core tree, imposed *value.Hash, o Options) []standIn {
	module := o.Environment.Module("stdlib")
	if module == nil {
		return nil
	}
	family, _ := core.branch("os")["family"].(string)
	file := func(name string, facts ...string) standIn {
		found := standIn{path: module.Path("lib/facter/" + name + ".rb"), facts: tree{}}
		for i := 0; i < len(facts); i += 2 {
			found.facts.put(facts[i], facts[i+1])
		}
		return found
	}
	candidates := []standIn{
		file("package_provider", "package_provider", m.packageProvider(family)),
		file("puppet_settings", "puppet_vardir", o.Settings["vardir"], "puppet_environmentpath", o.Settings["environmentpath"],
			"puppet_server", o.Settings["server"]),
		file("root_home", "root_home", m.account("/etc/passwd", 0, 5)),
		file("service_provider", "service_provider", m.serviceProvider(family)),
	}
	// Under Puppet Enterprise, the file works several facts out from these.
	if imposed.At("pe_build") == nil && imposed.At("pe_version") == nil {
		candidates = append(candidates, standIn{path: module.Path("lib/facter/pe_version.rb"), facts: tree{"is_pe": false}})
	}

	var chosen []standIn
	for _, candidate := range candidates {
		if !files.IsFile(candidate.path) {
			continue
		}
		if !releases.IsKnownFact(files, candidate.path) {
			if _, err := rubyproc.FindRuby(candidate.path); err == nil {
				continue
			}
			o.Warn(candidate.path + " is not from a release of stdlib that taut knows, and there is no Ruby to run it; taut's own values stand in")
		}
		chosen = append(chosen, candidate)
	}
	return chosen
}

func (m machine) serviceProvider(family string) string {
	switch {
	case m.exists("/run/systemd/system"):
		return "systemd"
	case m.exists("/sbin/openrc-run"):
		return "openrc"
	case family == "Debian":
		return "debian"
	case m.exists("/sbin/chkconfig"):
		return "redhat"
	}
	return "init"
}

func (m machine) packageProvider(family string) string {
	if family == "RedHat" && m.exists("/usr/bin/dnf") {
		return "dnf"
	}
	return map[string]string{
		"Debian": "apt", "RedHat": "yum", "Suse": "zypper", "Archlinux": "pacman", "Alpine": "apk", "Gentoo": "portage",
	}[family]
}
