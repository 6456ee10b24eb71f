package others

import (
	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/providers/internal/rpmdb"
)

// dnfLock holds dnf's process id from just before a transaction until it has verified the result.
const dnfLock = "/var/lib/dnf/rpmdb_lock.pid"

// sessionLocks hold the process id of zypper and of yum for as long as those run, even for a query. So they count
// only once the database has been written. They matter since zypper runs one rpm for each package, and rpm's
// own lock is free in between.
var sessionLocks = []string{"/run/zypp.pid", "/run/yum.pid"}

// rpmOwners lists the processes that are in the middle of an rpm transaction. On a host that has never had
// one it makes no system call.
func rpmOwners(places rpmdb.Places) (pids []int) {
	if len(places.Locks) == 0 {
		return nil
	}
	if pid, _, isHeld := pidFileOwner(dnfLock); isHeld {
		pids = append(pids, pid)
	}
	for _, path := range sessionLocks {
		if pid, since, isHeld := pidFileOwner(path); isHeld && places.WrittenSince(since) {
			pids = append(pids, pid)
		}
	}
	for _, path := range places.Locks {
		// Asking for a shared lock passes over those who only read.
		if pid, isHeld := lockOwner(path, unix.F_RDLCK); isHeld {
			pids = append(pids, pid)
		}
	}
	return pids
}

// rpmReason says which other process is in the middle of an rpm transaction, or is empty.
func rpmReason(places rpmdb.Places) string {
	for _, pid := range rpmOwners(places) {
		if holder := nameHolder(pid); holder != "" {
			return holder + holdsPackageLock
		}
	}
	return ""
}

// RpmIsAtWork reports whether any process is in the middle of an rpm transaction, our own children included.
func RpmIsAtWork(places rpmdb.Places) bool { return len(rpmOwners(places)) > 0 }
