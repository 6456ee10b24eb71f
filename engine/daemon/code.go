package daemon

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang"
)

// code is the source for Puppet code that is compiled here.
type code struct {
	compiler *lang.Compiler
	options  lang.Options
}

func (c code) key() string {
	switch {
	case c.options.Code != "":
		return fmt.Sprintf("code %x", sha256.Sum256([]byte(c.options.Code)))
	case c.options.Manifest != "":
		path, _ := filepath.Abs(c.options.Manifest) // the compile fails too if there is no working folder
		return "manifest " + path
	}
	return fmt.Sprintf("environment %q in %q", c.options.Environment, c.options.EnvironmentPath)
}

func (c code) load(ctx context.Context, request loadRequest) (*loaded, error) {
	result, err := c.compiler.Compile(ctx, lang.Request{Cluster: request.cluster, GatherFacts: request.gatherFacts})
	return &loaded{
		catalog:     result.Catalog,
		environment: result.Environment,
		modulepath:  result.Modulepath,
		inputs:      result.Inputs,
		faults:      result.Faults,
		collected:   collected{collects: result.Collects, stale: result.Stale, matches: result.Matches},
	}, err
}

// Compile returns the catalog that Apply would enforce. It changes nothing, and publishes nothing.
func Compile(ctx context.Context, config Config) (*graph.Catalog, error) {
	return inspect(ctx, config, func(p *planner, result *loaded) (*graph.Catalog, error) {
		compiled, err := p.plans.Compile(ctx, p.request(result))
		if err != nil {
			return nil, err
		}
		result.catalog, result.faults, result.incomplete = compiled.Catalog, compiled.Faults, compiled.Incomplete
		if result.snapshot != nil && result.snapshot.Incomplete() != nil {
			return nil, errors.Join(append([]error{errors.New(result.incomplete)}, p.cluster.client.Health().Faults...)...)
		}
		for _, fault := range append(result.faults, p.cluster.signOff(ctx, 0, "", nil)...) {
			config.Log.Error(fault.Error())
		}
		return result.catalog, nil
	})
}
