package watch

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// A factReader is a daemon that keeps the value of one expression in a file.
type factReader struct {
	harness.Scratch
	*harness.Process
	before, after string
}

func showing(expression string) string {
	return fmt.Sprintf("file { \"${dir}/value\": content => String(%s) }\n", expression)
}

func startFactReader(t *testing.T, expression, before, after string, args ...string) *factReader {
	s := harness.NewScratch(t, showing(expression))
	testenv.WriteFiles(t, s.Path("code"), map[string]string{
		"hiera.yaml":                              "version: 5\nhierarchy: [{name: address, path: '%{facts.networking.interfaces.a0.ip}.yaml'}]",
		"data/10.1.0.1.yaml":                      "place: old",
		"data/10.1.0.2.yaml":                      "place: new",
		"modules/m/lib/puppet/functions/asked.rb": "Puppet::Functions.create_function(:asked) { def asked(name); Facter.value(name); end }",
	})
	return &factReader{s, s.Run(append(args, "--certname", "node", "--config", os.DevNull)...), before, after}
}

// One change of everything serves many daemons, since each must sit out the ten seconds of quiet.
func TestFactsAreLive(t *testing.T) {
	t.Parallel()
	testenv.Programs(t, "ruby", "facter", "git")
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	_ = os.Unsetenv("TZ")
	harness.Shell(t, `
		hostname old
		printf '127.0.0.1 localhost\n127.0.1.1 old.one.test old\n127.0.1.1 new.two.test new\n' >/etc/hosts
		ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime
		mkdir /data /container
		echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6 || true
		for name in a b c d; do
			ip link add ${name}0 type veth peer name ${name}1
			ip link set ${name}0 up
			ip link set ${name}1 up
		done
		ip address add 10.1.0.1/24 dev a0
		ip address add 10.2.0.1/24 dev b0
		ip address add 10.3.0.1/24 dev c0 valid_lft 600 preferred_lft 600
		ip address add 10.4.0.1/24 dev d0
		ip route add default dev a0`)
	const address, old, next = `$facts['networking']['interfaces']['a0']['ip']`, "10.1.0.1", "10.1.0.2"
	given := testenv.WriteFiles(t, t.TempDir(), map[string]string{"facts.json": `{"ipaddress_a0": "given"}`}) + "/facts.json"
	readers := map[string]*factReader{
		"structured": startFactReader(t, address, old, next),
		"legacy":     startFactReader(t, `$ipaddress_a0`, old, next),
		"hiera":      startFactReader(t, `lookup('place')`, "old", "new"),
		"ERB":        startFactReader(t, `inline_template('<%= @ipaddress_a0 %>')`, old, next),
		"function":   startFactReader(t, `asked('networking.interfaces.a0.ip')`, old, next),
		"route":      startFactReader(t, `$facts['networking']['primary']`, "a0", "b0"),
		"name":       startFactReader(t, `"${facts['networking']['fqdn']} ${trusted['certname']}"`, "old.one.test node", "new.two.test node"),
		"mount":      startFactReader(t, `$facts.dig('mountpoints', '/data', 'size')`, "", "1.00 MiB"),
		"zone":       startFactReader(t, `$timezone`, "UTC", "JST"),
		"signal":     startFactReader(t, address, old, next, "--reload", "signal"),
		"broken":     startFactReader(t, address, old, next),
		"restarted":  startFactReader(t, address, old, next),
		"unfinished": startFactReader(t, address, old, next),
		"reverted":   startFactReader(t, address, old, next),
		"lease":      startFactReader(t, `$ipaddress_c0`, "10.3.0.1", "10.3.0.1"),
		"blip":       startFactReader(t, `$ipaddress_d0`, "10.4.0.1", "10.4.0.1"),
		"file":       startFactReader(t, `$ipaddress_a0`, "given", "given", "--facts", given),
	}
	const measurements = `file { "${dir}/measured": content => "${uptime_seconds} ${memoryfree_mb} ${facts['mountpoints']['/']['used_bytes']}" }`
	measuring := startFactReader(t, address, old, next)
	measuring.Edit(showing(address) + measurements)
	readers["measuring"] = measuring
	for _, r := range readers {
		r.Wait()
		harness.WantContent(t, r.Path("value"), r.before)
	}
	measured := harness.ContentOf(measuring.Path("measured"))

	const newCode = `file { "${dir}/value": content => 'new code' }`
	readers["signal"].Edit(newCode)
	readers["broken"].Edit("file {")
	readers["restarted"].Stop()
	readers["restarted"].Edit("file {")
	harness.Shell(t, "cd "+readers["unfinished"].Path("code")+" && git init -q && touch .git/index.lock")
	readers["unfinished"].Edit(newCode)
	readers["reverted"].Edit(newCode)
	readers["reverted"].Wait()
	readers["reverted"].Must("revert")
	harness.WaitForContent(t, readers["reverted"].Path("value"), old)

	// Containers come and go all the while.
	harness.Start(t, "", exec.Command("sh", "-c", `while :; do
		ip link add v0 type veth peer name v1; mount -t tmpfs none /container; sleep 0.4
		ip link del v0; umount /container; sleep 0.4
	done`))
	changedAt := time.Now()
	harness.Shell(t, `
		ip address del 10.1.0.1/24 dev a0
		ip address add 10.1.0.2/24 dev a0
		ip route replace default dev b0
		hostname new
		mount -t tmpfs -o size=1m none /data
		ln -sf /usr/share/zoneinfo/Asia/Tokyo /etc/localtime
		ip address del 10.3.0.1/24 dev c0
		ip address del 10.4.0.1/24 dev d0
		sleep 3
		ip address add 10.4.0.1/24 dev d0`)
	if time.Since(changedAt) < 9*time.Second {
		harness.WantContent(t, readers["structured"].Path("value"), old)
	}
	readers["restarted"].Process = readers["restarted"].Run("--certname", "node", "--config", os.DevNull)
	for name, r := range readers {
		testenv.Eventually(t, name+" to show "+r.after, func() bool { return harness.ContentOf(r.Path("value")) == r.after })
	}
	t.Logf("all followed within %v", time.Since(changedAt))

	readers["lease"].WaitForFault("c0 has lost its lease")
	harness.Shell(t, "ip address add 10.3.0.1/24 dev c0 valid_lft 600 preferred_lft 600")
	for _, name := range []string{"lease", "blip", "file"} {
		if readers[name].Wait(); strings.Contains(readers[name].Log(), "content changed") {
			t.Errorf("%s was changed", name)
		}
	}
	measuring.Wait()
	harness.WantContent(t, measuring.Path("measured"), measured)
	harness.WantMatch(t, measuring.Log(), `facts have changed: networking\.interfaces\.a0\.ip\n`)
}

