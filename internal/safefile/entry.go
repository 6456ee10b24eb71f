package safefile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Remove removes a file, a link or an empty folder. It is no error if nothing is there.
func (p *Place) Remove() error {
	if err := p.Verify(); err != nil {
		return err
	}
	err := retry(func() error { return unix.Unlinkat(p.folder, p.name, 0) })
	if errors.Is(err, unix.EISDIR) {
		err = retry(func() error { return unix.Unlinkat(p.folder, p.name, unix.AT_REMOVEDIR) })
	}
	switch {
	case errors.Is(err, unix.ENOTEMPTY) && p.expected != nil:
		return p.fail("remove", ErrChanged)
	case err != nil && !errors.Is(err, unix.ENOENT):
		return p.fail("remove", err)
	case p.expected != nil:
		p.Expect(Version{})
	}
	return nil
}

// Mkdir makes a folder, which nobody else can enter before it has its owner. With a mode of Keep it
// has 0755.
func (p *Place) Mkdir(access Access) error {
	mode := uint32(0o700)
	if access.Mode == Keep {
		mode = 0o755
	}
	err := retry(func() error { return unix.Mkdirat(p.folder, p.name, mode) })
	if p.expected != nil && (errors.Is(err, unix.EEXIST) || errors.Is(err, unix.ENOENT)) {
		err = ErrChanged
	}
	if err != nil {
		return p.fail("make the folder", err)
	}
	made, err := p.Stat()
	if err != nil {
		return err
	}
	if access.Mode == Keep {
		access.Mode = int(made.Mode&unix.S_ISGID | mode) // whatever the umask
	}
	return p.setAccess(access, unix.O_DIRECTORY, nil)
}

// Symlink puts a link at the place, instead of anything but a folder, in one step.
func (p *Place) Symlink(target string, access Access) error {
	link, err := p.newTemporary(func(name string) error { return unix.Symlinkat(target, p.folder, name) })
	if err != nil {
		return p.fail("make the link", err)
	}
	defer link.discard()
	if access.UID != Keep || access.GID != Keep {
		if err := unix.Fchownat(p.folder, link.name, access.UID, access.GID, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return p.fail("set the owner of", err)
		}
	}
	if access.Relabel != nil {
		if err := link.SetAccess(Access{UID: Keep, GID: Keep, Mode: Keep, Relabel: access.Relabel}); err != nil {
			return err
		}
	}
	return p.fail("make the link", link.rename())
}

// SetAccess changes the owner, group, label and mode of what is at the place. A link has no mode.
func (p *Place) SetAccess(access Access) error { return p.setAccess(access, 0, p.expected) }

func (p *Place) setAccess(access Access, flags int, expected *Version) error {
	fd, err := openAt(p.folder, p.name, unix.O_PATH|unix.O_NOFOLLOW|flags, 0)
	if expected != nil && IsMissing(err) {
		err = ErrChanged
	}
	if err != nil {
		return p.fail("open", err)
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return p.fail("examine", err)
	}
	// What has been written to the entry since has no bearing on its owner and mode.
	if expected != nil && !expected.Growing().Covers(VersionOf(&stat)) {
		return p.fail("change", ErrChanged)
	}
	if stat.Nlink > 1 && stat.Mode&unix.S_IFMT != unix.S_IFDIR && p.admitsForeignHardLinks() {
		return p.fail("change", errHardLink)
	}
	if access.UID != Keep || access.GID != Keep {
		if err := unix.Fchownat(fd, "", access.UID, access.GID, unix.AT_EMPTY_PATH); err != nil {
			return p.fail("set the owner of", err)
		}
	}
	access.Relabel.applyTo(fd)
	if access.Mode == Keep || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return nil
	}
	// Before Linux 6.6, only /proc lets a mode be set without either opening the file or following a link.
	err = unix.Fchmodat(fd, "", uint32(access.Mode), unix.AT_EMPTY_PATH)
	if err != nil && haveProc() {
		err = unix.Chmod(descriptorPath(fd), uint32(access.Mode))
	}
	return p.fail("set the mode of", err)
}

var errHardLink = errors.New("it may be a hard link that another user made; set fs.protected_hardlinks to 1")

// admitsForeignHardLinks reports whether a user could link a file that is not theirs into the place.
func (p *Place) admitsForeignHardLinks() bool {
	var folder unix.Stat_t
	if os.Geteuid() != 0 || unix.Fstat(p.folder, &folder) == nil && folder.Uid == 0 && !isShared(&folder) {
		return false
	}
	setting, _ := os.ReadFile("/proc/sys/fs/protected_hardlinks")
	return string(setting) == "0\n"
}
