package watchers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"
)

func runIP(t *testing.T, commands string) {
	t.Helper()
	ip := exec.CommandContext(t.Context(), "ip", "-batch", "-")
	ip.Stdin = strings.NewReader(commands + "\n")
	if output, err := ip.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestNetworkNoticesAreNewsOnly(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	var calls atomic.Int32
	// gate holds up the reader while it is full.
	gate := make(chan struct{}, 1)
	subscription := SubscribeNetwork(new(Poller), func() {
		gate <- struct{}{}
		<-gate
		calls.Add(1)
	})
	defer subscription.Close()
	want := func(isNews bool, commands string) {
		t.Helper()
		calls.Store(0)
		runIP(t, commands)
		if isNews {
			testenv.Eventually(t, "a notice of "+commands, func() bool { return calls.Load() > 0 })
		}
		time.Sleep(100 * time.Millisecond)
		if !isNews && calls.Load() > 0 {
			t.Errorf("%.60s was taken for news", commands)
		}
	}
	var routes, addresses strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&routes, "route add 10.%d.%d.0/24 dev lo\n", i/256, i%256)
	}
	for i := range 1500 {
		fmt.Fprintf(&addresses, "address add 127.1.%d.%d/32 dev lo\n", i/256, i%256)
	}
	want(true, "address add 192.0.2.1/24 dev lo valid_lft 100 preferred_lft 100")
	want(false, "address change 192.0.2.1/24 dev lo valid_lft 200 preferred_lft 200")
	want(true, "link set lo mtu 9000")
	want(false, routes.String())
	want(true, "route add default dev lo")
	want(true, "route del default")
	want(true, "address del 192.0.2.1/24 dev lo")

	gate <- struct{}{}
	runIP(t, addresses.String()) // more than the socket holds
	<-gate
	time.Sleep(300 * time.Millisecond)
	want(true, "address add 192.0.2.2/24 dev lo")
	if sight := subscription.Sight(); sight.Manner != ByEvents {
		t.Errorf("after an overflow it is watched as %+v", sight)
	}
}

func TestANewHostnameIsNoticed(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	var calls atomic.Int32
	subscription := SubscribeHostname(new(Poller), func() { calls.Add(1) })
	defer subscription.Close()
	for i, name := range []string{"one", "two", "three"} {
		time.Sleep(20 * time.Millisecond)
		if err := unix.Sethostname([]byte(name)); err != nil {
			t.Fatal(err)
		}
		testenv.Eventually(t, "a notice of "+name, func() bool { return int(calls.Load()) == i+1 })
	}
	if sight := subscription.Sight(); sight.Manner != ByEvents {
		t.Errorf("it is watched as %+v", sight)
	}
}

func TestKernelNoticesFallBackToPolling(t *testing.T) {
	plain := testenv.WriteFiles(t, t.TempDir(), map[string]string{"hostname": "web"}) + "/hostname"
	for name, path := range map[string]string{"cannot start": plain + ".absent", "breaks": plain} {
		synctest.Test(t, func(t *testing.T) {
			var calls atomic.Int32
			subscription := subscribeHostname(path, new(Poller), func() { calls.Add(1) })
			defer subscription.Close()
			synctest.Wait()
			calls.Store(0)
			time.Sleep(3*PollInterval + time.Second)
			sight := subscription.Sight()
			if calls.Load() != 3 || sight.Manner != ByPolling || errors.Is(sight.Blind, os.ErrNotExist) != (path != plain) || sight.Blind == nil {
				t.Errorf("one that %s made %d calls, and is watched as %+v", name, calls.Load(), sight)
			}
		})
	}
}
