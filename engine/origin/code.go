package origin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"github.com/tautcm/taut/graph"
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
	return &codeDraft{compiler: c.compiler, files: c.compiler.NewFiles(), gatherFacts: gatherFacts}
}

type codeDraft struct {
	compiler    *lang.Compiler
	files       *lang.Files
	gatherFacts bool
}

func (d *codeDraft) Compile(ctx context.Context, cluster graph.Cluster) (*Compiled, error) {
	result, err := d.compiler.Compile(ctx, lang.Request{Cluster: cluster, Files: d.files, GatherFacts: d.gatherFacts})
	d.gatherFacts = false
	return &Compiled{
		Catalog:     result.Catalog,
		Environment: result.Environment,
		Modulepath:  result.Modulepath,
		Faults:      result.Faults,
		Collects:    result.Collects,
		Collected:   result.Accepted,
		Stale:       result.Stale,
	}, err
}

func (d *codeDraft) Inputs() Inputs { return d.files.Record() }
