package origin

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/lang"
)

func (c *code) Kept(r *revision.Revision, gatherFacts bool) Draft {
	return &keptDraft{compiler: c.compiler, kept: r, gatherFacts: gatherFacts, factReads: &lang.FactReads{}}
}

// A keptDraft's inputs are only the machine's own files, such as its facts.
type keptDraft struct {
	compiler    *lang.Compiler
	kept        *revision.Revision
	gatherFacts bool
	// factReads outlive the draft, and would keep all that it read in memory if they lay within it.
	factReads *lang.FactReads
	// files is nil until the first Compile has read the revision's code.
	files atomic.Pointer[lang.Files]
}

func (d *keptDraft) Compile(ctx context.Context, cluster graph.Cluster) (*Compiled, error) {
	if err := d.open(); err != nil {
		return &Compiled{Stale: neverStale}, err
	}
	request := lang.Request{Cluster: cluster, Files: d.files.Load(), GatherFacts: d.gatherFacts, FactReads: d.factReads}
	result, err := d.compiler.Compile(ctx, request)
	d.gatherFacts = false
	if err == nil {
		result.Catalog.Version = d.kept.Catalog.Version
	}
	return compiledFrom(result, d.kept.Code), err
}

func (d *keptDraft) open() error {
	if d.files.Load() != nil {
		return nil
	}
	if d.kept.Code == nil {
		return fmt.Errorf("revision %d has only a catalog, and no code to compile", d.kept.Serial)
	}
	files, err := d.compiler.KeptFiles(d.kept.Code)
	if err != nil {
		return fmt.Errorf("cannot read the code of revision %d: %w", d.kept.Serial, err)
	}
	d.files.Store(files)
	return nil
}

func (d *keptDraft) Inputs() Inputs {
	files := d.files.Load()
	if files == nil {
		return Join()
	}
	return &codeInputs{record: files.Record(), place: place{stamp: stampOf("")}}
}

func (d *keptDraft) FactReads() *lang.FactReads { return d.factReads }

func (d *keptDraft) Revision(c *Compiled, _ pinned.Manifest, _ *revision.Revision, _ int) *revision.Revision {
	r := *d.kept
	r.ReadsLiveFacts = d.factReads.Subjects() != 0
	return c.into(r)
}
