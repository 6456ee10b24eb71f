// Package plan takes a draft of a revision all the way to a plan that the engine can run: it compiles,
// computes Deferred values, has the providers prepare, and builds the graph.
//
// Prepare changes nothing that is live, so its plan can be refused or dropped. Only Commit does.
//
// Other nodes' exports can make any of those steps fail, and the steps themselves do nothing about it.
// The one search for the exports at fault is here (search.go): it makes the plan again with some of them
// held at their last good value.
package plan

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/lang"
	"github.com/tautcm/taut/providers"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// Selection says which of a catalog's resources are enforced.
type Selection struct {
	// Noop makes every resource only report, unless it says noop => false.
	Noop bool
	// With Tags, only resources that have one of them are applied. Those with one of SkipTags never are.
	Tags, SkipTags []string
}

// Options are what all of a Planner's plans share.
type Options struct {
	// Providers takes Log if it has none. If it has no file watcher, the Planner keeps one of its own.
	Providers        providers.Settings
	FileserverConfig string
	IgnoreSchedules  bool
	// OneOff says that no plan will be compared with another.
	OneOff bool
	// AcceptedFile keeps the last good values of collected resources, unless it is empty. It is read
	// at the first Prepare or Compile.
	AcceptedFile string
	Log          *zap.Logger
}

// A Planner makes plans, one at a time. Its other methods may be called meanwhile, from any goroutine.
type Planner struct {
	options    Options
	providers  *providers.Registry
	ownWatcher *watchers.Files
	deferred   *deferredValues
	accepted   *acceptedFile

	mu sync.Mutex
	// held lists the exports that the plan in force leaves out, or has at their last good value.
	held []*suspect
}

// New reads nothing and starts nothing.
func New(options Options) *Planner {
	options.Log = cmp.Or(options.Log, zap.NewNop())
	p := &Planner{options: options, deferred: newDeferredValues(), accepted: newAcceptedFile(options.AcceptedFile, options.Log)}
	settings := options.Providers
	settings.Log = cmp.Or(settings.Log, options.Log)
	if settings.Files == nil {
		p.ownWatcher = watchers.NewFiles()
		settings.Files = p.ownWatcher
	}
	p.providers = providers.NewRegistry(settings)
	return p
}

// Close ends whatever the providers started. Call it after the engine has stopped.
func (p *Planner) Close() error {
	err := p.providers.Close()
	if p.ownWatcher != nil {
		err = errors.Join(err, p.ownWatcher.Close())
	}
	return err
}

// A Request is what one plan is made from.
type Request struct {
	Draft origin.Draft
	// Compiler computes Deferred values, for as long as the plan is in force, and settles types.
	Compiler *lang.Compiler
	// Snapshot is nil with no bus, and for a draft that compiles nothing.
	Snapshot *bus.Snapshot
	// Files pins the module files that the plan uses. With nil they are read where they are.
	Files     *pinned.Set
	Selection Selection
	// NewRevision has Deferred values computed afresh, and exports that are held looked at more closely.
	NewRevision bool
	// IsPaused reports whether a pause may hold a resource of a catalog in some environment. It may be nil.
	IsPaused func(environment string, ref graph.Ref) bool
}

// A snapshot is what the planner needs of a *bus.Snapshot.
type snapshot interface {
	graph.Cluster
	Incomplete() error
}

func (r Request) snapshot() snapshot {
	if r.Snapshot == nil {
		return nil
	}
	return r.Snapshot
}

// A Plan is a catalog that is ready to be put in force.
type Plan struct {
	// Schedule is nil if Prepare failed.
	Schedule *sched.Plan
	// Compiled has the exports that are held among its Faults. If Prepare failed it has no Catalog.
	Compiled *origin.Compiled

	commitment *providers.Commitment
	deferred   *deferredValues
	held       []*suspect
	// provesExports is set if Compiled.Collected is all that the node collects. proven are then the last good values.
	provesExports bool
	proven        []*graph.Resource
}

// Enforces reports whether any resource of the plan may change the machine.
func (p *Plan) Enforces() bool { return engine.Enforces(p.Schedule) }

// Compile gives the catalog without the providers' help, so it holds only the exports that do not compile.
// The result is never nil, and is Incomplete only if the snapshot is.
func (p *Planner) Compile(ctx context.Context, request Request) (*origin.Compiled, error) {
	return p.compile(ctx, request, request.snapshot())
}

func (p *Planner) compile(ctx context.Context, request Request, cluster snapshot) (*origin.Compiled, error) {
	outcome, err := p.newTask(request, cluster).solve(ctx)
	return outcome.compiled, err
}

