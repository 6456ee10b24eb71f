package origin

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/tautcm/taut/graph"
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

func (f *catalogFile) Current(bool) Draft {
	if f.stdin != nil {
		return &catalogDraft{origin: f, read: f.stdin, version: File("")}
	}
	read := sync.OnceValues(func() (*graph.Catalog, error) { return readCatalog(f.path) })
	return &catalogDraft{origin: f, read: read, version: File(f.path)}
}

type catalogDraft struct {
	origin  *catalogFile
	read    func() (*graph.Catalog, error)
	version Inputs
}

func (d *catalogDraft) Compile(context.Context, graph.Cluster) (*Compiled, error) {
	compiled := &Compiled{Stale: neverStale}
	catalog, err := d.read()
	if err != nil {
		return compiled, fmt.Errorf("%s: %w", d.origin.path, err)
	}
	compiled.Catalog, compiled.Environment = catalog, catalog.Environment
	compiled.Modulepath, err = d.origin.compiler.Modulepath(catalog.Environment)
	return compiled, err
}

func (d *catalogDraft) Inputs() Inputs { return d.version }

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
