package watchers

import (
	"bytes"
	"errors"
	"os"
)

// ErrNoSystemd is the answer on a machine that was not booted with systemd.
var ErrNoSystemd = errors.New("systemd is not running on this machine")

// HasSystemd reports whether systemd runs this system. It does not ask systemd, which may be away for a moment.
func HasSystemd() bool { return seesSystemd() && !isGuest() }

// SeesForeignSystemd reports whether this is a chroot or a container with the /proc or /run of a machine that
// systemd runs. The units within reach are then that machine's.
func SeesForeignSystemd() bool { return seesSystemd() && isGuest() }

func seesSystemd() bool {
	_, err := os.Stat(RuntimeUnitFolder)
	isSystemd, _ := initIsSystemd()
	return err == nil || isSystemd
}

func initIsSystemd() (bool, error) {
	name, err := os.ReadFile("/proc/1/comm")
	return bytes.Contains(name, []byte("systemd")), err
}

// isGuest is false when in doubt, since /proc may hide process 1 from an ordinary user.
func isGuest() bool {
	if _, err := os.Stat("/proc/self"); err != nil {
		return true // systemd always mounts /proc.
	}
	if isSystemd, err := initIsSystemd(); err == nil && !isSystemd {
		return true
	}
	ourRoot, ourErr := os.Stat("/")
	initRoot, initErr := os.Stat("/proc/1/root")
	return ourErr == nil && initErr == nil && !os.SameFile(ourRoot, initRoot)
}
