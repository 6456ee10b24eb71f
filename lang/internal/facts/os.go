package facts

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// families maps the IDs of os-release to Facter's families.
var families = map[string][]string{
	"Debian":    {"debian", "ubuntu", "linuxmint", "raspbian", "devuan", "elementary"},
	"RedHat":    {"rhel", "fedora", "centos", "amzn", "ol", "scientific", "cloudlinux", "photon", "mariner"},
	"Suse":      {"suse", "sles", "sled", "opensuse"},
	"Archlinux": {"arch", "manjaro"},
	"Gentoo":    {"gentoo"},
	"Mandrake":  {"mandriva", "mageia"},
}

// A distribution is what os.release and os.distro say.
type distribution struct {
	id, codename, description string
	release                   tree
}

var (
	x86         = regexp.MustCompile(`\Ai[3-6]86\z`)
	releaseLine = regexp.MustCompile(`\A(.*?) release (\S+)(?:.*\((.+)\))?`)
)

func (m machine) operatingSystem(t tree, hardware string) {
	info := m.settings("/etc/os-release", "=")
	if len(info) == 0 {
		info = m.settings("/usr/lib/os-release", "=")
	}
	ids := strings.Fields(info["ID"] + " " + info["ID_LIKE"])
	family := familyOf(ids)
	t.set("os.name", osName(info["NAME"]), "operatingsystem")
	t.set("os.family", family, "osfamily")
	t.set("os.hardware", hardware, "hardwaremodel")

	architecture := x86.ReplaceAllString(hardware, "i386")
	if family == "Debian" && hardware == "x86_64" {
		architecture = "amd64"
	}
	t.set("os.architecture", architecture, "architecture")
	// This is `uname -p`, which knows the answer only where the distribution has patched it.
	isa := "unknown"
	if family == "RedHat" || family == "Suse" || slices.Contains(ids, "ubuntu") {
		isa = hardware
	}
	t.set("processors.isa", isa, "hardwareisa")

	d := m.distribution(info, ids, family)
	if d.release != nil {
		t.set("os.release", d.release)
		t.setAlias("operatingsystemrelease", "os.release", d.release["full"])
		t.setAlias("operatingsystemmajrelease", "os.release", d.release["major"])
	}
	for name, text := range map[string]string{"id": d.id, "codename": d.codename, "description": d.description} {
		t.set("os.distro."+name, text)
		t.put("lsbdist"+name, text)
	}
	if d.release != nil && d.id != "" {
		t.set("os.distro.release", d.release)
		t.setAlias("lsbdistrelease", "os.distro.release", d.release["full"])
		t.setAlias("lsbmajdistrelease", "os.distro.release", d.release["major"])
		t.setAlias("lsbminordistrelease", "os.distro.release", d.release["minor"])
	}
}

func familyOf(ids []string) string {
	for _, id := range ids {
		for family, members := range families {
			if slices.Contains(members, id) {
				return family
			}
		}
	}
	if len(ids) == 0 {
		return "Linux"
	}
	return capitalize(ids[0])
}

func osName(name string) string {
	words := append(strings.Fields(name), "", "")
	switch first := strings.ToLower(words[0]); {
	case first == "red" || first == "oracle" || first == "virtuozzo":
		return words[0] + cmp.Or(words[1], "Linux")
	case first == "arch" || first == "manjaro" || name == "Linux Mint":
		return capitalize(words[0] + words[1])
	}
	return cmp.Or(words[0], "Linux")
}

func (m machine) distribution(info map[string]string, ids []string, family string) distribution {
	version := info["VERSION_ID"]
	d := distribution{capitalize(info["ID"]), info["VERSION_CODENAME"], info["PRETTY_NAME"], splitRelease(version)}
	switch {
	case slices.Contains(ids, "ubuntu"):
		// 22.04 is a major release.
		d.release = tree{"full": version, "major": version}
	case family == "Debian":
		d.release = splitRelease(cmp.Or(m.read("/etc/devuan_version"), m.read("/etc/debian_version"), version))
	case family == "RedHat":
		text := cmp.Or(m.read("/etc/redhat-release"), m.read("/etc/system-release"))
		if parts := releaseLine.FindStringSubmatch(text); parts != nil {
			d = distribution{strings.ReplaceAll(strings.ReplaceAll(parts[1], " Linux", ""), " ", ""), parts[3], text, splitRelease(parts[2])}
		}
		if info["ID"] == "ol" {
			d.release = splitRelease(version)
		}
	case family == "Suse":
		if !strings.Contains(version, ".") {
			d.release = splitRelease(version + ".0")
		}
		d.id, d.codename = "SUSE", cmp.Or(d.codename, "n/a")
		if strings.HasPrefix(version, "12") {
			d.id = "SUSE LINUX"
		}
	case info["ID"] == "alpine":
		d = distribution{release: splitRelease(cmp.Or(m.read("/etc/alpine-release"), version))}
	default:
		d = distribution{release: d.release}
	}
	return d
}

func splitRelease(full string) tree {
	if full == "" {
		return nil
	}
	parts := strings.Split(full, ".")
	release := tree{"full": full, "major": parts[0]}
	if len(parts) > 1 {
		release["minor"] = parts[1]
	}
	return release
}

func capitalize(word string) string {
	first := min(1, len(word))
	return strings.ToUpper(word[:first]) + strings.ToLower(word[first:])
}

func (m machine) selinux(t tree) {
	config := m.settings("/etc/selinux/config", "=")
	enforce := m.read("/sys/fs/selinux/enforce")
	enabled := enforce != "" && len(config) > 0
	if t.set("os.selinux.enabled", enabled, "selinux"); !enabled {
		return
	}
	mode := "permissive"
	if enforce == "1" {
		mode = "enforcing"
	}
	t.set("os.selinux.enforced", enforce == "1", "selinux_enforced")
	t.set("os.selinux.current_mode", mode, "selinux_current_mode")
	t.set("os.selinux.config_mode", config["SELINUX"], "selinux_config_mode")
	t.set("os.selinux.config_policy", config["SELINUXTYPE"], "selinux_config_policy")
	t.set("os.selinux.policy_version", m.read("/sys/fs/selinux/policyvers"), "selinux_policyversion")
}
