package watchers

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"
)

func runFirewallScript(t *testing.T, script string) {
	t.Helper()
	shell := exec.Command("sh", "-e")
	shell.Stdin = strings.NewReader(script)
	if output, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func subscribeToNetfilter(t *testing.T) (*Netfilter, chan NetfilterChange) {
	t.Helper()
	testenv.Programs(t, "nft", "iptables-nft")
	changes := make(chan NetfilterChange, 100)
	netfilter := SubscribeNetfilter(new(Poller), func(change NetfilterChange) { changes <- change })
	t.Cleanup(netfilter.Close)
	return netfilter, changes
}

func TestNetfilterReportsEachTransactionWithItsChains(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	runFirewallScript(t, `iptables-nft -N OURS; iptables-nft -N THEIRS
		nft add table inet filter; nft 'add set inet filter bans { type ipv4_addr; }'`)
	netfilter, changes := subscribeToNetfilter(t)
	if sight := netfilter.Sight("it"); sight.Manner != ByEvents {
		t.Fatalf("it is watched as %+v", sight)
	}
	for _, step := range []struct {
		script                 string
		touchesOurs, touchesIt bool
	}{
		{"printf '*filter\\n-A OURS -j ACCEPT\\n-A OURS -j DROP\\nCOMMIT\\n' | iptables-nft-restore -n", true, true},
		{"nft add element inet filter bans '{ 192.0.2.1 }'; iptables-nft -A THEIRS -j DROP", false, true},
		{"nft add chain inet filter OURS", false, false},
		{"iptables-nft -F", true, true},
		{"iptables-nft -E OURS RENAMED", true, true},
		{"nft flush ruleset", true, true},
	} {
		runFirewallScript(t, step.script)
		testenv.Eventually(t, "the change", func() bool { return len(changes) > 0 })
		change := <-changes
		if change.TouchesChain("filter", "OURS") != step.touchesOurs || change.TouchesIptables() != step.touchesIt {
			t.Errorf("%s gave %+v", step.script, change)
		}
	}
	if len(changes) > 0 {
		t.Errorf("there was a further change, %+v", <-changes)
	}
}

func TestNetfilterReportsAnOverflowAndGoesOn(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	testenv.Programs(t, "nft", "iptables-nft")
	changes, mayRead := make(chan NetfilterChange, 100), make(chan struct{})
	netfilter := SubscribeNetfilter(new(Poller), func(change NetfilterChange) {
		<-mayRead
		changes <- change
	})
	defer netfilter.Close()
	raw, _ := netfilter.socket.SyscallConn()
	_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF, 0) })
	runFirewallScript(t, `nft add table inet big
		{ echo 'add chain inet big c'; yes 'add rule inet big c accept' | head -300; } | nft -f -`)
	close(mayRead)
	testenv.Eventually(t, "the overflow", func() bool { return len(changes) > 0 && (<-changes).isUnknown })

	// The kernel drops what comes until the queue has been read.
	count := 0
	testenv.Eventually(t, "a later change", func() bool {
		count++
		runFirewallScript(t, fmt.Sprint("iptables-nft -N CHAIN", count))
		return len(changes) > 0 && len((<-changes).chains) > 0
	})
}

func TestNetfilterPollsWhileItCannotListen(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	before, err := nftablesGeneration()
	runFirewallScript(t, "nft add table inet new")
	if after, afterErr := nftablesGeneration(); errors.Join(err, afterErr) != nil || after == before {
		t.Errorf("the generation went from %q to %q: %v", before, after, errors.Join(err, afterErr))
	}

	netfilter, changes := subscribeToNetfilter(t)
	_ = netfilter.socket.Close()
	testenv.Eventually(t, "it to say that it polls", func() bool {
		sight := netfilter.Sight("it")
		return sight.Manner == ByPolling && sight.Blind != nil
	})
	netfilter.Look()
	if sight := netfilter.Sight("it"); sight.Manner != ByEvents || len(changes) != 1 {
		t.Errorf("the next poll left it watched as %+v, and reported %d changes", sight, len(changes))
	}
}

func TestNetfilterSaysThatItHasNoPermission(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	runtime.LockOSThread() // Capabilities are a thread's own, and this one ends with the test.
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		t.Fatal(err)
	}
	var netfilter Netfilter
	netfilter.Look()
	if sight := netfilter.Sight("it"); sight.Manner != EachRunInterval || !errors.Is(sight.Blind, unix.EPERM) {
		t.Errorf("it is watched as %+v", sight)
	}
}

func TestNetfilterPollsLegacyTablesWithoutTheirCounters(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	netfilter, changes := subscribeToNetfilter(t)
	if names, _ := exec.Command("cat", legacyFamilies[0].names, legacyFamilies[1].names).Output(); len(names) > 0 {
		t.Errorf("looking brought up the tables %s", names)
	}
	if exec.Command("ip6tables-legacy", "-S").Run() != nil {
		testenv.Skip(t, "there is no legacy iptables")
	}
	for _, step := range []struct {
		script string
		want   int
	}{
		{"iptables-legacy -A INPUT -p udp -m limit --limit 1/s -j ACCEPT; ip6tables-legacy -A INPUT -p udp -j ACCEPT", 1},
		{"bash -c 'echo >/dev/udp/127.0.0.1/9; echo >/dev/udp/::1/9'", 0},
		{"ip6tables-legacy -R INPUT 1 -p tcp -j ACCEPT", 1},
		{"iptables-legacy -P FORWARD DROP", 1},
		{"iptables-legacy -t nat -A OUTPUT -j ACCEPT", 1},
	} {
		runFirewallScript(t, step.script)
		netfilter.Look()
		if len(changes) != step.want {
			t.Errorf("%s gave %d changes", step.script, len(changes))
		}
		for len(changes) > 0 {
			<-changes
		}
	}
	if sights := netfilter.IptablesSights("it"); len(sights) != 2 || sights[1].Manner != ByPolling {
		t.Errorf("it is watched as %+v", sights)
	}
}
