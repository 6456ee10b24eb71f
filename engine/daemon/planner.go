package daemon

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/engine/plan"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang"
	"github.com/tautcm/taut/providers"
	"github.com/tautcm/taut/watchers"
)

// A planner takes an Input all the way to a plan that the engine can run.
type planner struct {
	config   Config
	compiler *lang.Compiler
	source   source
	cluster  *cluster
	files    *watchers.Files
	plans    *plan.Planner
	revised  bool
}

func newPlanner(config Config, live bool) (*planner, error) {
	compiler := lang.NewCompiler(config.Input.Code)
	var source source = code{compiler, config.Input.Code}
	if config.Input.CatalogFile != "" {
		var err error
		if source, err = newCatalogFile(config.Input.CatalogFile, compiler); err != nil {
			return nil, err
		}
	}
	files := watchers.NewFiles()
	options := plan.Options{
		Providers: providers.Settings{
			Vardir:      config.Vardir,
			Certname:    config.Input.Code.Certname,
			Daemon:      live,
			ShowDiff:    config.ShowDiff,
			SyncCommand: config.SyncCommand,
			SyncTimeout: config.SyncTimeout,
			Puppet:      config.Input.Code.Settings,
			PuppetConf:  config.Input.Code.PuppetConf,
			Files:       files,
		},
		FileserverConfig: config.FileserverConfig,
		IgnoreSchedules:  config.Input.Code.Settings["ignoreschedules"] == "true",
		OneOff:           !live,
		Log:              config.Log,
	}
	if config.Cluster.Bus != nil && (live || !config.Selection.Noop) {
		options.AcceptedFile = filepath.Join(config.Vardir, "bus-accepted")
	}
	return &planner{config: config, compiler: compiler, source: source, cluster: &cluster{config: config}, files: files, plans: plan.New(options)}, nil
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
	result, err := p.load(ctx, true)
	if err != nil {
		return answer, err
	}
	return use(p, result)
}

// A loadedDraft gives its first compile from what has been loaded already.
type loadedDraft struct {
	origin.Draft
	source source
	first  *loaded
	used   bool
}

func (d *loadedDraft) Compile(ctx context.Context, cluster graph.Cluster) (*origin.Compiled, error) {
	result, err := d.first, d.first.err
	if d.used {
		result, err = d.source.load(ctx, loadRequest{cluster: cluster})
	}
	d.used = true
	compiled := &origin.Compiled{
		Catalog: result.catalog, Environment: result.environment, Modulepath: result.modulepath,
		Faults: result.faults, Incomplete: result.incomplete, Collects: result.collects, Matches: result.matches, Stale: result.stale,
	}
	if compiled.Stale == nil {
		compiled.Stale = func(graph.Cluster) bool { return false }
	}
	return compiled, err
}

// load compiles against one snapshot of the other nodes' exports, and leaves a failure that they may cause to the plan.
func (p *planner) load(ctx context.Context, gatherFacts bool) (*loaded, error) {
	request := loadRequest{gatherFacts: gatherFacts}
	var snapshot *bus.Snapshot
	if p.cluster.client != nil {
		snapshot = p.cluster.client.Snapshot(ctx)
		request.cluster = snapshot
	}
	result, err := p.source.load(ctx, request)
	if result.snapshot, result.err = snapshot, err; snapshot != nil && len(result.matches) > 0 {
		return result, nil
	}
	return result, err
}

func (p *planner) request(result *loaded) plan.Request {
	selection := p.config.Selection
	return plan.Request{
		Draft: &loadedDraft{source: p.source, first: result}, Compiler: p.compiler, Snapshot: result.snapshot, NewRevision: p.revised,
		Selection: plan.Selection{Noop: selection.Noop, Tags: selection.Tags, SkipTags: selection.SkipTags},
	}
}

var errEdited = errors.New("code or data changed while the catalog was being compiled")

func neverEdited() bool { return false }

func (p *planner) planSparingGood(ctx context.Context, result *loaded, edited func() bool) (*sched.Plan, error) {
	request := p.request(result)
	prepared, err := p.plans.Prepare(ctx, request)
	compiled := prepared.Compiled
	if len(compiled.Faults) > 0 && edited() {
		return nil, errEdited
	}
	if result.stale = compiled.Stale; err != nil {
		return nil, err
	}
	result.catalog, result.faults, result.accepted, result.incomplete = compiled.Catalog, compiled.Faults, compiled.Collected, compiled.Incomplete
	result.keep = func() error { return p.plans.KeepAccepted(prepared) }
	if err := p.cluster.permit(result, prepared.Schedule); err != nil {
		return nil, err
	}
	p.plans.Commit(prepared)
	p.revised = false
	return prepared.Schedule, nil
}

func (p *planner) close() error {
	p.cluster.leave()
	p.compiler.Close()
	return errors.Join(p.plans.Close(), p.files.Close())
}
