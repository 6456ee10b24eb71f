// Package writers tells whether a file is open for writing, so that what is half written is neither read
// nor replaced.
//
// Open and Memory look through the descriptors that /proc shows, which no writer can notice but which takes
// milliseconds. Root sees every process of its PID namespace, and another user sees their own. Has asks the
// kernel about one file.
package writers

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Open returns a regular file among the paths that a process has open for writing. It follows links.
func Open(paths ...string) (path string, found bool) {
	if len(paths) == 0 {
		return "", false
	}
	open := survey()
	for _, path := range paths {
		var stat unix.Stat_t
		if unix.Stat(path, &stat) == nil && open[identity{stat.Dev, stat.Ino}] {
			return path, true
		}
	}
	return "", false
}

// A Memory answers for one file at a time, and looks through /proc again only for a file that was open
// at its last look or has changed since. The zero value is ready, and any goroutine may use it.
type Memory struct {
	mutex    sync.Mutex
	surveyed time.Time
	open     map[identity]bool
}

// Unfinished reports whether a writer may be partway through the file that a fresh stat describes.
func (m *Memory) Unfinished(stat *unix.Stat_t) bool {
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return false
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	file, now := identity{stat.Dev, stat.Ino}, time.Now().Round(0) // the wall clock, which files go by
	if m.open[file] || now.Before(m.surveyed) || !ChangedBefore(stat, m.surveyed) {
		m.surveyed, m.open = now, survey()
	}
	return m.open[file]
}

// ChangedBefore reports whether a file's last change was so long before a moment that any change after
// the moment must give it another ctime. File systems keep time in ticks, and some in whole seconds.
func ChangedBefore(stat *unix.Stat_t, moment time.Time) bool {
	tick := 20 * time.Millisecond
	if stat.Ctim.Nsec == 0 {
		tick = 2 * time.Second
	}
	return time.Unix(stat.Ctim.Unix()).Add(tick).Before(moment)
}

type identity struct{ device, inode uint64 }

// mostDescriptors bounds the look at one process. One with more is a server, and they are its sockets.
const mostDescriptors = 4096

// survey finds the regular files that are open for writing. It passes over the processes that it may
// not see, and those that end meanwhile.
func survey() map[identity]bool {
	open := map[identity]bool{}
	proc, err := os.Open("/proc")
	if err != nil {
		return open
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	for _, name := range names {
		if name[0] >= '1' && name[0] <= '9' {
			surveyProcess(name, open)
		}
	}
	return open
}

func surveyProcess(pid string, open map[identity]bool) {
	fd, err := unix.Open("/proc/"+pid+"/fd", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	folder := os.NewFile(uintptr(fd), pid)
	defer folder.Close()
	descriptors, _ := folder.Readdirnames(mostDescriptors)
	for _, descriptor := range descriptors {
		// The link's own mode says how the file was opened.
		var link unix.Stat_t
		if unix.Fstatat(fd, descriptor, &link, unix.AT_SYMLINK_NOFOLLOW) != nil || link.Mode&unix.S_IWUSR == 0 {
			continue
		}
		// Without DONT_SYNC, anyone's file on a dead network mount would hang this.
		var file unix.Statx_t
		err := unix.Statx(fd, descriptor, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &file)
		if err == nil && file.Mode&unix.S_IFMT == unix.S_IFREG {
			open[identity{unix.Mkdev(file.Dev_major, file.Dev_minor), file.Ino}] = true
		}
	}
}
