package watchers

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// remotePatience is how long a server may hold up all other watching, once.
	remotePatience    = time.Second
	longestRemoteRest = 10 * time.Minute
	// remoteProbes bounds the threads that one dead server can keep.
	remoteProbes = 4
	// mostOutdatedPoints bounds what is remembered of mounts that come and go.
	mostOutdatedPoints = 1000
)

var errStalled = errors.New("its file system does not answer")

var (
	// remoteTypes give events only for the changes that this machine makes. So does all of FUSE.
	remoteTypes = []string{
		"9p", "afs", "beegfs", "ceph", "cifs", "coda", "fuse", "gfs2", "gpfs", "lustre", "nfs", "nfs4", "ocfs2", "prl_fs",
		"pvfs2", "smb3", "vboxsf", "virtiofs", "vmhgfs",
	}
	// kernelTypes give no event for the kernel's own changes, and their times and sizes mean nothing.
	kernelTypes = []string{"binfmt_misc", "cgroup", "cgroup2", "configfs", "cpuset", "proc", "selinuxfs", "sysfs"}
	// unreadKernelTypes are the same, but have files whose content a reader would use up.
	unreadKernelTypes = []string{"debugfs", "securityfs", "tracefs"}
)

// A fileSystem is one mount.
type fileSystem struct {
	id                 string
	isRemote, isKernel bool
	// isReadable is set if the content of a kernel's file may be read to see whether it has changed.
	isReadable bool
	// turns has a place for each probe that is under way on a remote file system.
	turns chan struct{}
	// stalls counts the calls that were given up and have yet to return.
	stalls atomic.Int32
	// rest is how long the next stall is to be outlasted, so that a slow server is not asked again and again.
	rest time.Duration
}

func newFileSystem(mount Mount) *fileSystem {
	family, _, _ := strings.Cut(mount.Type, ".")
	fs := &fileSystem{id: mount.ID}
	// Nothing else writes to the root of a rootless container.
	fs.isRemote = slices.Contains(remoteTypes, family) && mount.Type != "fuse.fuse-overlayfs"
	fs.isReadable = slices.Contains(kernelTypes, mount.Type)
	fs.isKernel = fs.isReadable || slices.Contains(unreadKernelTypes, mount.Type)
	if fs.isRemote {
		fs.turns = make(chan struct{}, remoteProbes)
	}
	return fs
}

// isSilent reports whether a change can come with no event.
func (fs *fileSystem) isSilent() bool { return fs.isRemote || fs.isKernel }

// ask makes a system call for a caller that holds the mutex of Files, and so must not hang with a dead server.
func ask[Answer any](fs *fileSystem, path string, call func(path string) Answer) (answer Answer, err error) {
	if !fs.isRemote {
		return call(path), nil
	}
	if fs.stalls.Load() > 0 {
		return answer, errStalled
	}
	answered := make(chan Answer, 1)
	go func() { answered <- call(path) }()
	select {
	case answer = <-answered:
		return answer, nil
	case <-time.After(remotePatience):
	}
	fs.stalls.Add(1)
	rest := fs.rest
	fs.rest = min(2*rest+remotePatience, longestRemoteRest)
	go func() {
		<-answered
		time.Sleep(rest)
		fs.stalls.Add(-1)
	}()
	return answer, errStalled
}

// A mountTable is what Files knows of the mounts. It is read again only when a point that has changed is looked
// up, so that a repair does not pay for the mounts of containers.
type mountTable struct {
	subscription *MountSubscription
	// byPoint is nil until the table has been read. The outdated points have changed since.
	byPoint  map[string]*fileSystem
	outdated map[string]bool
}

// mountedAt returns the file system that is mounted at a path, or nil.
func (f *Files) mountedAt(path string) *fileSystem {
	if f.mounts.byPoint == nil || f.mounts.outdated[path] {
		f.readMounts()
	}
	return f.mounts.byPoint[path]
}

func (f *Files) readMounts() {
	table := &f.mounts
	if table.subscription == nil && !f.closed {
		table.subscription = SubscribeAllMounts(f.mountsChanged)
	}
	mounts, err := ReadMounts()
	if err != nil {
		return // The next look-up tries again. With no /proc, everything counts as one local file system.
	}
	byPoint := make(map[string]*fileSystem, len(mounts))
	for _, mount := range mounts {
		if known := table.byPoint[mount.Point]; known != nil && known.id == mount.ID {
			byPoint[mount.Point] = known
		} else {
			byPoint[mount.Point] = newFileSystem(mount)
		}
	}
	table.byPoint, table.outdated = byPoint, map[string]bool{}
}

// fileSystemOf returns the file system that n, which has this path, is on.
func (f *Files) fileSystemOf(n *node, path string) (fs *fileSystem, isMountPoint bool) {
	if fs := f.mountedAt(path); fs != nil {
		return fs, true
	}
	if n.parent == nil {
		return &fileSystem{}, false // the root of a chroot
	}
	return n.parent.folder.fs, false
}

// enterMountPoint gives n a watch of its own if something is mounted there. What happens to the root of a mount,
// be it a folder or a single file, is not reported to the folder that holds the mount point.
func (f *Files) enterMountPoint(n *node) {
	if f.mountedAt(n.path()) != nil {
		f.enter(n)
	}
}

// enterMountPointsIn does that for the entries of a folder.
func (f *Files) enterMountPointsIn(n *node) {
	path := n.path()
	isEntry := func(point string) bool { return point != path && filepath.Dir(point) == path }
	for point := range f.mounts.outdated {
		if isEntry(point) {
			f.readMounts()
			break
		}
	}
	for point := range f.mounts.byPoint {
		if isEntry(point) {
			f.enter(n.child(filepath.Base(point)))
		}
	}
}

// mountsChanged treats a mount, an unmount or a remount as the replacement of its mount point. Inotify
// reports none of them, and would go on watching the folder that a mount has covered.
func (f *Files) mountsChanged(points []string) {
	f.mutex.Lock()
	defer f.settle()
	for _, point := range points {
		f.mounts.outdated[point] = true
		if parent := f.root.lookUp(filepath.Dir(point)); point != "/" && parent.isOpen() && parent.isListed(Entries) {
			parent.child(filepath.Base(point)) // so that it is looked up
		}
		f.dispatch(fsnotify.Event{Name: point, Op: fsnotify.Create})
	}
	if len(f.mounts.outdated) > mostOutdatedPoints {
		f.readMounts()
	}
}