func TestAFactIsWatchedOnlyOnceCodeReadsIt(t *testing.T) {
	t.Parallel()
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	harness.Shell(t, "ip link add a0 type veth peer name a1; ip address add 10.1.0.1/24 dev a0")
	// The columns are sk, Eth, Pid and Groups. Only a watcher of addresses joins these groups.
	watchesAddresses := func() bool { return strings.Contains(harness.ContentOf("/proc/net/netlink"), " 00000151 ") }
	s := harness.NewScratch(t, showing(`$facts['kernel']`))
	daemon := s.Run("--certname", "node", "--config", os.DevNull)
	if daemon.Wait(); watchesAddresses() {
		t.Error("addresses are watched, though nothing reads them")
	}

	harness.Shell(t, "ip address flush dev a0; ip address add 10.1.0.2/24 dev a0")
	s.Edit(showing(`$ipaddress_a0`))
	daemon.Wait()
	harness.WantContent(t, s.Path("value"), "10.1.0.2")
	if !watchesAddresses() {
		t.Error("addresses are not watched")
	}
	if strings.Contains(daemon.Log(), "facts have changed") {
		t.Error("the new code was first enforced with the old address")
	}
}

func TestAFactThatTheCatalogMakesTrueNeedsNoSecondRun(t *testing.T) {
	t.Parallel()
	testenv.Programs(t, "ruby", "facter")
	for name, expression := range map[string]string{"code": `$facts['app_version']`, "Ruby": `inline_template('<%= Facter.value(:app_version) %>')`} {
		t.Run(name, func(t *testing.T) {
			install := func(version string) string {
				return fmt.Sprintf("file { \"${dir}/app\": content => '%s' }\n", version) + showing(expression)
			}
			s := harness.NewScratch(t, install("1"))
			harness.WriteFile(t, s.Path("code/modules/app/lib/facter/app_version.rb"),
				fmt.Sprintf("Facter.add(:app_version) { setcode { File.read(%[1]q) if File.exist?(%[1]q) } }", s.Path("app")))
			daemon := s.Run("--config", os.DevNull)
			daemon.Wait()
			harness.WantContent(t, s.Path("value"), "1")
			s.Edit(install("2"))
			daemon.Wait()
			harness.WantContent(t, s.Path("value"), "2")
		})
	}
}

func TestAFirstApplyThatSucceedsOnlyLaterHasFactsGatheredToo(t *testing.T) {
	t.Parallel()
	s := harness.NewScratch(t, `file { "${dir}/later/app": content => 'installed' }`+showing(`$facts['app']`))
	script := fmt.Sprintf("#!/bin/sh\necho app=$(cat %s)\n", s.Path("later/app"))
	harness.WriteFile(t, s.Path("code/modules/app/facts.d/app"), script)
	harness.Shell(t, "chmod +x "+s.Path("code/modules/app/facts.d/app"))
	daemon := s.Run("--config", os.DevNull)
	daemon.WaitForFault("later")
	harness.Shell(t, "mkdir "+s.Path("later"))
	daemon.WaitUntilHealthy()
	harness.WantContent(t, s.Path("value"), "installed")
}

func TestANewTimeZoneIsTakenUp(t *testing.T) {
	t.Parallel()
	testenv.Programs(t, "ruby")
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	_ = os.Unsetenv("TZ")
	harness.Shell(t, "ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime")
	window := func(name string, hour int) string {
		return fmt.Sprintf("schedule { %[1]s: range => '%[2]d:00 - %[3]d:00' }\nfile { \"${dir}/%[1]s\": content => 'done', schedule => %[1]s }\n",
			name, (hour+23)%24, (hour+2)%24)
	}
	hour := time.Now().UTC().Hour()
	s := harness.NewScratch(t, window("closing", hour)+window("opening", hour+12)+
		showing(`[Timestamp().strftime('%z', 'current'), inline_template('<%= Time.now.zone %>')].join(' ')`))
	daemon := s.Run("--config", os.DevNull, "--log-format", "json", "--grace", "0s")
	daemon.Wait()
	harness.WantContent(t, s.Path("value"), "+0000 UTC")
	harness.WantContent(t, s.Path("closing"), "done")
	harness.WantContent(t, s.Path("opening"), "")

	harness.Shell(t, "ln -sf /usr/share/zoneinfo/Etc/GMT-12 /etc/localtime")
	harness.WaitForContent(t, s.Path("opening"), "done")
	harness.WriteFile(t, s.Path("closing"), "edited")
	daemon.Signal(syscall.SIGHUP)
	harness.WaitForContent(t, s.Path("value"), "+1200 +12")
	daemon.Wait()
	harness.WantContent(t, s.Path("closing"), "edited")
	harness.WantMatch(t, daemon.Log(), `"time":"[^"]+\+12:00"`)
}
