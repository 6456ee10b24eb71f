package revision

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/tautcm/taut/internal/statefile"
)

// A Trial says that another environment than the node's own is in force, for a time.
type Trial struct {
	Environment string `json:"environment"`
	// OwnEnvironment is the one that the node was in, which a classifier may have chosen.
	OwnEnvironment string    `json:"own_environment"`
	Until          time.Time `json:"until"`
}

type trialFile struct {
	Version  int    `json:"version"`
	Certname string `json:"certname"`
	// Trial is null once it has ended.
	Trial *Trial `json:"trial"`
}

func (s *Store) trialPath() string { return filepath.Join(s.dir, "trial") }

// ForTrial returns the store for the revisions of a trial. It keeps only the latest, until any other revision
// is kept, so that no trial can push out what the node is to return to.
func (s *Store) ForTrial(environment string) *Store {
	tried := *s
	tried.owner.Trial = environment
	return &tried
}

func (s *Store) isForTrial() bool { return s.owner.Trial != "" }

// ListWithTrials is List, with the revision of any trial too.
func (s *Store) ListWithTrials() []Summary {
	return s.list(func(o owner) bool { return o.Certname == s.owner.Certname && o.Input == s.owner.Input })
}

// Trial reads the trial that was last set, unless it has been cleared. Its time may be up.
func (s *Store) Trial() (Trial, bool) {
	var stored trialFile
	switch _, err := statefile.Read(s.trialPath(), formatVersion, &stored); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		s.log.Error("if a trial was under way, it has ended: " + err.Error())
	case stored.Trial != nil && !stored.Trial.Until.IsZero() && stored.Certname == s.owner.Certname:
		return *stored.Trial, true
	}
	return Trial{}, false
}

// SetTrial is durable once it has returned. After an error nothing has changed.
func (s *Store) SetTrial(trial Trial) error { return s.writeTrial(&trial) }

// ClearTrial ends the trial, also on a full disk.
func (s *Store) ClearTrial() error {
	if s.writeTrial(nil) == nil {
		return nil
	}
	// A power cut may undo this, and the trial then runs until its time is up.
	return os.Remove(s.trialPath())
}

func (s *Store) writeTrial(trial *Trial) error {
	return statefile.Write(s.trialPath(), trialFile{Version: formatVersion, Certname: s.owner.Certname, Trial: trial}, nil)
}

// dropTrials removes every trial's revisions but the one in force. It needs s.disk.
func (s *Store) dropTrials(inForce int) {
	var spent []int
	s.mu.Lock()
	for serial, e := range s.entries {
		if e.owner.Trial != "" && serial != inForce {
			spent = append(spent, serial)
			delete(s.entries, serial)
		}
	}
	s.mu.Unlock()
	for _, serial := range spent {
		s.prunedAt = time.Time{}
		// The catalog goes first, so that a crash leaves the revision whole or absent.
		err := os.Remove(s.catalogPath(serial))
		rest, _ := fs.Glob(os.DirFS(s.dir), strconv.Itoa(serial)+".*") // the pattern is well formed
		for _, name := range rest {
			err = errors.Join(err, os.Remove(filepath.Join(s.dir, name)))
		}
		if err != nil {
			s.log.Warn("cannot remove the revision of a trial: " + err.Error())
		}
	}
}
