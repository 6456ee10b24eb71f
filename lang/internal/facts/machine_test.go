package facts

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/value"
)

func expect(t *testing.T, facts tree, want map[string]string) {
	t.Helper()
	got := leaves(map[string]string{}, "", facts.hash())
	for name, text := range want {
		if strings.Trim(got["/"+name], "'") != text {
			t.Errorf("%s = %s, want %s", name, got["/"+name], text)
		}
	}
}

func gatherAll(m machine, blocked *blocklist) tree {
	return m.gather(blocked, m.readState(ofAnything, m.inHostsFile), "4.3.0")
}

func TestEachReleaseFileHasAPatternWithAGroup(t *testing.T) {
	for id, file := range releaseFiles {
		if regexp.MustCompile(file.version).NumSubexp() == 0 {
			t.Errorf("that of %s has none", id)
		}
	}
}

func TestDistributions(t *testing.T) {
	for _, test := range []struct{ osRelease, file, content, want string }{
		{`NAME="Debian GNU/Linux";ID=debian;VERSION_ID="12";VERSION_CODENAME=bookworm`, "debian_version", "12.11", "Debian Debian 12.11 12 amd64 Debian bookworm apt"},
		{`NAME="Ubuntu";ID=ubuntu;ID_LIKE=debian;VERSION_ID="22.04";VERSION_CODENAME=jammy`, "debian_version", "bookworm/sid", "Ubuntu Debian 22.04 22.04 amd64 Ubuntu jammy apt"},
		{`NAME="Red Hat Enterprise Linux";ID="rhel";ID_LIKE="fedora";VERSION_ID="9.3"`, "redhat-release", "Red Hat Enterprise Linux release 9.3 (Plow)", "RedHat RedHat 9.3 9 x86_64 RedHatEnterprise Plow yum"},
		{`NAME="CentOS Linux";ID="centos";ID_LIKE="rhel fedora";VERSION_ID="7"`, "redhat-release", "CentOS Linux release 7.9.2009 (Core)", "CentOS RedHat 7.9.2009 7 x86_64 CentOS Core yum"},
		{`NAME="Rocky Linux";ID="rocky";ID_LIKE="rhel centos fedora";VERSION_ID="9.3"`, "redhat-release", "Rocky Linux release 9.3 (Blue Onyx)", "Rocky RedHat 9.3 9 x86_64 Rocky Blue Onyx yum"},
		{`NAME="AlmaLinux";ID="almalinux";ID_LIKE="rhel centos fedora";VERSION_ID="8.9"`, "redhat-release", "AlmaLinux release 8.9 (Midnight Oncilla)", "AlmaLinux RedHat 8.9 8 x86_64 AlmaLinux Midnight Oncilla yum"},
		{`NAME="Fedora Linux";ID=fedora;VERSION_ID=39`, "redhat-release", "Fedora release 39 (Thirty Nine)", "Fedora RedHat 39 39 x86_64 Fedora Thirty Nine yum"},
		{`NAME="Amazon Linux";ID="amzn";ID_LIKE="centos rhel fedora";VERSION_ID="2"`, "system-release", "Amazon Linux release 2 (Karoo)", "Amazon RedHat 2 2 x86_64 Amazon Karoo yum"},
		{`NAME="Oracle Linux Server";ID="ol";ID_LIKE="fedora";VERSION_ID="8.9"`, "redhat-release", "Red Hat Enterprise Linux release 8.9 (Ootpa)", "OracleLinux RedHat 8.9 8 x86_64 RedHatEnterprise Ootpa yum"},
		{`NAME="SLES";ID="sles";ID_LIKE="suse";VERSION_ID="15.5"`, "issue", "", "SLES Suse 15.5 15 x86_64 SUSE n/a zypper"},
		{`NAME="openSUSE Leap";ID="opensuse-leap";ID_LIKE="suse opensuse";VERSION_ID="15.5"`, "issue", "", "openSUSE Suse 15.5 15 x86_64 SUSE n/a zypper"},
		{`NAME="Arch Linux";ID=arch;BUILD_ID=rolling`, "arch-release", "", "Archlinux Archlinux x86_64 pacman"},
		{`NAME="Alpine Linux";ID=alpine;VERSION_ID=3.19.1`, "alpine-release", "3.19.1", "Alpine Alpine 3.19.1 3 x86_64 apk"},
	} {
		m := machine{testenv.WriteFiles(t, t.TempDir(), map[string]string{
			"etc/os-release": strings.ReplaceAll(test.osRelease, ";", "\n"), "etc/" + test.file: test.content + "\n",
		})}
		gathered := tree{}
		m.operatingSystem(gathered, "x86_64", "6.1.0", "4.3.0")
		gathered.put("package_provider", m.packageProvider(value.ToString(gathered.hash().At("osfamily"))))
		facts := gathered.hash()
		var got []string
		for _, name := range strings.Fields("operatingsystem osfamily operatingsystemrelease operatingsystemmajrelease architecture lsbdistid lsbdistcodename package_provider") {
			if v := facts.At(name); v != nil {
				got = append(got, value.ToString(v))
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("got  %s\nwant %s", strings.Join(got, " "), test.want)
		}
	}
}

// The answers are those of the later releases of Facter, which the tests against the installed one cannot check.
func TestDistributionsUnderLaterFacters(t *testing.T) {
	const sap = "NAME=SLES_SAP\nID=sles_sap\nID_LIKE=suse\nVERSION_ID=15.5"
	for _, test := range []struct {
		facter string
		files  map[string]string
		want   map[string]string
	}{
		{"4.3.0", map[string]string{"etc/os-release": sap}, map[string]string{"os/name": "SLES_SAP", "os/release/major": "15.5"}},
		{"4.4.2", map[string]string{"etc/os-release": sap}, map[string]string{"os/name": "SLES", "os/release/major": "15", "os/distro/id": "SUSE"}},
		{
			"4.10.0",
			map[string]string{"etc/os-release": "NAME=Oracle Linux Server\nID=ol\nPRETTY_NAME=Oracle Linux Server 9.5", "etc/oracle-release": "Oracle Linux Server release 9.5"},
			map[string]string{"os/name": "OracleLinux", "os/release/full": "9.5", "os/distro/id": "Ol", "os/distro/description": "Oracle Linux Server 9.5"},
		},
		{
			"5.1.0",
			map[string]string{"etc/os-release": "NAME=Amazon Linux\nID=amzn\nVERSION_ID=2023", "etc/system-release": "Amazon Linux release 2023.9.20251020 (Amazon Linux)"},
			map[string]string{"os/release/full": "2023.0", "os/distro/release/minor": "0", "os/distro/codename": "Amazon Linux"},
		},
		{
			"4.8.0",
			map[string]string{"etc/os-release": "NAME=Arch Linux\nID=arch", "etc/arch-release": ""},
			map[string]string{"os/name": "Archlinux", "os/release/full": "6.8.7-arch1", "os/release/minor": "8"},
		},
		{
			"4.8.0",
			map[string]string{"etc/os-release": "NAME=Microsoft Azure Linux\nID=azurelinux\nVERSION_ID=3.0", "etc/azurelinux-release": "AZURELINUX_BUILD_NUMBER=3.0.20240401"},
			map[string]string{"os/name": "AzureLinux", "os/family": "RedHat", "os/release/full": "3.0.20240401"},
		},
	} {
		facts := tree{}
		machine{testenv.WriteFiles(t, t.TempDir(), test.files)}.operatingSystem(facts, "x86_64", "6.8.7-arch1", test.facter)
		expect(t, facts, test.want)
	}
}

func TestServer(t *testing.T) {
	m := machine{testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"proc/meminfo": "MemTotal: 2097152 kB\nMemAvailable: 524288 kB\nSwapTotal: 1048575 kB\nSwapFree: 1048575 kB\n",
		"proc/uptime":  "90061.5 1.0", "proc/self/mounts": "/dev/sda1 /my\\040disk ext4 rw,noatime 0 0\nfiler:/ /net nfs4 ro 0 0\nproc /proc proc rw 0 0",
		"sys/class/dmi/id/sys_vendor": "QEMU\n", "sys/class/dmi/id/chassis_type": "23\n",
		"sys/block/sda/device/model": "Disk  \n", "sys/block/sda/size": "4194304", "sys/block/sda/sda1/size": "2048", "sys/block/sda/sda1/dev": "8:1",
		"run/udev/data/b8:1":     "E:ID_FS_TYPE=ext4\n",
		"sys/fs/selinux/enforce": "1", "etc/selinux/config": "# SELINUX= can be\nSELINUX=enforcing\nSELINUXTYPE=targeted\n",
		"etc/ssh/ssh_host_ed25519_key.pub": "ssh-ed25519 YWJj root@host\n",
	})}
	expect(t, gatherAll(m, &blocklist{}), map[string]string{
		"memorysize": "2.00 GiB", "memory/system/capacity": "75.00%", "swapsize": "1.00 GiB", "memoryfree_mb": "512.0", "uptime": "1 day",
		"virtual": "kvm", "is_virtual": "true", "chassistype": "Rack Mount Chassis", "disks/sda/size": "2.00 GiB", "blockdevice_sda_model": "Disk",
		"partitions//dev/sda1/mount": "/my disk", "partitions//dev/sda1/filesystem": "ext4", "mountpoints//net/device": "filer:/", "mountpoints//proc/device": "",
		"os/selinux/current_mode": "enforcing", "selinux_config_policy": "targeted",
		"sshed25519key": "YWJj", "ssh/ed25519/fingerprints/sha1": "SSHFP 4 1 a9993e364706816aba3e25717850c26c9cd0d89d",
	})
}

