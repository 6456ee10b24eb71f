// Package revision is one deploy as a value, and the store that keeps the last few in the vardir.
//
// A revision has two parts. Its code, data and module files are what the deploy gave, and stay as they were.
// Its catalog is the latest that they were compiled to, and follows the node's facts and others' exports.
package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/lang"
)

// A Revision is what one deploy gives a node. It is never changed once made: a later catalog of the same
// deploy comes as another value with the same Serial.
type Revision struct {
	// Serial numbers the revisions of one vardir. Several may share an ID, which names the deploy.
	Serial int    `json:"serial"`
	ID     string `json:"id"`
	// IsNamed is false if the ID is only a digest of what was read.
	IsNamed     bool      `json:"named,omitempty"`
	CreatedAt   time.Time `json:"created_at"`
	Environment string    `json:"environment"`
	Modulepath  []string  `json:"modulepath"`

	Catalog    *graph.Catalog `json:"-"`
	CompiledAt time.Time      `json:"compiled_at"`
	// Incomplete is why the catalog may lack collected resources, if it may.
	Incomplete string `json:"incomplete,omitempty"`
	// Collects is set if the code asks about other nodes.
	Collects bool `json:"collects,omitempty"`
	// ReadsLiveFacts is set if the catalog rests on addresses, the host name, mounts or the time zone.
	ReadsLiveFacts bool `json:"reads_live_facts,omitempty"`

	// Files are the module files that it uses as sources, and the Ruby that applies it.
	Files pinned.Manifest `json:"-"`
	// Code is the code and data that it read. It is nil for a catalog that was compiled elsewhere, for one
	// that version 1 kept, and if the stored copy is damaged.
	Code *lang.Snapshot `json:"-"`
	// CatalogDigest stands in for Code if the catalog was compiled elsewhere.
	CatalogDigest string `json:"catalog_digest,omitempty"`

	// Layout and Landmark say what was on disk, so that its absence can be told from a site that never had it.
	Layout lang.Layout `json:"layout,omitzero"`
	// Landmark is the record of r10k or g10k that came with it, or else git's HEAD, if it had either.
	Landmark string `json:"landmark,omitempty"`
}

// PinsFiles is false for the catalog that version 1 kept, whose module files can only be read where they are.
func (r *Revision) PinsFiles() bool { return r.Files.IsRecorded() }

// A Summary is what a list of revisions shows of one.
type Summary struct {
	Serial      int
	ID          string
	CreatedAt   time.Time
	Environment string
}

// Summary describes the revision.
func (r *Revision) Summary() Summary {
	return Summary{Serial: r.Serial, ID: r.ID, CreatedAt: r.CreatedAt, Environment: r.Environment}
}

// DigestID is the id of a deploy that has no name of its own.
func DigestID(digest [sha256.Size]byte) string { return hex.EncodeToString(digest[:6]) }
