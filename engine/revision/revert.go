package revision

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/tautcm/taut/internal/statefile"
)

// A Revert says that an older revision is in force on purpose.
type Revert struct {
	// To is the serial of that revision.
	To int `json:"to"`
	// From is the id of the deploy that is passed over.
	From string `json:"from"`
}

type revertFile struct {
	Version int `json:"version"`
	owner
	// Revert is null once it has ended. Writing that is durable, where removing the file would not be.
	Revert *Revert `json:"revert"`
}

func (s *Store) revertPath() string { return filepath.Join(s.dir, "reverted") }

func (s *Store) readRevert() {
	var stored revertFile
	switch _, err := statefile.Read(s.revertPath(), formatVersion, &stored); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		s.log.Error("if a revert was in force, it has ended: " + err.Error())
	case stored.owner == s.owner:
		s.reverted = stored.Revert
	}
}

// Reverted returns the revert that is in force, if one is.
func (s *Store) Reverted() (Revert, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reverted == nil || s.revertHasEnded || s.isForTrial() {
		return Revert{}, false
	}
	return *s.reverted, true
}

// SetReverted is durable once it has returned. After an error nothing has changed.
func (s *Store) SetReverted(revert Revert) error {
	s.disk.Lock()
	defer s.disk.Unlock()
	return s.writeRevert(&revert)
}

// EndRevert ends the revert at once, if there is one. The next Keep that succeeds makes that durable, so that a
// restart never finds the end without the revision that brought it.
func (s *Store) EndRevert() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revertHasEnded = s.reverted != nil
}

// keepEndOfRevert needs s.disk.
func (s *Store) keepEndOfRevert() error {
	s.mu.Lock()
	hasEnded := s.revertHasEnded
	s.mu.Unlock()
	if !hasEnded {
		return nil
	}
	return s.writeRevert(nil)
}

// writeRevert needs s.disk.
func (s *Store) writeRevert(revert *Revert) error {
	if err := statefile.Write(s.revertPath(), revertFile{Version: formatVersion, owner: s.owner, Revert: revert}, nil); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reverted, s.revertHasEnded = revert, false
	return nil
}
