package facts

import (
	"regexp"
	"strings"
)

var x86 = regexp.MustCompile(`\Ai[3-6]86\z`)

// operatingSystem gives what the named version of Facter would.
func (m machine) operatingSystem(t tree, hardware, kernelRelease, facterVersion string) {
	d := m.distribution(facterVersion)
	t.set("os.name", d.name(), "operatingsystem")
	t.set("os.family", d.family(), "osfamily")
	t.set("os.hardware", hardware, "hardwaremodel")

	architecture := x86.ReplaceAllString(hardware, "i386")
	if d.is("debian") && hardware == "x86_64" {
		architecture = "amd64"
	}
	t.set("os.architecture", architecture, "architecture")
	isa := "unknown"
	if d.patchesUname() {
		isa = hardware
	}
	t.set("processors.isa", isa, "hardwareisa")

	if release := d.release(kernelRelease, d.lineage...); release != nil {
		t.set("os.release", release)
		t.setAlias("operatingsystemrelease", "os.release", release["full"])
		t.setAlias("operatingsystemmajrelease", "os.release", release["major"])
	}
	distro := d.distro()
	for name, text := range map[string]string{"id": distro.id, "codename": distro.codename, "description": distro.description} {
		t.set("os.distro."+name, text)
		t.put("lsbdist"+name, text)
	}
	if distro.release != nil {
		t.set("os.distro.release", distro.release)
		t.setAlias("lsbdistrelease", "os.distro.release", distro.release["full"])
		t.setAlias("lsbmajdistrelease", "os.distro.release", distro.release["major"])
		t.setAlias("lsbminordistrelease", "os.distro.release", distro.release["minor"])
	}
}

// patchesUname reports whether `uname -p` knows the processor. Fedora 38, and so Enterprise Linux 10, gave that up.
func (d *distribution) patchesUname() bool {
	major := number(d.info["VERSION_ID"])
	switch {
	case d.info["ID"] == "fedora":
		return major < 38
	case d.is("rhel"):
		return major < 10 || d.is("amzn")
	}
	return d.is("ubuntu") || d.family() == "Suse"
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
