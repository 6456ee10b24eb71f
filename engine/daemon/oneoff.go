package daemon

import (
	"context"
	"errors"

	"github.com/tautcm/taut/engine/daemon/internal/certname"
	"github.com/tautcm/taut/engine/daemon/internal/cluster"
	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/engine/plan"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang"
	"github.com/tautcm/taut/watchers"
)

// A oneOff is the parts of a command that compiles once. It takes the code as it finds it, and reads
// module files where they are.
type oneOff struct {
	name    *certname.Name
	files   *watchers.Files
	member  *cluster.Member
	planner *plan.Planner
	request plan.Request
}

// openPreview is openOneOff for a command that changes nothing.
func openPreview(ctx context.Context, config Config) (*oneOff, error) {
	name, err := nameNode(ctx, &config)
	if err != nil {
		return nil, err
	}
	if fault := name.Fault(); fault != nil {
		config.Log.Warn(fault.Error())
	}
	return openOneOff(ctx, config, name, mode{})
}

func openOneOff(ctx context.Context, config Config, name *certname.Name, m mode) (*oneOff, error) {
	compiler := lang.NewCompiler(config.Input.Code)
	from, err := origin.New(config.Input, compiler)
	if err != nil {
		return nil, err
	}
	o := &oneOff{name: name, files: watchers.NewFiles()}
	if o.member, err = joinCluster(config, m); err != nil {
		return nil, err
	}
	o.planner = newPlanner(config, m, o.files, NewWebClient(config.Input.Code))
	o.request = plan.Request{
		Draft:       from.Current(true),
		Compiler:    compiler,
		Snapshot:    o.member.Snapshot(ctx),
		Selection:   config.Selection,
		NewRevision: true,
	}
	return o, nil
}

func (o *oneOff) close() error {
	o.member.Leave()
	o.request.Compiler.Close()
	return errors.Join(o.planner.Close(), o.files.Close())
}

// Compile returns the catalog that Apply would enforce. It changes nothing, and publishes nothing.
func Compile(ctx context.Context, config Config) (_ *graph.Catalog, err error) {
	o, err := openPreview(ctx, config)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, o.close()) }()
	compiled, err := withWholeView(ctx, o, o.planner.Compile)
	if err != nil {
		return nil, err
	}
	o.member.WarnWithoutBus(compiled)
	busFaults := o.member.Health().Faults
	if view := o.request.Snapshot; view != nil && view.Incomplete() != nil {
		return nil, errors.Join(view.Incomplete(), errors.Join(busFaults...))
	}
	for _, fault := range append(compiled.Faults, busFaults...) {
		config.Log.Error(fault.Error())
	}
	return compiled.Catalog, nil
}

// Draw draws the graph that Apply would follow. It changes nothing, and publishes nothing.
func Draw(ctx context.Context, config Config, byClass bool) (_ graph.Drawing, err error) {
	config.Selection.Noop = true
	o, err := openPreview(ctx, config)
	if err != nil {
		return graph.Drawing{}, err
	}
	defer func() { err = errors.Join(err, o.close()) }()
	prepared, err := withWholeView(ctx, o, o.planner.Prepare)
	if err != nil {
		return graph.Drawing{}, err
	}
	o.member.WarnWithoutBus(prepared.Compiled)
	return graph.Draw(prepared.Schedule.DAG, graph.DrawOptions{ByClass: byClass}), nil
}
