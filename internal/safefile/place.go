// Package safefile reads and replaces files on behalf of root. A file is replaced whole or not at all,
// and no link that another user could have planted is followed, in any component of a path. A caller that
// says what it saw at a place (Expect) changes nothing there that another program has changed since.
package safefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Place is a name in an open folder. Whatever is later renamed above it, it stays in that folder.
// Nothing need exist under the name, and no method follows a link that stands there.
type Place struct {
	folder int
	name   string
	path   string
	// expected is what a change must find there, if it is conditional.
	expected *Version
}

// Locate opens the folder that holds path. The caller closes the result.
func Locate(path string) (*Place, error) { return new(walk).locate(path, false) }

// Follow is Locate for what path finally leads to, if it is a link.
func Follow(path string) (*Place, error) { return new(walk).locate(path, true) }

// LocateTrusting is Locate, or with follow Follow, whoever owns the links. It is for folders that are
// trusted as a whole, such as those that hold the code.
func LocateTrusting(path string, follow bool) (*Place, error) {
	return (&walk{trusting: true}).locate(path, follow)
}

// Path is the place's absolute path, free of links, as it was when located.
func (p *Place) Path() string { return p.path }

// Close releases the folder.
func (p *Place) Close() { _ = unix.Close(p.folder) }

// IsMissing reports whether an error says that a path leads nowhere.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR)
}

// Stat describes what stands at the place.
func (p *Place) Stat() (stat unix.Stat_t, err error) {
	err = retry(func() error { return unix.Fstatat(p.folder, p.name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	return stat, p.fail("examine", err)
}

var errNotRegular = errors.New("it is not a regular file")

// Open opens a regular file for reading.
func (p *Place) Open() (*os.File, error) {
	fd, err := openAt(p.folder, p.name, readFlags, 0)
	if err != nil {
		return nil, p.fail("open", err)
	}
	var stat unix.Stat_t
	if err = unix.Fstat(fd, &stat); err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
		err = errNotRegular
	}
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, p.fail("open", err)
	}
	return os.NewFile(uintptr(fd), p.path), nil
}

// Holds reports whether the file at the place has exactly this content.
func (p *Place) Holds(content string) (bool, error) {
	fd, err := openAt(p.folder, p.name, readFlags, 0)
	if err != nil {
		return false, p.fail("open", err)
	}
	defer unix.Close(fd)
	buffer := make([]byte, min(len(content)+1, 64<<10))
	for {
		n, err := unix.Read(fd, buffer)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return false, p.fail("read", err)
		case n > len(content) || string(buffer[:n]) != content[:n]:
			return false, nil
		}
		if content = content[n:]; n == 0 || content == "" && n < len(buffer) {
			return content == "", nil
		}
	}
}

// ReadStart returns what one read gives of the file at the place, and at most so many bytes.
func (p *Place) ReadStart(most int) ([]byte, error) {
	fd, err := openAt(p.folder, p.name, readFlags, 0)
	if err != nil {
		return nil, p.fail("open", err)
	}
	defer unix.Close(fd)
	buffer, n := make([]byte, most), 0
	err = retry(func() (err error) {
		n, err = unix.Read(fd, buffer)
		return err
	})
	if err != nil {
		return nil, p.fail("read", err)
	}
	return buffer[:n], nil
}

// Born returns when the entry at the place was made, or zero if that is not known.
func (p *Place) Born() time.Time {
	var stat unix.Statx_t
	err := unix.Statx(p.folder, p.name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return time.Time{}
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
}

// ReadFile is os.ReadFile for a regular file, following only trusted links.
func ReadFile(path string) ([]byte, error) {
	place, err := Follow(path)
	if err != nil {
		return nil, err
	}
	defer place.Close()
	file, err := place.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// Readlink returns the target of the link at the place.
func (p *Place) Readlink() (string, error) {
	target, err := readlinkAt(p.folder, p.name)
	return target, p.fail("read the link", err)
}

// Names lists the folder at the place, in no order.
func (p *Place) Names() ([]string, error) {
	fd, err := openAt(p.folder, p.name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, p.fail("list", err)
	}
	folder := os.NewFile(uintptr(fd), p.path)
	defer folder.Close()
	return folder.Readdirnames(0)
}

// Child returns the place of one entry of the folder at p. The caller closes it.
func (p *Place) Child(name string) (*Place, error) {
	fd, err := openAt(p.folder, p.name, folderFlags, 0)
	if err != nil {
		return nil, p.fail("open", err)
	}
	return &Place{folder: fd, name: name, path: filepath.Join(p.path, name)}, nil
}

func (p *Place) fail(action string, err error) error {
	if err == nil {
		return nil
	}
	// An error of the os package would name a temporary file, which means nothing to the user.
	if inner, ok := errors.AsType[*fs.PathError](err); ok && inner.Path == "" {
		err = inner.Err
	}
	return &fs.PathError{Op: "cannot " + action, Path: p.path, Err: err}
}

const (
	folderFlags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW
	// Without O_NONBLOCK, a pipe put in a file's place would hang the reader.
	readFlags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY
)

func openAt(folder int, name string, flags int, mode uint32) (fd int, err error) {
	err = retry(func() error {
		fd, err = unix.Openat(folder, name, flags|unix.O_CLOEXEC, mode)
		return err
	})
	return fd, err
}

func readlinkAt(folder int, name string) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlinkat(folder, name, buffer[:])
	if err != nil {
		return "", err
	}
	return string(buffer[:n]), nil
}

// retry repeats a call that a signal interrupted, as happens on FUSE and network file systems.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
