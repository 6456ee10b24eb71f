// Package origin is where revisions come from: Puppet code on this machine, or a catalog file.
//
// An Origin gives Drafts. A Draft is one look at a deploy: it reads each file once, can be compiled as
// often as the search for a bad export needs, and is then sealed as a revision. Whether to compile at all
// is for the caller to decide, with Inputs.Changed and Unfinished.
package origin

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/lang"
)

// Input is where catalogs come from.
type Input struct {
	// CatalogFile is a catalog that is already compiled, or "-" for standard input.
	CatalogFile string
	// Code says what to compile if there is no CatalogFile. Its module path serves either.
	Code lang.Options
}

// An Origin gives the deploys of one Input.
type Origin interface {
	// Key tells this input from others that might use the same vardir.
	Key() string
	// Certname is the one that was given, or else the one in the facts file, or else the machine's.
	Certname(ctx context.Context) (string, error)
	// Current is what is deployed now. It reads nothing until it is compiled.
	Current(gatherFacts bool) Draft
	// Kept is a revision's own code and data, whatever is on disk, with today's facts and exports. If they
	// need more than it kept, Compile fails and names that.
	Kept(r *revision.Revision, gatherFacts bool) Draft
}

// New returns the origin of an input. The compiler must have been made from input.Code.
func New(input Input, compiler *lang.Compiler) (Origin, error) {
	if input.CatalogFile != "" {
		return newCatalogFile(input, compiler)
	}
	return &code{compiler: compiler, options: input.Code}, nil
}

// A Draft is a deploy on its way to being a revision. It holds the content of every file that it has read.
type Draft interface {
	// Compile returns a result even with an error. The cluster is nil with no bus. A later call sees the
	// same state of each file. It ends soon after ctx does, and kills what it runs.
	Compile(ctx context.Context, cluster graph.Cluster) (*Compiled, error)
	// Inputs are all that was read or looked for so far. Any goroutine may ask, during a Compile too.
	Inputs() Inputs
	// FactReads are those of every Compile so far. They are nil for a draft that compiles nothing.
	FactReads() *lang.FactReads
	// Revision seals the result of a Compile that succeeded. If this is still the deploy that newest was made
	// from, whatever facts and exports did, it has newest's Serial, ID and CreatedAt. Otherwise, or if newest is
	// nil, it has the given serial. A Kept or Stored draft stays the revision that it was.
	Revision(c *Compiled, files pinned.Manifest, newest *revision.Revision, serial int) *revision.Revision
}

// Compiled is what one compile of a Draft gave.
type Compiled struct {
	// Catalog is nil if the compile failed.
	Catalog     *graph.Catalog
	Environment string
	Modulepath  []string
	// Faults are what went wrong without stopping the compile.
	Faults []error
	// Incomplete is why the catalog may lack collected resources, if it may.
	Incomplete string
	// Collects is set if the code asks about other nodes.
	Collects bool
	// Matches lists, for each export query, the other nodes' exports that it found. A failed compile has them too.
	Matches [][]*graph.Resource
	// Collected lists the other nodes' exports that the catalog uses. The planner fills it in.
	Collected []*graph.Resource
	// Stale reports whether any question about other nodes would now have another answer. It is never nil.
	Stale func(graph.Cluster) bool
	// sealed is shared by the copies of a Compiled, and is set when it becomes a revision.
	sealed *atomic.Pointer[lang.Snapshot]
}

// Code is where the catalog's Deferred values find their functions, whatever is later deployed. It is nil while
// that is the disk: until a Current draft has been sealed, and for a catalog that has no code. Any goroutine may ask.
func (c *Compiled) Code() *lang.Snapshot {
	if c.sealed == nil {
		return nil
	}
	return c.sealed.Load()
}

func sealedAs(code *lang.Snapshot) *atomic.Pointer[lang.Snapshot] {
	sealed := new(atomic.Pointer[lang.Snapshot])
	sealed.Store(code)
	return sealed
}

// into gives a revision the catalog.
func (c *Compiled) into(r revision.Revision) *revision.Revision {
	r.Catalog, r.CompiledAt, r.Incomplete, r.Collects = c.Catalog, time.Now(), c.Incomplete, c.Collects
	r.Environment, r.Modulepath = c.Environment, c.Modulepath
	if c.sealed != nil {
		c.sealed.Store(r.Code)
	}
	return &r
}

// continues reports whether a catalog with this name, which may be empty, and these files can be of the same
// deploy as newest. If so it returns the files that serve for both.
func (c *Compiled) continues(newest *revision.Revision, name string, files pinned.Manifest) (pinned.Manifest, bool) {
	switch {
	case newest == nil, newest.IsNamed != (name != ""), newest.IsNamed && newest.ID != name:
	case newest.Environment != c.Environment, !slices.Equal(newest.Modulepath, c.Modulepath):
	default:
		return files.Extend(newest.Files)
	}
	return pinned.Manifest{}, false
}

// newRevision takes its id from the name, or else from what was read.
func newRevision(serial int, name string, read [sha256.Size]byte, files pinned.Manifest) revision.Revision {
	r := revision.Revision{Serial: serial, ID: name, IsNamed: name != "", CreatedAt: time.Now(), Files: files}
	if !r.IsNamed {
		ofFiles := files.Digest()
		r.ID = revision.DigestID(sha256.Sum256(append(read[:], ofFiles[:]...)))
	}
	return r
}

func neverStale(graph.Cluster) bool { return false }
