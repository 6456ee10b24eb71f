package origin

import (
	"context"

	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/lang"
)

// Stored compiles nothing, and gives a revision's latest catalog.
func Stored(r *revision.Revision) Draft { return storedDraft{r} }

type storedDraft struct{ stored *revision.Revision }

func (d storedDraft) Compile(context.Context, graph.Cluster) (*Compiled, error) {
	return &Compiled{
		Catalog:     d.stored.Catalog,
		Environment: d.stored.Environment,
		Modulepath:  d.stored.Modulepath,
		Incomplete:  d.stored.Incomplete,
		Collects:    d.stored.Collects,
		Stale:       neverStale,
		sealed:      sealedAs(d.stored.Code),
	}, nil
}

func (storedDraft) Inputs() Inputs { return Join() }

func (storedDraft) FactReads() *lang.FactReads { return nil }

func (d storedDraft) Revision(*Compiled, pinned.Manifest, *revision.Revision, int) *revision.Revision {
	return d.stored
}
