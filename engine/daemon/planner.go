package daemon

import (
	"context"
	"errors"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang"
	"github.com/tautcm/taut/providers"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// A planner takes an Input all the way to a plan that the engine can run.
type planner struct {
	config    Config
	compiler  *lang.Compiler
	source    source
	deferred  *deferredValues
	cluster   *cluster
	files     *watchers.Files
	providers *providers.Registry
}

func newPlanner(config Config, live bool) (*planner, error) {
	config.Selection.OneOff = !live
	compiler := lang.NewCompiler(config.Input.Code)
	var source source = code{compiler, config.Input.Code}
	if config.Input.CatalogFile != "" {
		var err error
		if source, err = newCatalogFile(config.Input.CatalogFile, compiler); err != nil {
			return nil, err
		}
	}
	files := watchers.NewFiles()
	registry := providers.NewRegistry(providers.Settings{
		Vardir:      config.Vardir,
		Certname:    config.Input.Code.Certname,
		Daemon:      live,
		ShowDiff:    config.ShowDiff,
		SyncCommand: config.SyncCommand,
		SyncTimeout: config.SyncTimeout,
		Puppet:      config.Input.Code.Settings,
		PuppetConf:  config.Input.Code.PuppetConf,
		Log:         config.Log,
		Files:       files,
	})
	return &planner{
		config:    config,
		compiler:  compiler,
		source:    source,
		deferred:  newDeferredValues(compiler),
		cluster:   &cluster{config: config},
		files:     files,
		providers: registry,
	}, nil
}

// inspect loads the catalog once, for a command that changes nothing and publishes nothing.
func inspect[T any](ctx context.Context, config Config, use func(*planner, *loaded) (T, error)) (answer T, err error) {
	config.Selection.Noop = true
	p, err := newPlanner(config, false)
	if err != nil {
		return answer, err
	}
	defer func() { err = errors.Join(err, p.close()) }()
	if err := p.cluster.join(true, false); err != nil {
		return answer, err
	}
	result, err := p.cluster.load(ctx, p.source, loadRequest{gatherFacts: true})
	if err != nil {
		return answer, err
	}
	return use(p, result)
}

func (p *planner) plan(ctx context.Context, result *loaded) (*sched.Plan, error) {
	if err := p.settleTypes(ctx, result); err != nil {
		return nil, err
	}
	catalog, err := p.deferred.beforeCatalog(ctx, result.catalog)
	if err != nil {
		return nil, err
	}
	index, err := graph.NewIndex(catalog)
	if err != nil {
		return nil, err
	}
	site := &providers.Site{
		Index:            index,
		Environment:      result.environment,
		Modulepath:       result.modulepath,
		FileserverConfig: p.config.FileserverConfig,
		IgnoreSchedules:  p.config.Input.Code.Settings["ignoreschedules"] == "true",
		Noop:             p.config.Selection.Noop,
		OnTrial:          p.cluster.accepted.onTrial(result.accepted),
	}
	var units []resource.Unit
	if p.compiler.PreprocessesDeferred() {
		units, err = p.providers.Prepare(ctx, site)
	} else {
		units, err = p.providers.PrepareLate(ctx, site, p.deferred)
	}
	if err != nil {
		return nil, err
	}
	selection := p.config.Selection
	selection.Incomplete = result.incomplete
	plan, err := engine.NewPlan(index, units, selection)
	if err != nil {
		return nil, err
	}
	plan.Revision = p.deferred.currentRevision()
	return plan, p.cluster.permit(result, plan)
}

// settleTypes completes a catalog that was compiled elsewhere, or saved without its table of types.
func (p *planner) settleTypes(ctx context.Context, result *loaded) error {
	if result.catalog.Types != nil {
		return nil
	}
	types, err := p.compiler.SettleTypes(ctx, result.catalog, result.modulepath)
	if err != nil {
		return err
	}
	settled := *result.catalog
	settled.Types = types
	result.catalog = &settled
	return nil
}

func (p *planner) close() error {
	p.cluster.leave()
	p.compiler.Close()
	return errors.Join(p.providers.Close(), p.files.Close())
}
