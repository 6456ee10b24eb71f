package store

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// maxReserve is enough to rewrite the largest block of records, which freeing one of them can take.
const maxReserve = 16 << 20

// Space is how the disk stands.
type Space struct {
	// Free is what the file system has left.
	Free int64
	// Room is what records may take. It leaves the reserve, and as much again for JetStream's own needs,
	// so that a growing store is refused before a write can fail.
	Room int64

	reserve, reserved int64
}

// Full reports whether only the writes that free space are taken.
func (s Space) Full() bool { return s.Room <= 0 }

func (d *Dir) reservePath() string { return filepath.Join(d.path, "reserve") }

// Space measures the disk. If that fails it reports room, and leaves the judgement to the write itself.
func (d *Dir) Space() Space {
	var disk unix.Statfs_t
	if err := unix.Statfs(d.path, &disk); err != nil || disk.Blocks == 0 {
		return Space{Free: maxReserve, Room: maxReserve}
	}
	space := Space{Free: int64(disk.Bavail) * disk.Bsize, reserve: min(maxReserve, int64(disk.Blocks)*disk.Bsize/8)}
	if info, err := os.Stat(d.reservePath()); err == nil {
		space.reserved = info.Size()
	}
	space.Room = space.Free + space.reserved - 2*space.reserve
	return space
}

// Reserve takes the reserve, if it is not held and there is room. A file system that cannot allocate
// space in advance goes without.
func (d *Dir) Reserve(space Space) {
	if space.Full() || space.reserved >= space.reserve {
		return
	}
	d.reserving.Lock()
	defer d.reserving.Unlock()
	if file, err := os.OpenFile(d.reservePath(), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_ = unix.Fallocate(int(file.Fd()), 0, 0, space.reserve)
		_ = file.Close()
	}
}

// Release gives the reserve up, if the disk is full.
func (d *Dir) Release(space Space) {
	if !space.Full() || space.reserved == 0 {
		return
	}
	d.reserving.Lock()
	defer d.reserving.Unlock()
	_ = os.Remove(d.reservePath()) // if it stays, the write that needs the room fails and says why
}