func TestDomain(t *testing.T) {
	for _, test := range []struct{ nodename, hosts, resolver, want string }{
		{"web.named.test", "10.0.0.1 web.hosts.test web", "", "web.named.test"},
		{"web", "# 10.0.0.1 web.old.test web\n10.0.0.1\tweb.hosts.test web", "domain resolver.test", "web.hosts.test"},
		{"web", "127.0.0.1 localhost web", "search first.test second.test", "localhost"},
		{"web", "127.0.0.1 web", "search first.test second.test", "web.first.test"},
		{"web", "10.0.0.1 WEB.hosts.test WEB", "", "WEB.hosts.test"},
		{"web", "", "search first.test\ndomain resolver.test", "web.resolver.test"},
		{"web", "", "search .", "web"},
	} {
		facts := tree{}
		m := machine{testenv.WriteFiles(t, t.TempDir(), map[string]string{"etc/hosts": test.hosts, "etc/resolv.conf": test.resolver})}
		facts.setNames(m.hostNames(test.nodename, m.inHostsFile))
		expect(t, facts, map[string]string{"hostname": "web", "networking/fqdn": test.want})
	}
}

func TestPrimaryInterface(t *testing.T) {
	at := func(prefixes ...string) (addresses []address) {
		for _, prefix := range prefixes {
			addresses = append(addresses, address{Prefix: netip.MustParsePrefix(prefix)})
		}
		return addresses
	}
	links := []link{
		{name: "lo", addresses: at("127.0.0.1/8")}, {name: "eth0", addresses: at("10.0.0.5/8")},
		{name: "eth0.7", index: 3, addresses: at("169.254.1.1/16", "192.0.2.70/26", "fe80::1/64", "2001:db8::1/64")},
	}
	facts := tree{}
	facts.setNetwork(network{links: links})
	expect(t, facts, map[string]string{"networking/primary": "eth0", "ipaddress": "10.0.0.5", "interfaces": "eth0,eth0.7,lo"})
	facts = tree{}
	m := machine{testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"proc/net/route": "eth0.7\t00000000\t410200C0\t0003\t0\t0\t0\t00000000\t0", "run/systemd/netif/leases/3": "SERVER_ADDRESS=192.0.2.65",
	})}
	links[2].dhcpServer = m.dhcpServer(links[2])
	facts.setNetwork(network{links, m.defaultRoute()})
	expect(t, facts, map[string]string{
		"ipaddress": "192.0.2.70", "network_eth0.7": "192.0.2.64", "netmask": "255.255.255.192", "networking/ip6": "2001:db8::1", "networking/dhcp": "192.0.2.65",
	})
}
