package daemon

import (
	"context"
	"errors"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers"
	"github.com/tautcm/taut/watchers"
)

// A planner takes an Input all the way to a plan that the engine can run.
type planner struct {
	config    Config
	source    source
	cluster   *cluster
	files     *watchers.Files
	providers *providers.Registry
}

func newPlanner(config Config, live bool) (*planner, error) {
	source, err := newCatalogFile(config.Input.CatalogFile, config.Input.Modulepath)
	if err != nil {
		return nil, err
	}
	files := watchers.NewFiles()
	registry := providers.NewRegistry(providers.Settings{
		Vardir:      config.Vardir,
		Certname:    config.Certname,
		Daemon:      live,
		ShowDiff:    config.ShowDiff,
		SyncCommand: config.SyncCommand,
		SyncTimeout: config.SyncTimeout,
		Noop:        config.Selection.Noop,
		Log:         config.Log,
		Files:       files,
	})
	return &planner{config: config, source: source, cluster: &cluster{config: config}, files: files, providers: registry}, nil
}

func (p *planner) plan(ctx context.Context, result *loaded) (*engine.Plan, error) {
	index, err := graph.NewIndex(result.catalog)
	if err != nil {
		return nil, err
	}
	units, err := p.providers.Prepare(ctx, &providers.Site{
		Index:            index,
		Environment:      result.environment,
		Modulepath:       result.modulepath,
		FileserverConfig: p.config.FileserverConfig,
	})
	if err != nil {
		return nil, err
	}
	selection := p.config.Selection
	selection.Incomplete = result.incomplete
	plan, err := engine.NewPlan(index, units, selection)
	if err != nil {
		return nil, err
	}
	return plan, p.cluster.permit(result, plan)
}

func (p *planner) close() error {
	p.cluster.leave()
	return errors.Join(p.providers.Close(), p.files.Close())
}
