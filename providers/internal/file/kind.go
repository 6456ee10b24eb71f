package file

import "golang.org/x/sys/unix"

// A kind is what stands at a path, or should.
type kind uint8

const (
	unmanaged kind = iota
	absent
	present
	regular
	folder
	link
	// pipe is a named pipe or a socket, which may be removed, and device is never.
	pipe
	device
)

func (k kind) String() string {
	return [...]string{"unmanaged", "absent", "present", "file", "directory", "link", "pipe or socket", "device"}[k]
}

func kindOf(mode uint32) kind {
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return regular
	case unix.S_IFDIR:
		return folder
	case unix.S_IFLNK:
		return link
	case unix.S_IFIFO, unix.S_IFSOCK:
		return pipe
	}
	return device
}
