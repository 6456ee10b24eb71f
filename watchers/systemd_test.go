package watchers

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

func systemctl(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), "systemctl", args...).CombinedOutput(); err != nil {
		t.Fatalf("systemctl %v: %v\n%s", args, err, output)
	}
}

func writeUnit(t *testing.T, path string, lines ...string) {
	t.Helper()
	text := "[Service]\n" + strings.Join(lines, "\n") + "\n"
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func openSystemd(t *testing.T, buses ...systemdBus) *Systemd {
	s := NewSystemd(new(Poller))
	s.buses = buses
	t.Cleanup(func() { _ = s.Close() })
	return s
}

const sleeper = "ExecStart=/bin/sleep infinity"

func TestSystemdSignalsSurviveReexecAndDbusRestart(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	writeUnit(t, UnitFolder+"/real.service", sleeper, "[Install]", "Alias=other.service")
	systemctl(t, "enable", "real")
	for name, bus := range map[string]systemdBus{"private socket": privateBus, "system bus": systemBus} {
		t.Run(name, func(t *testing.T) {
			s := openSystemd(t, bus)
			var failures atomic.Int32
			watch := s.Watch("other.service", func(state string) {
				if state == "failed" {
					failures.Add(1)
				}
			})
			// Nine starts in a row also show that the start limit is cleared.
			for _, upset := range [][]string{{"daemon-reload"}, {"daemon-reexec"}, {"restart", "dbus"}} {
				systemctl(t, "reset-failed")
				systemctl(t, upset...)
				for range 3 {
					if err := s.Start(t.Context(), "other.service"); err != nil {
						t.Fatalf("after %v: %v", upset, err)
					}
					if unit, err := s.Unit(t.Context(), "other.service"); !unit.Active() || unit.ID != "real.service" || watch.Sight().Blind != nil {
						t.Fatalf("after %v: %+v, %v, %v", upset, unit, err, watch.Sight().Blind)
					}
					failures.Store(0)
					systemctl(t, "kill", "--kill-whom=main", "--signal=KILL", "real")
					testenv.Eventually(t, "the signal", func() bool { return failures.Load() > 0 })
				}
			}
		})
	}
}

func TestSystemdReadingAnUnloadedUnitWakesNobody(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	writeUnit(t, UnitFolder+"/idle.service", sleeper)
	writeUnit(t, UnitFolder+"/marker.service", sleeper)
	s := openSystemd(t, privateBus)
	var wakes atomic.Int32
	for name, want := range map[string]string{"idle.service": "disabled", "missing.service": ""} {
		s.Watch(name, func(string) { wakes.Add(1) })
		if unit, err := s.Unit(t.Context(), name); unit.ActiveState != "inactive" || err != nil {
			t.Errorf("%s is %+v, %v", name, unit, err)
		}
		if state, err := s.FileState(t.Context(), name); strings.Replace(state, "static", "disabled", 1) != want || err != nil {
			t.Errorf("%s's file is %q, %v", name, state, err)
		}
	}
	// Signals come in order, so any that the reading caused have arrived once this one has.
	var marked atomic.Bool
	s.Watch("marker.service", func(string) { marked.Store(true) })
	if err := s.Start(t.Context(), "marker.service"); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the signal of a unit that started", marked.Load)
	if wakes.Load() > 0 {
		t.Errorf("woken %d times", wakes.Load())
	}
}

func TestSystemdJobOutlivesTheConnection(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	writeUnit(t, UnitFolder+"/slow.service", "ExecStartPre=/bin/sh -c 'systemctl daemon-reexec; sleep 0.2; false'", sleeper)
	if err := openSystemd(t, privateBus).Start(t.Context(), "slow.service"); err == nil || !strings.Contains(err.Error(), "failed") {
		t.Errorf("got %v, want the job's failure", err)
	}
}

func TestSystemdNeedsReload(t *testing.T) {
	if !testenv.InHost(t) {
		return
	}
	s := openSystemd(t, privateBus)
	writeUnit(t, "/lib/systemd/system/edited@.service", sleeper)
	const id = "edited@a.service"
	systemctl(t, "start", id)
	for _, path := range []string{
		UnitFolder + "/" + id + ".d/first.conf", "/run/systemd/system/edited@.service.d/template.conf", UnitFolder + "/edited@.service",
	} {
		if stale, err := s.NeedsReload(t.Context(), id); stale || err != nil {
			t.Errorf("before %s: %v, %v", path, stale, err)
		}
		writeUnit(t, path, "ExecStart=", sleeper)
		if stale, err := s.NeedsReload(t.Context(), id); !stale || err != nil {
			t.Errorf("after %s: %v, %v", path, stale, err)
		}
		if err := s.Reload(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSystemdMissing(t *testing.T) {
	if !testenv.InHost(t, "--no-systemd") {
		return
	}
	s := openSystemd(t, privateBus)
	_, err := s.Unit(t.Context(), "a.service")
	if blind := s.Watch("a.service", func(string) {}).Sight().Blind; !errors.Is(err, ErrNoSystemd) || !errors.Is(blind, ErrNoSystemd) {
		t.Errorf("got %v and %v", err, blind)
	}
}
