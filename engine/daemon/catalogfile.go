package daemon

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang"
)

// catalogFile is the source for a catalog that was compiled elsewhere.
type catalogFile struct {
	path     string
	compiler *lang.Compiler
	// stdin is set instead of path, and reads standard input only once.
	stdin func() (*graph.Catalog, error)
}

func newCatalogFile(path string, compiler *lang.Compiler) (*catalogFile, error) {
	if path == "-" {
		read := func() (*graph.Catalog, error) { return graph.ReadCatalog(os.Stdin) }
		return &catalogFile{path: "standard input", compiler: compiler, stdin: sync.OnceValues(read)}, nil
	}
	path, err := filepath.Abs(path)
	return &catalogFile{path: path, compiler: compiler}, err
}

func (f *catalogFile) key() string { return "catalog " + f.path }

func (f *catalogFile) load(context.Context, loadRequest) (*loaded, error) {
	result := &loaded{inputs: fileVersion{}}
	var err error
	if f.stdin != nil {
		result.catalog, err = f.stdin()
	} else {
		result.inputs = versionOf(f.path)
		result.catalog, err = readCatalog(f.path)
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", f.path, err)
	}
	result.environment = result.catalog.Environment
	result.modulepath, err = f.compiler.Modulepath(result.environment)
	return result, err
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

// fileVersion is one file's content at one time. The zero value stands for no file at all.
type fileVersion struct {
	path string
	sum  [sha256.Size]byte // zero if the file could not be read
}

func versionOf(path string) fileVersion {
	version := fileVersion{path: path}
	// Reading a pipe here would leave nothing for the load.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > graph.MaxCatalogBytes {
		return version
	}
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		hash := sha256.New()
		if _, err := io.Copy(hash, io.LimitReader(file, graph.MaxCatalogBytes+1)); err == nil {
			hash.Sum(version.sum[:0])
		}
	}
	return version
}

func (v fileVersion) Paths() []string {
	if v.path == "" {
		return nil
	}
	return []string{v.path}
}

func (fileVersion) Listed() []string { return nil }

func (v fileVersion) Changed() (string, bool) { return v.path, v.path != "" && versionOf(v.path) != v }
