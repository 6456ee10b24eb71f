package watchers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	sd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

const (
	systemdName         = "org.freedesktop.systemd1"
	managerInterface    = systemdName + ".Manager"
	unitInterface       = systemdName + ".Unit"
	propertiesInterface = "org.freedesktop.DBus.Properties"
	managerPath         = dbus.ObjectPath("/org/freedesktop/systemd1")

	dialTimeout = 25 * time.Second
)

// A systemdBus is a way to reach systemd.
type systemdBus int

const (
	// privateBus is for root alone. It outlives dbus, and dies with daemon-reexec.
	privateBus systemdBus = iota
	// systemBus does the reverse.
	systemBus
)

// A systemdLink is one connection's life. go-systemd makes the calls, but it drops signals and hides the
// connection's death, so signals are read from one of its two sockets directly.
type systemdLink struct {
	calls *sd.Conn
	raw   *dbus.Conn
	// signals is closed when the connection ends.
	signals chan *dbus.Signal
	close   context.CancelFunc
	bus     systemdBus
	// hasMatch is set once the bus passes systemd's signals on to us.
	hasMatch bool
	// refusal is set if the first request for signals was refused, as a policy of the bus or of SELinux may do.
	refusal error
	// isOld is set once systemd has turned out to lack ListUnitsByNames.
	isOld atomic.Bool
}

func dialSystemd(ctx context.Context, buses []systemdBus) (*systemdLink, error) {
	var faults []error
	for _, bus := range buses {
		link, err := bus.link(ctx)
		if err == nil {
			return link, nil
		}
		faults = append(faults, err)
	}
	return nil, errors.Join(faults...)
}

func (bus systemdBus) link(ctx context.Context) (*systemdLink, error) {
	// The sockets live as long as this context, so the dial is bounded by a timer and not by a deadline.
	ctx, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(dialTimeout, cancel).Stop()
	link := &systemdLink{signals: make(chan *dbus.Signal, 64), close: cancel, bus: bus}
	var err error
	link.calls, err = sd.NewConnection(func() (*dbus.Conn, error) {
		conn, err := bus.dial(ctx)
		if err == nil {
			link.raw = conn
			context.AfterFunc(conn.Context(), cancel)
		}
		return conn, err
	})
	if err == nil {
		link.raw.Signal(link.signals)
		err = link.subscribe(ctx)
	}
	if isRefusal(err) && link.calls != nil {
		link.refusal = fmt.Errorf("systemd's signals are refused: %w", err)
		err = nil
	}
	if err == nil {
		// A handler that is already closed would never close our channel.
		err = link.raw.Context().Err()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return link, nil
}

func (bus systemdBus) dial(ctx context.Context) (*dbus.Conn, error) {
	options := []dbus.ConnOption{dbus.WithContext(ctx), dbus.WithSignalHandler(dbus.NewSequentialSignalHandler())}
	if bus == systemBus {
		return dbus.ConnectSystemBus(options...)
	}
	conn, err := dbus.Dial("unix:path=/run/systemd/private", options...)
	if err != nil {
		return nil, err
	}
	if err := conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Geteuid()))}); err != nil {
		return nil, err
	}
	// A message that systemd reads together with the handshake's last line waits until another arrives.
	for {
		pingCtx, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		err := conn.Object(systemdName, managerPath).CallWithContext(pingCtx, "org.freedesktop.DBus.Peer.Ping", 0).Err
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return conn, err
		}
	}
}

func (l *systemdLink) subscribe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if l.bus == systemBus && !l.hasMatch {
		if err := l.raw.AddMatchSignalContext(ctx, dbus.WithMatchSender(systemdName)); err != nil {
			return err
		}
		l.hasMatch = true
	}
	return l.manager(ctx, "Subscribe").Err
}

func (l *systemdLink) manager(ctx context.Context, method string, args ...any) *dbus.Call {
	return l.raw.Object(systemdName, managerPath).CallWithContext(ctx, managerInterface+"."+method, 0, args...)
}

func busErrorName(err error) string {
	refusal, _ := errors.AsType[dbus.Error](err)
	return refusal.Name
}

// isRefusal tells systemd's own "no" from a broken connection, and from the bus saying that systemd is away.
func isRefusal(err error) bool {
	name := strings.TrimPrefix(busErrorName(err), "org.freedesktop.DBus.Error.")
	switch name {
	case "", "NoReply", "Disconnected", "ServiceUnknown", "NameHasNoOwner", "TimedOut":
		return false
	}
	return !strings.HasPrefix(name, "Spawn.")
}
