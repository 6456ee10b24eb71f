package api

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A PauseLock keeps alive a pause that lasts while a command runs. It is a file in the vardir, locked through a
// descriptor that the command inherits. So the pause outlasts a restart of the daemon, and a killed
// `taut pause` too, and still ends when nobody is left to end it.
type PauseLock struct{ file *os.File }

func pauseLockPath(vardir, id string) string {
	return filepath.Join(vardir, "pause-"+filepath.Base(id)+".lock")
}

// LockPause takes the lock for a pause. Every process that is started from now on shares it.
func LockPause(vardir, id string) (*PauseLock, error) {
	file, err := os.OpenFile(pauseLockPath(vardir, id), os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &NotRunningError{vardir}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot store the pause: %w", err)
	}
	lock := &PauseLock{file}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX); err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_SETFD, 0)
	}
	if err != nil {
		lock.Release()
		return nil, fmt.Errorf("cannot lock %s: %w", file.Name(), err)
	}
	return lock, nil
}

// Release frees the lock, even if the command has left a process behind that shares it.
func (l *PauseLock) Release() {
	_ = os.Remove(l.file.Name()) // the daemon clears up a file that stays
	_ = unix.Flock(int(l.file.Fd()), unix.LOCK_UN)
	_ = l.file.Close()
}

// ReapPauseLock reports whether nothing holds a pause's lock any more, and then removes its file. A lock that
// cannot be looked at counts as held.
func ReapPauseLock(vardir, id string) bool {
	file, err := os.Open(pauseLockPath(vardir, id))
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	if unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil {
		return false
	}
	_ = os.Remove(file.Name()) // an empty file does no harm
	return true
}
