package daemon

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// startUnread starts taut with a log that is full from the first, and that nobody reads. The function that it
// returns stops taut, which must exit with status 0.
func startUnread(t *testing.T, args ...string) (stop func()) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	size, err := unix.FcntlInt(writer.Fd(), unix.F_GETPIPE_SZ, 0)
	if err == nil {
		_, err = writer.Write(make([]byte, size))
	}
	command := exec.Command(harness.Taut, args...)
	command.Stderr = writer
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill() // it has usually ended
		reader.Close()
	})
	return func() {
		t.Helper()
		if err := command.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		if err := command.Wait(); err != nil {
			t.Errorf("stopping: %v", err)
		}
	}
}

func TestALogThatNobodyReadsStallsNoRepair(t *testing.T) {
	t.Parallel()
	// Each compile logs more than the queue holds.
	s := harness.NewScratch(t, `
		$megabyte = sprintf('%1000000s', 'x')
		Integer[1, 70].each |$i| { notice("${i} ${megabyte}") }
		file { "${dir}/conf": content => 'right' }
		~> exec { 'echo to the log >&2': provider => shell, refreshonly => true, logoutput => true }`)
	address := harness.UnusedAddress(t)
	stop := startUnread(t, slices.Concat([]string{"run", s.Manifest, "--http", address}, s.Offline())...)
	daemon := harness.Attach(t, s.Vardir)
	daemon.Wait()
	harness.WriteFile(t, s.Path("conf"), "edited")
	harness.WaitForContent(t, s.Path("conf"), "right")
	daemon.Wait()
	_, metrics := harness.Fetch(t, "http://"+address+"/metrics", "")
	harness.WantMatch(t, metrics, `(?m)^taut_log_dropped_lines_total [1-9]`)

	stop()
	if _, err := os.Stat(s.Vardir + "/control/socket"); err == nil {
		t.Error("the daemon did not shut down in order")
	}
	if events := daemon.Must("events", "--since", "1h"); !strings.Contains(events, "(drift)") {
		t.Errorf("the history lacks the repair:\n%s", events)
	}
}

func TestALogThatNobodyReadsStallsNoBroker(t *testing.T) {
	t.Parallel()
	address, vardir := harness.UnusedAddress(t), t.TempDir()
	// With --debug, the broker logs from the goroutines that serve its clients.
	stop := startUnread(t, "bus", "serve", "--debug", "--listen", address, "--vardir", vardir, "--config", os.DevNull)
	testenv.Eventually(t, "the broker to answer", func() bool {
		return harness.Run(t, harness.Taut, "nodes", "--bus", address, "--vardir", vardir, "--config", os.DevNull).Status == 0
	})
	stop()
}
