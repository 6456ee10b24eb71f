package watchers

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

var (
	errNoWatchLeft    = errors.New("no inotify watches are left; raise fs.inotify.max_user_watches")
	errNoInstanceLeft = errors.New("no inotify instance is left; raise fs.inotify.max_user_instances or the limit on open files")
	// errNoEntry is for a folder that can be neither read nor entered.
	errNoEntry = errors.New("permission denied")
)

// An inode identifies a folder. The kernel has one watch for each, whatever names it goes by.
type inode struct{ device, number uint64 }

// A find is what a path turned out to be. The zero value is nothing.
type find struct {
	inode            inode
	exists, isFolder bool
}

// lookAt gives an error only for a remote file system that hangs, or whose very root cannot be looked at.
func lookAt(fs *fileSystem, path string, isMountPoint bool) (find, error) {
	type answer struct {
		stat unix.Stat_t
		err  error
	}
	got, err := ask(fs, path, func(path string) (got answer) {
		got.err = unix.Lstat(path, &got.stat)
		return got
	})
	if err == nil && isMountPoint && fs.isRemote && !errors.Is(got.err, unix.ENOENT) {
		err = got.err
	}
	if err != nil || got.err != nil {
		return find{}, err
	}
	return find{inode: inode{got.stat.Dev, got.stat.Ino}, exists: true, isFolder: isFolder(&got.stat)}, nil
}

// enter reports whether n is a folder. It sees that a folder, or a file that is a mount point, is watched
// or listed as failed.
func (f *Files) enter(n *node) bool {
	if n.folder != nil {
		return n.isOpen()
	}
	path := n.path()
	fs, isMountPoint := f.fileSystemOf(n, path)
	found, err := lookAt(fs, path, isMountPoint)
	switch owner := f.watched[found.inode]; {
	case err != nil:
		found.isFolder = true // for all that is known
		err = fmt.Errorf("cannot watch %s: %w", path, err)
	case !found.exists, !found.isFolder && !isMountPoint:
		return false
	case owner != nil:
		owner.folder.aliases = append(owner.folder.aliases, n)
	default:
		err = f.addWatch(path)
		if after, stall := lookAt(fs, path, isMountPoint); stall == nil && after != found {
			// It was replaced just now, which its parent is about to report.
			f.removeWatch(path)
			return false
		}
		if err == nil {
			f.watched[found.inode] = n
		}
	}
	n.folder = &folder{inode: found.inode, fs: fs, isMountPoint: isMountPoint, isFile: !found.isFolder}
	if isMountPoint && fs.isSilent() {
		f.silentMounts[n] = struct{}{}
		f.reviewListers(n)
	}
	if err != nil {
		f.fail(n, err)
	}
	return found.isFolder
}

// leave undoes enter.
func (f *Files) leave(n *node) {
	if f.isUnheard(n) {
		delete(f.failed, n)
		delete(f.silentMounts, n)
		f.reviewListers(n)
	}
	switch owner := f.watched[n.folder.inode]; owner {
	case nil:
	case n:
		delete(f.watched, n.folder.inode)
		f.removeWatch(n.path())
		f.stale = append(f.stale, n.folder.aliases...)
	default:
		owner.folder.aliases = slices.DeleteFunc(owner.folder.aliases, func(alias *node) bool { return alias == n })
	}
	n.folder = nil
}

// addWatch must not be given a path that is being watched: fsnotify can panic later if it has come to
// mean another folder.
func (f *Files) addWatch(path string) error {
	if f.closed {
		return fsnotify.ErrClosed
	}
	if f.broken != nil {
		return f.broken
	}
	if f.inotify == nil {
		inotify, err := fsnotify.NewWatcher()
		if errors.Is(err, unix.EMFILE) {
			return fmt.Errorf("cannot watch files: %w", errNoInstanceLeft)
		} else if err != nil {
			return fmt.Errorf("cannot watch files: %w", err)
		}
		f.inotify = inotify
		f.startReading()
	}
	switch err := f.inotify.Add(path); {
	case errors.Is(err, unix.ENOSPC):
		return fmt.Errorf("cannot watch %s: %w", path, errNoWatchLeft)
	case errors.Is(err, unix.EACCES) && unix.Access(path, unix.X_OK) != nil:
		return fmt.Errorf("cannot watch %s: %w", path, errNoEntry)
	case err != nil:
		return fmt.Errorf("cannot watch %s: %w", path, err)
	}
	return nil
}

func (f *Files) removeWatch(path string) {
	if f.inotify != nil {
		_ = f.inotify.Remove(path) // The watch of a folder that was removed or renamed has gone already.
	}
}
