package watchers

import (
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/tautcm/taut/internal/testenv"
)

// denyOnBus has the system bus refuse one of systemd's methods to everyone.
func denyOnBus(t *testing.T, method string) {
	t.Helper()
	policy := `<busconfig><policy context="mandatory">
		<deny send_destination="` + systemdName + `" send_interface="` + managerInterface + `" send_member="` + method + `"/>
	</policy></busconfig>`
	testenv.WriteFiles(t, "/etc/dbus-1/system.d", map[string]string{"deny.conf": policy})
	systemctl(t, "reload", "dbus")
}

// wantPolled wants a change to be seen by the poller, whose rounds it runs.
func wantPolled(t *testing.T, s *Systemd, watch *UnitWatch, wakes *atomic.Int32, change func()) {
	t.Helper()
	testenv.Eventually(t, "the unit to be polled, with a reason", func() bool {
		sight := watch.Sight()
		return sight.Manner == ByPolling && sight.Blind != nil
	})
	watch.Mark()
	wakes.Store(0)
	change()
	testenv.Eventually(t, "a poll to see the change", func() bool {
		s.poller.round()
		return wakes.Load() > 0
	})
}

func TestSystemdIsPolledWhileItsSignalsAreRefused(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	writeUnit(t, UnitFolder+"/app.service", sleeper)
	denyOnBus(t, "Subscribe")
	s := openSystemd(t, systemBus)
	var wakes atomic.Int32
	watch := s.Watch("app.service", func(string) { wakes.Add(1) })
	if err := s.Start(t.Context(), "app.service"); err != nil {
		t.Fatal(err)
	}
	wantPolled(t, s, watch, &wakes, func() { systemctl(t, "stop", "app") })
}

func TestSystemdIsAskedAgainForSignalsThatItRefused(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	writeUnit(t, UnitFolder+"/app.service", sleeper)
	denyOnBus(t, "Subscribe")
	s := openSystemd(t, systemBus)
	s.resubscribeInterval = 20 * time.Millisecond
	var wasWoken, hasStarted atomic.Bool
	watch := s.Watch("app.service", func(state string) {
		wasWoken.Store(true)
		if state == "active" {
			hasStarted.Store(true)
		}
	})
	testenv.Eventually(t, "the refusal", func() bool { return watch.Sight().Blind != nil })

	if err := os.Remove("/etc/dbus-1/system.d/deny.conf"); err != nil {
		t.Fatal(err)
	}
	systemctl(t, "reload", "dbus")
	testenv.Eventually(t, "the polling to end", func() bool { return watch.Sight() == Sight{What: "the unit app.service"} })
	if !wasWoken.Load() {
		t.Error("the unit was not read again, though signals were missed")
	}
	systemctl(t, "start", "app")
	testenv.Eventually(t, "a signal", hasStarted.Load)
}

// A refusal to say whether a unit is enabled counts as a broken unit file, so the bus's own errors must not be one.
func TestTheBusFailingToReachSystemdIsNoRefusal(t *testing.T) {
	for name, want := range map[string]bool{"TimedOut": false, "Spawn.ChildExited": false, "NoReply": false, "InvalidArgs": true} {
		if got := isRefusal(dbus.Error{Name: "org.freedesktop.DBus.Error." + name}); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestSystemdIsPolledWhileTheBusIsDown(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	writeUnit(t, UnitFolder+"/app.service", sleeper)
	s := openSystemd(t, systemBus)
	var wakes atomic.Int32
	watch := s.Watch("app.service", func(string) { wakes.Add(1) })
	if err := s.Start(t.Context(), "app.service"); err != nil {
		t.Fatal(err)
	}
	systemctl(t, "stop", "dbus.socket", "dbus.service")
	wantPolled(t, s, watch, &wakes, func() { systemctl(t, "stop", "app") })

	systemctl(t, "start", "dbus.socket", "dbus.service")
	testenv.Eventually(t, "signals to be back", func() bool { return watch.Sight() == Sight{What: "the unit app.service"} })
	s.poller.mutex.Lock()
	defer s.poller.mutex.Unlock()
	if len(s.poller.probes) > 0 {
		t.Error("the unit is still polled")
	}
}

// The way of reading a unit that Red Hat 7 needs must agree with the usual one.
func TestSystemdUnitsReadAlikeWithoutListUnitsByNames(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	writeUnit(t, UnitFolder+"/real.service", sleeper, "[Install]", "Alias=other.service")
	writeUnit(t, UnitFolder+"/slow.service", "Type=oneshot", sleeper)
	writeUnit(t, UnitFolder+"/job@.service", sleeper)
	if err := os.Symlink(os.DevNull, UnitFolder+"/masked.service"); err != nil {
		t.Fatal(err)
	}
	systemctl(t, "enable", "--now", "real")
	systemctl(t, "start", "--no-block", "slow")
	testenv.Eventually(t, "the job to run", func() bool {
		state, _ := exec.CommandContext(t.Context(), "systemctl", "is-active", "slow").Output()
		return string(state) == "activating\n"
	})
	denyOnBus(t, "ListUnitsByNames")
	recent, old := openSystemd(t, privateBus), openSystemd(t, systemBus)
	for name, state := range map[string]string{
		"real.service": "active", "other.service": "active", "slow.service": "activating", "masked.service": "inactive",
		"missing.service": "inactive", "job@.service": "inactive", "job@a.service": "inactive",
	} {
		want, wantErr := recent.Unit(t.Context(), name)
		got, err := old.Unit(t.Context(), name)
		if got != want || got.ActiveState != state || err != nil || wantErr != nil {
			t.Errorf("%s is %+v (%v), want %+v (%v)", name, got, err, want, wantErr)
		}
	}
}
