package watch

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// writeSite makes an environment with some of Debian's modules and no others, whose facts would only slow it.
func writeSite(tb testing.TB, code string, modules ...string) (dir string) {
	tb.Helper()
	testenv.Modules(tb, modules...)
	dir = tb.TempDir()
	harness.WriteFile(tb, dir+"/site.pp", code)
	harness.WriteFile(tb, dir+"/modules/.keep", "")
	for _, name := range modules {
		if err := os.Symlink(filepath.Join(testenv.SystemModules, name), filepath.Join(dir, "modules", name)); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

// firewall has the layout that the module's manual recommends: a class before every other rule, and one after.
const firewall = `
class first {
  firewall { '000 loopback': proto => all, iniface => lo, action => accept, require => undef, before => undef }
}
class last {
  firewall { '999 drop': proto => all, action => drop, before => undef }
}
Firewall { require => Class['first'], before => Class['last'] }
firewallchain { 'WEB:filter:IPv4': ensure => present }
include last
firewall { '100 ssh': dport => 22, action => accept }
firewall { '110 to web': dport => 80, jump => 'WEB' }
firewall { '120 web': chain => 'WEB', action => accept }
include first
`

func runFirewall(tb testing.TB, more string) *harness.Process {
	tb.Helper()
	testenv.Programs(tb, "puppet", "iptables", "nft")
	dir := writeSite(tb, firewall+more, "firewall", "stdlib")
	daemon := harness.StartDaemon(tb, dir+"/var", "--modulepath", dir+"/modules", dir+"/site.pp")
	daemon.Must("wait", "--timeout", "10m")
	return daemon
}

func rules(tb testing.TB) string { return harness.Must(tb, "iptables", "-S") }

func waitForRules(tb testing.TB, want string) {
	tb.Helper()
	testenv.Eventually(tb, "the rules to be back", func() bool { return rules(tb) == want })
}

// countReadings returns a count of how often the module has listed the rules.
func countReadings(tb testing.TB) func() int {
	tb.Helper()
	harness.Shell(tb, `rm /usr/sbin/iptables-save
		printf '#!/bin/sh\necho >>/run/readings\nexec iptables-nft-save "$@"\n' >/usr/sbin/iptables-save
		chmod +x /usr/sbin/iptables-save`)
	return func() int { return len(harness.ContentOf("/run/readings")) }
}

// repairsSince lists the resources that were changed after the first so many events.
func repairsSince(daemon *harness.Process, count int) (refs []string) {
	for _, event := range daemon.Events()[count:] {
		if event.Corrective != nil {
			refs = append(refs, event.Resource)
		}
	}
	return refs
}

func TestAFlushedFirewallIsRepairedInPuppetsOrder(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	daemon := runFirewall(t, `resources { 'firewall': purge => true }`)
	declared := rules(t)
	harness.WantMatch(t, daemon.Must("why", "Firewall[100 ssh]"), "the chain INPUT of the table filter")

	const order = "Firewall[000 loopback], Firewall[100 ssh], Firewall[110 to web], Firewall[120 web], Firewall[999 drop]"
	for flush, want := range map[string]string{
		"iptables -F":       order,
		"nft flush ruleset": "Firewallchain[WEB:filter:IPv4], " + order,
	} {
		before := len(daemon.Events())
		harness.Shell(t, flush)
		waitForRules(t, declared)
		daemon.Wait()
		if got := strings.Join(repairsSince(daemon, before), ", "); got != want {
			t.Errorf("after %s, the repairs were %s; want %s", flush, got, want)
		}
	}

	harness.Shell(t, "iptables -t filter -A FORWARD -j ACCEPT")
	waitForRules(t, declared)
}

func TestARuleThatKeepsComingBackIsNoLongerPurged(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	daemon := runFirewall(t, `firewallchain { 'FORWARD:filter:IPv4': purge => true }`)
	declared := rules(t)
	for range 3 {
		harness.Shell(t, "iptables -A FORWARD -j ACCEPT")
		waitForRules(t, declared)
	}
	harness.Shell(t, "iptables -A FORWARD -j ACCEPT")
	testenv.Eventually(t, "the purge to give way", func() bool {
		return strings.Contains(daemon.Ask("status").Stdout, "waits for the next run interval")
	})
	daemon.Ask("check")
	waitForRules(t, declared)
}

func TestAPausedRuleIsNotLeftOutOfAFirewallThatDrops(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	daemon := runFirewall(t, "")
	declared := rules(t)
	daemon.Must("pause", "Firewall[100 ssh]")
	harness.Shell(t, "iptables -F")
	testenv.Eventually(t, "the other rules to be back", func() bool { return strings.Contains(rules(t), "120 web") })
	daemon.Ask("wait")
	if strings.Contains(rules(t), "DROP") {
		t.Fatalf("ssh is shut out by\n%s", rules(t))
	}
	daemon.Must("resume", "Firewall[100 ssh]")
	waitForRules(t, declared)
}

func TestOthersWorkOnTheFirewallIsLeftAlone(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	readings := countReadings(t)
	daemon := runFirewall(t, "")
	time.Sleep(2 * time.Second) // taut's own changes are followed by one check.
	daemon.Wait()

	before := readings()
	harness.Shell(t, `iptables -N f2b-sshd; iptables -t nat -N DOCKER
		nft add table inet bans; nft 'add set inet bans addresses { type ipv4_addr; }'
		for i in $(seq 20); do
			iptables -A f2b-sshd -s 192.0.2.$i -j DROP
			iptables -t nat -A DOCKER -s 192.0.2.$i -j RETURN
			nft add element inet bans addresses "{ 192.0.2.$i }"
			sleep 0.05
		done`)
	daemon.Wait()
	if count := readings() - before; count != 0 {
		t.Errorf("changes to other chains had the rules read %d times", count)
	}

	// The script takes twice the grace, and spends all of that on a chain that is not declared.
	declared, events := rules(t), len(daemon.Events())
	harness.Shell(t, `iptables-nft-save -t filter >/run/saved
		iptables -F
		for i in $(seq 20); do iptables -A f2b-sshd -s 192.0.2.$i -j DROP; sleep 0.2; done
		iptables-restore </run/saved`)
	daemon.Wait()
	if repairs := repairsSince(daemon, events); len(repairs) > 0 || rules(t) != declared {
		t.Errorf("a script that was reloading the rules was cut into by %v, which left\n%s", repairs, rules(t))
	}
}

func TestLegacyIptablesIsPolled(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	testenv.Programs(t, "iptables-legacy")
	if harness.Run(t, "iptables-legacy", "-S").Status != 0 {
		testenv.Skip(t, "the kernel has no legacy iptables")
	}
	harness.Must(t, "update-alternatives", "--set", "iptables", "/usr/sbin/iptables-legacy")
	daemon := runFirewall(t, "")
	harness.WantMatch(t, daemon.Must("why", "Firewall[100 ssh]"), "the tables of legacy iptables")
	time.Sleep(2 * time.Second) // The check that follows taut's own changes must not be what finds the drift.
	daemon.Wait()

	declared := rules(t)
	harness.Shell(t, "iptables -F")
	waitForRules(t, declared)
}

// puppet-nftables has no type. With purge_unmanaged_rules, it has an exec with this guard reload the service.
func TestARulesetThatAGuardComparesIsReloaded(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	testenv.Programs(t, "nft")
	harness.NewScratch(t, `exec { 'nft add table inet ours && nft -s list ruleset | sha1sum >/run/digest':
		provider => shell,
		path     => '/usr/sbin:/usr/bin',
		unless   => 'test -s /run/digest -a "$(nft -s list ruleset | sha1sum)" = "$(cat /run/digest)"',
	}`).Run().Wait()
	harness.Shell(t, "nft flush ruleset")
	testenv.Eventually(t, "the table to be back", func() bool { return harness.Must(t, "nft", "list", "tables") != "" })
}

var moreRules = flag.Int("rules", 0, "how many rules BenchmarkRepairAFlushedFirewall adds to its five")

// The target is for a repair to begin within 3 s of a flush, the grace of 2 s included.
func BenchmarkRepairAFlushedFirewall(b *testing.B) {
	if !testenv.InHost(b, "--no-systemd") {
		return
	}
	var more strings.Builder
	for port := range *moreRules {
		fmt.Fprintf(&more, "firewall { '5%03d port': dport => %d, action => accept }\n", port, 1000+port)
	}
	daemon := runFirewall(b, more.String()+`resources { 'firewall': purge => true }`)
	declared := rules(b)
	for _, flush := range []string{"iptables -F", "nft flush ruleset"} {
		time.Sleep(5 * time.Second)
		daemon.Wait()
		harness.Shell(b, flush)
		began, flushed := time.Now(), rules(b)
		for rules(b) == flushed {
			time.Sleep(20 * time.Millisecond)
		}
		name := strings.Fields(flush)[0]
		b.ReportMetric(time.Since(began).Seconds(), name+"-first-s")
		daemon.Must("wait", "--timeout", "10m")
		b.ReportMetric(time.Since(began).Seconds(), name+"-all-s")
		if rules(b) != declared {
			b.Fatalf("after %s, the rules are\n%s", flush, rules(b))
		}
	}
}
