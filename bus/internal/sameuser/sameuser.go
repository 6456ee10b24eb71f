// Package sameuser tells whether the other end of a TCP connection belongs to this process's user.
//
// On loopback both ends are sockets of one kernel, which knows who made each. So the far end is looked
// up by the connection's two addresses, swapped. An end on another machine or in another network
// namespace is not found, and counts as a stranger's.
package sameuser

import (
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
)

// Check returns nil if this user holds the remote end of a connection. The remote end must have been
// accepted, if it is a server's.
func Check(local, remote net.Addr) error {
	near, _ := local.(*net.TCPAddr)
	far, _ := remote.(*net.TCPAddr)
	if near == nil || far == nil {
		return ErrClosed
	}
	socket, found, err := findSocket(far.AddrPort(), near.AddrPort())
	switch {
	case err != nil:
		return fmt.Errorf("%w, and the kernel does not say whose the other end is: %w", ErrStranger, err)
	case !found:
		return fmt.Errorf("%w, and the other end is not open in this network namespace", ErrStranger)
	case !socket.isHeld():
		return ErrClosed
	case int(socket.UID) != os.Geteuid():
		return fmt.Errorf("%w: the other end runs as %s, and this one as %s", ErrStranger, userName(int(socket.UID)), userName(os.Geteuid()))
	case standsForUnmappedUsers(socket.UID):
		return fmt.Errorf("%w, and this user namespace cannot tell user %d from others", ErrStranger, socket.UID)
	}
	return nil
}

// Greeting waits for the first bytes from a server that speaks first, and returns them if the server is
// this user's. Until it has spoken it may not have accepted the connection, which then has no owner.
func Greeting(conn net.Conn, timeout time.Duration) ([]byte, error) {
	if err := conn.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return nil, err
	}
	buffer := make([]byte, 4096)
	n, err := conn.Read(buffer)
	if err != nil {
		return nil, err
	}
	if err := Check(conn.LocalAddr(), conn.RemoteAddr()); err != nil {
		return nil, err
	}
	return buffer[:n], conn.SetReadDeadline(time.Time{})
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
