package gate

import (
	"context"
	"maps"
	"path/filepath"
	"time"

	"github.com/tautcm/taut/engine/daemon/internal/admit"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers"
	"github.com/tautcm/taut/providers/resource"
)

// lookupPatience bounds the finding of users' homes, which a directory service may be asked for.
const lookupPatience = 10 * time.Second

// Layout looks at where the plan in force writes, by the links and accounts that the machine has now. It is
// empty until there is a plan, and belongs to the caller's goroutine.
func (g *Gate) Layout() (layout *admit.Layout, hasPlan bool) {
	g.mu.Lock()
	plan := g.plan
	g.mu.Unlock()
	return layoutOf(plan, links{}), plan != nil
}

func layoutOf(plan *sched.Plan, known links) *admit.Layout {
	if plan == nil {
		index, _ := graph.NewIndex(&graph.Catalog{}) // an empty catalog has no flaws
		return admit.NewLayout(index, nil, known.resolve)
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupPatience)
	defer cancel()
	return admit.NewLayout(plan.DAG.Index, providers.Footprints(ctx, plan.DAG.Index, unitsOf(plan)), known.resolve)
}

// realPathsOf has an entry for each resource's path that passes through a link. The links must be those
// of the plan's layout, which has the paths of units whose traits the engine may still change.
func realPathsOf(plan *sched.Plan, known links) map[string]string {
	for _, unit := range unitsOf(plan) {
		if unit.Complete == nil && unit.Traits.Path != "" {
			known.resolve(unit.Traits.Path)
		}
	}
	realPaths := maps.Clone(known)
	maps.DeleteFunc(realPaths, func(declared, resolved string) bool { return declared == resolved })
	return realPaths
}

func unitsOf(plan *sched.Plan) []*resource.Unit {
	var units []*resource.Unit
	for i := range plan.Steps {
		if unit := plan.Steps[i].Unit; unit != nil {
			units = append(units, unit)
		}
	}
	return units
}

// links remembers where paths lead, since many resources share a folder.
type links map[string]string

func (l links) resolve(path string) string {
	resolved, isKnown := l[path]
	if isKnown {
		return resolved
	}
	resolved, err := followLinks(path)
	if parent := filepath.Dir(path); err != nil && parent != path {
		resolved = filepath.Join(l.resolve(parent), filepath.Base(path))
	}
	l[path] = resolved
	return resolved
}
