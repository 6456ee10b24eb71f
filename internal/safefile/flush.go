package safefile

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// Up to fewFiles are synced one by one, since syncing their file system waits for everyone's writes.
const fewFiles = 32

// A backlog remembers new files, which are not synced as they are made.
type backlog struct {
	mutex sync.Mutex
	// paths holds the first few of each device. Descriptors would keep it from being unmounted.
	paths map[uint64][]string
}

var unsynced = backlog{paths: map[uint64][]string{}}

func (b *backlog) add(fd int, path string) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(b.paths[stat.Dev]) <= fewFiles {
		b.paths[stat.Dev] = append(b.paths[stat.Dev], path)
	}
	return nil
}

// Flush makes the content of every file that was newly made so far survive a power cut.
func Flush() (err error) {
	unsynced.mutex.Lock()
	defer unsynced.mutex.Unlock()
	for _, paths := range unsynced.paths {
		if len(paths) > fewFiles {
			err = errors.Join(err, syncFileSystem(filepath.Dir(paths[0])))
			continue
		}
		for _, path := range paths {
			err = errors.Join(err, syncFile(path))
		}
	}
	clear(unsynced.paths)
	return err
}

func syncFile(path string) error {
	place, err := Locate(path)
	if err != nil {
		return nil // What has been removed or replaced since is no longer ours to sync.
	}
	defer place.Close()
	file, err := place.Open()
	if err != nil {
		return nil // As above.
	}
	return errors.Join(file.Sync(), file.Close())
}

func syncFileSystem(folder string) error {
	fd, err := openAt(unix.AT_FDCWD, folder, unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		unix.Sync()
		return nil // The folder has gone, and with it the way to name just its file system.
	}
	if err := errors.Join(unix.Syncfs(fd), unix.Close(fd)); err != nil {
		return fmt.Errorf("cannot sync the file system of %s: %w", folder, err)
	}
	return nil
}
