package facts

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

func (m machine) memory(t tree) {
	info := m.settings("/proc/meminfo", ":")
	for _, kind := range []struct{ name, legacy, total, free string }{
		{"system", "memory", "MemTotal", "MemAvailable"},
		{"swap", "swap", "SwapTotal", "SwapFree"},
	} {
		total, free := number(info[kind.total])<<10, number(info[kind.free])<<10
		if total == 0 {
			continue
		}
		usage := tree{"capacity": percent(total-free, total)}
		usage.setSize("total", total)
		usage.setSize("available", free)
		usage.setSize("used", total-free)
		t.set("memory."+kind.name, usage)
		prefix := "memory." + kind.name
		t.setAlias(kind.legacy+"size", prefix+".total", usage["total"])
		t.setAlias(kind.legacy+"size_mb", prefix+".total_bytes", float64(total)/(1<<20))
		t.setAlias(kind.legacy+"free", prefix+".available", usage["available"])
		t.setAlias(kind.legacy+"free_mb", prefix+".available_bytes", float64(free)/(1<<20))
	}
}

func (t tree) setSize(name string, bytes int64) {
	t[name], t[name+"_bytes"] = fmt.Sprintf("%d bytes", bytes), bytes
	size := float64(bytes)
	for _, unit := range []string{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"} {
		if math.Round(size*100) < 1024*100 {
			return
		}
		size /= 1024
		t[name] = fmt.Sprintf("%.2f %s", math.Round(size*100)/100, unit)
	}
}

func percent(part, whole int64) string {
	return fmt.Sprintf("%.2f%%", float64(part)/float64(whole)*100)
}

var cpuFolder = regexp.MustCompile(`\Acpu\d+\z`)

func (m machine) processors(t tree) {
	var count, megahertz int64
	models := []string{}
	for line := range strings.Lines(m.read("/proc/cpuinfo")) {
		name, text, _ := strings.Cut(line, ":")
		switch text = strings.TrimSpace(text); strings.TrimSpace(name) {
		case "processor":
			count++
		case "model name":
			t["processor"+strconv.Itoa(len(models))] = text
			models = append(models, text)
		case "cpu MHz":
			megahertz = number(text)
		}
	}
	t.set("processors.count", count, "processorcount")
	t.set("processors.models", models)
	if megahertz >= 1000 {
		t.set("processors.speed", fmt.Sprintf("%.2f GHz", math.Round(float64(megahertz)/10)/100))
	} else if megahertz > 0 {
		t.set("processors.speed", fmt.Sprintf("%d.00 MHz", megahertz))
	}

	sockets, cores, threads := map[string]bool{}, map[string]bool{}, 0
	for _, name := range m.list("/sys/devices/system/cpu") {
		topology := "/sys/devices/system/cpu/" + name + "/topology/"
		if !cpuFolder.MatchString(name) {
			continue
		}
		if socket := m.read(topology + "physical_package_id"); socket != "" {
			sockets[socket], cores[m.read(topology+"thread_siblings_list")] = true, true
			threads++
		}
	}
	if threads > 0 {
		t.set("processors.physicalcount", int64(len(sockets)), "physicalprocessorcount")
		t.set("processors.cores", int64(len(cores)/len(sockets)))
		t.set("processors.threads", int64(threads/len(cores)))
	}
}

const dmiFolder = "/sys/class/dmi/id/"

// chassisTypes are SMBIOS's, numbered from 1.
var chassisTypes = []string{
	"Other", "", "Desktop", "Low Profile Desktop", "Pizza Box", "Mini Tower", "Tower", "Portable", "Laptop", "Notebook",
	"Hand Held", "Docking Station", "All in One", "Sub Notebook", "Space-Saving", "Lunch Box", "Main System Chassis",
	"Expansion Chassis", "SubChassis", "Bus Expansion Chassis", "Peripheral Chassis", "Storage Chassis",
	"Rack Mount Chassis", "Sealed-Case PC", "Multi-system", "CompactPCI", "AdvancedTCA", "Blade", "Blade Enclosure",
	"Tablet", "Convertible", "Detachable",
}

