package pinned

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A Mirror lays entries out as real files, for a program that knows nothing of the store. Each is at its
// own path beneath the mirror's prefix. It is made from the copies and can be made again, so it is never
// synced, and lasts only until the first Prune after it is closed. One goroutine may use it at a time.
type Mirror struct {
	store   *Store
	name    string
	entries []*Entry
	// inPlace holds the folders that are only links to the originals, since they cannot be laid out.
	inPlace map[string]bool
	// Unwritable is why nothing could be laid out, if so. The prefix is then empty: the originals serve,
	// for as long as Verify finds them unchanged.
	Unwritable error
}

func (s *Store) mirrors() string { return filepath.Join(s.dir, "v1", "mirrors") }

// OpenMirror lays the entries out, or repairs a mirror that has them already. In each of the folders that
// are named, whatever is not pinned is a link to the original. The caller closes the result.
func (s *Store) OpenMirror(ctx context.Context, entries []*Entry, folders []string) (*Mirror, error) {
	m := &Mirror{store: s, name: cmp.Or(Fingerprint(entries), "empty"), entries: entries, inPlace: foldersInPlace(entries)}
	s.mutex.Lock()
	s.mirrorUsers[m.name]++
	s.mutex.Unlock()
	err := m.withRoot(func(root *os.Root) error {
		if err := m.layAll(ctx, root, entries); err != nil {
			return err
		}
		return m.linkTheRest(root, folders)
	})
	if _, lost := errors.AsType[*ChangedError](err); lost || ctx.Err() != nil {
		m.Close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if err != nil {
		m.Close()
		_ = s.pruneMirrors() // What was laid out so far only takes up room, and Prune reports any failure.
		m.Unwritable = fmt.Errorf("cannot lay out the revision's files in %s: %w", s.dir, withoutPath(err))
	}
	return m, nil
}

// Close lets Prune remove the mirror.
func (m *Mirror) Close() {
	if m.Unwritable != nil {
		return
	}
	m.store.mutex.Lock()
	defer m.store.mutex.Unlock()
	if m.store.mirrorUsers[m.name]--; m.store.mirrorUsers[m.name] == 0 {
		delete(m.store.mirrorUsers, m.name)
	}
}

func (s *Store) pruneMirrors() error {
	s.laying.Lock()
	defer s.laying.Unlock()
	return removeAllBut(s.mirrors(), func(name string) bool {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		return s.mirrorUsers[name] > 0
	})
}

// Prefix goes before an original's path to give that in the mirror.
func (m *Mirror) Prefix() string {
	if m.Unwritable != nil {
		return ""
	}
	return filepath.Join(m.store.mirrors(), m.name)
}

// Verify is called before some of the entries are read. It repairs what is missing or damaged of them, and
// fails if one that is read in place has changed.
func (m *Mirror) Verify(ctx context.Context, entries []*Entry) error {
	for _, e := range entries {
		if (m.Unwritable != nil || m.isInPlace(e.Path)) && e.Changed(ctx) {
			return m.changedError(e)
		}
	}
	if m.Unwritable != nil || len(entries) == 0 {
		return nil
	}
	return m.withRoot(func(root *os.Root) error { return m.layAll(ctx, root, entries) })
}

func (m *Mirror) changedError(e *Entry) error {
	switch {
	case e.IsLarge():
		return &ChangedError{e}
	case m.Unwritable != nil:
		return fmt.Errorf("%s is no longer what this revision was deployed with, and taut %w", e.Path, m.Unwritable)
	}
	return fmt.Errorf("%s is no longer what this revision was deployed with, and its folder is read where it is", e.Path)
}

// foldersInPlace finds what a mirror cannot hold: a large or special file, or a link that is also followed.
// It gives way together with the whole tree that it was listed in, so that no entry is replaced by a link.
func foldersInPlace(entries []*Entry) map[string]bool {
	listed, links := map[string]bool{}, map[string]bool{}
	for _, e := range entries {
		if e.IsFolder() && e.Want&Names != 0 {
			listed[e.Path] = true
		} else if e.Target != "" {
			links[e.Path] = true
		}
	}
	inPlace := map[string]bool{}
	giveWay := func(path string) {
		for path = filepath.Dir(path); listed[path] && path != "/"; {
			path = filepath.Dir(path)
		}
		inPlace[path] = true
	}
	for _, e := range entries {
		if isSpecial := e.Mode != 0 && !e.IsFolder() && !e.HasContent() && e.Target == ""; e.IsLarge() || isSpecial && e.Want&Content != 0 {
			giveWay(e.Path)
		}
		for path := e.Path; len(links) > 0 && path != "/"; path = filepath.Dir(path) {
			if links[path] && (path != e.Path || e.Target == "") {
				giveWay(path)
			}
		}
	}
	return inPlace
}

// isInPlace reports whether a path is, or is beneath, one of the folders that are links.
func (m *Mirror) isInPlace(path string) bool {
	for ; len(m.inPlace) > 0 && path != "/"; path = filepath.Dir(path) {
		if m.inPlace[path] {
			return true
		}
	}
	return false
}

// withRoot confines all writing to the mirror, whose links lead out of it.
func (m *Mirror) withRoot(use func(*os.Root) error) error {
	m.store.laying.Lock()
	defer m.store.laying.Unlock()
	if err := os.MkdirAll(m.Prefix(), 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(m.Prefix())
	if err != nil {
		return err
	}
	defer root.Close()
	return use(root)
}

// within turns an original's path into one relative to the prefix.
func within(path string) string { return "." + path }

func (m *Mirror) layAll(ctx context.Context, root *os.Root, entries []*Entry) error {
	for folder := range m.inPlace {
		if !m.isInPlace(filepath.Dir(folder)) {
			if err := layLink(root, folder, folder); err != nil {
				return err
			}
		}
	}
	for _, e := range entries {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !m.isInPlace(e.Path) {
			if err := m.lay(ctx, root, e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Mirror) lay(ctx context.Context, root *os.Root, e *Entry) (err error) {
	switch {
	case e.IsFolder():
		err = root.MkdirAll(within(e.Path), 0o700)
	case e.Target != "":
		err = layLink(root, e.Path, e.Target)
	case e.HasContent():
		err = m.layFile(ctx, root, e)
	default:
		return nil
	}
	if err != nil || e.Want&(Access|Times) == 0 {
		return err
	}
	return layAttributes(root, e)
}

func layLink(root *os.Root, path, target string) error {
	if current, _ := root.Readlink(within(path)); current == target {
		return nil
	}
	if err := makeRoom(root, path); err != nil {
		return err
	}
	return root.Symlink(target, within(path))
}

func makeRoom(root *os.Root, path string) error {
	if err := root.MkdirAll(within(filepath.Dir(path)), 0o700); err != nil {
		return err
	}
	return root.RemoveAll(within(path))
}

func (m *Mirror) layFile(ctx context.Context, root *os.Root, e *Entry) error {
	if digest, _, err := digestFile(ctx, m.Prefix()+e.Path); err == nil && digest == e.Digest {
		return nil
	}
	if err := m.store.checkRoom(e.Size); err != nil {
		return err
	}
	content, err := m.store.Content(ctx, e)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := makeRoom(root, e.Path); err != nil {
		return err
	}
	file, err := root.OpenFile(within(e.Path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = pour(ctx, file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = root.Remove(within(e.Path))
	}
	return err
}

// layAttributes writes nothing if all is right, so that a mirror serves on a disk that has become read-only.
func layAttributes(root *os.Root, e *Entry) error {
	name := within(e.Path)
	var stat unix.Stat_t
	if err := unix.Lstat(root.Name()+e.Path, &stat); err != nil {
		return err
	}
	if e.Want&Times != 0 && e.HasContent() && stat.Mtim.Sec != e.Mtime {
		if err := root.Chtimes(name, time.Time{}, time.Unix(e.Mtime, 0)); err != nil {
			return err
		}
	}
	if e.Want&Access == 0 {
		return nil
	}
	mode, chowns := e.Mode, stat.Uid != e.UID || stat.Gid != e.GID
	if os.Geteuid() != 0 {
		if chowns = false; e.IsFolder() {
			mode |= 0o700 // Only root could fill it otherwise.
		}
	}
	if chowns {
		if err := root.Lchown(name, int(e.UID), int(e.GID)); err != nil {
			return err
		}
	}
	if e.Target != "" || stat.Mode == mode && !chowns {
		return nil
	}
	return root.Chmod(name, fileMode(mode))
}

func fileMode(bits uint32) fs.FileMode {
	mode := fs.FileMode(bits & 0o777)
	for bit, flag := range map[uint32]fs.FileMode{unix.S_ISUID: fs.ModeSetuid, unix.S_ISGID: fs.ModeSetgid, unix.S_ISVTX: fs.ModeSticky} {
		if bits&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

// linkTheRest serves code that reads something else of its own module, by a path relative to itself.
func (m *Mirror) linkTheRest(root *os.Root, folders []string) error {
	paths := make([]string, len(m.entries))
	for i, e := range m.entries {
		paths[i] = e.Path + "/"
	}
	slices.Sort(paths)
	for _, folder := range folders {
		if m.isInPlace(folder) {
			continue
		}
		names, _ := listFolder(folder) // A module that has gone has nothing more to offer.
		for _, name := range names {
			path := filepath.Join(folder, name)
			if i, _ := slices.BinarySearch(paths, path+"/"); i < len(paths) && strings.HasPrefix(paths[i], path+"/") {
				continue
			}
			if err := layLink(root, path, path); err != nil {
				return err
			}
		}
	}
	return nil
}
