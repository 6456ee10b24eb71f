package hosts

import (
	"maps"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// distributions has each one's os-release, with semicolons for line ends, and then its other files in /etc.
var distributions = [][]string{
	{`NAME="Debian GNU/Linux";ID=debian;VERSION_ID="8";VERSION="8 (jessie)"`, "debian_version", "8.01"},
	{`NAME="Debian GNU/Linux";ID=debian;VERSION_CODENAME=trixie`, "debian_version", "trixie/sid"},
	{`NAME="Raspbian GNU/Linux";ID=raspbian;ID_LIKE=debian;VERSION_ID="11";VERSION_CODENAME=bullseye`, "debian_version", "11.7"},
	{`NAME="Devuan GNU/Linux";ID=devuan;ID_LIKE=debian;VERSION_ID="5";VERSION_CODENAME=daedalus`, "devuan_version", "daedalus", "debian_version", "12.0"},
	{`NAME="Kali GNU/Linux";ID=kali;ID_LIKE=debian;VERSION_ID="2024.1";VERSION_CODENAME=kali-rolling`, "debian_version", "kali-rolling"},
	{`NAME="Ubuntu";ID=ubuntu;ID_LIKE=debian;VERSION_ID="14.04";VERSION="14.04.6 LTS, Trusty Tahr"`, "debian_version", "jessie/sid"},
	{`NAME="Linux Mint";ID=linuxmint;ID_LIKE="ubuntu debian";VERSION_ID="21.3";VERSION_CODENAME=virginia`, "linuxmint/info", "RELEASE=21.3\nCODENAME=virginia"},
	{`NAME="Linux Mint";ID=linuxmint;ID_LIKE="ubuntu debian";VERSION_ID="21.3";VERSION_CODENAME=virginia`},
	{`NAME="LMDE";ID=linuxmint;ID_LIKE=debian;VERSION_ID="6";VERSION_CODENAME=faye`, "linuxmint/info", "RELEASE=6", "debian_version", "12.1"},
	{`NAME="elementary OS";ID=elementary;ID_LIKE=ubuntu;VERSION_ID="7.1";VERSION_CODENAME=horus`, "debian_version", "bookworm/sid"},
	{`NAME="Pop!_OS";ID=pop;ID_LIKE="ubuntu debian";VERSION_ID="22.04";VERSION_CODENAME=jammy`},
	{`NAME="CentOS Stream";ID="centos";ID_LIKE="rhel fedora";VERSION_ID="9"`, "redhat-release", "CentOS Stream release 9"},
	{`NAME="Red Hat Enterprise Linux Server";ID="rhel";VERSION_ID="7.9"`, "redhat-release", "Red Hat Enterprise Linux Server release 7.9 (Maipo)"},
	{`NAME="Virtuozzo";ID="virtuozzo";ID_LIKE="rhel fedora";VERSION_ID="7"`, "redhat-release", "Virtuozzo Linux release 7.9"},
	{`NAME="XCP-ng";ID="xenenterprise";ID_LIKE="centos rhel fedora";VERSION_ID="8.2.1"`, "redhat-release", "XCP-ng release 8.2.1 (xenenterprise)"},
	{`NAME="Oracle Linux Server";ID="ol";ID_LIKE="fedora";VERSION_ID="8.9"`, "oracle-release", "Oracle Linux Server release 8.10", "redhat-release", "Red Hat Enterprise Linux release 8.9 (Ootpa)"},
	{`NAME="Oracle VM server";ID="ovs";VERSION_ID="3"`, "ovs-release", "Oracle VM server release 3.4.6"},
	{`NAME="Amazon Linux AMI";ID="amzn";ID_LIKE="rhel fedora";VERSION_ID="2018.03"`, "system-release", "Amazon Linux AMI release 2018.03"},
	{`NAME="Amazon Linux";ID="amzn";ID_LIKE="fedora";VERSION_ID="2023"`, "system-release", "Amazon Linux release 2023.3.20240108 (Amazon Linux)"},
	{`NAME="SLES";ID="sles";ID_LIKE="suse";VERSION_ID="12"`},
	{`NAME="SLES_SAP";ID="sles_sap";ID_LIKE="suse";VERSION_ID="15.5"`},
	{`NAME="SLES_SAP";ID="sles_sap";VERSION_ID="12.1.0.1"`},
	{`NAME="SLED";ID="sled";ID_LIKE="suse";VERSION_ID="15.5"`},
	{`NAME="openSUSE Tumbleweed";ID="opensuse-tumbleweed";ID_LIKE="opensuse suse";VERSION_ID="20240101"`},
	{`NAME="Manjaro Linux";ID=manjaro;ID_LIKE=arch;VERSION_ID=23`},
	{`NAME=Gentoo;ID=gentoo`, "gentoo-release", "Gentoo Base System release 2.14"},
	{`NAME="Alpine Linux";ID=alpine;VERSION_ID=3.19.0`, "alpine-release", "3.19.1"},
	{`NAME="VMware Photon OS";ID=photon;VERSION_ID=5.0`, "lsb-release", `DISTRIB_RELEASE="5.1"`},
	{`NAME="Common Base Linux Mariner";ID=mariner;VERSION_ID="2.0"`, "mariner-release", "CBL-Mariner 2.0.20230924"},
	{`NAME=Slackware;ID=slackware;VERSION_ID=15.0`, "slackware-version", "Slackware 15.0"},
	{`NAME="Mageia";ID=mageia;ID_LIKE="mandriva fedora";VERSION_ID=9`, "mageia-release", "Mageia release 9 (Official) for x86_64"},
	{`NAME="OpenWrt";ID="openwrt";ID_LIKE="lede openwrt";VERSION_ID="23.05.2"`, "openwrt_version", "r23630-842932a63d"},
	{`NAME=NixOS;ID=nixos;VERSION_ID="24.05"`},
}

func TestEachDistributionIsSeenAsByFacter(t *testing.T) {
	t.Parallel()
	testenv.Programs(t, "facter")
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, "rm /etc/debian_version")
	for _, files := range distributions {
		harness.WriteFile(t, "/etc/os-release", strings.ReplaceAll(files[0], ";", "\n")+"\nPRETTY_NAME=\"A Linux 1\"\n")
		for i := 1; i < len(files); i += 2 {
			harness.WriteFile(t, "/etc/"+files[i], files[i+1]+"\n")
		}
		var ours, theirs struct{ OS map[string]any }
		decodeFacts(t, harness.Must(t, harness.Taut, "facts", "os", "--config", os.DevNull), &ours)
		decodeFacts(t, harness.Must(t, "facter", "--json", "--no-custom-facts", "--no-external-facts", "os"), &theirs)
		if dropNulls(theirs.OS); !reflect.DeepEqual(ours, theirs) {
			t.Errorf("%s:\ngot        %v\nFacter has %v", files[0], ours, theirs)
		}
		for i := 1; i < len(files); i += 2 {
			_ = os.Remove("/etc/" + files[i])
		}
	}
}

// dropNulls leaves out what code would read as undef anyway.
func dropNulls(facts map[string]any) {
	maps.DeleteFunc(facts, func(_ string, v any) bool {
		if inner, isHash := v.(map[string]any); isHash {
			dropNulls(inner)
		}
		return v == nil
	})
}
