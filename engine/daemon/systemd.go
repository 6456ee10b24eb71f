package daemon

import (
	"context"
	"net"
	"os"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
)

// A supervisor is the systemd that runs the daemon as a Type=notify unit. The zero value is none.
type supervisor struct {
	socket   string
	watchdog time.Duration
}

// claimSupervisor takes systemd's variables out of the environment, so that no command that a resource
// runs can speak for the daemon. That is also why the library's own notify, which reads them, is not used.
func claimSupervisor() supervisor {
	s := supervisor{socket: os.Getenv("NOTIFY_SOCKET")}
	_ = os.Unsetenv("NOTIFY_SOCKET")
	s.watchdog, _ = systemd.SdWatchdogEnabled(true)
	return s
}

func (s supervisor) notify(state string) {
	if s.socket == "" {
		return
	}
	if conn, err := net.Dial("unixgram", s.socket); err == nil {
		defer conn.Close()
		_, _ = conn.Write([]byte(state))
	}
}

// attend reports readiness at once, not after converging: the catalog may start units that are ordered
// after this one. It then feeds the watchdog for as long as ping returns.
func (s supervisor) attend(ctx context.Context, ping func()) {
	s.notify(systemd.SdNotifyReady)
	for beats := time.Tick(s.watchdog / 3); ; {
		select {
		case <-beats:
			ping()
			s.notify(systemd.SdNotifyWatchdog)
		case <-ctx.Done():
			s.notify(systemd.SdNotifyStopping)
			return
		}
	}
}
