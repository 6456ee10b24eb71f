package service

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

func daemonSettings(t *testing.T) kit.Settings {
	settings := providertest.Settings(t)
	settings.Daemon, settings.Files = true, watchers.NewFiles()
	t.Cleanup(func() { _ = settings.Files.Close() })
	return settings
}

// startServer starts a process that has the mark in its command line, and returns what ends it.
func startServer(t *testing.T, mark string) (pid int, end func()) {
	t.Helper()
	server := exec.CommandContext(t.Context(), "sleep", "600")
	server.Args[0] = mark
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	end = func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}
	t.Cleanup(end)
	testenv.Eventually(t, "the process to show", func() bool {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", server.Process.Pid))
		return strings.HasPrefix(string(line), mark)
	})
	return server.Process.Pid, end
}

func TestAServerThatIsSlowToAnswerIsStartedOnce(t *testing.T) {
	dir := t.TempDir()
	mark := fmt.Sprintf("slow-server-%d", os.Getpid())
	declaration := providertest.Declare(t, "service", mark, fmt.Sprintf(
		`{"provider": "base", "ensure": "running", "start": "true", "stop": "true", "status": "test -e %s/up"}`, dir))
	prepared := New(daemonSettings(t)).Prepare(t.Context(), providertest.Site(t, declaration), []*graph.Resource{declaration})[0]
	s := prepared.Unit.Resource.(*scripted)
	wantDrift := func(when string, scope resource.Scope, want bool) {
		t.Helper()
		if changes, err := s.Check(t.Context(), scope); err != nil || (len(changes) > 0) != want {
			t.Fatalf("%s: got %v, %v", when, changes, err)
		}
	}
	start := func() {
		t.Helper()
		if made, err := providertest.Sync(t, s); len(made) != 1 || err != nil {
			t.Fatalf("got %v, %v", made, err)
		}
	}

	start()
	wantDrift("before its process shows", resource.Noticed, false)
	pid, end := startServer(t, mark)
	if got, err := s.processes.fingerprint(t.Context()); got != fmt.Sprint(pid) || err != nil {
		t.Errorf("the fingerprint is %q, %v; want the pid %d", got, err, pid)
	}
	wantDrift("while it is starting", resource.Noticed, false)
	end()
	wantDrift("when it has died while starting", resource.Noticed, true)

	start()
	wantDrift("at the next run interval", resource.Everything, true)

	start()
	up := filepath.Join(dir, "up")
	providertest.Write(t, up, "")
	wantDrift("when it is up", resource.Noticed, false)
	if err := os.Remove(up); err != nil {
		t.Fatal(err)
	}
	wantDrift("when it has been up", resource.Noticed, true)
}

func TestWatchersOfPuppetsServicesClaimNoMoreThanTheySee(t *testing.T) {
	services := NewWatchers(daemonSettings(t))
	t.Cleanup(func() { _ = services.Close() })
	manners := map[watchers.Manner]string{watchers.ByEvents: "events", watchers.ByPolling: "polled", watchers.EachRunInterval: "interval"}
	for _, test := range []struct{ provider, attributes, want string }{
		{"systemd", `{"ensure": "running", "enable": true}`, "the unit app.service: events, the links that enable it: events"},
		{"systemd", `{"ensure": "running", "status": "true"}`, "the unit app.service: events, what its status command finds: interval"},
		{"base", `{"ensure": "running", "binary": "/bin/appd"}`, "the processes that match /bin/appd: polled"},
		{"base", `{"ensure": "running", "pattern": "^root.*appd"}`, "its processes: interval"},
		{"runit", `{"ensure": "running", "enable": true}`, "what its init script's status finds: interval, whether it is enabled: interval"},
	} {
		var got []string
		for _, sight := range services.For(providertest.Declare(t, "service", "app", test.attributes), test.provider).Watching() {
			got = append(got, sight.What+": "+manners[sight.Manner])
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s with %s: got %q, want %q", test.provider, test.attributes, got, test.want)
		}
	}
}
