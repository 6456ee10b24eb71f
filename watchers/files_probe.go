package watchers

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// These bound the entries that one probe looks at. On a remote file system each may be a request.
	mostLocalEntries  = 200_000
	mostRemoteEntries = 10_000
	// recountAfter is how long a tree that was too large is taken to be so still.
	recountAfter = 30 * time.Minute
	// mostKernelBytes is how much of a kernel's file is compared.
	mostKernelBytes = 64 << 10
	// coarsestTime is the longest tick of a file system's clock. Two writes within one can leave the same times.
	coarsestTime = 2 * time.Second
)

var (
	errTooLarge     = errors.New("it has too many entries")
	fingerprintSeed = maphash.MakeSeed()
)

// newFileProbe returns a probe that compares metadata, and reads no content but the kernel's.
func newFileProbe(part polledPart) readingProbe {
	var tooLargeAt time.Time
	return func(ctx context.Context) (reading, error) {
		if !tooLargeAt.IsZero() && time.Since(tooLargeAt) < recountAfter {
			return reading{}, errTooLarge
		}
		s := scan{fs: part.fs, began: time.Now(), entriesLeft: mostLocalEntries}
		if part.fs.isRemote {
			s.entriesLeft = mostRemoteEntries
			select {
			case part.fs.turns <- struct{}{}:
				defer func() { <-part.fs.turns }()
			case <-ctx.Done():
				return reading{}, errStalled
			}
		}
		err := s.addPath(ctx, part.path, part.depth)
		if errors.Is(err, errTooLarge) {
			tooLargeAt = time.Now()
		}
		return reading{fingerprint: strconv.FormatUint(s.sum, 16), isUnsure: s.sawRecentChange, hasTimes: s.sawTimes}, err
	}
}

// A scan is one look at a path.
type scan struct {
	fs          *fileSystem
	began       time.Time
	entriesLeft int
	// sum adds up a hash for each thing seen, so the order of a folder's entries does not matter.
	sum                       uint64
	sawTimes, sawRecentChange bool
}

// An observation is all that is compared of one thing.
type observation struct {
	path               string
	absence            error
	mode, owner, group uint32
	inode              inode
	size               int64
	modified, changed  unix.Timespec
	content            string
}

func (s *scan) add(seen observation) {
	s.sum += maphash.Comparable(fingerprintSeed, seen)
	s.sawTimes = s.sawTimes || seen.changed != unix.Timespec{}
	if time.Unix(seen.changed.Unix()).Sub(s.began).Abs() < coarsestTime {
		s.sawRecentChange = true
	}
}

func (s *scan) addStat(path string, stat *unix.Stat_t) {
	seen := observation{path: path, mode: stat.Mode, owner: stat.Uid, group: stat.Gid}
	if !s.fs.isKernel {
		seen.inode = inode{stat.Dev, stat.Ino}
		// A folder's times change with its entries, which are compared only if they are watched.
		if !isFolder(stat) {
			seen.size, seen.modified, seen.changed = stat.Size, stat.Mtim, stat.Ctim
		}
	}
	s.add(seen)
}

// addAbsence takes in an error that says how things are, and returns one that says nothing.
func (s *scan) addAbsence(path string, err error) error {
	switch errno, _ := errors.AsType[unix.Errno](err); errno {
	case unix.ENOENT, unix.ENOTDIR, unix.EACCES, unix.EPERM, unix.ELOOP, unix.ENAMETOOLONG:
		s.add(observation{path: path, absence: errno})
		return nil
	default:
		return err
	}
}

// addPath follows a link at the path itself, as a subscription does.
func (s *scan) addPath(ctx context.Context, path string, depth Depth) error {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	if err == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		s.addStat(path, &stat)
		err = unix.Stat(path, &stat)
	}
	if err != nil {
		s.addNearestFolder(path)
		return s.addAbsence(path, err)
	}
	s.addStat(path, &stat)
	switch {
	case isFolder(&stat) && depth != Itself:
		return s.addEntries(ctx, path, &stat, depth)
	case stat.Mode&unix.S_IFMT == unix.S_IFREG && s.fs.isReadable && !isUnsafeToRead(&stat):
		s.addContent(path)
	}
	return nil
}

// addNearestFolder makes a missing path differ when a folder on the way to it comes or is replaced. That folder's
// times are left out, since they change with all its other entries.
func (s *scan) addNearestFolder(path string) {
	var stat unix.Stat_t
	for !s.fs.isKernel && path != "/" {
		if path = filepath.Dir(path); unix.Stat(path, &stat) == nil {
			s.add(observation{path: path, inode: inode{stat.Dev, stat.Ino}})
			return
		}
	}
}

func (s *scan) addEntries(ctx context.Context, path string, own *unix.Stat_t, depth Depth) error {
	if !s.fs.isKernel {
		s.add(observation{path: path, changed: own.Ctim})
	}
	folder, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return s.addAbsence(path, err)
	}
	defer folder.Close()
	descriptor := int(folder.Fd())
	for ctx.Err() == nil {
		names, err := folder.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return s.addAbsence(path, err)
		}
		if s.entriesLeft -= len(names); s.entriesLeft < 0 {
			return errTooLarge
		}
		for _, name := range names {
			if err := s.addEntry(ctx, descriptor, path, name, depth); err != nil {
				return err
			}
		}
	}
	return fmt.Errorf("%w to be read in %v", errTooLarge, probeLimit)
}

func (s *scan) addEntry(ctx context.Context, descriptor int, folder, name string, depth Depth) error {
	var stat unix.Stat_t
	path := folder + "/" + name
	if err := unix.Fstatat(descriptor, name, &stat, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT); err != nil {
		return s.addAbsence(path, err)
	}
	s.addStat(path, &stat)
	if depth == Tree && isFolder(&stat) {
		return s.addEntries(ctx, path, &stat, Tree)
	}
	return nil
}

// isUnsafeToRead picks the kernel's files that only root may read and nobody may write. They hold no setting, and
// reading one may act: /proc/kmsg gives up the system's log, and zram's hot_add makes a device.
func isUnsafeToRead(stat *unix.Stat_t) bool { return stat.Mode&0o777 == 0o400 }

// addContent takes a file that cannot be read, as many of the kernel's cannot, for an empty one.
func (s *scan) addContent(path string) {
	descriptor, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(descriptor)
	var content []byte
	for page := make([]byte, 4096); len(content) < mostKernelBytes; {
		count, _ := unix.Read(descriptor, page)
		if count <= 0 {
			break
		}
		content = append(content, page[:count]...)
	}
	s.add(observation{path: path, content: string(content)})
}

func isFolder(stat *unix.Stat_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFDIR }
