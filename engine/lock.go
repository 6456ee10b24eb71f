package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ErrVardirInUse begins the refusal of a vardir that is locked.
var ErrVardirInUse = errors.New("another taut")

// LockVardir makes a vardir if need be, and keeps other processes from using it until unlock is called.
// The kernel drops the lock if the process dies.
func LockVardir(vardir string) (unlock func(), err error) {
	if err := os.MkdirAll(vardir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the state folder; choose another with --vardir: %w", err)
	}
	file, err := os.OpenFile(filepath.Join(vardir, "lock"), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot lock the state folder; choose another with --vardir: %w", err)
	}
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &lock)
	if err == nil {
		return func() { _ = file.Close() }, nil
	}
	if errors.Is(err, unix.EAGAIN) && unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) == nil {
		err = fmt.Errorf("%w, pid %d, is using %s; stop it first, or give this one its own --vardir", ErrVardirInUse, lock.Pid, vardir)
	}
	return nil, errors.Join(err, file.Close())
}
