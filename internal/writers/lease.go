package writers

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Has reports whether any process has a file open for writing. The file must be open for reading only.
//
// It asks for a read lease, which the kernel refuses just then, and gives it back at once. That takes a
// microsecond, but a writer that opens the file without blocking within that microsecond fails. So it is
// for a file that is about to be changed anyway. Where a lease says nothing, it looks through /proc.
func Has(file *os.File) bool {
	fd := file.Fd()
	_, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_UNLCK) // Closing releases it too.
		return false
	}
	if errors.Is(err, unix.EAGAIN) && !isRemote(int(fd)) {
		return true
	}
	var stat unix.Stat_t
	return unix.Fstat(int(fd), &stat) == nil && unleased.Unfinished(&stat)
}

// unleased answers for the files on which no lease can be had.
var unleased Memory

// isRemote finds the file systems that also refuse a lease when their server has granted none.
func isRemote(fd int) bool {
	var stat unix.Statfs_t
	if unix.Fstatfs(fd, &stat) != nil {
		return true
	}
	kind := uint32(stat.Type)
	return kind == unix.NFS_SUPER_MAGIC || kind == unix.CIFS_SUPER_MAGIC || kind == unix.SMB2_SUPER_MAGIC
}

// Outlast is Has that gives the writers until a deadline to finish. No event says when they have.
func Outlast(file *os.File, deadline time.Time) bool {
	for pause := 20 * time.Microsecond; Has(file); pause = min(2*pause, time.Millisecond) {
		if !time.Now().Before(deadline) {
			return true
		}
		// The runtime's own timers would round this up to a millisecond.
		_ = unix.Nanosleep(new(unix.NsecToTimespec(pause.Nanoseconds())), nil)
	}
	return false
}
