package facts

import (
	"context"
	"errors"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/factreads"
)

func running(name string, flags byte, prefixes ...string) link {
	l := link{name: name, isRunning: true}
	for _, prefix := range prefixes {
		l.addresses = append(l.addresses, address{netip.MustParsePrefix(prefix), flags})
	}
	return l
}

func TestWhatCountsAsAChange(t *testing.T) {
	const static, leased = unix.IFA_F_PERMANENT, 0
	bridge := running("br-lan", static, "172.17.0.1/16")
	root := mount{"/dev/sda1", "/", "ext4", []string{"rw"}}
	before := state{
		names:   hostNames{hostname: "web", domain: "dhcp.test", fqdn: "web.dhcp.test"},
		network: network{[]link{bridge, running("eth0", leased, "10.0.0.5/24"), running("eth1", static, "10.1.0.5/24")}, "eth0"},
		mounts:  []mount{root},
		zone:    "UTC",
	}
	loseLease := func(s *state) {
		s.network.links[1], s.network.defaultRoute = running("eth0", static, "169.254.1.1/16"), ""
		s.names = hostNames{hostname: "web", fqdn: "web"}
	}
	addContainer := func(s *state) {
		s.network.links = append(s.network.links, running("veth1", static, "fe80::1/64"))
		s.mounts = append(s.mounts, mount{"overlay", "/containers/1", "overlay", nil})
	}
	mountData := func(s *state) { s.mounts = append(s.mounts, mount{"/dev/sdb1", "/data", "xfs", nil}) }
	for _, test := range []struct {
		name, reads string
		change      func(*state)
		// want has the facts that differ, and then any outage.
		want string
	}{
		{"a container, unread", "networking.ip fqdn mountpoints./.available memory", addContainer, ""},
		{"a container, read", "interfaces networking.ip", addContainer, "interfaces"},
		{"everything is read", "*", func(s *state) { s.zone = "CET" }, "timezone"},
		{"nothing at all", "*", func(*state) {}, ""},
		{"a mount's size", "mountpoints./data.size", mountData, "mountpoints./data"},
		{"a partition's mount", "partitions", mountData, "partitions"},
		{"a name in ERB", "ipaddress_br_lan", func(s *state) { s.network.links[0] = running("br-lan", static, "172.18.0.1/16") }, "ipaddress_br_lan"},
		{"a new route", "ipaddress", func(s *state) { s.network.defaultRoute = "eth1" }, "ipaddress"},
		{"a lost lease", "networking fqdn", loseLease, "fqdn networking; eth0"},
		{"a lost lease and a new zone", "ipaddress timezone", func(s *state) { loseLease(s); s.zone = "CET" }, "ipaddress timezone; eth0"},
		{"a lost lease that nothing reads", "ipaddress_eth1 timezone", func(s *state) { loseLease(s); s.zone = "CET" }, "timezone"},
		{"a lost lease and another route", "ipaddress", func(s *state) { loseLease(s); s.network.defaultRoute = "eth1" }, "ipaddress"},
		{"a new lease", "ipaddress", func(s *state) { s.network.links[1] = running("eth0", leased, "10.0.0.6/24") }, "ipaddress"},
		{"removed by hand", "ipaddress_eth1", func(s *state) { s.network.links[2].addresses = nil }, "ipaddress_eth1"},
		{"a lost link", "ipaddress_eth1", func(s *state) { s.network.links[2] = link{name: "eth1"} }, "ipaddress_eth1; eth1"},
	} {
		var read factreads.Record
		for name := range strings.FieldsSeq(test.reads) {
			read.Read(strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '*' })...)
		}
		now := before
		now.network.links = slices.Clone(now.network.links)
		test.change(&now)
		baseline := Baseline{state: before, partitions: []string{"/dev/sda1", "/dev/sdb1"}}
		paths, _ := baseline.livePaths(&read)
		change := baseline.compareWith(now, paths)
		got := strings.TrimSuffix(strings.Join(change.Facts, " ")+"; "+strings.Join(change.Outage, " "), "; ")
		if got != test.want || (change.Digest == "") != (got == "") {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestRenewalKeepsMeasurements(t *testing.T) {
	gather := func(uptime, mounts string) tree {
		return gatherAll(machine{testenv.WriteFiles(t, t.TempDir(), map[string]string{"proc/uptime": uptime, "proc/self/mounts": mounts})}, &blocklist{})
	}
	earlier := gather("100", "a /a nfs rw 0 0\nb /b nfs rw 0 0")
	earlier.set("mountpoints./a.used", "then")
	earlier.set("mountpoints./b.used", "then")
	now := gather("200", "a /a nfs rw 0 0\nother /b nfs rw 0 0")
	now.keepMeasurements(earlier)
	expect(t, now, map[string]string{
		"uptime_seconds": "100", "system_uptime/seconds": "100", "mountpoints//a/used": "then", "mountpoints//b/used": "", "mountpoints//b/device": "other",
	})
}

func TestAResolverThatFailsKeepsItsLastAnswer(t *testing.T) {
	errDown := errors.New("down")
	m := machine{t.TempDir()}
	file := filepath.Join(t.TempDir(), "resolved-name")
	// Each step is another process.
	for _, step := range []struct {
		hostname, answer string
		failure          error
		want             string
		doubt            error
	}{
		{"web", "", errDown, "", errDown},
		{"web", "web.dns.test", nil, "web.dns.test", nil},
		{"web", "", errDown, "web.dns.test", nil},
		{"db", "", errDown, "", errDown},
		{"web", "", nil, "", nil},
		{"web", "", errDown, "", nil},
	} {
		r := resolver{machine: m, ask: func(context.Context, string, []string) (string, error) { return step.answer, step.failure }}
		if got, doubt := r.asking(t.Context(), file, freshAnswer)(step.hostname); got != step.want || !errors.Is(doubt, step.doubt) {
			t.Fatalf("%+v: got %q, %v", step, got, doubt)
		}
	}
}

func TestTheResolverIsAskedOnlyWhenItsAnswerMayBeNew(t *testing.T) {
	asked := 0
	r := resolver{machine: machine{t.TempDir()}, ask: func(context.Context, string, []string) (string, error) { asked++; return "", nil }}
	for _, step := range []struct {
		file, content string
		want          int
	}{
		{"etc/hosts", "10.0.0.1 web.hosts.test WEB", 0},
		{"etc/nsswitch.conf", "hosts: dns [NOTFOUND=continue] files", 1},
		{"etc/hosts", "10.0.0.1 web.hosts.test WEB\n10.0.0.2 db", 1},
		{"etc/resolv.conf", "search new.test", 2},
	} {
		testenv.WriteFiles(t, r.machine.root, map[string]string{step.file: step.content})
		if _, err := r.asking(t.Context(), "", anyAnswer)("web"); err != nil || asked != step.want {
			t.Fatalf("%+v: it was asked %d times, and gave %v", step, asked, err)
		}
	}
}
