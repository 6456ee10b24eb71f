package facts

import (
	"github.com/tautcm/taut/lang/internal/value"
)

// stdlib gives the facts of the stdlib module, which would otherwise load all of Puppet.
func (m machine) stdlib(facts *value.Hash, settings map[string]string) tree {
	family := value.ToString(facts.At("osfamily"))
	t := tree{"is_pe": false, "service_provider": m.serviceProvider(family)}
	t.put("package_provider", m.packageProvider(family))
	t.put("root_home", m.account("/etc/passwd", 0, 5))
	for _, name := range []string{"vardir", "environmentpath", "server"} {
		t.put("puppet_"+name, settings[name])
	}
	return t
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
