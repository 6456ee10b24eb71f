package revision

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/internal/statefile"
)

// kept is how many revisions a vardir holds, besides an older one that is in force.
const kept = 5

// A Store keeps revisions in a vardir. It shows only those of one node and one input; any others are
// pushed out as new ones come. Any goroutine may use it, and List, NextSerial and Reverted never wait for the disk.
type Store struct {
	owner owner
	*shelf
}

// A shelf is what a vardir holds, whoever owns it. A node's store shares one with those of its trials.
type shelf struct {
	vardir, dir string
	files       *pinned.Store
	log         *zap.Logger

	// disk is held while revisions' files are read or written.
	disk sync.Mutex
	// legacy is version 1's catalog, until it has been written in today's format.
	legacy *Revision
	// isTidy is set once whatever was found at the start has been cleared away.
	isTidy   bool
	lastList writtenList
	// prunedAt is zero if what the revisions need has changed since, and prunedFor is what was then in force.
	prunedAt  time.Time
	prunedFor pinned.Manifest

	mu sync.Mutex
	// entries has every revision that this release can read, whoever owns it.
	entries map[int]entry
	// newer holds the serials of a later release's revisions, which are left alone.
	newer      map[int]bool
	lastSerial int
	// reverted is as on disk. If revertHasEnded, that has yet to be written.
	reverted       *Revert
	revertHasEnded bool
}

// An owner says whose a stored thing is.
type owner struct {
	Certname string `json:"certname"`
	Input    string `json:"input"`
	// Trial is the environment that is being tried in place of the input's own, if one is.
	Trial string `json:"trial,omitempty"`
}

type entry struct {
	Summary
	owner       owner
	filesDigest string
}

// OpenStore reads what a vardir holds. A file that is damaged is set aside and logged, and costs only itself.
func OpenStore(vardir, certname, inputKey string, files *pinned.Store, log *zap.Logger) (*Store, error) {
	s := &Store{owner: owner{Certname: certname, Input: inputKey}}
	s.shelf = &shelf{
		vardir:  vardir,
		dir:     filepath.Join(vardir, "revisions"),
		files:   files,
		log:     cmp.Or(log, zap.NewNop()),
		entries: map[int]entry{},
		newer:   map[int]bool{},
	}
	found, err := os.ReadDir(s.dir)
	if err != nil && !safefile.IsMissing(err) {
		return nil, fmt.Errorf("cannot list the kept revisions: %w", err)
	}
	for _, file := range found {
		serial, isRevision := serialOf(file.Name())
		s.lastSerial = max(s.lastSerial, serial)
		if isRevision && file.Name() == filepath.Base(s.catalogPath(serial)) {
			s.index(serial)
		}
	}
	s.noteOtherNodes()
	s.adoptLegacy()
	s.readRevert()
	return s, nil
}

// serialOf takes the number from a name such as 12.catalog or 12.code.damaged.
func serialOf(name string) (serial int, isRevision bool) {
	number, _, _ := strings.Cut(name, ".")
	serial, err := strconv.Atoi(number)
	if err != nil || serial < 1 {
		return 0, false
	}
	return serial, true
}

func (s *Store) index(serial int) {
	header, err := s.readHeader(serial)
	if err == nil {
		s.entries[serial] = entry{header.Summary(), header.owner, header.FilesDigest}
		return
	}
	if _, isNewer := errors.AsType[*statefile.NewerError](err); isNewer {
		s.newer[serial] = true
	}
	s.log.Warn("cannot use a kept revision: " + err.Error())
}

func (s *Store) noteOtherNodes() {
	for _, e := range s.entries {
		if e.owner.Certname != s.owner.Certname {
			s.log.Warn(fmt.Sprintf("%s has revisions of the node %s, which are not used for %s", s.dir, e.owner.Certname, s.owner.Certname))
			return
		}
	}
}

// List returns the revisions, newest first.
func (s *Store) List() []Summary {
	return s.list(func(o owner) bool { return o == s.owner })
}

func (s *Store) list(isShown func(owner) bool) []Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	var summaries []Summary
	for _, serial := range s.newestFirst() {
		if e := s.entries[serial]; isShown(e.owner) {
			summaries = append(summaries, e.Summary)
		}
	}
	return summaries
}

func (s *Store) newestFirst() []int {
	serials := slices.Sorted(maps.Keys(s.entries))
	slices.Reverse(serials)
	return serials
}

// NextSerial is above that of every revision that the store has been given, even one that it failed to write.
func (s *Store) NextSerial() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastSerial + 1
}

