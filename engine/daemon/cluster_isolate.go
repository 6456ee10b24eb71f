package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
)

// maxTrials bounds the compiles spent on finding bad exports. Those not cleared by then are held too.
const maxTrials = 40

var errEdited = errors.New("code or data changed while the catalog was being compiled")

// planSparingGood is plan, except that one bad export harms only itself. The compiler sets aside what
// it cannot evaluate; but an export can compile and still spoil the plan, with a mode that its provider
// refuses or an edge that closes a cycle. Such exports are found by bisection among those that are new
// or changed, and the result is then replaced by one in which they keep their last good value. Each
// trial reads the code again, so edited says whether that has changed since it was found fit to enforce.
func (p *planner) planSparingGood(ctx context.Context, result *loaded, edited func() bool) (*sched.Plan, error) {
	plan, err := p.plan(ctx, result)
	if err == nil || result.snapshot == nil {
		return plan, err
	}
	search := &badExportSearch{planner: p, edited: edited, incomplete: result.incomplete, view: maskedCluster{
		Snapshot: result.snapshot, masked: map[*graph.Resource]bool{}, lastGood: p.cluster.accepted.byID(),
	}}
	suspects := p.cluster.accepted.unproven(result.accepted)
	search.mask(suspects, true)
	if len(suspects) == 0 || search.try(ctx) != nil {
		return nil, cmp.Or(search.abandoned, err)
	}
	search.narrow(ctx, suspects, err)
	// Providers go by the catalog that they prepared last.
	if err := search.try(ctx); err != nil {
		return nil, err
	}
	result.catalog, result.accepted, result.incomplete = search.result.catalog, search.result.accepted, search.result.incomplete
	result.faults = slices.Concat(search.result.faults, search.faults)
	return search.plan, nil
}

// neverEdited serves a one-off command, which takes the code as it finds it.
func neverEdited() bool { return false }

type badExportSearch struct {
	planner    *planner
	view       maskedCluster
	incomplete string
	edited     func() bool
	abandoned  error
	trials     int
	faults     []error
	// result and plan are those of the last trial.
	result *loaded
	plan   *sched.Plan
}

func (s *badExportSearch) mask(exports []*graph.Resource, masked bool) {
	for _, export := range exports {
		s.view.masked[export] = masked
	}
}

func (s *badExportSearch) try(ctx context.Context) (err error) {
	if s.abandoned != nil {
		return s.abandoned
	}
	s.trials++
	s.result, err = s.planner.source.load(ctx, loadRequest{cluster: s.view, accepted: s.planner.cluster.accepted.resources})
	if s.edited() {
		s.abandoned, err = errEdited, errEdited
	}
	if err == nil {
		s.result.incomplete = cmp.Or(s.incomplete, s.planner.cluster.accepted.doubt(s.result.accepted, len(s.result.faults)+len(s.faults)))
		s.plan, err = s.planner.plan(ctx, s.result)
	}
	return err
}

// narrow unmasks what it can of a masked group that fails as a whole.
func (s *badExportSearch) narrow(ctx context.Context, group []*graph.Resource, cause error) {
	if len(group) == 1 || s.trials >= maxTrials || s.abandoned != nil || ctx.Err() != nil {
		export, others := group[0], ""
		if len(group) > 1 {
			others = fmt.Sprintf(" or one of %d other exports that are held with it,", len(group)-1)
		}
		s.faults = append(s.faults, fmt.Errorf("%s, exported by %s (environment %s),%s cannot be used: %w",
			export.Ref, export.Origin.Node, cmp.Or(export.Origin.Environment, "unknown"), others, cause))
		return
	}
	for half := range slices.Chunk(group, (len(group)+1)/2) {
		s.mask(half, false)
		if err := s.try(ctx); err != nil {
			s.mask(half, true)
			s.narrow(ctx, half, err)
		}
	}
}

// A maskedCluster shows some exports at their last good value, or not at all if they have none.
type maskedCluster struct {
	*bus.Snapshot
	masked   map[*graph.Resource]bool
	lastGood map[exportID]*graph.Resource
}

func (c maskedCluster) Exports(typeName string, environments []string) (shown []*graph.Resource, err error) {
	exports, err := c.Snapshot.Exports(typeName, environments)
	for _, export := range exports {
		if c.masked[export] {
			export = c.lastGood[idOf(export)]
		}
		if export != nil {
			shown = append(shown, export)
		}
	}
	return shown, err
}
