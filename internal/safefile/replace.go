package safefile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Keep leaves one field of an Access as it is.
const Keep = -1

// Access is an owner, a group and permission bits as chmod takes them. Any of them may be Keep.
type Access struct {
	UID, GID, Mode int
	// Relabel is nil if the SELinux context is to be kept, or left to the kernel.
	Relabel *Relabel
}

// AfterChown returns what is left of a file's mode once its owner or group has changed.
func AfterChown(mode int) int {
	if mode&unix.S_IXGRP != 0 {
		mode &^= unix.S_ISGID
	}
	return mode &^ unix.S_ISUID
}

// AccessToRemake returns the access for an entry that is made in the image of one that has gone. It has no
// set-id bits, and no owner or group that this process could not give.
func AccessToRemake(gone *unix.Stat_t) Access {
	access := Access{UID: int(gone.Uid), GID: int(gone.Gid), Mode: int(gone.Mode & 0o1777)}
	if os.Geteuid() != 0 {
		access.UID = Keep
		if groups, _ := os.Getgroups(); !slices.Contains(groups, access.GID) {
			access.GID = Keep
		}
	}
	return access
}

// over fills in the fields that a leaves as they are.
func (a *Access) over(base Access) Access {
	if a == nil {
		return base
	}
	if a.UID != Keep {
		base.UID = a.UID
	}
	if a.GID != Keep {
		base.GID = a.GID
	}
	if a.Mode != Keep {
		base.Mode = a.Mode
	}
	if a.Relabel != nil {
		base.Relabel = a.Relabel
	}
	return base
}

// Options adjust a replacement. With none, a file keeps its owner, group, mode and extended
// attributes, and a new one is the caller's with mode 0644.
type Options struct {
	// Access is given to the file in any case, and IfNew only when there was none.
	Access, IfNew *Access
	// Old, if set, is the file that is being replaced, which spares opening it again.
	Old *os.File
	// Validate is shown the finished file under a temporary path, in which no character means anything
	// to a shell. Its error cancels the replacement.
	Validate func(path string) error
	// Durable makes the replacement survive a power cut once it has returned. Without it, a power cut
	// may bring back the old file, or leave a file that is new incomplete.
	Durable bool
}

// Replace gives data to the file that path leads to.
func Replace(path string, data []byte, options Options) error {
	place, err := Follow(path)
	if err != nil {
		return err
	}
	defer place.Close()
	return place.Replace(bytes.NewReader(data), options)
}

// WriteState durably replaces a file of mode 0600, making any missing folders with mode 0700.
func WriteState(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// The state folder is the operator's own choice, whoever owns the links on the way to it.
	place, err := LocateTrusting(path, false)
	if err != nil {
		return err
	}
	defer place.Close()
	return place.Replace(bytes.NewReader(data), Options{Access: &Access{UID: Keep, GID: Keep, Mode: 0o600}, Durable: true})
}

// Replace puts a regular file at the place, instead of anything but a folder. After an error, what was
// there is untouched.
func (p *Place) Replace(content io.Reader, options Options) error {
	old, err := p.Stat()
	if err != nil && !IsMissing(err) {
		return err
	}
	existed := err == nil
	if p.expected != nil && !p.expected.Covers(VersionOf(&old)) {
		return p.fail("change", ErrChanged)
	}
	next, err := p.newDraft()
	if err != nil {
		return p.fail("write", err)
	}
	defer next.discard()
	if _, err := io.Copy(next.file, content); err != nil {
		return p.fail("write", err)
	}
	if existed {
		next.startSync()
	}
	if err := next.inherit(&old, options); err != nil {
		return err
	}
	if options.Validate != nil {
		if err := next.finish(); err != nil {
			return p.fail("write", err)
		}
		if err := options.Validate(next.temporary.plainPath()); err != nil {
			return err
		}
	}
	if err := next.publish(existed || options.Durable); err != nil {
		return p.fail("write", err)
	}
	if options.Durable {
		return p.fail("sync the folder of", p.syncFolder())
	}
	return nil
}

// inherit gives the draft its owner, extended attributes, label and mode. The order matters: a change of owner
// clears capabilities and set-id bits, and an ACL changes the mode.
func (d *draft) inherit(old *unix.Stat_t, options Options) error {
	regular := old.Mode&unix.S_IFMT == unix.S_IFREG
	access := options.IfNew.over(Access{UID: Keep, GID: Keep, Mode: 0o644})
	if regular {
		access = Access{UID: int(old.Uid), GID: int(old.Gid), Mode: int(old.Mode & 0o7777)}
		if next := options.Access.over(access); next.UID != access.UID || next.GID != access.GID {
			access.Mode = AfterChown(access.Mode)
		}
	}
	access = options.Access.over(access)
	if !d.isOwnedAs(access) {
		if err := d.file.Chown(access.UID, access.GID); err != nil {
			return d.target.fail("set the owner of", err)
		}
	}
	if regular {
		takenFromUser := old.Uid != 0 && int(old.Uid) != access.UID
		if err := d.inheritXattrs(options.Old, !takenFromUser); err != nil {
			return d.target.fail("keep the extended attributes of", err)
		}
	}
	access.Relabel.applyTo(d.fd)
	return d.target.fail("set the mode of", unix.Fchmod(d.fd, uint32(access.Mode)))
}

// isOwnedAs spares most drafts a chown, which wakes everyone who watches the folder.
func (d *draft) isOwnedAs(access Access) bool {
	if access.UID == Keep && access.GID == Keep {
		return true
	}
	var stat unix.Stat_t
	return unix.Fstat(d.fd, &stat) == nil && int(stat.Uid) == access.UID && int(stat.Gid) == access.GID
}

func (p *Place) syncFolder() error {
	fd, err := openAt(p.folder, ".", unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	return errors.Join(retry(func() error { return unix.Fsync(fd) }), unix.Close(fd))
}
