package safefile

import (
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sys/unix"
)

// A backlog remembers the file systems that were given new files, which are not synced one by one.
type backlog struct {
	mutex sync.Mutex
	// paths holds a folder of each device. A descriptor would keep the device from being unmounted.
	paths map[uint64]string
}

var unsynced = backlog{paths: map[uint64]string{}}

func (b *backlog) add(fd int, folder string) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.paths[stat.Dev] = folder
	return nil
}

// Flush makes every file that was newly made so far survive a power cut.
func Flush() error {
	unsynced.mutex.Lock()
	defer unsynced.mutex.Unlock()
	var failures error
	for _, folder := range unsynced.paths {
		fd, err := openAt(unix.AT_FDCWD, folder, unix.O_RDONLY|unix.O_DIRECTORY, 0)
		if err != nil {
			unix.Sync() // The folder has gone since, and with it the way to name its file system.
			continue
		}
		if err := errors.Join(unix.Syncfs(fd), unix.Close(fd)); err != nil {
			failures = errors.Join(failures, fmt.Errorf("cannot sync the file system of %s: %w", folder, err))
		}
	}
	clear(unsynced.paths)
	return failures
}
