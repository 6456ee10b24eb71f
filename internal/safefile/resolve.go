package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's own limit for one path.
const maxLinks = 40

// An UntrustedLinkError refuses a link by which another user could steer root elsewhere.
type UntrustedLinkError struct{ Link, Reason string }

func (e *UntrustedLinkError) Error() string {
	return fmt.Sprintf("not following the link %s, since %s; name the real path, declare the link, or let only root own the link and write to its folder",
		e.Link, e.Reason)
}

// A walk moves a place along a path, one component at a time.
type walk struct {
	trusting bool
	links    int
	// nesting counts the walks that wait for this one to say where a declared link is.
	nesting int
}

func (w *walk) locate(path string, follow bool) (*Place, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// Most paths hold no link, and take one call.
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	var place *Place
	if fd, quickErr := unix.Openat2(unix.AT_FDCWD, filepath.Dir(path), &how); quickErr == nil {
		place = &Place{folder: fd, name: filepath.Base(path), path: path}
		if follow {
			err = w.follow(place)
		}
	} else {
		place = &Place{folder: -1}
		err = w.along(place, path, follow)
	}
	if err == nil {
		return place, nil
	}
	place.Close()
	if _, untrusted := errors.AsType[*UntrustedLinkError](err); untrusted {
		return nil, err
	}
	return nil, &fs.PathError{Op: "cannot reach", Path: path, Err: err}
}

// along moves p to path, which if relative starts in p's folder.
func (w *walk) along(p *Place, path string, followLast bool) error {
	if filepath.IsAbs(path) {
		fd, err := openAt(unix.AT_FDCWD, "/", folderFlags, 0)
		if err != nil {
			return err
		}
		p.Close()
		*p = Place{folder: fd, name: ".", path: "/"}
	} else {
		p.name, p.path = ".", filepath.Dir(p.path)
	}
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	for i, name := range names {
		fd, err := openAt(p.folder, p.name, folderFlags, 0)
		if err != nil {
			return err
		}
		p.Close()
		*p = Place{folder: fd, name: name, path: filepath.Join(p.path, name)}
		if i < len(names)-1 || followLast {
			if err := w.follow(p); err != nil {
				return err
			}
		}
	}
	return nil
}

// follow moves p to where it leads, if it is a link.
func (w *walk) follow(p *Place) error {
	// The owner and the target are read through one descriptor, so they are those of the same link.
	fd, err := openAt(p.folder, p.name, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	var link, folder unix.Stat_t
	if err := unix.Fstat(fd, &link); err != nil || link.Mode&unix.S_IFMT != unix.S_IFLNK {
		return err
	}
	if w.links++; w.links > maxLinks {
		return unix.ELOOP
	}
	target, err := readlinkAt(fd, "")
	if err != nil {
		return err
	}
	if w.trusting || os.Geteuid() != 0 || w.isDeclared(p, target) {
		return w.along(p, target, true)
	}
	if err := unix.Fstat(p.folder, &folder); err != nil {
		return err
	}
	linkPath := p.path
	if reason := distrust(&link, &folder); reason != "" {
		return &UntrustedLinkError{linkPath, reason}
	}
	if err := w.along(p, target, true); err != nil || folder.Uid == 0 {
		return err
	}
	// The folder's owner may have renamed one of root's links, which is harmless only if it leads to their own.
	if !p.belongsTo(folder.Uid) {
		return &UntrustedLinkError{linkPath, fmt.Sprintf("user %d owns its folder but not what it leads to", folder.Uid)}
	}
	return nil
}

// isShared reports whether users besides its owner and root can write to a folder.
func isShared(folder *unix.Stat_t) bool {
	return folder.Mode&unix.S_IWOTH != 0 || folder.Mode&unix.S_IWGRP != 0 && folder.Gid != 0
}

func distrust(link, folder *unix.Stat_t) (reason string) {
	switch {
	case link.Uid != 0:
		return fmt.Sprintf("user %d owns it", link.Uid)
	case isShared(folder) && (folder.Mode&unix.S_ISVTX == 0 || link.Nlink > 1):
		return "other users can write to its folder"
	}
	return ""
}

// belongsTo reports whether a user owns what is at the place or, if nothing is, its folder.
func (p *Place) belongsTo(uid uint32) bool {
	stat, err := p.Stat()
	if IsMissing(err) {
		err = unix.Fstat(p.folder, &stat)
	}
	return err == nil && stat.Uid == uid
}
