package mount

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/watchers"
)

// A table holds the types of what is mounted on each mount point, by the kernel's mount table.
type table map[string][]string

func readTable() (table, error) {
	mounts, err := watchers.ReadMounts()
	t := make(table, len(mounts))
	for _, mount := range mounts {
		t[mount.Point] = append(t[mount.Point], mount.Type)
	}
	return t, err
}

// has reports whether anything is mounted on a directory. As in Puppet, an automounter's trigger counts,
// so a file system that it has unmounted for being idle is left so.
func (t table) has(point string) bool { return len(t[point]) > 0 }

// isAutomounted reports whether an automounter mounts the file system on a directory whenever it is used.
func (t table) isAutomounted(point string) bool {
	if slices.Contains(t[point], "autofs") {
		return true
	}
	for directory := range parents(point) {
		if types := t[directory]; len(types) > 0 {
			return types[len(types)-1] == "autofs"
		}
	}
	return false
}

// localTypes are file systems in which looking up a name waits for no server and mounts nothing.
var localTypes = []string{
	"bcachefs", "btrfs", "devtmpfs", "erofs", "ext2", "ext3", "ext4", "f2fs", "overlay", "ramfs", "rootfs",
	"squashfs", "tmpfs", "xfs", "zfs",
}

// isLocal reports whether the file system that holds a directory is one of the localTypes.
func (t table) isLocal(directory string) bool {
	for ; !t.has(directory); directory = filepath.Dir(directory) {
		if directory == "/" {
			return true // The table of a chroot lacks its root.
		}
	}
	return !slices.ContainsFunc(t[directory], func(name string) bool { return !slices.Contains(localTypes, name) })
}

// mostLinks is as many symbolic links as the kernel follows in one path.
const mostLinks = 40

// resolve follows the symbolic links in a path, as mount does. It reads none in a file system that is not
// local, and then says that the result is not certain.
func (t table) resolve(path string) (resolved string, isCertain bool) {
	if t.has(path) {
		return path, true
	}
	resolved = "/"
	pending := strings.Split(path, "/")
	for links := 0; len(pending) > 0; {
		next := filepath.Join(resolved, pending[0])
		if !t.has(next) && !t.isLocal(resolved) {
			return filepath.Join(resolved, filepath.Join(pending...)), false
		}
		pending = pending[1:]
		target := ""
		if !t.has(next) && links < mostLinks {
			target, _ = os.Readlink(next) // What is missing, or no link, is itself.
		}
		if target == "" {
			resolved = next
			continue
		}
		links++
		pending = append(strings.Split(target, "/"), pending...)
		if filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, true
}

// parents gives the directories above a clean, absolute path, nearest first.
func parents(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for filepath.IsAbs(path) && path != "/" {
			path = filepath.Dir(path)
			if !yield(path) {
				return
			}
		}
	}
}