// Prepare makes a plan, which is never nil. It changes nothing that is live, and ends soon after ctx does.
func (p *Planner) Prepare(ctx context.Context, request Request) (*Plan, error) {
	return p.prepare(ctx, request, request.snapshot())
}

func (p *Planner) prepare(ctx context.Context, request Request, cluster snapshot) (*Plan, error) {
	deferred := p.deferred.fork(request.Compiler, request.NewRevision)
	task := p.newTask(request, cluster)
	task.build = func(ctx context.Context, t *trial) error { return p.build(ctx, request, deferred, t) }
	outcome, err := task.solve(ctx)
	plan := &Plan{Compiled: outcome.compiled}
	if err != nil {
		return plan, err
	}
	if cluster == nil && plan.Compiled.Collected == nil {
		plan.Compiled.Collected = task.lastGood.exports
	}
	plan.Schedule, plan.commitment, plan.deferred, plan.held = outcome.schedule, outcome.commitment, deferred, outcome.held
	// A first run is not over while exports are untried, since none of them may turn out to be of use.
	plan.provesExports = cluster != nil && plan.Compiled.Incomplete == "" && (task.lastGood.known || len(outcome.untried) == 0)
	plan.proven = task.lastGood.after(plan.Compiled.Collected, outcome.untried)
	return plan, nil
}

func (p *Planner) newTask(request Request, cluster snapshot) *task {
	lastGood := p.accepted.current()
	p.mu.Lock()
	defer p.mu.Unlock()
	return &task{
		draft:       request.Draft,
		cluster:     cluster,
		lastGood:    lastGood,
		heldBefore:  p.held,
		newRevision: request.NewRevision,
		oneOff:      p.options.OneOff,
	}
}

// build adds the schedule to a trial that has compiled.
func (p *Planner) build(ctx context.Context, request Request, deferred *deferredValues, t *trial) error {
	if err := settleTypes(ctx, request.Compiler, t.compiled); err != nil {
		return err
	}
	catalog, err := deferred.beforeCatalog(ctx, t.compiled)
	if err != nil {
		return err
	}
	index, err := graph.NewIndex(catalog)
	if err != nil {
		return err
	}
	selection := engine.Selection{
		Noop:       request.Selection.Noop,
		Tags:       request.Selection.Tags,
		SkipTags:   request.Selection.SkipTags,
		Incomplete: t.compiled.Incomplete,
		OneOff:     p.options.OneOff,
	}
	isLeftAlone := func(r *graph.Resource) bool {
		return selection.Excludes(r) || request.IsPaused != nil && request.IsPaused(t.compiled.Environment, r.Ref)
	}
	t.commitment = &providers.Commitment{}
	site := &providers.Site{
		Index:            index,
		Environment:      t.compiled.Environment,
		Modulepath:       t.compiled.Modulepath,
		FileserverConfig: p.options.FileserverConfig,
		IgnoreSchedules:  p.options.IgnoreSchedules,
		Noop:             request.Selection.Noop,
		Files:            request.Files,
		Commitment:       t.commitment,
		Unproven:         t.unproven,
		IsLeftAlone:      isLeftAlone,
		Untried:          t.untried,
	}
	var units []resource.Unit
	if request.Compiler.PreprocessesDeferred() {
		units, err = p.providers.Prepare(ctx, site)
	} else {
		// A resource asks for these only once it runs, and may outlast this plan.
		units, err = p.providers.PrepareLate(ctx, site, p.deferred)
	}
	if err != nil {
		return err
	}
	t.schedule, err = engine.NewPlan(index, units, selection)
	if err == nil {
		t.schedule.Revision = deferred.revision
	}
	return err
}

// settleTypes completes a catalog that was compiled elsewhere, or saved without its table of types.
func settleTypes(ctx context.Context, compiler *lang.Compiler, compiled *origin.Compiled) (err error) {
	if compiled.Catalog.Types != nil {
		return nil
	}
	settled := *compiled.Catalog
	settled.Types, err = compiler.SettleTypes(ctx, compiled.Catalog, compiled.Modulepath)
	compiled.Catalog = &settled
	return err
}

// Commit comes just before the engine takes the plan's schedule. It is quick.
func (p *Planner) Commit(plan *Plan) {
	p.providers.Commit(plan.commitment)
	p.deferred.commit(plan.deferred)
	if plan.provesExports {
		p.accepted.replace(plan.proven)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = plan.held
}

// KeepAccepted follows Commit, and puts the last good values of exports on disk. It may be called again
// after an error.
func (p *Planner) KeepAccepted(plan *Plan) error {
	if !plan.provesExports {
		return nil
	}
	return p.accepted.save()
}

// NewRound has each Deferred value computed again when it is next needed.
func (p *Planner) NewRound() { p.deferred.newRound() }
