package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
)

// A Snapshot is a deploy as compiles saw it: every answer, with the files' contents. It holds those in
// memory until it has been stored. A private key is never part of it, but for its digest.
type Snapshot struct {
	answers *answers

	mu       sync.Mutex
	contents map[[sha256.Size]byte][]byte
	// stored gives back what Encode gave. It is set once contents is not.
	stored func() ([]byte, error)
	// isLost is set once that has failed.
	isLost atomic.Bool
}

var privateKeyStart = regexp.MustCompile(`(?m)^-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----\r?$`)

// isPrivateKey is true of a PEM file that holds a key. In YAML a key is indented or quoted, and is data.
func isPrivateKey(data []byte) bool {
	return bytes.Contains(data, []byte("PRIVATE KEY")) && privateKeyStart.Match(data)
}

// Snapshot returns what has been read of the deploy so far.
func (r *Reader) Snapshot() *Snapshot {
	s := &Snapshot{answers: r.answers(), contents: map[[sha256.Size]byte][]byte{}}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.contents {
		if c.err == nil && !isPrivateKey(c.data) {
			s.contents[c.digest] = c.data
		}
	}
	return s
}

// Extend reports whether the reader saw the same deploy as an earlier snapshot, and if so returns one that
// serves for both. Other facts or exports make a compile ask other questions; only an edit changes an answer.
func (r *Reader) Extend(earlier *Snapshot) (extended *Snapshot, isSameDeploy bool) {
	novel, agrees := r.answers().compare(earlier.answers)
	if !agrees {
		return nil, false
	}
	if novel == 0 && !earlier.isLost.Load() {
		return earlier, true
	}
	both := r.clone()
	both.askAgain(earlier.answers)
	if _, agrees := both.answers().compare(earlier.answers); !agrees {
		// Something that only the earlier compiles needed has been edited, and does not belong with the rest.
		return r.Snapshot(), true
	}
	return both.Snapshot(), true
}

func (r *Reader) clone() *Reader {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &Reader{
		contents: maps.Clone(r.contents),
		kinds:    maps.Clone(r.kinds),
		globs:    maps.Clone(r.globs),
		programs: maps.Clone(r.programs),
	}
}

func (r *Reader) askAgain(a *answers) {
	for path := range a.files {
		remember(r, r.contents, path, readUnlessStream)
	}
	for path := range a.kinds {
		remember(r, r.kinds, path, kindOf)
	}
	for path := range a.programs {
		remember(r, r.programs, path, isExecutable)
	}
	for pattern := range a.globs {
		remember(r, r.globs, pattern, glob)
	}
}

// Digest covers the names and contents of the files that were read.
func (s *Snapshot) Digest() [sha256.Size]byte {
	all := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(s.answers.files)) {
		if file := s.answers.files[path]; file.failure.err() == nil {
			fmt.Fprintf(all, "%x %q\n", file.digest, path)
		}
	}
	return [sha256.Size]byte(all.Sum(nil))
}

// Verify reads the stored contents. If it cannot, Extend makes another copy when it next has the chance.
func (s *Snapshot) Verify() error {
	_, err := s.loadContents()
	return err
}

// IsStored reports whether the contents have left memory.
func (s *Snapshot) IsStored() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stored != nil
}

// MarkStored frees the contents. From now on they come from stored, which gives back what Encode gave.
func (s *Snapshot) MarkStored(stored func() ([]byte, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.contents, s.stored = nil, stored
}

func (s *Snapshot) loadContents() (map[[sha256.Size]byte][]byte, error) {
	s.mu.Lock()
	contents, stored := s.contents, s.stored
	s.mu.Unlock()
	if stored == nil {
		return contents, nil
	}
	data, err := stored()
	s.isLost.Store(err != nil)
	if err != nil {
		return nil, err
	}
	_, body, _ := bytes.Cut(data, []byte("\n"))
	return decodeContents(body)
}

// NewKeptReader starts a compile that sees the deploy as a snapshot has it, and the machine as it is now.
// A question that the snapshot cannot answer has the answer "missing", and is reported by Lack.
func NewKeptReader(cache *Cache, snapshot *Snapshot) (*Reader, error) {
	contents, err := snapshot.loadContents()
	if err != nil {
		return nil, err
	}
	r := NewReader(cache)
	r.kept = snapshot.answers
	maps.Copy(r.kinds, r.kept.kinds)
	maps.Copy(r.globs, r.kept.globs)
	maps.Copy(r.programs, r.kept.programs)
	for path, file := range snapshot.answers.files {
		c := content{digest: file.digest, err: file.failure.err()}
		data, isCopied := contents[file.digest]
		c.data, c.leftOnDisk = data, c.err == nil && !isCopied
		r.contents[path] = c
	}
	return r, nil
}

// ReadOn lets a kept reader ask the disk what its snapshot cannot answer. Call it before any question.
func (r *Reader) ReadOn() { r.readsOn = true }

// Begin starts one of the compiles that a reader serves. The end of ctx interrupts the reading of a pipe.
func (r *Reader) Begin(ctx context.Context) {
	for _, part := range []*Reader{r, r.machine} {
		part.mu.Lock()
		part.ctx, part.lack = ctx, nil
		part.mu.Unlock()
	}
}

// Lack names the first thing since Begin that a kept reader could not supply. Code may shrug off a missing
// file, so whatever a compile gave is void if there is one.
func (r *Reader) Lack() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lack
}

func (r *Reader) noteLack(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lack == nil {
		r.lack = err
	}
	return err
}

func notKept(path string) error {
	return fmt.Errorf("this revision has no copy of %s, which it did not need while it was deployed", path)
}

func movedOn(path string) error {
	return fmt.Errorf("this revision needs %s on disk, and that has changed since it was deployed", path)
}

// Lend makes an input of a file that another process is about to open or run, or just has. A kept reader
// refuses one that is no longer the snapshot's own. Any other fault is for that process to report.
func (r *Reader) Lend(path string) error {
	path = absolute(path)
	if r.kept == nil {
		r.content(path)
		return nil
	}
	switch file, isKept := r.kept.files[path]; {
	case !isKept && r.readsOn:
	case !isKept:
		return r.noteLack(notKept(path))
	case !file.isOnDisk(path):
		return r.noteLack(movedOn(path))
	}
	return nil
}

// completeKept takes a file that the snapshot knows only by its digest from the disk, if that is the same.
func (r *Reader) completeKept(path string, c content) content {
	if _, isKept := r.kept.files[path]; !isKept && !r.readsOn {
		return content{err: notKept(path)}
	}
	if !c.leftOnDisk {
		return c
	}
	if now := readUnlessStream(path); now.digest == c.digest {
		return now
	}
	return content{err: r.noteLack(movedOn(path))}
}
