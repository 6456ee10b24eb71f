package revision

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/statefile"
)

// Version 1 kept only the last good catalog: this header on one line, followed by the catalog's JSON.
type legacyHeader struct {
	Input       string    `json:"input"`
	CompiledAt  time.Time `json:"compiled_at"`
	Environment string    `json:"environment"`
	Modulepath  []string  `json:"modulepath"`
	Incomplete  string    `json:"incomplete"`
	// Types is missing from the earliest files.
	Types graph.Types `json:"types"`
}

const legacyVersion = 1

func (s *Store) legacyPath() string { return filepath.Join(s.vardir, "last-good-catalog") }

// adoptLegacy lists version 1's catalog as the newest revision. It writes nothing, so that a full disk cannot
// keep it from being enforced.
func (s *Store) adoptLegacy() {
	r, err := s.readLegacy()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.log.Warn("cannot use the last good catalog: " + err.Error())
	}
	if r == nil {
		return
	}
	for _, e := range s.entries {
		if e.ID == r.ID && e.CreatedAt.Equal(r.CreatedAt) {
			return // A crash came between copying it and removing it.
		}
	}
	s.lastSerial++
	r.Serial = s.lastSerial
	s.legacy, s.entries[r.Serial] = r, entry{Summary: r.Summary(), owner: s.owner}
}

// readLegacy returns nothing for the catalog of another input.
func (s *Store) readLegacy() (*Revision, error) {
	path := s.legacyPath()
	var header legacyHeader
	body, err := statefile.Read(path, legacyVersion, &header)
	if err != nil || header.Input != s.owner.Input {
		return nil, err
	}
	catalog, err := graph.ReadCatalog(bytes.NewReader(body))
	if err != nil {
		return nil, &statefile.DamagedError{Path: path, Cause: err}
	}
	// Only the catalog says whose it is. One that was compiled elsewhere need not bear this node's name.
	if catalog.Name != s.owner.Certname && !strings.HasPrefix(header.Input, "catalog ") {
		return nil, fmt.Errorf("%s is that of the node %s, and this is %s", path, catalog.Name, s.owner.Certname)
	}
	catalog.Types = header.Types
	return &Revision{
		ID:          DigestID(sha256.Sum256(body)),
		CreatedAt:   header.CompiledAt,
		Environment: header.Environment,
		Modulepath:  header.Modulepath,
		Catalog:     catalog,
		CompiledAt:  header.CompiledAt,
		Incomplete:  header.Incomplete,
	}, nil
}

// migrateLegacy copies version 1's catalog before anything newer is written. If it cannot, that stays in memory.
func (s *Store) migrateLegacy() {
	if s.legacy == nil {
		return
	}
	if _, err := s.write(s.legacy); err == nil {
		s.legacy = nil
	}
}

// dropLegacy follows the writing of a revision. If the old file stayed, the next start would take it for the newest.
func (s *Store) dropLegacy(listed map[int]entry) error {
	if s.legacy != nil {
		if _, isListed := listed[s.legacy.Serial]; !isListed {
			s.legacy = nil
		}
	}
	if err := os.Remove(s.legacyPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
