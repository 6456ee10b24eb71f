package safefile

import (
	"cmp"
	"errors"

	"golang.org/x/sys/unix"
)

// ErrChanged refuses a change to a place that no longer holds what the caller saw. Nothing was changed.
var ErrChanged = errors.New("another program changed it meanwhile")

// A Version tells one state of an entry from the next. The zero Version is that of an empty place.
type Version struct {
	device, inode     uint64
	size              int64
	modified, changed unix.Timespec
	mode, uid, gid    uint32
	// growing stands for whatever the inode comes to hold.
	growing bool
	// linked is set for a file with several names, whose ctime changes when another of them goes.
	linked bool
}

// VersionOf returns the version that a stat describes.
func VersionOf(stat *unix.Stat_t) Version {
	return Version{
		device: stat.Dev, inode: stat.Ino, size: stat.Size, modified: stat.Mtim, changed: stat.Ctim,
		mode: stat.Mode, uid: stat.Uid, gid: stat.Gid,
		linked: stat.Nlink > 1 && stat.Mode&unix.S_IFMT != unix.S_IFDIR,
	}
}

// Growing returns a version that also covers whatever is later written to the same file. It is for a
// file whose writer never pauses, and for a folder whose entries are judged one by one.
func (v Version) Growing() Version {
	v.growing = v.exists()
	return v
}

// Covers reports whether an entry whose version is now current is still the one that v describes.
func (v Version) Covers(current Version) bool {
	if v.growing || v.linked {
		v.changed = current.changed
	}
	if v.growing {
		v.size, v.modified = current.size, current.modified
	}
	v.growing, v.linked = current.growing, current.linked
	return v == current
}

func (v Version) exists() bool { return v != Version{} }

// Version returns the version of what stands at the place.
func (p *Place) Version() (Version, error) {
	stat, err := p.Stat()
	if IsMissing(err) {
		return Version{}, nil
	}
	return VersionOf(&stat), err
}

// Expect makes the next change to the place conditional: it fails with ErrChanged unless the place still
// holds this version. After Remove, the place is expected to stay empty.
func (p *Place) Expect(seen Version) { p.expected = &seen }

// Verify returns ErrChanged if the place does not hold what is expected.
func (p *Place) Verify() error {
	if p.expected == nil {
		return nil
	}
	current, err := p.Version()
	if err == nil && !p.expected.Covers(current) {
		return p.fail("change", ErrChanged)
	}
	return err
}

// rename gives the temporary the name of its target, if that still holds what is expected.
func (t *temporary) rename() error {
	seen := t.target.expected
	if seen == nil {
		return t.renameWith(0)
	}
	if current, err := t.target.Version(); err != nil || !seen.Covers(current) {
		return cmp.Or(err, ErrChanged)
	}
	// The kernel settles what happens after that look, on the file systems that can.
	var err error
	if seen.exists() {
		err = t.displace(*seen)
	} else {
		err = t.renameWith(unix.RENAME_NOREPLACE)
	}
	switch {
	case errors.Is(err, unix.EEXIST), errors.Is(err, unix.ENOENT):
		return ErrChanged
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EOPNOTSUPP):
		return t.renameWith(0)
	}
	return err
}

func (t *temporary) renameWith(flags uint) error {
	err := retry(func() error {
		if flags == 0 {
			return unix.Renameat(t.folder, t.name, t.folder, t.target.name)
		}
		return unix.Renameat2(t.folder, t.name, t.folder, t.target.name, flags)
	})
	t.renamed = err == nil
	return err
}

// displace trades names with the target, and trades back if what it gets is not what was seen. Whatever is
// left under the temporary name is there to be discarded.
func (t *temporary) displace(seen Version) error {
	ours, err := t.Version()
	if err != nil {
		return err
	}
	got, err := t.exchange()
	if err != nil {
		return err
	}
	if seen.changed = got.changed; seen.Covers(got) { // The exchange itself counts as a change.
		return nil
	}
	// Should a third entry have taken the place meanwhile, it is the newest and goes back in its turn.
	for placed := ours; ; {
		next, err := t.exchange()
		if err != nil || next.inode == placed.inode {
			return ErrChanged
		}
		placed, got = got, next
	}
}

// exchange returns the version of what has come to the temporary name. The target is named first, so that
// those who watch it hear of the arrival last.
func (t *temporary) exchange() (Version, error) {
	err := retry(func() error { return unix.Renameat2(t.folder, t.target.name, t.folder, t.name, unix.RENAME_EXCHANGE) })
	if err != nil {
		return Version{}, err
	}
	return t.Version()
}
