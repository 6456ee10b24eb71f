package origin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/tautcm/taut/engine/revision"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/lang"
)

// code is the origin for Puppet code that is compiled here.
type code struct {
	compiler *lang.Compiler
	options  lang.Options
}

func (c *code) Key() string {
	switch {
	case c.options.Code != "":
		return fmt.Sprintf("code %x", sha256.Sum256([]byte(c.options.Code)))
	case c.options.Manifest != "":
		path, _ := filepath.Abs(c.options.Manifest) // the compile fails too if there is no working folder
		return "manifest " + path
	}
	return fmt.Sprintf("environment %q in %q", c.options.Environment, c.options.EnvironmentPath)
}

func (c *code) Certname(context.Context) (string, error) { return certname(c.options) }

func certname(options lang.Options) (string, error) {
	if options.Certname != "" {
		return options.Certname, nil
	}
	return lang.DefaultCertname(options.FactsFile)
}

func (c *code) Current(gatherFacts bool) Draft {
	d := &codeDraft{code: c, files: c.compiler.NewFiles(), gatherFacts: gatherFacts, factReads: &lang.FactReads{}}
	d.found.Store(&place{stamp: stampOf("")})
	return d
}

type codeDraft struct {
	code        *code
	files       *lang.Files
	gatherFacts bool
	// factReads outlive the draft, and would keep all that it read in memory if they lay within it.
	factReads *lang.FactReads
	found     atomic.Pointer[place]
}

// A place is where a compile found its code, and what the tool that put it there says of it.
type place struct {
	layout lang.Layout
	stamp  *stamp
}

func (d *codeDraft) Compile(ctx context.Context, cluster graph.Cluster) (*Compiled, error) {
	request := lang.Request{Cluster: cluster, Files: d.files, GatherFacts: d.gatherFacts, FactReads: d.factReads}
	result, err := d.code.compiler.Compile(ctx, request)
	d.gatherFacts = false
	found := place{layout: result.Layout, stamp: d.found.Load().stamp}
	if dir := d.code.folder(result.Layout); dir != found.stamp.dir {
		found.stamp = stampOf(dir)
	}
	d.found.Store(&found)
	return compiledFrom(result, nil), err
}

// folder is where to look for the deploy's id. Code on the command line has none.
func (c *code) folder(layout lang.Layout) string {
	switch {
	case c.options.Code != "":
		return ""
	case c.options.Manifest != "" && layout.Dir == "" && layout.Manifest != "":
		if info, err := os.Stat(layout.Manifest); err == nil && info.IsDir() {
			return layout.Manifest
		}
		return filepath.Dir(layout.Manifest)
	}
	return layout.Dir
}

func compiledFrom(result *lang.Result, code *lang.Snapshot) *Compiled {
	return &Compiled{
		Catalog:     result.Catalog,
		Environment: result.Environment,
		Modulepath:  result.Modulepath,
		Faults:      result.Faults,
		Collects:    result.Collects,
		Matches:     result.Matches,
		Stale:       result.Stale,
		sealed:      sealedAs(code),
	}
}

func (d *codeDraft) Inputs() Inputs {
	return &codeInputs{record: d.files.Record(), place: *d.found.Load()}
}

func (d *codeDraft) FactReads() *lang.FactReads { return d.factReads }

func (d *codeDraft) Revision(c *Compiled, files pinned.Manifest, newest *revision.Revision, serial int) *revision.Revision {
	found := d.found.Load()
	name := found.stamp.id
	if name == "" && found.layout.HasConfigVersion {
		name = idFromVersion(c.Catalog.Version)
	}
	r, isSameDeploy := d.continued(c, name, files, newest)
	if !isSameDeploy {
		snapshot := d.files.Snapshot()
		read := snapshot.Digest()
		r = newRevision(serial, name, sha256.Sum256(append(read[:], d.code.options.Code...)), files)
		r.Code = snapshot
	}
	r.Layout, r.Landmark = found.layout, found.stamp.landmark()
	r.ReadsLiveFacts = d.factReads.Subjects() != 0
	return c.into(r)
}

func (d *codeDraft) continued(c *Compiled, name string, files pinned.Manifest, newest *revision.Revision) (r revision.Revision, isSameDeploy bool) {
	files, isSameDeploy = c.continues(newest, name, files)
	if !isSameDeploy || newest.Code == nil {
		return r, false
	}
	r = *newest
	r.Files = files
	r.Code, isSameDeploy = d.files.Extend(newest.Code)
	return r, isSameDeploy
}

// codeInputs are those of a draft of code.
type codeInputs struct {
	record *lang.Record
	place
}

func (c *codeInputs) Paths() []string { return append(c.record.Paths(), c.stamp.sources...) }

func (c *codeInputs) Listed() []string { return c.record.Listed() }

func (c *codeInputs) Changed() (what string, changed bool) {
	if c.stamp.hasChanged() {
		return c.stamp.dir, true
	}
	return c.record.Changed()
}

func (c *codeInputs) equal(other *codeInputs) bool {
	return c.layout == other.layout && c.stamp.equal(other.stamp) && c.record.Equal(other.record)
}