func (m machine) dmi(t tree) {
	for _, fact := range [][3]string{
		{"bios_date", "bios.release_date", "bios_release_date"},
		{"bios_vendor", "bios.vendor", "bios_vendor"},
		{"bios_version", "bios.version", "bios_version"},
		{"board_asset_tag", "board.asset_tag", "boardassettag"},
		{"board_vendor", "board.manufacturer", "boardmanufacturer"},
		{"board_name", "board.product", "boardproductname"},
		{"board_serial", "board.serial_number", "boardserialnumber"},
		{"chassis_asset_tag", "chassis.asset_tag", "chassisassettag"},
		{"sys_vendor", "manufacturer", "manufacturer"},
		{"product_name", "product.name", "productname"},
		{"product_serial", "product.serial_number", "serialnumber"},
		{"product_uuid", "product.uuid", "uuid"},
	} {
		t.set("dmi."+fact[1], m.read(dmiFolder+fact[0]), fact[2])
	}
	if n := int(number(m.read(dmiFolder + "chassis_type"))); n >= 1 && n <= len(chassisTypes) {
		t.set("dmi.chassis.type", chassisTypes[n-1], "chassistype")
	}
}

// hypervisorSigns are looked for, in order, in the firmware's vendor and product names.
var hypervisorSigns = [][2]string{
	{"Google Compute Engine", "gce"}, {"VMware", "vmware"}, {"VirtualBox", "virtualbox"}, {"Parallels", "parallels"},
	{"RHEV Hypervisor", "rhev"}, {"oVirt", "ovirt"}, {"HVM domU", "xenhvm"}, {"KVM", "kvm"}, {"QEMU", "kvm"},
	{"Amazon EC2", "kvm"}, {"OpenStack", "kvm"}, {"Droplet", "kvm"}, {"vServer", "kvm"},
	{"Virtual Machine", "hyperv"}, {"Bochs", "bochs"}, {"BHYVE", "bhyve"}, {"OpenBSD", "vmm"},
}

func (m machine) virtual(t tree) {
	platform := m.container()
	if platform == "" {
		platform = m.hypervisor()
	}
	t["virtual"], t["is_virtual"] = platform, platform != "physical" && platform != "xen0" && platform != "openvzhn"
}

func (m machine) container() string {
	// Facter sees the marker files only through virt-what, and code must take the branches that it took under Puppet.
	seesMarkers := m.exists("/usr/sbin/virt-what") || m.exists("/opt/puppetlabs/puppet/bin/virt-what")
	switch manager := m.read("/run/systemd/container"); {
	case manager == "systemd-nspawn":
		return "systemd_nspawn"
	case strings.HasPrefix(manager, "lxc"), m.exists("/dev/.lxc"), m.exists("/dev/lxd"):
		return "lxc"
	case seesMarkers && m.exists("/run/.containerenv"):
		return "podman"
	case seesMarkers && m.exists("/.dockerenv"), strings.Contains(m.read("/proc/self/cgroup"), "/docker/"):
		return "docker"
	case m.exists("/proc/vz") && m.exists("/proc/bc"):
		return "openvzhn"
	case m.exists("/proc/vz"):
		return "openvzve"
	}
	return ""
}

func (m machine) hypervisor() string {
	firmware := m.read(dmiFolder+"sys_vendor") + "\n" + m.read(dmiFolder+"bios_vendor") + "\n" + m.read(dmiFolder+"product_name")
	for _, sign := range hypervisorSigns {
		if strings.Contains(firmware, sign[0]) {
			return sign[1]
		}
	}
	switch {
	case strings.Contains(m.read("/proc/xen/capabilities"), "control_d"):
		return "xen0"
	case m.read("/sys/hypervisor/type") == "xen":
		return "xenu"
	}
	return "physical"
}
