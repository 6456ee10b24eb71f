package selinux

import (
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
)

// The kernel's headers do not export these.
const (
	gfs2Magic = 0x01161970
	jfsMagic  = 0x3153464a
	zfsMagic  = 0x2fc12fc1
)

// KeepsLabels reports whether a place is on one of the file systems on which Puppet manages contexts.
func KeepsLabels(place *safefile.Place) (bool, error) {
	fileSystem, err := place.FileSystem()
	if err != nil {
		return false, err
	}
	switch fileSystem.Type {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, gfs2Magic, jfsMagic, zfsMagic:
		return true, nil
	case unix.TMPFS_MAGIC:
		return !isDevtmpfs(place.Path()), nil
	}
	return false, nil
}

// isDevtmpfs picks out /dev, which udev labels. It has the magic number of a tmpfs.
func isDevtmpfs(path string) bool {
	return strings.HasPrefix(path+"/", "/dev/") && !strings.HasPrefix(path+"/", "/dev/shm/")
}

// DefaultForFile returns what gives a regular file at the place its default context, or nil if it has none.
// As in Puppet, a policy that cannot be read, or a context that is refused, does not keep a file from being written.
func DefaultForFile(place *safefile.Place) *safefile.Relabel {
	if !Enabled() {
		return nil
	}
	if keepsLabels, _ := KeepsLabels(place); !keepsLabels {
		return nil
	}
	policy, _ := Current()
	label, _ := policy.LoadedDefault(place.Path(), unix.S_IFREG, safefile.Label{})
	if label == (safefile.Label{}) {
		return nil
	}
	return &safefile.Relabel{Label: label}
}
