package daemon

import (
	"context"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang"
)

// Input is where catalogs come from.
type Input struct {
	// CatalogFile is a catalog that is already compiled, or "-" for standard input.
	CatalogFile string
	// Code says what to compile if there is no CatalogFile. Its module path serves either.
	Code lang.Options
}

// A source gives the catalogs of one Input.
type source interface {
	// load returns a result even with an error, so that what it read can be watched.
	load(ctx context.Context, request loadRequest) (*loaded, error)
	// key tells this input from others that might use the same vardir.
	key() string
}

type loadRequest struct {
	gatherFacts bool
	// cluster is nil with no bus.
	cluster graph.Cluster
}

// loaded is a catalog and where it came from.
type loaded struct {
	catalog     *graph.Catalog
	environment string
	modulepath  []string
	inputs      inputs
	// faults are what went wrong without stopping the compile.
	faults []error
	collected
}

// inputs are the files that one load read or looked for.
type inputs interface {
	Paths() []string
	// Listed returns those of Paths that are folders whose entries matter.
	Listed() []string
	// Changed names a path that would now read differently.
	Changed() (what string, changed bool)
}

// withFile adds one more file to a load's inputs.
type withFile struct {
	inputs
	file fileVersion
}

func (w withFile) Paths() []string { return append(w.file.Paths(), w.inputs.Paths()...) }

func (w withFile) equal(other withFile) bool {
	return w.file == other.file && lang.SameInputs(w.inputs, other.inputs)
}

func (w withFile) Changed() (string, bool) {
	if what, changed := w.file.Changed(); changed {
		return what, true
	}
	return w.inputs.Changed()
}
