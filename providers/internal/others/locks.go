package others

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// puppetStateFolders lists where the upstream packages and Debian's keep the agent's locks.
func puppetStateFolders() []string {
	if os.Geteuid() == 0 {
		return []string{"/opt/puppetlabs/puppet/cache/state", "/var/cache/puppet/state", "/var/lib/puppet/state"}
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	return []string{filepath.Join(home, ".puppetlabs/opt/puppet/cache/state"), filepath.Join(home, ".puppet/cache/state")}
}

var dpkgLocks = []string{dpkgFolder + "/lock-frontend", dpkgFolder + "/lock"}

const holdsPackageLock = " holds the package manager's lock"

// DpkgIsAtWork reports whether any process holds dpkg's lock, our own children included.
func DpkgIsAtWork() bool {
	return slices.ContainsFunc(dpkgLocks, func(path string) bool {
		_, locked := lockOwner(path, unix.F_WRLCK)
		return locked
	})
}

// DpkgReason says which other process holds dpkg's lock, or is empty.
func DpkgReason() string {
	for _, path := range dpkgLocks {
		if holder := Holder(path); holder != "" {
			return holder + holdsPackageLock
		}
	}
	return ""
}

// Holder names the process that has an fcntl lock on a file, unless that is one of our own children.
// It is empty too if the file cannot be read.
func Holder(path string) string {
	pid, locked := lockOwner(path, unix.F_WRLCK)
	if !locked {
		return ""
	}
	return nameHolder(pid)
}

func nameHolder(pid int) string {
	if pid <= 0 {
		return "another process" // It is in another namespace, or the lock belongs to an open file.
	}
	return stranger(pid)
}

// lockOwner finds who would be in the way of an fcntl lock of the wanted type. It takes no lock itself.
func lockOwner(path string, wanted int16) (pid int, locked bool) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, false
	}
	defer unix.Close(fd)
	lock := unix.Flock_t{Type: wanted}
	if err := unix.FcntlFlock(uintptr(fd), unix.F_GETLK, &lock); err != nil {
		return 0, false
	}
	return int(lock.Pid), lock.Type != unix.F_UNLCK
}

// exists is for the usual case, in which a lock is not there. It costs a repair less than os.Stat does.
func exists(path string) bool { return unix.Access(path, unix.F_OK) == nil }

// pidFileOwner returns the living process whose id a lock file holds, and when that was written.
func pidFileOwner(path string) (pid int, since time.Time, isHeld bool) {
	if !exists(path) {
		return 0, time.Time{}, false
	}
	// The time is read last, so that it is never that of an earlier owner.
	content, _ := os.ReadFile(path)
	pid, err := strconv.Atoi(string(bytes.TrimSpace(content)))
	if err != nil {
		return 0, time.Time{}, false
	}
	info, err := os.Stat(path)
	if err != nil || isBeforeBoot(info.ModTime()) {
		// After a reboot, the number in a lock that was left behind is some other process's.
		return 0, time.Time{}, false
	}
	_, _, isAlive := process(pid)
	return pid, info.ModTime(), isAlive
}

func isBeforeBoot(moment time.Time) bool {
	var system unix.Sysinfo_t
	return unix.Sysinfo(&system) == nil && time.Since(moment) > time.Duration(system.Uptime+1)*time.Second
}

func runReason(path string) string {
	pid, _, isHeld := pidFileOwner(path)
	if !isHeld {
		return ""
	}
	if holder := stranger(pid); holder != "" {
		return holder + " holds Puppet's run lock"
	}
	return ""
}

func disableReason(path string) string {
	if !exists(path) {
		return ""
	}
	var lock struct {
		Message string `json:"disabled_message"`
	}
	reason := "Puppet is disabled by " + path
	if content, err := os.ReadFile(path); err == nil && json.Unmarshal(content, &lock) == nil && lock.Message != "" {
		reason += fmt.Sprintf(": %q", lock.Message)
	}
	return reason
}

// stranger names a process, or is empty if it has ended or descends from us.
func stranger(pid int) string {
	name, parent, alive := process(pid)
	if !alive || pid == os.Getpid() {
		return ""
	}
	for parent != 0 {
		if parent == os.Getpid() {
			return ""
		}
		_, parent, _ = process(parent)
	}
	return fmt.Sprintf("%s (process %d)", name, pid)
}

func process(pid int) (name string, parent int, alive bool) {
	content, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name is in brackets, and may itself hold any character.
	opening, closing := bytes.IndexByte(content, '('), bytes.LastIndexByte(content, ')')
	fields := strings.Fields(string(content[closing+1:]))
	if opening < 0 || closing < opening || len(fields) < 2 {
		return "", 0, false
	}
	parent, _ = strconv.Atoi(fields[1])
	return string(content[opening+1 : closing]), parent, fields[0] != "Z"
}
