package safefile

import (
	"errors"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// A draft is a file that is to take a place. Where the file system allows, it has no name until the
// last moment, so that a crash leaves nothing behind.
type draft struct {
	target    *Place
	file      *os.File
	fd        int
	temporary *temporary
	finished  bool
}

// A nameless file is linked by way of /proc, which a bare chroot lacks.
var haveProc = sync.OnceValue(func() bool { return unix.Access("/proc/self/fd", unix.F_OK) == nil })

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func (p *Place) newDraft() (*draft, error) {
	d := &draft{target: p}
	err := error(unix.EOPNOTSUPP)
	if haveProc() {
		d.fd, err = openAt(p.folder, ".", unix.O_WRONLY|unix.O_TMPFILE, 0o600)
	}
	if errors.Is(err, unix.EOPNOTSUPP) {
		d.temporary, err = p.newTemporary(func(name string) (err error) {
			d.fd, err = openAt(p.folder, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	d.file = os.NewFile(uintptr(d.fd), "")
	return d, nil
}

func (d *draft) linkAs(name string) error {
	return retry(func() error {
		return unix.Linkat(unix.AT_FDCWD, descriptorPath(d.fd), d.target.folder, name, unix.AT_SYMLINK_FOLLOW)
	})
}

// startSync sends the content to the disk, so that what is left to do before finish takes no time of its own.
func (d *draft) startSync() {
	_ = unix.SyncFileRange(d.fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE) // The real sync reports any failure.
}

// finish syncs the draft, gives it a temporary name and closes it, so that it can be run.
func (d *draft) finish() (err error) {
	if d.finished {
		return nil
	}
	d.finished = true
	if d.temporary != nil {
		err = d.file.Sync()
	} else {
		d.temporary, err = d.target.newTemporary(func(name string) error {
			if err := d.file.Sync(); err != nil {
				return err
			}
			return d.linkAs(name)
		})
	}
	if err != nil {
		return err
	}
	return d.file.Close()
}

// publish puts the draft in its place. It goes unsynced only if it displaces nothing.
func (d *draft) publish(mustSync bool) error {
	if !mustSync && d.temporary == nil {
		err := d.linkAs(d.target.name)
		if err == nil {
			return unsynced.add(d.fd, d.target.path)
		} else if !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	if err := d.finish(); err != nil {
		return err
	}
	return d.temporary.rename()
}

func (d *draft) discard() {
	_ = d.file.Close()
	if d.temporary != nil {
		d.temporary.discard()
	}
}
