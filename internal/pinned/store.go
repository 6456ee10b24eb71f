// Package pinned keeps a revision's own copy of the module files that it uses, and of the Ruby that
// applies it, so that what is on the disk later makes no difference to it.
//
// While a plan is prepared, a Set records an Entry for each path that is looked at, and the Store copies
// the content of each file under its digest. The Set's Manifest is saved with the revision, and gives the
// same answers again after a restart. A resource holds only its own entries, which stay good for as long
// as any manifest that is kept has the same content.
//
// A file with no sound copy, because it is large, the disk is full or the copy is damaged, is read where
// it is, and must still have its digest.
package pinned

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
)

// MaxCopy is the size of the largest file that is copied.
const MaxCopy = 64 << 20

// A Store holds the copies of all revisions. Any goroutine may use it.
type Store struct {
	dir string

	mutex sync.Mutex
	// latest remembers each path, so that an unchanged one is not read again.
	latest map[key]*Entry
	// sound holds the copies that this process has made or verified, and whether each is durable yet.
	sound map[Digest]bool
	// mirrorUsers counts the open mirrors of each name.
	mirrorUsers map[string]int

	// laying is held to write to a mirror, which two processes may share, or to remove one.
	laying sync.Mutex
}

type key struct {
	path string
	want Want
}

// Open touches nothing until the store is used.
func Open(dir string) *Store {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return &Store{dir: dir, latest: map[key]*Entry{}, sound: map[Digest]bool{}, mirrorUsers: map[string]int{}}
}

func (s *Store) copies() string { return filepath.Join(s.dir, "v1", "content") }

func (s *Store) copyPath(digest Digest) string {
	return s.copies() + "/" + hex.EncodeToString(digest[:])
}

// pin describes a path as it is now, and copies its content.
func (s *Store) pin(ctx context.Context, k key) (*Entry, error) {
	s.mutex.Lock()
	known := s.latest[k]
	s.mutex.Unlock()
	entry, err := look(ctx, k.path, k.want, known)
	if err != nil {
		return nil, err
	}
	if entry != known {
		s.mutex.Lock()
		s.latest[k] = entry
		s.mutex.Unlock()
	}
	if entry.isCopied() {
		_ = s.keep(ctx, entry) // The digest pins it meanwhile. Sync tries again, and reports.
	}
	return entry, nil
}

// keep sees to it that there is a sound copy of an entry's content.
func (s *Store) keep(ctx context.Context, e *Entry) error {
	s.mutex.Lock()
	_, isSound := s.sound[e.Digest]
	s.mutex.Unlock()
	if isSound {
		return nil
	}
	if file := s.openCopy(ctx, e); file != nil {
		_ = file.Close()
	} else if err := s.writeCopy(ctx, e); err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.sound[e.Digest] = false
	return nil
}

func (s *Store) forget(digest Digest) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.sound, digest)
}

func (s *Store) writeCopy(ctx context.Context, e *Entry) error {
	if err := os.MkdirAll(s.copies(), 0o700); err != nil {
		return err
	}
	if err := s.checkRoom(e.Size); err != nil {
		return err
	}
	content, err := openOriginal(e)
	if err != nil {
		return err
	}
	defer content.Close()
	draft, err := os.CreateTemp(s.copies(), "draft-")
	if err != nil {
		return err
	}
	_, err = pour(ctx, draft, content)
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), s.copyPath(e.Digest))
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}

// reserve, or a tenth of a small disk, is left for the journal and for whatever else lives there.
const reserve = 64 << 20

func (s *Store) checkRoom(size int64) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(s.dir, &disk); err != nil {
		return err
	}
	free, total := int64(disk.Bavail)*disk.Frsize, int64(disk.Blocks)*disk.Frsize
	if total > 0 && free-size < min(reserve, total/10) {
		return unix.ENOSPC
	}
	return nil
}

// Sync makes a manifest's copies durable, first making any that there was no room for. It costs no
// system call if they are durable already.
func (s *Store) Sync(m Manifest) error {
	var pending []Digest
	var failure error
	for _, e := range m.entries {
		if !e.isCopied() || s.isDurable(e.Digest) {
			continue
		}
		if err := s.keep(context.Background(), e); err == nil {
			pending = append(pending, e.Digest)
		} else if failure == nil {
			failure = fmt.Errorf("cannot keep a copy of %s in %s: %w", e.Path, s.dir, withoutPath(err))
		}
	}
	if err := s.flush(pending); err != nil {
		return fmt.Errorf("cannot sync the copies of module files in %s: %w", s.dir, withoutPath(err))
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, digest := range pending {
		if _, isSound := s.sound[digest]; isSound {
			s.sound[digest] = true
		}
	}
	return failure
}

func (s *Store) isDurable(digest Digest) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.sound[digest]
}

// withoutPath drops the name of a draft or a copy, which would mean nothing to the user.
func withoutPath(err error) error {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return err
}

// Up to fewCopies are synced one by one, since syncing their file system waits for everyone's writes.
const fewCopies = 32

func (s *Store) flush(digests []Digest) error {
	if len(digests) == 0 {
		return nil
	}
	if len(digests) > fewCopies {
		return syncPath(s.copies(), unix.Syncfs)
	}
	for _, digest := range digests {
		if err := syncPath(s.copyPath(digest), unix.Fsync); err != nil {
			s.forget(digest)
			return err
		}
	}
	for _, folder := range []string{s.copies(), filepath.Dir(s.copies()), s.dir, filepath.Dir(s.dir)} {
		if err := syncPath(folder, unix.Fsync); err != nil {
			return err
		}
	}
	return nil
}

func syncPath(path string, sync func(fd int) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return sync(int(file.Fd()))
}

// Prune removes the copies that none of the manifests needs, and the mirrors that are closed. No Set may be pinning meanwhile.
func (s *Store) Prune(keep ...Manifest) error {
	needed, remembered := map[Digest]bool{}, map[key]bool{}
	for _, m := range keep {
		for _, e := range m.entries {
			remembered[key{e.Path, e.Want}] = true
			if e.isCopied() {
				needed[e.Digest] = true
			}
		}
	}
	s.mutex.Lock()
	for k := range s.latest {
		if !remembered[k] {
			delete(s.latest, k)
		}
	}
	for digest := range s.sound {
		if !needed[digest] {
			delete(s.sound, digest)
		}
	}
	s.mutex.Unlock()
	err := removeAllBut(s.copies(), func(name string) bool {
		digest, ok := parseDigest(name)
		return ok && needed[digest]
	})
	return errors.Join(err, s.pruneMirrors())
}

func parseDigest(text string) (digest Digest, ok bool) {
	if len(text) != hex.EncodedLen(len(digest)) {
		return digest, false
	}
	_, err := hex.Decode(digest[:], []byte(text))
	return digest, err == nil
}

func removeAllBut(folder string, keeps func(name string) bool) error {
	names, err := listFolder(folder)
	if safefile.IsMissing(err) {
		return nil
	}
	for _, name := range names {
		if !keeps(name) {
			if removeErr := os.RemoveAll(filepath.Join(folder, name)); err == nil {
				err = removeErr
			}
		}
	}
	return err
}