// Load reads one of the revisions that List shows. One that turns out to be damaged leaves the list.
func (s *Store) Load(serial int) (*Revision, error) {
	s.disk.Lock()
	defer s.disk.Unlock()
	if s.legacy != nil && s.legacy.Serial == serial {
		return s.legacy, nil
	}
	s.mu.Lock()
	e, isListed := s.entries[serial]
	s.mu.Unlock()
	if !isListed || e.owner != s.owner {
		return nil, fmt.Errorf("there is no revision %d", serial)
	}
	r, err := s.readCatalog(serial)
	if isLost(err) {
		s.mu.Lock()
		delete(s.entries, serial)
		s.mu.Unlock()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use revision %d: %w", serial, err)
	}
	return r, nil
}

// Keep stores the revision in force, or its new catalog if it is stored already. Whatever the catalog leans
// on is durable before the catalog is, so a crash leaves each revision whole or absent.
func (s *Store) Keep(r *Revision) error {
	s.disk.Lock()
	defer s.disk.Unlock()
	s.mu.Lock()
	s.lastSerial = max(s.lastSerial, r.Serial)
	s.mu.Unlock()
	if !s.isForTrial() {
		s.migrateLegacy()
	}
	// A file with no copy is still known by its digest. That is better than a restart into an older revision.
	syncErr := s.files.Sync(r.Files)
	filesDigest, err := s.write(r)
	if err != nil {
		return err
	}
	s.mu.Lock()
	was, wasListed := s.entries[r.Serial]
	s.entries[r.Serial] = entry{r.Summary(), s.owner, filesDigest}
	s.mu.Unlock()
	s.dropTrials(r.Serial)
	if s.isForTrial() {
		return syncErr
	}
	if !wasListed || was.filesDigest != filesDigest || !s.isTidy {
		s.evict(r.Serial)
	}
	return errors.Join(syncErr, s.keepEndOfRevert())
}

// evict removes the oldest revisions. A failure only wastes room, and the next revision tries again.
func (s *Store) evict(inForce int) {
	s.mu.Lock()
	serials := s.newestFirst()
	for _, serial := range serials[min(kept, len(serials)):] {
		if serial != inForce && (s.reverted == nil || serial != s.reverted.To) {
			delete(s.entries, serial)
		}
	}
	listed := maps.Clone(s.entries)
	s.mu.Unlock()

	// What is left of a damaged revision stays for as long as the revision would have.
	oldest := 0
	if len(serials) >= kept {
		oldest = serials[kept-1]
	}
	found, err := os.ReadDir(s.dir)
	for _, file := range found {
		serial, isRevision := serialOf(file.Name())
		path := filepath.Join(s.dir, file.Name())
		e, isListed := listed[serial]
		isEvicted := isRevision && !isListed && serial < oldest && !s.newer[serial]
		isReplacedList := isListed && filepath.Ext(path) == ".files" && path != s.filesPath(serial, e.filesDigest)
		if isEvicted || isReplacedList {
			err = errors.Join(err, os.Remove(path))
		}
	}
	s.isTidy, s.prunedAt = true, time.Time{}
	if err = errors.Join(err, s.dropLegacy(listed)); err != nil {
		s.log.Warn("cannot remove an old revision: " + err.Error())
	}
}

// pruneEvery is how long files that no revision ever had, such as those of a plan that was dropped, may stay.
const pruneEvery = time.Minute

// Prune drops the pinned files that neither a stored revision nor the one in force needs. That may be nil.
// Nothing may be pinning files meanwhile. It costs next to nothing after a catalog that needs no other files.
func (s *Store) Prune(inForce *Revision) error {
	s.disk.Lock()
	defer s.disk.Unlock()
	var inUse pinned.Manifest
	if inForce != nil {
		inUse = inForce.Files
	}
	if time.Since(s.prunedAt) < pruneEvery && inUse.Equal(s.prunedFor) {
		return nil
	}
	s.mu.Lock()
	listed := maps.Clone(s.entries)
	s.mu.Unlock()
	needed := []pinned.Manifest{inUse}
	for serial, e := range listed {
		files, err := s.readFiles(serial, e.filesDigest)
		if err != nil && !isLost(err) {
			return err
		}
		needed = append(needed, files)
	}
	if err := s.files.Prune(needed...); err != nil {
		return err
	}
	s.prunedAt, s.prunedFor = time.Now(), inUse
	return nil
}
