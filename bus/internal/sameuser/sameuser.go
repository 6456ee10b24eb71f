// Package sameuser tells whether the other end of a TCP connection belongs to this process's user.
//
// On loopback both ends are sockets of one kernel, which knows who made each. So the far end is looked
// up by the connection's two addresses, swapped. An end on another machine or in another network
// namespace is not found, and counts as a stranger's.
package sameuser

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Mark is what a broker that checks its clients gives as its host when it greets them. It is never dialled.
const Mark = "same-user.taut.invalid"

var (
	// ErrStranger means that the other end is not known to be this user's.
	ErrStranger = errors.New("plain text is for one user's processes")
	// ErrClosed means that the other end has gone, and the kernel no longer says whose it was.
	ErrClosed = errors.New("the other end has closed the connection")

	errUnaccepted = errors.New("the other end has not accepted the connection")
)

// Check returns nil if this user holds the remote end of a connection. If that is a server's, it must
// have been accepted, as it has once the server has spoken.
func Check(local, remote net.Addr) error {
	near, _ := local.(*net.TCPAddr)
	far, _ := remote.(*net.TCPAddr)
	if near == nil || far == nil {
		return ErrClosed
	}
	socket, found, err := findSocket(far.AddrPort(), near.AddrPort())
	switch {
	case err != nil:
		return refusal("the kernel does not say whose the other end is (%v)", err)
	case !found:
		return refusal("the other end is not open in this network namespace")
	case socket.isUnaccepted():
		return errUnaccepted
	case !socket.isHeld():
		return ErrClosed
	case int(socket.UID) != os.Geteuid():
		return refusal("the other end runs as %s, and this one as %s", userName(int(socket.UID)), userName(os.Geteuid()))
	case standsForUnmappedUsers(socket.UID):
		return refusal("this user namespace cannot tell user %d from others", socket.UID)
	}
	return nil
}

// Advice says how to mend a refusal.
const Advice = "run both ends as one user, use TLS (--ssldir), or trust everyone by giving both --bus-insecure"

func refusal(format string, args ...any) error {
	return fmt.Errorf("%w, but %s; %s", ErrStranger, fmt.Sprintf(format, args...), Advice)
}

// Await is Check for a connection to a server that has not spoken. It waits until that has accepted it.
func Await(ctx context.Context, conn net.Conn) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := Check(conn.LocalAddr(), conn.RemoteAddr())
		if !errors.Is(err, errUnaccepted) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

func userName(uid int) string {
	if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return account.Username
	}
	return fmt.Sprint("user ", uid)
}

// overflowUID is the id that the kernel shows for each user whom a user namespace does not map.
const overflowUID = 65534

func standsForUnmappedUsers(uid uint32) bool {
	if uid != overflowUID {
		return false
	}
	mapping, err := os.ReadFile("/proc/self/uid_map")
	if errors.Is(err, os.ErrNotExist) { // a kernel with no user namespaces
		return false
	}
	return !slices.Equal(strings.Fields(string(mapping)), []string{"0", "0", "4294967295"})
}
