package origin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/lang"
)

// catalogFile is the origin for a catalog that was compiled elsewhere.
type catalogFile struct {
	path     string
	compiler *lang.Compiler
	options  lang.Options
	// stdin is set instead of path, and reads standard input only once.
	stdin func() (*graph.Catalog, error)
}

func newCatalogFile(input Input, compiler *lang.Compiler) (*catalogFile, error) {
	f := &catalogFile{compiler: compiler, options: input.Code}
	if input.CatalogFile == "-" {
		f.path = "standard input"
		f.stdin = sync.OnceValues(func() (*graph.Catalog, error) { return graph.ReadCatalog(os.Stdin) })
		return f, nil
	}
	var err error
	f.path, err = filepath.Abs(input.CatalogFile)
	return f, err
}

func (f *catalogFile) Key() string { return "catalog " + f.path }

func (f *catalogFile) Certname(context.Context) (string, error) { return certname(f.options) }

func (f *catalogFile) Current(bool) Draft { return &catalogDraft{origin: f} }

// Kept is Stored, since nothing but the file decides the catalog.
func (f *catalogFile) Kept(r *revision.Revision, _ bool) Draft { return Stored(r) }

type catalogDraft struct {
	origin *catalogFile
	// version is nil until the file has been read.
	version atomic.Pointer[fileVersion]
	catalog *graph.Catalog
	err     error
}

func (d *catalogDraft) Compile(context.Context, graph.Cluster) (*Compiled, error) {
	if d.version.Load() == nil {
		d.read()
	}
	compiled := &Compiled{Stale: neverStale}
	if d.err != nil {
		return compiled, fmt.Errorf("%s: %w", d.origin.path, d.err)
	}
	modulepath, err := d.origin.compiler.Modulepath(d.catalog.Environment)
	if err == nil {
		compiled.Catalog, compiled.Environment, compiled.Modulepath = d.catalog, d.catalog.Environment, modulepath
	}
	return compiled, err
}

func (d *catalogDraft) read() {
	if d.origin.stdin != nil {
		d.version.Store(&fileVersion{})
		d.catalog, d.err = d.origin.stdin()
		return
	}
	version := versionOf(d.origin.path)
	d.version.Store(&version)
	d.catalog, d.err = readCatalog(d.origin.path)
}

func (d *catalogDraft) Inputs() Inputs {
	if version := d.version.Load(); version != nil {
		return *version
	}
	return fileVersion{}
}

func (*catalogDraft) FactReads() *lang.FactReads { return nil }

func (d *catalogDraft) Revision(c *Compiled, files pinned.Manifest, newest *revision.Revision, serial int) *revision.Revision {
	name, sum := idFromVersion(d.catalog.Version), d.digest()
	digest := hex.EncodeToString(sum[:])
	if both, isSameDeploy := c.continues(newest, name, files); isSameDeploy && newest.CatalogDigest == digest {
		r := *newest
		r.Files = both
		return c.into(r)
	}
	r := newRevision(serial, name, sum, files)
	r.CatalogDigest = digest
	return c.into(r)
}

// digest leaves out the version, which Puppet sets to the time: a catalog that a timer fetches again is no new deploy.
func (d *catalogDraft) digest() [sha256.Size]byte {
	unversioned := *d.catalog
	unversioned.Version = ""
	hash := sha256.New()
	_ = graph.WriteCatalog(hash, &unversioned) // writing to a hash cannot fail
	return [sha256.Size]byte(hash.Sum(nil))
}

func readCatalog(path string) (*graph.Catalog, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > graph.MaxCatalogBytes {
		return nil, graph.ErrCatalogTooLarge
	}
	return graph.ReadCatalog(file)
}
