package api

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// The socket has a folder of its own, so that only its owner can reach it whatever the vardir's mode.
const (
	controlFolder = "control"
	controlSocket = "socket"
)

// Listen makes the control socket, and returns it with a function that removes it. The vardir must be locked.
func Listen(vardir string) (listener net.Listener, remove func(), err error) {
	folder := filepath.Join(vardir, controlFolder)
	if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o700)); err != nil {
		return nil, nil, err
	}
	socket, err := withSocketPath(vardir, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path})
	})
	if err != nil {
		return nil, nil, err
	}
	socket.SetUnlinkOnClose(false) // its short name has lapsed
	// The folder stays, so that its block is there for a start on a full disk.
	return socket, func() { _ = os.Remove(filepath.Join(folder, controlSocket)) }, nil
}

func dial(ctx context.Context, vardir string) (net.Conn, error) {
	return withSocketPath(vardir, func(path string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	})
}

// withSocketPath calls use with a short name for the control socket, since a socket's address holds
// only 107 bytes and a vardir's path may be longer.
func withSocketPath[T any](vardir string, use func(path string) (T, error)) (result T, err error) {
	folder, err := os.Open(filepath.Join(vardir, controlFolder))
	if err != nil {
		return result, err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), controlSocket))
}
