package pinned

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/internal/writers"
)

// Want says what is pinned of a path, besides what kind of thing is there. Nothing else is recorded,
// so a change to anything else, such as the times of a fresh clone, is no change.
type Want uint8

const (
	// Follow has a link stand for what it leads to.
	Follow Want = 1 << iota
	// Content is a regular file's.
	Content
	// Names are a folder's.
	Names
	// Access is the owner, group and permissions.
	Access
	// Times are a regular file's mtime and ctime.
	Times
)

// A Digest is the SHA-256 of a file's content.
type Digest [sha256.Size]byte

// An Entry is what was at one path. Its exported fields never change.
type Entry struct {
	Path string
	Want Want
	// Mode is as stat gives it, and zero if nothing was there or there was a Problem.
	Mode, UID, GID uint32
	// Mtime and Ctime are in Unix seconds.
	Mtime, Ctime int64
	Size         int64
	Digest       Digest
	Target       string
	// Names is sorted. Loops is set for a folder that a link has made one of its own ancestors.
	Names []string
	Loops bool
	// Problem says why the path could not be read.
	Problem string

	// seen is the state of the disk when it last agreed with the entry.
	seen atomic.Pointer[stamp]
}

// A stamp differs after any change to a file, a link or the names in a folder.
type stamp struct {
	device, inode uint64
	size          int64
	mtime, ctime  int64
}

func stampOf(stat *unix.Stat_t) stamp {
	return stamp{stat.Dev, stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

// IsMissing reports whether nothing was at the path.
func (e *Entry) IsMissing() bool { return e.Mode == 0 && e.Problem == "" }

// IsFolder reports whether a folder was at the path.
func (e *Entry) IsFolder() bool { return e.Mode&unix.S_IFMT == unix.S_IFDIR }

// HasContent reports whether the entry has a Size and a Digest.
func (e *Entry) HasContent() bool { return e.Mode&unix.S_IFMT == unix.S_IFREG && e.Want&Content != 0 }

// IsLarge reports whether the content is pinned by its digest alone.
func (e *Entry) IsLarge() bool { return e.Size > MaxCopy }

func (e *Entry) isCopied() bool { return e.HasContent() && !e.IsLarge() }

// appendState encodes all but the path and the names.
func (e *Entry) appendState(to []byte) []byte {
	for _, number := range [...]int64{int64(e.Want), int64(e.Mode), int64(e.UID), int64(e.GID), e.Mtime, e.Ctime, e.Size} {
		to = binary.AppendVarint(to, number)
	}
	to = strconv.AppendBool(to, e.Loops)
	return appendText(appendText(append(to, e.Digest[:]...), e.Target), e.Problem)
}

// Fingerprint sums up entries, but for the names in folders: a name counts only if it has an entry too.
// With no entries it is empty.
func Fingerprint(entries []*Entry) string {
	if len(entries) == 0 {
		return ""
	}
	hash := sha256.New()
	var buffer []byte
	for _, e := range entries {
		buffer = e.appendState(appendText(buffer[:0], e.Path))
		hash.Write(buffer)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// appendText relies on no path or message holding a zero byte.
func appendText(to []byte, text string) []byte { return append(append(to, text...), 0) }

func (e *Entry) equal(other *Entry) bool {
	return e == other || e.Path == other.Path && slices.Equal(e.Names, other.Names) &&
		slices.Equal(e.appendState(nil), other.appendState(nil))
}

// Changed reports whether the disk now differs from the entry.
func (e *Entry) Changed(ctx context.Context) bool {
	var stat unix.Stat_t
	if e.HasContent() && e.IsLarge() && (statPath(e.Path, e.Want, &stat) != nil || stat.Size != e.Size) {
		return true // This spares the reading of a large file that is still growing.
	}
	now, err := look(ctx, e.Path, e.Want, e)
	return err != nil || now != e
}

// look describes a path as it is now, returning known itself if that is still true. It fails only if ctx ends.
func look(ctx context.Context, path string, want Want, known *Entry) (*Entry, error) {
	var stat unix.Stat_t
	err := statPath(path, want, &stat)
	if known != nil && err == nil {
		if seen := known.seen.Load(); seen != nil && *seen == stampOf(&stat) {
			return known, nil
		}
	}
	entry, began := &Entry{Path: path, Want: want}, time.Now()
	if err == nil {
		err = entry.read(ctx, &stat)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case safefile.IsMissing(err):
		entry = &Entry{Path: path, Want: want}
	case err != nil:
		entry = &Entry{Path: path, Want: want, Problem: err.Error()}
	}
	if known != nil && known.equal(entry) {
		entry = known
	}
	if err == nil && writers.ChangedBefore(&stat, began) {
		entry.seen.Store(new(stampOf(&stat)))
	}
	return entry, nil
}

func statPath(path string, want Want, stat *unix.Stat_t) error {
	flags := unix.AT_SYMLINK_NOFOLLOW
	if want&Follow != 0 {
		flags = 0
	}
	for {
		switch err := unix.Fstatat(unix.AT_FDCWD, path, stat, flags); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EINTR):
			return &os.PathError{Op: "cannot examine", Path: path, Err: err}
		}
	}
}

func (e *Entry) read(ctx context.Context, stat *unix.Stat_t) (err error) {
	e.Mode = stat.Mode & unix.S_IFMT
	if e.Want&Times != 0 && e.Mode == unix.S_IFREG {
		e.Mtime, e.Ctime = stat.Mtim.Sec, stat.Ctim.Sec
	}
	switch {
	case e.HasContent():
		e.Digest, e.Size, err = digestFile(ctx, e.Path)
	case e.Mode == unix.S_IFLNK:
		e.Target, err = os.Readlink(e.Path)
	case e.IsFolder() && e.Want&Names != 0:
		e.Loops = e.Want&Follow != 0 && isOwnAncestor(e.Path, stat)
		e.Names, err = listFolder(e.Path)
	}
	if e.Want&Access != 0 {
		e.Mode, e.UID, e.GID = stat.Mode, stat.Uid, stat.Gid
	}
	return err
}

func isOwnAncestor(path string, folder *unix.Stat_t) bool {
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		var above unix.Stat_t
		if unix.Stat(path, &above) == nil && above.Dev == folder.Dev && above.Ino == folder.Ino {
			return true
		}
	}
	return false
}

func listFolder(path string) ([]string, error) {
	folder, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	slices.Sort(names)
	return slices.Clip(slices.DeleteFunc(names, safefile.IsTemporary)), err
}

// openFile opens a regular file, and never waits for a pipe that has been put in its place.
func openFile(path string) (*os.File, error) {
	place, err := safefile.LocateTrusting(path, true)
	if err != nil {
		return nil, err
	}
	defer place.Close()
	return place.Open()
}

func digestFile(ctx context.Context, path string) (Digest, int64, error) {
	file, err := openFile(path)
	if err != nil {
		return Digest{}, 0, err
	}
	defer file.Close()
	return DigestOf(ctx, file)
}

// DigestOf reads content to its end, and returns its size too.
func DigestOf(ctx context.Context, content io.Reader) (digest Digest, size int64, err error) {
	hash := sha256.New()
	size, err = pour(ctx, hash, content)
	hash.Sum(digest[:0])
	return digest, size, err
}
